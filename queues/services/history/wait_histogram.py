"""The metrics' histogram of waits. It is counted from stored events, so that it costs a release nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Max, Q, Sum

from queues.models import Event, Queue
from queues.models.operations import ReleaseTally

BOUNDS = ("1", "10", "60", "300", "1800", "7200", "43200", "172800")
EVERY = "+Inf"


def current() -> ReleaseTally:
    """The stored counts plus any newer release events. Only the leader writes those, so their ids only rise."""
    tally = ReleaseTally.objects.first() or ReleaseTally()
    counts = {bound: Count("id", filter=Q(waited__lte=float(bound))) for bound in BOUNDS} | {
        EVERY: Count("id")
    }
    recent = Event.objects.filter(id__gt=tally.last_event, waited__isnull=False).order_by()
    sums: Iterable[Any] = recent.values("queue").annotate(last=Max("id"), seconds=Sum("waited"), **counts)
    for row in sums:
        before = tally.queues.get(row["queue"], {"seconds": 0, "buckets": {}})
        buckets = Counter(before["buckets"]) + Counter({bound: row[bound] for bound in counts})
        tally.queues[row["queue"]] = {"seconds": before["seconds"] + row["seconds"], "buckets": buckets}
        tally.last_event = max(tally.last_event, row["last"])
    return tally


def store() -> None:
    last = ReleaseTally.objects.values_list("last_event", flat=True).first()
    if not Event.objects.filter(id__gt=last or 0, waited__isnull=False).exists():
        return
    ReleaseTally.objects.get_or_create(pk=1)
    tally = current()
    names = set(Queue.objects.values_list("name", flat=True))
    ReleaseTally.objects.filter(last_event__lt=tally.last_event).update(
        last_event=tally.last_event,
        queues={name: sums for name, sums in tally.queues.items() if name in names},
    )
