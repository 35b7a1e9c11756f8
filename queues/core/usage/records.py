"""What the leader records of usage. Times are whole milliseconds since the epoch."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from queues.core.quota.resources import NOTHING, Resources

QUARTER = 900_000
HOUR = 4 * QUARTER
DAY = 24 * HOUR

Labels = tuple[tuple[str, str], ...]


class Ending(StrEnum):
    """Why an interval ended. For a stop of ours it is the `StopCause` instead."""

    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DELETED = "deleted"
    ZERO = "zero"
    # Its charge ended in another way: its owner suspended it, it was taken back, or it is no longer managed.
    UNCHARGED = "uncharged"
    # After these three, the next interval begins at once.
    RESIZED = "resized"
    MOVED = "moved"
    RELABELLED = "relabelled"


class Readiness(StrEnum):
    """Of the run that an interval is part of, which lasts for as long as the workload is charged without a break."""

    READY = ""
    NOT_YET = "not-yet"
    NEVER = "never"
    # The same as `NEVER`, once the daily sums have it.
    SUMMED = "summed"


class JobCount(StrEnum):
    RELEASED = "released"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DELETED = "deleted"
    PREEMPTED = "preempted"


class Series(NamedTuple):
    """Whose use it is."""

    queue: str
    namespace: str
    pool: str
    labels: Labels
    # Empty unless a report is by workload.
    workload: str = ""
    # The queue's ancestors at the time, from the top down.
    parents: tuple[str, ...] = ()


class Interval(NamedTuple):
    series: Series
    start: int
    end: int
    amount: Resources


class JobEvent(NamedTuple):
    series: Series
    at: int
    what: str
    waited: float | None = None


class Terms(NamedTuple):
    """A queue's place in the tree and its guarantee, over a stretch of time."""

    start: int
    end: int
    parents: tuple[str, ...] = ()
    guarantee: Resources = NOTHING
    contested: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Records:
    """All that bears on one stretch of time."""

    intervals: Sequence[Interval] = ()
    # Intervals of runs in which no pod became ready. Each counts as held only if it is in `intervals` too.
    never_ready: Sequence[Interval] = ()
    events: Sequence[JobEvent] = ()
    # By queue, in order of time.
    terms: Mapping[str, Sequence[Terms]] = field(default_factory=dict)
    # The starts and ends of the stretches that no leader watched, in order.
    gaps: Sequence[tuple[int, int]] = ()

    def terms_of(self, queue: str, start: int, end: int) -> Iterator[Terms]:
        """Terms that cover just this stretch, with empty ones where none were recorded."""
        for terms in self.terms.get(queue, ()):
            if max(terms.start, start) < min(terms.end, end):
                if start < terms.start:
                    yield Terms(start, terms.start)
                yield terms._replace(start=max(terms.start, start), end=(start := min(terms.end, end)))
        if start < end:
            yield Terms(start, end)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def quarter_start(at: int) -> int:
    return at - at % QUARTER


def row_id(*identity: object) -> str:
    """A key that follows from what a row is about, so that writing it twice stores it once."""
    return hashlib.blake2b(repr(identity).encode(), digest_size=16).hexdigest()
