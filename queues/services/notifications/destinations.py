"""Making, changing and testing destinations. Whoever sees a queue sees its destinations, but no one an address."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from rest_framework import serializers

from queues.core.notices import Digest, Topic
from queues.models import Queue
from queues.models.notifications import Destination
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import record, wait_for_turn
from queues.services.notifications import addresses, collecting, delivery

MOST = 1000
MOST_ON_A_QUEUE = 20
LONGEST_ADDRESS = 2000
# A queue of many short jobs would otherwise send a message every minute.
USUAL_EVENTS = [str(topic) for topic in Topic if topic is not Topic.FINISHED]
STATES = ("new", "working", "failing", "paused")
SETTINGS = ("queue", "name", "events", "long_wait_seconds", "paused")


class Topics(fields.Words):
    def __init__(self, **options: Any) -> None:
        super().__init__("|".join(Topic), f"one of {', '.join(Topic)}", len(Topic), **options)

    def to_internal_value(self, data: Any) -> list[str]:
        if not (given := super().to_internal_value(data)):
            raise serializers.ValidationError(
                "Pick at least one event. To send nothing for a while, pause it."
            )
        return [str(topic) for topic in Topic if topic in given]


class DestinationInput(fields.Input):
    queue = fields.queue_name(help_text="It covers this queue and all below it.")
    name = fields.Text(
        r"[^\x00-\x1f\x7f\ud800-\udfff]+",
        "Give a name of up to 63 characters, such as team chat.",
        max_length=63,
        help_text="Shown in place of the address.",
    )
    address = fields.Text(
        r"[^\x00-\x1f\x7f\ud800-\udfff]*",
        f"Give one address, on one line of up to {LONGEST_ADDRESS} characters.",
        max_length=LONGEST_ADDRESS,
        required=False,
        allow_blank=True,
        write_only=True,
        help_text="A webhook's address or an Apprise URL. It is never shown again. Left out, it stays as it is.",
    )
    events = Topics(required=False, help_text=f"Any of {', '.join(Topic)}. All but finished, if not given.")
    long_wait_seconds = fields.SecondsOrZero(
        required=False, help_text="A release is told only after a wait this long. 0 tells of every one."
    )
    paused = fields.Switch(required=False)


def every(actor: Actor) -> QuerySet[Destination]:
    rows = Destination.objects.all()
    return rows.filter(queue__in=actor.named_queues) if actor.limited else rows


def failing(actor: Actor) -> QuerySet[Destination]:
    return every(actor).filter(paused=False, failures__gt=0)


def state(row: Destination) -> str:
    return "paused" if row.paused else "failing" if row.failures else "working" if row.sent_at else "new"


def unsent(row: Destination) -> int:
    return Digest.from_json(row.gathered).total + Digest.from_json(row.sending).total


def require_admin(actor: Actor) -> None:
    actor.require_admin("change or test where notifications go")


def save(*, actor: Actor, values: Mapping[str, Any], destination: Destination | None = None) -> Destination:
    """Pausing it, or moving it to another queue, drops what it has yet to send."""
    require_admin(actor)
    new = fields.clean(values, DestinationInput, partial=destination is not None)
    if address := new.pop("address", ""):
        new |= _sealed(address)
    elif not destination:
        raise ValidationError({"address": "Give the address that the messages go to."})
    with transaction.atomic():
        wait_for_turn()
        collecting.begin()
        rows = Destination.objects.select_for_update()
        row = rows.get(pk=destination.pk) if destination else Destination(events=USUAL_EVENTS)
        if not (changed := {name: value for name, value in new.items() if getattr(row, name) != value}):
            return row
        if changed.get("paused") or "queue" in changed:
            changed |= {"gathered": {}, "sending": {}, "due": None}
        elif address and row.due:
            changed["due"] = timezone.now()
        for name, value in changed.items():
            setattr(row, name, value)
        _check_place(row)
        row.save()
        _record(actor, "destination saved", row, "; a new address" * bool(address and destination))
    return row


def _sealed(address: str) -> dict[str, Any]:
    try:
        service, _ = addresses.read(address)
    except addresses.BadAddress as error:
        raise ValidationError({"address": str(error)}) from None
    return {
        "sealed_address": addresses.seal(address),
        "service": service,
        "sent_at": None,
        **delivery.HEALTHY,
    }


def _check_place(row: Destination) -> None:
    others = Destination.objects.exclude(pk=row.pk)
    if not Queue.objects.filter(name=row.queue).exists():
        raise ValidationError({"queue": f"There is no queue named {row.queue}."})
    if others.filter(queue=row.queue, name=row.name).exists():
        raise ValidationError({"name": f"The queue {row.queue} has a destination of that name already."})
    if others.filter(queue=row.queue).count() >= MOST_ON_A_QUEUE or others.count() >= MOST:
        most = f"A queue may have {MOST_ON_A_QUEUE} destinations, and all queues together {MOST:,}."
        raise ValidationError({"queue": most})


def delete(*, actor: Actor, destination: Destination) -> None:
    require_admin(actor)
    with transaction.atomic():
        _record(actor, "destination deleted", destination)
        destination.delete()


def send_test(*, actor: Actor, destination: Destination) -> str:
    """Send a message now, even if it is paused. Returns why it was not delivered, or nothing if it was."""
    require_admin(actor)
    problem = delivery.send_test(destination)
    record(
        actor, "destination tested", f"{destination.name}: {problem or 'delivered'}", queue=destination.queue
    )
    return problem


def _record(actor: Actor, action: str, row: Destination, more: str = "") -> None:
    events = ", ".join(Topic(each).words for each in row.events)
    record(
        actor, action, f"{row.name} ({row.service}): {events}{'; paused' * row.paused}{more}", queue=row.queue
    )
