"""Sleep and wake, by either method, for people, schedules and idle rules."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.exceptions import ValidationError

from queues.core.names import printable
from queues.core.zero.status import Why
from queues.karmada.scale import Scaler
from queues.models import FederationStatus, Workload
from queues.models.zero import Sleep, SleepMethod
from queues.services import fields
from queues.services.access import Actor
from queues.services.errors import Conflict
from queues.services.karmada import connected
from queues.services.zero import by_hold, by_scale, records
from queues.services.zero.records import Cause


def method_field() -> fields.Choice:
    about = (
        "scale, the default, writes the workload's count. hold stops it in place, and leaves it unchanged."
    )
    return fields.Choice(SleepMethod.values, required=False, help_text=about)


def replicas_field() -> fields.Whole:
    return fields.Whole(0, required=False, help_text="To sleep down to. 0 if not given.")


class SleepSerializer(fields.Input):
    method = method_field()
    replicas = replicas_field()


def sleep(
    *, actor: Actor, workload: Workload, method: object = SleepMethod.SCALE, replicas: object = 0
) -> bool:
    """Bring it down to `replicas`. False, with nothing changed, if it has no more than that already."""
    actor.require_manager(workload.home, "put a workload to sleep")
    given = fields.clean({"method": method, "replicas": replicas}, SleepSerializer)
    with scaling() as scaler:
        return put_to_sleep(scaler, workload, Cause(Why.PERSON, actor.name), **given)


def wake(*, actor: Actor, workload: Workload, replicas: object = None) -> bool:
    """Bring it to `replicas`, or to the count that it had. False, with nothing changed, if it is awake."""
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


def methods_for(workload: Workload) -> list[SleepMethod]:
    """Those that its row shows to be open to it, the better one first."""
    usable = {SleepMethod.HOLD: not by_hold.obstacle(workload), SleepMethod.SCALE: workload.scalable}
    return [method for method, can in usable.items() if can]


def in_words(error: Exception) -> str:
    """Why a schedule or a rule could not act."""
    return printable(" ".join(error.messages) if isinstance(error, ValidationError) else error, 500)


def put_to_sleep(scaler: Scaler, workload: Workload, cause: Cause, method: str, replicas: int) -> bool:
    saved = records.current(workload)
    if saved and (level := _sleeps_at(scaler, workload, saved)) is not None:
        if level <= replicas or not cause.may_lower(saved):
            return False
        if saved.method != method:
            raise Conflict(
                f"{workload.key} sleeps at {level} already, by the method {saved.method}. "
                "Use that method to go lower, or wake it first."
            )
    if method == SleepMethod.SCALE:
        return by_scale.sleep(scaler, workload, cause, replicas)
    count = by_scale.live_scale(scaler, workload).replicas if workload.scalable else workload.replicas
    return by_hold.sleep(workload, cause, count, replicas)


def _sleeps_at(scaler: Scaler, workload: Workload, saved: Sleep) -> int | None:
    """None if someone else has scaled it up since."""
    if saved.method == SleepMethod.HOLD:
        return saved.sleep_replicas
    count = by_scale.live_scale(scaler, workload).replicas
    return count if count <= saved.sleep_replicas else None


def wake_up(scaler: Scaler, workload: Workload, cause: Cause, replicas: int | None = None) -> bool:
    if by_hold.overrides().filter(uid=workload.uid).exists():
        return by_hold.wake(workload, cause, replicas)
    # A kind that cannot be scaled is awake once its hold is lifted, so waking it twice is no error.
    if not workload.scalable and Sleep.objects.filter(uid=workload.uid, method=SleepMethod.HOLD).exists():
        return False
    return by_scale.wake(scaler, workload, cause, replicas)
