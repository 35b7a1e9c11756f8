"""Reading what the leader recorded, and the daily sums."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any

import orjson
from django.db.models import BigIntegerField, Count, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce, Greatest, Least

from queues.core.quota import resources
from queues.core.usage import tallies
from queues.core.usage.days import Day
from queues.core.usage.records import (
    DAY,
    QUARTER,
    Interval,
    JobEvent,
    Labels,
    Readiness,
    Records,
    Series,
    Terms,
)
from queues.core.usage.tallies import Tally
from queues.models.usage import UsageDay, UsageEvent, UsageGap, UsageInterval, UsageSeries, UsageTerms

# The first condition lets the database use the partial index.
NOT_READY = Q(readiness__gt=Readiness.READY)
# With more series than this, a query reads them all rather than name each.
MOST_NAMED = 500
QUEUES_AT_ONCE = 50


def overlapping(start: int, end: int) -> Q:
    return Q(end=None, start__lt=end) | Q(end__gt=start, start__lt=end)


def intervals_between(start: int, end: int, queues: Collection[str] | None = None) -> QuerySet[UsageInterval]:
    found = UsageInterval.objects.filter(overlapping(start, end))
    return found if queues is None else found.filter(queue__in=queues)


def records(
    start: int, end: int, queues: Collection[str] | None = None, *, by_workload: bool = False
) -> Records:
    """With `queues`, only of those."""
    rows, events = intervals_between(start, end, queues), _events_between(start, end)
    events = events if queues is None else events.filter(queue__in=queues)
    return Records(
        intervals=intervals(rows, start, end, by_workload=by_workload),
        never_ready=intervals(rows.filter(NOT_READY), start, end, by_workload=by_workload),
        events=[JobEvent(*each) for each in _with_series(events, by_workload, "at", "what", "waited")],
        terms=terms(start, end, queues),
        gaps=list(UsageGap.objects.filter(end__gt=start, start__lt=end).order_by("start").values_list()),
    )


def intervals(
    rows: QuerySet[UsageInterval], start: int, end: int, *, by_workload: bool = False
) -> list[Interval]:
    """Cut to the stretch given. The database merges those that are then alike, as most running work is."""
    first, last = (Value(each, BigIntegerField()) for each in (start, end))
    cut = rows.annotate(
        begins=Greatest("start", first), ends=Least(Coalesce("end", last), last), size=_text("amount")
    )
    amount = cache(json.loads)
    return [
        Interval(series, begins, ends, resources.scaled(amount(size), alike))
        for series, begins, ends, size, alike in _with_series(
            cut, by_workload, "begins", "ends", "size", count=True
        )
    ]


def queues_of(namespaces: Collection[str], start: int, end: int) -> set[str]:
    """The queues that had work of these namespaces."""
    found = intervals_between(start, end), _events_between(start, end)
    return _queues_in(*(rows.filter(namespace__in=namespaces) for rows in found))


def queue_groups(start: int, end: int) -> list[list[str]]:
    """The queues that had work, a few at a time. Tasks run in the leader's process, and must not swell it."""
    names = sorted(_queues_in(intervals_between(start, end), _events_between(start, end)))
    return [names[first : first + QUEUES_AT_ONCE] for first in range(0, len(names), QUEUES_AT_ONCE)]


def terms(start: int, end: int, queues: Collection[str] | None = None) -> dict[str, list[Terms]]:
    rows = UsageTerms.objects.filter(overlapping(start, end)).order_by("start")
    found: dict[str, list[Terms]] = defaultdict(list)
    for row in rows if queues is None else rows.filter(queue__in=queues):
        until = end if row.end is None else row.end
        found[row.queue].append(
            Terms(row.start, until, tuple(row.parents), row.guarantee, frozenset(row.contested))
        )
    return dict(found)


def every_series() -> dict[str, Series]:
    rows = UsageSeries.objects.values_list("id", "queue", "namespace", "pool", "labels", "parents")
    return {
        key: Series(queue, namespace, pool, tuple(sorted(labels.items())), parents=tuple(parents))
        for key, queue, namespace, pool, labels, parents in rows
    }


def daily_sums(
    series: dict[str, Series], cuts: Sequence[int], start: int, end: int
) -> Iterator[tuple[Series, int, Tally]]:
    """As `tallies.tally` would give them, but from the daily sums. All times must be on a quarter of an hour."""
    days = UsageDay.objects.filter(day__gte=start // DAY, day__lte=(end - 1) // DAY)
    days = days.filter(series__in=series) if len(series) <= MOST_NAMED else days
    split = {at // DAY for at in (start, end, *cuts) if start <= at <= end and at % DAY}

    @cache
    def pieces(day: int) -> list[tuple[int, int, int]]:
        found = tallies.slices(cuts, max(day * DAY, start), min((day + 1) * DAY, end))
        return [(index, (a - day * DAY) // QUARTER, (b - day * DAY) // QUARTER) for index, a, b in found]

    whole = days.exclude(day__in=split).values_list("series", "day", _text("totals"), _text("waits"))
    for key, day, totals, waits in whole.iterator():
        if key in series:
            yield series[key], pieces(day)[0][0], Tally(orjson.loads(totals), orjson.loads(waits))
    parted = days.filter(day__in=split).values_list("series", "day", "quarters", _text("waits"))
    for key, day, quarters, waits in parted.iterator():
        if key in series:
            sums = Day.unpack(quarters, orjson.loads(waits))
            yield from ((series[key], index, sums.between(a, b)) for index, a, b in pieces(day))


def _events_between(start: int, end: int) -> QuerySet[UsageEvent]:
    return UsageEvent.objects.filter(at__gte=start, at__lt=end)


def _queues_in(*found: QuerySet[Any]) -> set[str]:
    return {queue for rows in found for queue in rows.values_list("queue", flat=True).distinct()}


def _with_series(rows: QuerySet[Any], by_workload: bool, *names: str, count: bool = False) -> Iterator[Any]:
    """Each row's series, followed by the columns named."""
    keys = ["marks", "queue", "namespace", "pool", *(["workload"] if by_workload else [])]
    found = rows.annotate(marks=_text("labels")).values_list(*keys, *names)

    @cache
    def labels(text: str) -> Labels:
        return tuple(sorted(json.loads(text).items()))

    for row in found.annotate(alike=Count("*")).order_by() if count else found:
        marks, queue, namespace, pool, *workload = row[: len(keys)]
        yield Series(queue, namespace, pool, labels(marks), *workload), *row[len(keys) :]


def _text(column: str) -> Cast:
    """JSON as text, which is quicker to decode here, and which any database can group by."""
    return Cast(column, TextField())
