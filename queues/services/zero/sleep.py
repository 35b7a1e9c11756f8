"""Sleep and wake. Both act on the count that Karmada has now, since a workload's row may lag."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from queues.core.names import printable
from queues.core.objects.binding import Ref
from queues.core.zero.status import Why
from queues.karmada.client import ApiError
from queues.karmada.scale import Scale, Scaler
from queues.models import FederationStatus, Workload
from queues.models.zero import IdleRule, Schedule, Sleep
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import record
from queues.services.errors import Conflict, Contended
from queues.services.karmada import connected
from queues.services.zero.keeping import Keeper

# Each write of a workload's status is a change that our write can lose a race with.
ATTEMPTS = 6


class Cause(NamedTuple):
    why: Why
    who: str
    # Ends the event's text.
    note: str = ""
    schedule: Schedule | None = None


def sleep(*, actor: Actor, workload: Workload) -> bool:
    """Save its count and scale it to zero. False, with nothing changed, if it is at zero already."""
    actor.require_manager(workload.home, "put a workload to sleep")
    with scaling() as scaler:
        return put_to_sleep(scaler, workload, Cause(Why.PERSON, actor.name))


def wake(*, actor: Actor, workload: Workload, replicas: object = None) -> bool:
    """Scale it to `replicas`, or to the count that it had. False, with nothing changed, if it is awake."""
    actor.require_manager(workload.home, "wake a workload")
    wanted = fields.clean_one(fields.Whole(1, allow_null=True), replicas, "replicas")
    with scaling() as scaler:
        return wake_up(scaler, workload, Cause(Why.PERSON, actor.name), wanted)


def observes_only() -> bool:
    return settings.KQ.observe_only or FederationStatus.load().observe_only


@contextmanager
def scaling() -> Iterator[Scaler]:
    if observes_only():
        raise Conflict("Nothing is written to Karmada while KQ_OBSERVE_ONLY is on.")
    with connected() as client:
        yield Scaler(client)


def ref_of(workload: Workload) -> Ref:
    return Ref(workload.api_version, workload.kind, workload.namespace, workload.name)


def known_count(workload: Workload, saved: Sleep | None) -> int | None:
    """What it would wake to."""
    if saved and saved.asleep:
        return saved.replicas
    return workload.last_replicas or workload.replicas or (saved.replicas if saved else None)


def cannot_scale(workload: Workload) -> str:
    return f"The kind {workload.kind_id} has no scale subresource, so it cannot sleep or wake."


def in_words(error: Exception) -> str:
    """Why a schedule or a rule could not act."""
    return printable(" ".join(error.messages) if isinstance(error, ValidationError) else error, 500)


def live_scale(scaler: Scaler, workload: Workload) -> Scale:
    if not scaler.can_scale(ref_of(workload)):
        raise Conflict(cannot_scale(workload))
    scale = scaler.read(ref_of(workload))
    if scale is None or scale.uid != workload.uid:
        raise Conflict(f"The {workload.kind} {workload.name} has been deleted or replaced.")
    return scale


def put_to_sleep(scaler: Scaler, workload: Workload, cause: Cause) -> bool:
    def target(scale: Scale, saved: Sleep | None) -> int | None:
        return 0 if scale.replicas else None

    return _change(scaler, workload, cause, target)


def wake_up(scaler: Scaler, workload: Workload, cause: Cause, replicas: int | None = None) -> bool:
    def target(scale: Scale, saved: Sleep | None) -> int | None:
        if scale.replicas and cause.why == Why.PERSON and replicas not in (None, scale.replicas):
            raise Conflict(f"{workload.key} is awake already, with a count of {scale.replicas}.")
        if scale.replicas:
            return None
        if wanted := replicas or known_count(workload, saved):
            return wanted
        raise ValidationError({"replicas": f"No earlier count of {workload.key} is known, so give one."})

    return _change(scaler, workload, cause, target)


def _change(
    scaler: Scaler, workload: Workload, cause: Cause, target: Callable[[Scale, Sleep | None], int | None]
) -> bool:
    before, now = Sleep.objects.filter(uid=workload.uid).first(), timezone.now()
    # Matches only while nobody has written the row after us.
    ours = Sleep.objects.filter(uid=workload.uid, changed=now)
    keeper = Keeper(scaler.client, workload)
    try:
        for _ in range(ATTEMPTS):
            scale = live_scale(scaler, workload)
            if (replicas := target(scale, before)) is None:
                # If we lost a race to the same change, the count that we saved may be the only copy.
                ours.update(asleep=not scale.replicas, confirmed=True)
                return False
            if replicas:
                Sleep.objects.filter(uid=workload.uid).update(confirmed=False, changed=now)
            else:
                _save(workload, cause, scale.replicas, now, asleep=True, confirmed=False)
                keeper.before_scaling(scale)
            if _write(scaler, scale, replicas):
                break
        else:
            raise Contended(f"Something else kept changing {workload.key} just now.")
    except (ApiError, Conflict) as error:
        if not (isinstance(error, ApiError) and error.outcome_unknown):
            keeper.after_refusal()
            with transaction.atomic():
                if ours.delete()[0] and before:
                    before.save()
        raise
    _landed(workload, cause, scale.replicas, replicas, now)
    keeper.after_scaling()
    return True


def _write(scaler: Scaler, scale: Scale, replicas: int) -> bool:
    try:
        scaler.write(scale, replicas)
    except ApiError as error:
        if error.status == 409:
            return False
        if error.status in (400, 422):
            raise Conflict(f"Karmada refused a count of {replicas}: {error}") from error
        raise
    return True


def _save(workload: Workload, cause: Cause, replicas: int, now: datetime, **state: bool) -> None:
    values = {"why": cause.why, "who": cause.who, "schedule": cause.schedule, "changed": now, **state}
    Sleep.objects.update_or_create(uid=workload.uid, defaults={"replicas": replicas, **values})


@transaction.atomic
def _landed(workload: Workload, cause: Cause, had: int, has: int, began: datetime) -> None:
    # A sleep that began after this wake has saved a count, which must stand.
    if not Sleep.objects.filter(uid=workload.uid, changed__gt=began).exists():
        _save(workload, cause, had or has, began, asleep=not has, confirmed=True)
    if has and cause.why != Why.IDLE:
        # It gets a whole idle period before its rule may put it back to sleep.
        IdleRule.objects.filter(workload=workload.key).update(
            idle_since=None, done="", look_at=timezone.now()
        )
    text = f"scaled from {had} to {has}{cause.note}"
    record(
        Actor(cause.who), "woken" if has else "put to sleep", text, queue=workload.home, workload=workload.key
    )
