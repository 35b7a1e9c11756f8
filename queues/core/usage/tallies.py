"""Adding records up, for each series and each slice of time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from queues.core.quota import quantities
from queues.core.usage.borrowing import WHOLE, Ramp, borrowed_shares
from queues.core.usage.records import HOUR, Interval, Records, Series, Terms


class Measure(StrEnum):
    """The first part of a sum's name, as in `held:cpu`. The rest is a resource or, for `JOBS`, a `JobCount`."""

    HELD = "held:"
    BORROWED = "borrowed:"
    ESTIMATED = "estimated:"
    NEVER_READY = "never_ready:"
    JOBS = "jobs:"


@dataclass(slots=True)
class Tally:
    # Whole numbers: counts of jobs, and cores, GiB or devices times milliseconds.
    sums: dict[str, int] = field(default_factory=dict)
    # One for each release: the milliseconds that the job waited, to three significant digits.
    waits: list[int] = field(default_factory=list)

    def add(self, sums: dict[str, int], waits: Iterable[int] = ()) -> None:
        own = self.sums
        for name, value in sums.items():
            own[name] = own.get(name, 0) + value
        self.waits += waits


# By series, and by the index of the cut at which the slice of time starts.
Tallies = dict[tuple[Series, int], Tally]
# The same, before rounding: by measure and resource, the amount times milliseconds times `WHOLE`.
_Exact = dict[tuple[Series, int], dict[tuple[str, str], int]]


def unit_of(resource: str) -> int:
    """How many of an amount's own units make the core, GiB or device that hours are counted in."""
    return 1000 if quantities.is_cpu(resource) else 2**30 if quantities.is_bytes(resource) else 1


def hours(sums: dict[str, int], prefix: str) -> dict[str, float]:
    return {name: round(value / HOUR, 6) for name, value in part(sums, prefix).items()}


def part(sums: dict[str, int], prefix: str) -> dict[str, int]:
    return {name[len(prefix) :]: value for name, value in sums.items() if value and name.startswith(prefix)}


def slices(cuts: Sequence[int], start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The index, the start and the end of each piece that `cuts` make of a stretch. The rest is dropped."""
    start, end = max(start, cuts[0]), min(end, cuts[-1])
    index = bisect_right(cuts, start) - 1
    while start < end:
        yield index, start, (start := min(cuts[index + 1], end))
        index += 1


def tally(records: Records, cuts: Sequence[int], start: int, end: int) -> Tallies:
    """What the records come to between `start` and `end`, which lie within the sorted `cuts`."""
    exact: _Exact = defaultdict(lambda: defaultdict(int))
    unwatched = Ramp()
    for gap in records.gaps:
        unwatched.set_rate(gap[0], WHOLE)
        unwatched.set_rate(gap[1], 0)
    for terms, intervals in _under_terms(records, records.intervals, start, end):
        _add_held(exact, intervals, cuts, borrowed_shares(intervals, terms), unwatched)
    for _, intervals in _under_terms(records, records.never_ready, start, end):
        for interval in intervals:
            for index, begins, ends in slices(cuts, interval.start, interval.end):
                for name, amount in interval.amount.items():
                    exact[interval.series, index][Measure.NEVER_READY, name] += (
                        amount * (ends - begins) * WHOLE
                    )

    found: Tallies = defaultdict(Tally)
    for key, sums in exact.items():
        rounded = {
            kind + name: _rounded(value, unit_of(name) * WHOLE) for (kind, name), value in sums.items()
        }
        found[key].sums = {name: value for name, value in rounded.items() if value}
    for series, at, what, waited in sorted(records.events, key=lambda event: event.at):
        if start <= at < end:
            parents = next(records.terms_of(series.queue, at, at + 1)).parents
            waits = () if waited is None else [round(float(f"{waited * 1000:.3g}"))]
            key = series._replace(parents=parents), bisect_right(cuts, at) - 1
            found[key].add({Measure.JOBS + what: 1}, waits)
    return found


def _under_terms(
    records: Records, intervals: Iterable[Interval], start: int, end: int
) -> Iterator[tuple[Terms, list[Interval]]]:
    """Each queue's intervals, cut where its terms changed."""
    by_queue: dict[str, list[Interval]] = defaultdict(list)
    for interval in intervals:
        by_queue[interval.series.queue].append(interval)
    for queue, own in by_queue.items():
        for terms in records.terms_of(queue, start, end):
            yield (
                terms,
                [
                    Interval(series._replace(parents=terms.parents), begins, ends, amount)
                    for series, first, last, amount in own
                    if (begins := max(first, terms.start)) < (ends := min(last, terms.end))
                ],
            )


def _add_held(
    exact: _Exact,
    intervals: Iterable[Interval],
    cuts: Sequence[int],
    borrowed: dict[tuple[str, str], Ramp],
    unwatched: Ramp,
) -> None:
    for series, first, last, amounts in intervals:
        for index, start, end in slices(cuts, first, last):
            sums, estimated = exact[series, index], unwatched.between(start, end)
            for name, amount in amounts.items():
                sums[Measure.HELD, name] += amount * (end - start) * WHOLE
                if estimated:
                    sums[Measure.ESTIMATED, name] += amount * estimated
                if ramp := borrowed.get((name, series.pool)):
                    sums[Measure.BORROWED, name] += amount * ramp.between(start, end)


def _rounded(value: int, unit: int) -> int:
    return (2 * value + unit) // (2 * unit)
