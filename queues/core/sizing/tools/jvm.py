"""Amounts of memory as Spark and Flink write them, where `m` means mebibytes and not thousandths."""

import re

from queues.core.sizing.fields import Field

MIB = 2**20

_UNITS = {"b": 1, "bytes": 1} | {
    spelling: 1024**power
    for power, word in enumerate(("kibi", "mebi", "gibi", "tebi", "pebi"), 1)
    for spelling in (word[0], f"{word[0]}b", f"{word}bytes")
}


def parse_bytes(text: str, bare_unit: int) -> int | None:
    """`bare_unit` is what a number with no suffix counts."""
    match = re.fullmatch(r"([0-9]{1,15})\s*([a-z]*)", text.lower())
    if not match or (match[2] and match[2] not in _UNITS):
        return None
    return int(match[1]) * _UNITS.get(match[2], bare_unit)


def read_bytes(amount: Field, bare_unit: int, default: int = 0) -> int:
    found = parse_bytes(amount.text(), bare_unit) if amount else default
    if found is None:
        amount.fail(f"{amount.text()[:40]!r} is not an amount of memory such as 512m or 2g")
    return found
