"""What an operator can do to one workload. Each takes effect in the leader's next pass."""

from typing import Any

from django.core.exceptions import ValidationError

from queues.core.admission import messages
from queues.core.admission.reasons import Reason, State
from queues.models import Hold, Override, Queue, Workload
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import editing, record
from queues.services.errors import Conflict
from queues.services.queries.quota_view import QuotaView

# Waiting for room or a turn, and for nothing else.
IN_LINE = (Reason.QUEUE_FULL, Reason.FEDERATION_FULL, Reason.ROOM_SAVED, Reason.AWAITING_TURN)
# Not even force helps: there is no queue to charge, no size to charge it, or no release left to send.
BEYOND_FORCE = (
    Reason.UNKNOWN_QUEUE,
    Reason.NAMESPACE_NOT_ALLOWED,
    Reason.UNREADABLE,
    Reason.READ_FAILED,
    Reason.NO_POLICY,
    Reason.OBSERVE_ONLY,
    Reason.RELEASING,
)


class ReleaseSerializer(fields.Input):
    force = fields.Switch(required=False, help_text="Past capacity, holds and gates. Admins only.")


class PrioritySerializer(fields.Input):
    priority = fields.Whole(allow_null=True, help_text="Null goes back to the workload's own.")


class MoveSerializer(fields.Input):
    queue = fields.queue_name()


def set_priority(*, actor: Actor, workload: Workload, priority: object) -> None:
    """None goes back to the workload's own priority. The queue's `max_priority` does not cap this."""
    actor.require_manager(workload.home, "change a workload's priority")
    value = fields.clean({"priority": priority}, PrioritySerializer)["priority"]
    _require_waiting(workload, "Priority orders only the work that waits")
    text = f"from {workload.priority} to {'its own' if value is None else value}"
    _override(actor, workload, "priority changed", text, priority=value)


def move(*, actor: Actor, workload: Workload, queue: object) -> None:
    """A manager moves waiting work between queues that they manage. An admin can also move a charge."""
    actor.require_manager(workload.home, "move a workload")
    name = fields.clean({"queue": queue}, MoveSerializer)["queue"]
    if workload.state == State.FINISHED:
        raise Conflict(f"{workload.key} has finished, so there is nothing to move.")
    if workload.charged:
        actor.require_admin("move the charge of running work")
    with editing():
        if not (actor.sees(name) and Queue.objects.filter(name=name).exists()):
            raise ValidationError({"queue": f"There is no queue named {name}."})
        actor.require_manager(name, "move a workload into it")
        # One event in each queue, so that neither's people learn of the other.
        if name != workload.home:
            record(actor, "moved", f"out of {workload.home}", queue=workload.home, workload=workload.key)
        Hold.objects.filter(scope=Hold.Scope.WORKLOAD, target=workload.uid).update(queue=name)
        _override(actor, workload, "moved", f"into {name}", filed=name, queue=name)


def release_now(*, actor: Actor, workload: Workload, force: object = False) -> None:
    """Out of turn, if there is room. With `force`: past capacity, holds and gates too."""
    actor.require_manager(workload.home, "release a workload")
    force = fields.clean({"force": force}, ReleaseSerializer)["force"]
    if force:
        actor.require_admin("force a release")
    _require_waiting(workload, "Only work that waits can be released")
    quota = QuotaView(actor, [workload])
    if workload.reason in BEYOND_FORCE:
        raise Conflict(f"{workload.key} cannot be released: {quota.message(workload)}.")
    has_room = quota.scope(workload.queue).has_room(workload.wants)
    if not force and not (workload.reason in IN_LINE and has_room):
        raise Conflict(f"{workload.key} can be released only with force: {quota.message(workload)}.")
    _override(
        actor,
        workload,
        "release forced" if force else "release asked",
        f"wanting {messages.amounts(workload.wants)}",
        release_wait=workload.since,
        release_wants=workload.wants,
        force=force,
    )


def _require_waiting(workload: Workload, rule: str) -> None:
    if workload.state != State.PENDING:
        raise Conflict(f"{rule}, and the state of {workload.key} is {workload.state}.")


def _override(
    actor: Actor, workload: Workload, action: str, text: str, filed: str = "", **values: Any
) -> None:
    with editing() as revision:
        Override.objects.update_or_create(uid=workload.uid, defaults={**values, "revision": revision})
        record(actor, action, text, queue=filed or workload.home, workload=workload.key)
