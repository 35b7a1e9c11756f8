"""Amounts and times, in the few characters that a table has room for."""

from collections.abc import Mapping
from datetime import UTC, datetime

from queues.kubectl.api import Json


def amounts(amount: Mapping[str, str]) -> str:
    """Such as cpu=2,memory=4Gi. Pods are left out unless there is nothing else."""
    return ",".join(f"{name}={value}" for name, value in amount.items() if name != "pods" or len(amount) == 1)


def use(used: Mapping[str, str], limits: Mapping[str, str]) -> str:
    """Such as cpu=6/8, for each limited resource. With no limits, all that is used."""
    return ",".join(f"{name}={used.get(name, 0)}/{most}" for name, most in limits.items()) or amounts(used)


def span(seconds: float) -> str:
    """Such as 45s, 12m, 3h5m or 2d4h."""
    minutes = int(max(seconds, 0) // 60)
    if minutes >= 24 * 60:
        return f"{minutes // 1440}d{minutes // 60 % 24}h".replace("d0h", "d")
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60}m".replace("h0m", "h")
    return f"{minutes}m" if minutes else f"{int(max(seconds, 0))}s"


def age(moment: str) -> str:
    return span(-_seconds_to(moment))


def clock(moment: str) -> str:
    """In this machine's zone."""
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M %Z}"


def start(eta: Json | None) -> str:
    """Such as 40m: how long until its expected start."""
    if not eta:
        return ""
    if eta["code"] == "now" or (eta["likely"] and _seconds_to(eta["likely"]) < 2):
        return "now"
    return span(_seconds_to(eta["likely"])) if eta["likely"] else "unknown"


def start_in_full(eta: Json) -> str:
    if not eta["likely"] or start(eta) == "now":
        return start(eta)
    early, late = (span(_seconds_to(eta[end])) for end in ("earliest", "latest"))
    return f"in {start(eta)}{f' ({early} to {late})' if early != late else ''}, at {clock(eta['likely'])}"


def place(entry: Json) -> str:
    if not entry["queue_position"]:
        return ""
    overall = f", {entry['position']} overall" if entry["position"] else ""
    return f"{entry['queue_position']} in {entry['queue']}{overall}"


def _seconds_to(moment: str) -> float:
    return (datetime.fromisoformat(moment) - datetime.now(UTC)).total_seconds()
