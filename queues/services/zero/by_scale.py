"""Sleep that writes the workload's count. It acts on the count that Karmada has now, since a row may lag."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from queues.core.objects.binding import Ref
from queues.core.zero.status import Why
from queues.karmada.client import ApiError
from queues.karmada.scale import Scale, Scaler
from queues.models import Workload
from queues.models.zero import Sleep, SleepMethod
from queues.services.errors import Conflict, Contended
from queues.services.zero import records
from queues.services.zero.keeping import Keeper
from queues.services.zero.records import Cause

# Each write of a workload's status is a change that our write can lose a race with.
ATTEMPTS = 6


class _Step(NamedTuple):
    """`replicas` is written now. It is a sleep if the workload has more when it is awake."""

    replicas: int
    awake: int

    @property
    def sleeps(self) -> bool:
        return self.replicas < self.awake


def ref_of(workload: Workload) -> Ref:
    return Ref(workload.api_version, workload.kind, workload.namespace, workload.name)


def obstacle(scaler: Scaler, workload: Workload) -> str:
    """Why its kind cannot use this method. Empty if it can."""
    if scaler.can_scale(ref_of(workload)):
        return ""
    return f"The kind {workload.kind_id} has no scale subresource, so it cannot sleep or wake by scaling."


def live_scale(scaler: Scaler, workload: Workload) -> Scale:
    if cause := obstacle(scaler, workload):
        raise Conflict(cause)
    scale = scaler.read(ref_of(workload))
    if scale is None or scale.uid != workload.uid:
        raise Conflict(f"The {workload.kind} {workload.name} has been deleted or replaced.")
    return scale


def sleep(scaler: Scaler, workload: Workload, cause: Cause, keep: int) -> bool:
    def step(scale: Scale, saved: Sleep | None) -> _Step | None:
        if scale.replicas <= keep:
            return None
        return _Step(keep, saved.replicas if saved and scale.replicas <= _kept(saved) else scale.replicas)

    return _change(scaler, workload, cause, step)


def wake(scaler: Scaler, workload: Workload, cause: Cause, replicas: int | None) -> bool:
    def step(scale: Scale, saved: Sleep | None) -> _Step | None:
        if scale.replicas > _kept(saved):
            if cause.why == Why.PERSON and replicas not in (None, scale.replicas):
                raise Conflict(f"{workload.key} is awake already, with a count of {scale.replicas}.")
            return None
        if not (wanted := replicas or records.known_count(workload, saved)):
            raise ValidationError({"replicas": f"No earlier count of {workload.key} is known, so give one."})
        if wanted <= _kept(saved):
            raise ValidationError({"replicas": f"Give more than the {_kept(saved)} that it sleeps at."})
        return _Step(wanted, wanted)

    return _change(scaler, workload, cause, step)


def _kept(saved: Sleep | None) -> int:
    """The highest count at which it is not awake."""
    return saved.sleep_replicas if saved and saved.asleep else 0


def _change(
    scaler: Scaler, workload: Workload, cause: Cause, plan: Callable[[Scale, Sleep | None], _Step | None]
) -> bool:
    before, now = Sleep.objects.filter(uid=workload.uid).first(), timezone.now()
    # Matches only while nobody has written the row after us.
    ours = Sleep.objects.filter(uid=workload.uid, changed=now)
    keeper = Keeper(scaler.client, workload)
    try:
        for _ in range(ATTEMPTS):
            scale = live_scale(scaler, workload)
            if (step := plan(scale, before)) is None:
                # If we lost a race to the same change, the count that we saved may be the only copy.
                ours.update(asleep=scale.replicas <= _kept(ours.first()), confirmed=True)
                return False
            if step.sleeps:
                # Until a second, deeper sleep has landed, the count of the first must not pass for a wake.
                kept = scale.replicas if scale.replicas < step.awake else step.replicas
                _save(workload, cause, step._replace(replicas=kept), now, confirmed=False)
                keeper.before_scaling(scale, step.awake, step.replicas)
            else:
                Sleep.objects.filter(uid=workload.uid).update(confirmed=False, changed=now)
            if _write(scaler, scale, step.replicas):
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
    _landed(workload, cause, scale.replicas, step, now)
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


def _save(workload: Workload, cause: Cause, step: _Step, now: datetime, *, confirmed: bool) -> None:
    records.save(
        workload,
        cause,
        now,
        method=SleepMethod.SCALE,
        replicas=step.awake,
        sleep_replicas=step.replicas if step.sleeps else 0,
        asleep=step.sleeps,
        confirmed=confirmed,
    )


@transaction.atomic
def _landed(workload: Workload, cause: Cause, had: int, step: _Step, began: datetime) -> None:
    # A sleep that began after this wake has saved a count, which must stand.
    if not Sleep.objects.filter(uid=workload.uid, changed__gt=began).exists():
        _save(workload, cause, step, began, confirmed=True)
    report = records.slept if step.sleeps else records.woke
    report(workload, cause, f"scaled from {had} to {step.replicas}")
