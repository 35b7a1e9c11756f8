"""When a schedule puts to sleep and wakes."""

import heapq
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cache
from itertools import groupby, islice
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from queues.core.zero.status import SLEEP, WAKE

MAX_LENGTH = 200
EXPECTED = "Give days and a time, such as Mon-Fri 20:00, or five cron fields, such as 0 20 * * 1-5."

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_GROUPS = {"": "mon-sun", "daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
# Longer than any change of the clocks.
_SHIFT = timedelta(hours=3)
# The zones to suggest for an abbreviation such as CEST. Where two share one, both are suggested.
_WELL_KNOWN = (
    *("Europe/London", "Europe/Dublin", "Europe/Lisbon", "Europe/Berlin", "Europe/Athens", "Europe/Moscow"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "Australia/Sydney"),
    *("Asia/Kolkata", "Asia/Shanghai", "Asia/Tokyo", "Asia/Seoul", "Pacific/Auckland"),
)


class Change(NamedTuple):
    at: datetime
    action: str


def to_cron(text: str) -> str:
    """From `Mon-Fri 20:00`, `07:30` or a cron expression. Raises ValueError with the cause."""
    plain = re.fullmatch(r"(.*?) ?\b([0-9]{1,2}):([0-9]{2})", text)
    if plain and (int(plain[2]) > 23 or int(plain[3]) > 59):
        raise ValueError(f"{plain[2]}:{plain[3]} is not a time of day from 00:00 to 23:59.")
    cron = f"{int(plain[3])} {int(plain[2])} * * {_days(plain[1].lower())}" if plain else text
    if len(cron.split()) != 5 or not cron.isascii():
        raise ValueError(EXPECTED)
    try:
        next(CronSim(cron, datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise ValueError(f"{error}. {EXPECTED}") from error
    except StopIteration as error:
        raise ValueError("That time never comes.") from error
    return cron


def _days(text: str) -> str:
    chosen: set[int] = set()
    spans = re.sub(r" ?[-\u2013] ?", "-", _GROUPS.get(text, text))
    for span in re.split(r"[, ]+", spans.strip(", ")):
        start, dash, end = span.partition("-")
        first, last = _day(start), _day(end if dash else start)
        chosen.update((first + step) % 7 + 1 for step in range((last - first) % 7 + 1))
    return ",".join(map(str, sorted(chosen)))


def _day(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(word) >= 3 and name.startswith(word):
            return number
    raise ValueError(f"{word[:20]!r} is not a day of the week. {EXPECTED}")


@cache
def _zones() -> dict[str, str]:
    # "localtime" would mean another zone on each machine.
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def zone_named(text: str) -> str:
    """The zone's own spelling. Raises ValueError with the cause."""
    wanted = text.lower().replace(" ", "_")
    if wanted in _zones():
        return _zones()[wanted]
    meant = " or ".join(_zones_like(wanted))
    advice = f"Did you mean {meant}?" if meant else "Name one such as Europe/Berlin or UTC."
    raise ValueError(f"There is no time zone {text[:64]!r}. {advice}")


def _zones_like(wanted: str) -> list[str]:
    """Only places are suggested: EST is one letter from CEST but hours away, and Etc/GMT+2 is behind UTC."""
    seasons = [datetime(2025, month, 1, tzinfo=UTC) for month in (1, 7)]
    abbreviated = [
        name
        for name in _WELL_KNOWN
        if wanted.upper() in {at.astimezone(ZoneInfo(name)).tzname() for at in seasons}
    ]
    places = sorted(name for name in _zones() if "/" in name and not name.startswith("etc/"))
    close = [name for name in places if name.endswith(f"/{wanted}")] or get_close_matches(
        wanted, places, cutoff=0.8
    )
    return abbreviated or [_zones()[name] for name in close[:1]]


class Timetable(NamedTuple):
    """As in cron, a time that the clocks skip comes just after the jump, and one that they repeat comes once."""

    sleep: str
    wake: str
    zone: str = "UTC"

    def after(self, moment: datetime) -> Iterator[Change]:
        """Where both fall at once, as when the clocks skip both, it wakes."""
        for _, together in groupby(self._both(moment), key=lambda change: change.at):
            yield max(together, key=lambda change: change.action == WAKE)

    def latest(self, moment: datetime) -> Change:
        """The last change up to `moment`. It is found by walking forwards, so that it agrees with `after`."""
        span = timedelta(hours=1)
        while not (found := self._between(moment - span, moment)):
            span *= 4
        return found[-1]

    def clash(self, moment: datetime) -> datetime | None:
        """A time soon after `moment` that is both a time to sleep and a time to wake."""
        seen: dict[datetime, str] = {}
        for change in islice(self._both(moment), 100):
            if seen.setdefault(change.at, change.action) != change.action:
                return change.at
        return None

    def _between(self, start: datetime, end: datetime) -> list[Change]:
        found = []
        for change in self.after(start):
            if change.at > end:
                break
            found.append(change)
        return found

    def _both(self, moment: datetime) -> Iterator[Change]:
        return heapq.merge(self._times(self.sleep, SLEEP, moment), self._times(self.wake, WAKE, moment))

    def _times(self, text: str, action: str, moment: datetime) -> Iterator[Change]:
        # Started inside a repeated hour, cronsim gives times from its first pass, which are over.
        start = (moment - _SHIFT).astimezone(ZoneInfo(self.zone))
        times = (each.astimezone(UTC) for each in CronSim(to_cron(text), start))
        return (Change(at, action) for at in times if at > moment)
