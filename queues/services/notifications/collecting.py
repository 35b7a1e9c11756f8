"""Turning the leader's events into notices. It reads stored history, so a release never waits for any of this."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from queues.core.admission.messages import duration
from queues.core.admission.reasons import Outcome
from queues.core.notices import Digest, Notice, Topic
from queues.core.quota import hierarchy
from queues.models import Event, Queue
from queues.models.notifications import Destination, NoticeCursor
from queues.services.notifications import delivery

# Events for one run. It shares the leader's process, so it must be short.
BATCH = 2000


class News(NamedTuple):
    notice: Notice
    # For a release: the seconds that it waited.
    waited: float | None = None


def news(
    topic: Topic, at: datetime, queue: str, workload: str, what: str, waited: float | None = None
) -> News:
    subject = f"{workload} in {queue}" if workload else f"The queue {queue}"
    return News(
        Notice(str(topic), at.isoformat(timespec="seconds"), queue, workload, f"{subject} {what}."), waited
    )


def begin() -> None:
    """Call before saving a destination. While none is active no event is read, and those are not news later."""
    if not Destination.objects.filter(paused=False).exists():
        last = Event.objects.aggregate(last=Max("id", default=0))["last"]
        NoticeCursor.objects.update_or_create(pk=1, defaults={"last_event": last})


def run() -> None:
    if not Destination.objects.filter(paused=False).exists():
        return
    cursor = NoticeCursor.objects.get_or_create(pk=1)[0].last_event
    # Only the leader writes these, so their ids rise in the order in which they are committed.
    found = Event.objects.filter(id__gt=cursor, who="", action__in=("released", "finished", "preempted"))
    if not (events := list(found.order_by("id")[:BATCH])):
        return
    told = [_of_event(event) for event in events]
    with transaction.atomic():
        # Of two runs at once, only one moves the cursor.
        if NoticeCursor.objects.filter(last_event=cursor).update(last_event=events[-1].pk):
            hand_out(told)


def _of_event(event: Event) -> News:
    about = event.at, event.queue, event.workload
    if event.action == "released":
        waited = event.waited or 0
        return news(Topic.RELEASED, *about, f"was released after waiting {duration(waited)}", waited)
    if event.action == "preempted":
        return news(Topic.PREEMPTED, *about, "was preempted, and gets its room back when there is some")
    if event.outcome == Outcome.FAILED:
        return news(Topic.FAILED, *about, "failed")
    return news(Topic.FINISHED, *about, "finished")


def hand_out(told: Iterable[News]) -> None:
    """Add each to the destinations of its queue, and of those above it, that want it. Call in a transaction."""
    parents, now = Queue.parents(), timezone.now()
    by_queue: dict[str, list[News]] = defaultdict(list)
    for each in told:
        for queue in hierarchy.lineage(parents, each.notice.queue):
            by_queue[queue].append(each)
    for row in Destination.objects.filter(paused=False, queue__in=by_queue).select_for_update():
        if wanted := [each.notice for each in by_queue[row.queue] if _wants(row, each)]:
            row.gathered = Digest.from_json(row.gathered).joined(Digest.of(wanted)).as_json()
            row.due = row.due or delivery.first_due(row, now)
            row.save(update_fields=["gathered", "due"])


def _wants(row: Destination, told: News) -> bool:
    return told.notice.event in row.events and (told.waited is None or told.waited >= row.long_wait_seconds)
