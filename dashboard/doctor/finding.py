from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"
    UNCHECKED = "unchecked"


class Finding(NamedTuple):
    check: str
    level: Level
    text: str
    remedy: str = ""


def ok(check: str, text: str) -> Finding:
    return Finding(check, Level.OK, text)


def warning(check: str, text: str, remedy: str) -> Finding:
    return Finding(check, Level.WARNING, text, remedy)


def failed(check: str, text: str, remedy: str) -> Finding:
    return Finding(check, Level.FAILED, text, remedy)


def unchecked(needs: str, *checks: str) -> list[Finding]:
    return [Finding(check, Level.UNCHECKED, f"needs {needs}") for check in checks]
