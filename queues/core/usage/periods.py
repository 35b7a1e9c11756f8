"""Where hours, days and months begin in a time zone."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from queues.core.usage.records import HOUR, milliseconds

# From the finest to the coarsest.
PERIODS = ("hour", "day", "month")


def local(at: int, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(at / 1000, zone)


def day_start(day: date, zone: ZoneInfo) -> int:
    """Where a clock change skips or repeats midnight, this is still the day's first moment."""
    return milliseconds(datetime.combine(day, time(), zone).timestamp())


def month_after(day: date) -> date:
    return (day.replace(day=1) + timedelta(days=32)).replace(day=1)


def starts(period: str, start: int, end: int, zone: ZoneInfo) -> Iterator[int]:
    """The moments between `start` and `end` at which a period begins."""
    day = local(start, zone).date()
    while (begins := day_start(day, zone)) < end:
        day = month_after(day) if period == "month" else day + timedelta(days=1)
        moments = range(begins, day_start(day, zone), HOUR) if period == "hour" else [begins]
        yield from (at for at in moments if start < at < end)


def name(period: str, at: int, zone: ZoneInfo) -> str:
    """Of the period that `at` is in. An hour has its offset, as a clock change can repeat it."""
    moment = local(at, zone)
    if period == "hour":
        return moment.replace(minute=0).isoformat(timespec="minutes")
    return f"{moment:%Y-%m-%d}" if period == "day" else f"{moment:%Y-%m}"


def bounds(period: str, named: str, zone: ZoneInfo) -> tuple[int, int]:
    """The start and the end of the period that has this `name`."""
    if period == "hour":
        start = milliseconds(datetime.fromisoformat(named).timestamp())
        return start, start + HOUR
    first = date.fromisoformat(named if period == "day" else f"{named}-01")
    return day_start(first, zone), day_start(
        first + timedelta(days=1) if period == "day" else month_after(first), zone
    )
