"""The metrics' releases, waits and preemptions. They are counted from stored events, which costs a release nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Max, Q, Sum

from queues.models import Event, Queue
from queues.models.operations import ReleaseTally

BOUNDS = ("1", "10", "60", "300", "1800", "7200", "43200", "172800")
EVERY = "+Inf"
_RELEASE, _PREEMPTION = Q(waited__isnull=False), Q(action="preempted")


def current() -> ReleaseTally:
    """The stored counts plus any newer events. Only the leader writes those, so their ids only rise."""
    tally = ReleaseTally.objects.first() or ReleaseTally()
    counts = {bound: Count("id", filter=Q(waited__lte=float(bound))) for bound in BOUNDS} | {
        EVERY: Count("id", filter=_RELEASE)
    }
    recent = Event.objects.filter(_RELEASE | _PREEMPTION, id__gt=tally.last_event).order_by()
    sums: Iterable[Any] = recent.values("queue").annotate(
        last=Max("id"),
        seconds=Sum("waited", default=0),
        preemptions=Count("id", filter=_PREEMPTION),
        **counts,
    )
    for row in sums:
        before = of_queue(tally, row["queue"])
        buckets = Counter(before["buckets"]) + Counter({bound: row[bound] for bound in counts})
        tally.queues[row["queue"]] = {"buckets": buckets} | {
            name: before[name] + row[name] for name in ("seconds", "preemptions")
        }
        tally.last_event = max(tally.last_event, row["last"])
    return tally


def of_queue(tally: ReleaseTally, name: str) -> dict[str, Any]:
    return {"seconds": 0, "buckets": {}, "preemptions": 0, **tally.queues.get(name, {})}


def store() -> None:
    last = ReleaseTally.objects.values_list("last_event", flat=True).first()
    if not Event.objects.filter(_RELEASE | _PREEMPTION, id__gt=last or 0).exists():
        return
    ReleaseTally.objects.get_or_create(pk=1)
    tally = current()
    names = set(Queue.objects.values_list("name", flat=True))
    ReleaseTally.objects.filter(last_event__lt=tally.last_event).update(
        last_event=tally.last_event,
        queues={name: sums for name, sums in tally.queues.items() if name in names},
    )
