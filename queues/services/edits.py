"""The transaction and the audit event that every edit uses."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from queues.models import Event, Federation, Workload, bulk
from queues.services.access import Actor


@contextmanager
def editing() -> Iterator[int]:
    """A transaction that raises the federation's revision, which the leader polls, and yields it.

    Raising the revision first locks its row, so edits run one at a time and commit in revision order.
    """
    with transaction.atomic():
        Federation.objects.update(revision=F("revision") + 1)
        yield Federation.objects.values_list("revision", flat=True).get()


def wait_for_turn() -> None:
    """Keep other edits out until the transaction that is open ends, so that what is checked now stays true."""
    Federation.objects.select_for_update().get()


def record(
    actor: Actor, action: str, text: str = "", *, queue: str = "", workload: str = "", uid: str = ""
) -> None:
    """Add an event. Without `uid`, it is about the workload that has the key `workload` now."""
    if workload and not uid:
        uid = Workload.objects.filter(key=workload).values_list("uid", flat=True).first() or ""
    Event.objects.create(who=actor.name, action=action, text=text, queue=queue, workload=workload, uid=uid)


def record_of_queues(actor: Actor, events: Iterable[tuple[str, str, str]]) -> None:
    """Add many events. Each is a queue's name, an action and a text."""
    shared = {"at": timezone.now().timestamp(), "who": actor.name, "workload": ""}
    bulk.insert(
        Event, [shared | {"queue": queue, "action": action, "text": text} for queue, action, text in events]
    )


def request_resync() -> None:
    Federation.objects.update(resyncs=F("resyncs") + 1)
