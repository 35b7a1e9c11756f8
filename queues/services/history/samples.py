"""Sampling each queue's use, backlog and waits, and thinning the samples as they age."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import reduce
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Count, Max, Sum

from queues.core.admission.reasons import State
from queues.core.quota import hierarchy, resources
from queues.models import Event, FederationStatus, Queue, QueueStatus, bulk
from queues.models.samples import Sample
from queues.services.history.pruning import BATCH, delete_in_batches


class Period(NamedTuple):
    """Samples younger than `length` are kept at a resolution of `step` seconds."""

    length: timedelta
    step: int


PERIODS = {
    "hour": Period(timedelta(hours=1), 30),
    "day": Period(timedelta(days=1), 15 * 60),
    "week": Period(timedelta(days=7), 2 * 3600),
}
STEP = PERIODS["hour"].step
_EMPTY = {"used": {}, "pending": 0, "releases": 0, "waited": 0, "longest_wait": 0}


def sample(now: datetime) -> None:
    """Store one sample for each queue; a parent's is the sum of those below it.

    Nothing is stored while the status is stale, so an outage shows as a gap.
    """
    if not FederationStatus.load().is_current:
        return
    at = _floor(now, STEP)
    previous = Sample.objects.filter(span=STEP).aggregate(at=Max("at"))["at"]
    if previous and previous >= at:
        return
    released = Event.objects.filter(
        waited__isnull=False, at__gte=previous or at - timedelta(seconds=STEP), at__lt=at
    )
    by_queue = released.values_list("queue").annotate(Count("id"), Sum("waited"), Max("waited")).order_by()
    waits = {name: figures for name, *figures in by_queue}
    stored = QueueStatus.objects.values_list("name", "used", "counts")
    statuses = {name: (used, counts.get(State.PENDING, 0)) for name, used, counts in stored}
    parents = dict(Queue.objects.values_list("name", "parent"))
    rows: dict[str, dict[str, Any]] = {}
    for name in (statuses.keys() | waits.keys()).intersection(parents):
        used, pending = statuses.get(name, ({}, 0))
        releases, waited, longest = waits.get(name, (0, 0, 0))
        for each in hierarchy.lineage(parents, name):
            row = rows.setdefault(each, {"queue": each, "at": at.timestamp(), "span": STEP, **_EMPTY})
            row["used"] = resources.total((row["used"], used))
            row["longest_wait"] = max(row["longest_wait"], longest)
            for key, number in (("pending", pending), ("releases", releases), ("waited", waited)):
                row[key] += number
    # A conflict means that another run has just taken the same samples.
    with suppress(IntegrityError), transaction.atomic():
        bulk.insert(Sample, list(rows.values()))


def thin(now: datetime) -> None:
    """Merge samples that are too old for their period into the next period's longer steps, keeping the peaks."""
    hour, day, week = PERIODS.values()
    for fine, coarse in ((hour, day), (day, week)):
        old = Sample.objects.filter(span=fine.step, at__lt=_floor(now - fine.length, coarse.step))
        while oldest := old.order_by("at").first():
            start = _floor(oldest.at, coarse.step)
            due = old.filter(at__lt=start + timedelta(seconds=coarse.step))
            names = list(due.order_by().values_list("queue", flat=True).distinct())
            at_once = BATCH * fine.step // coarse.step
            for first in range(0, len(names), at_once):
                _replace(list(due.filter(queue__in=names[first : first + at_once])), coarse.step)
    delete_in_batches(Sample.objects.filter(span=week.step, at__lt=_floor(now - week.length, week.step)))


def series(status: QueueStatus, period: Period, now: datetime, *, current: bool) -> list[Sample]:
    """One sample for each step of the period, oldest first. With `current`, the present figures come last."""
    rows = Sample.objects.filter(queue=status.name, at__gte=_floor(now - period.length, period.step))
    merged = _merged(rows, period.step)
    return sorted(merged, key=lambda row: row.at) + ([_of(status, now)] if current else [])


@transaction.atomic
def _replace(rows: Sequence[Sample], step: int) -> None:
    # Another run that read the same rows makes the same samples, so a conflict loses nothing.
    Sample.objects.bulk_create(_merged(rows, step), ignore_conflicts=True)
    Sample.objects.filter(pk__in=[row.pk for row in rows]).delete()


def _merged(rows: Iterable[Sample], step: int) -> list[Sample]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.queue, _floor(row.at, step)].append(row)
    return [
        Sample(
            queue=queue,
            at=at,
            span=step,
            used=dict(reduce(resources.larger, (row.used for row in group))),
            pending=max(row.pending for row in group),
            releases=sum(row.releases for row in group),
            waited=sum(row.waited for row in group),
            longest_wait=max(row.longest_wait for row in group),
        )
        for (queue, at), group in groups.items()
    ]


def _of(status: QueueStatus, at: datetime) -> Sample:
    now = {"used": status.used, "pending": status.counts.get(State.PENDING, 0)}
    return Sample(queue=status.name, at=at, span=STEP, releases=0, waited=0, longest_wait=0, **now)


def _floor(moment: datetime, step: int) -> datetime:
    return datetime.fromtimestamp(moment.timestamp() // step * step, UTC)
