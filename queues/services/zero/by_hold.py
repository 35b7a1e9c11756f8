"""Sleep that writes nothing to the workload. An override asks the worker to stop it in place."""

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from queues.core.admission.reasons import State
from queues.core.objects.marks import StopMethod
from queues.core.zero.status import Why
from queues.models import Override, Workload
from queues.models.zero import SleepMethod
from queues.services.edits import editing
from queues.services.errors import Conflict
from queues.services.zero import records
from queues.services.zero.records import Cause

_NOT_IN_PLACE = "Its pods cannot be stopped by lowering the counts in its binding."


def overrides() -> QuerySet[Override]:
    return Override.objects.filter(sleep_replicas__isnull=False)


def obstacle(workload: Workload) -> str:
    """Why it cannot use this method now. Empty if it can, as can all that is not placed."""
    if workload.state == State.FINISHED:
        return f"{workload.key} has finished, so there is nothing to put to sleep."
    placed = workload.stop_method or workload.stop_obstacle or workload.placed_replicas
    if not placed or workload.stop_method == StopMethod.IN_PLACE:
        return ""
    return f"{workload.key} cannot sleep by a hold. {workload.stop_obstacle or _NOT_IN_PLACE}"


def sleep(workload: Workload, cause: Cause, count: int, keep: int) -> bool:
    """`count` is the workload's own. Running work has none if its kind is not counted in replicas."""
    if count <= keep and (count or workload.scalable or workload.state == State.ZERO):
        return False
    if refusal := obstacle(workload):
        raise Conflict(refusal)
    with editing() as revision:
        Override.objects.update_or_create(
            uid=workload.uid, defaults={"sleep_replicas": keep, "revision": revision}
        )
        _save(workload, cause, count, sleep_replicas=keep, asleep=True)
        records.slept(workload, cause, f"held at {keep} of {count}")
    return True


def wake(workload: Workload, cause: Cause, replicas: int | None) -> bool:
    if cause.why == Why.PERSON and replicas not in (None, workload.replicas):
        own = f"It sleeps by a hold, so it wakes to its own count, {workload.replicas}. Leave this out."
        raise ValidationError({"replicas": own})
    with editing() as revision:
        lifted = {"sleep_replicas": None, "revision": revision, "changed": timezone.now()}
        if not overrides().filter(uid=workload.uid).update(**lifted):
            return False
        _save(workload, cause, workload.replicas, sleep_replicas=0, asleep=False)
        records.woke(workload, cause, f"let go, back to {workload.replicas}")
    return True


def _save(workload: Workload, cause: Cause, count: int, **state: int) -> None:
    now = timezone.now()
    records.save(workload, cause, now, method=SleepMethod.HOLD, replicas=count, confirmed=True, **state)
