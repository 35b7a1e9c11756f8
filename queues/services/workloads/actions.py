"""What an operator can do to one workload. Each takes effect in the leader's next pass.

An action that returns text has worked, and the text warns that it may not do what the operator hoped.
"""

from copy import copy
from dataclasses import replace
from typing import Any

from django.core.exceptions import ValidationError

from queues.core.admission import messages
from queues.core.admission.reasons import Reason, State
from queues.core.admission.routing import REFUSALS
from queues.core.orders import Orders
from queues.core.quota import hierarchy
from queues.core.scheduler.jobs import Job
from queues.models import Hold, Override, Queue, Workload
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import editing, record
from queues.services.errors import Conflict
from queues.services.queries.quota_view import QuotaView
from queues.services.workloads import release_requests
from queues.services.workloads.release_requests import IN_LINE

# Not even force helps: there is no queue to charge, no size to charge it, or no release that would start it.
BEYOND_FORCE = (
    *REFUSALS,
    Reason.UNREADABLE,
    Reason.READ_FAILED,
    Reason.NO_POLICY,
    Reason.OWNER_SUSPENDED,
    Reason.OBSERVE_ONLY,
    Reason.RELEASING,
    Reason.STOPPING,
)


class ReleaseSerializer(fields.Input):
    force = fields.Switch(required=False, help_text="Past capacity, holds and gates. Admins only.")


class PrioritySerializer(fields.Input):
    priority = fields.Whole(allow_null=True, help_text="Null goes back to the workload's own.")


class MoveSerializer(fields.Input):
    queue = fields.queue_name()


def set_priority(*, actor: Actor, workload: Workload, priority: object) -> str:
    """None goes back to the workload's own priority. The queue's `max_priority` does not cap this."""
    actor.require_manager(workload.home, "change a workload's priority")
    value = fields.clean({"priority": priority}, PrioritySerializer)["priority"]
    _require_waiting(workload, "Priority orders only the work that waits")
    text = f"from {workload.priority} to {'its own' if value is None else value}"
    _override(actor, workload, "priority changed", text, priority=value)
    return _priority_warning(workload)


def _priority_warning(workload: Workload) -> str:
    """Ranks the job at two priorities, so that it also tells the truth about a plugin's order."""
    if not (queue := Queue.objects.filter(name=workload.queue).first()):
        return ""
    job = Job(workload.key, queue.name, workload.wants, workload.demand, 0, workload.since.timestamp())
    low, high = (Orders().rank_job(queue.order, each) for each in (job, replace(job, priority=100)))
    if low[:1] != high[:1]:
        return ""
    effect = "does not change its place" if low == high else "only breaks ties"
    return f"The order of {queue.name} is {queue.order}, where priority {effect}."


def move(*, actor: Actor, workload: Workload, queue: object) -> str:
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
        if Queue.objects.filter(parent=name).exists():
            raise ValidationError({"queue": hierarchy.takes_no_work(name)})
        # One event in each queue, so that neither's people learn of the other.
        if name != workload.home:
            record(actor, "moved", f"out of {workload.home}", queue=workload.home, workload=workload.key)
        Hold.objects.filter(scope=Hold.Scope.WORKLOAD, target=workload.uid).update(queue=name)
        _override(actor, workload, "moved", f"into {name}", filed=name, queue=name)
        return _move_warning(actor, workload, name)


def _move_warning(actor: Actor, workload: Workload, name: str) -> str:
    quota, warnings = QuotaView(actor, [workload], [name]), []
    if name != workload.queue:
        # An ancestor of both queues must not count it twice.
        quota.forget(workload)
        quota.assume(name, workload.charged, quota.terms(workload, name).fixed(workload.charged))
    scope = quota.scope(name)
    if over := [resource for resource in scope.over() if resource in workload.charged]:
        warnings.append(f"That puts {name} over capacity in {', '.join(over)}. Nothing is evicted.")
    supposed = copy(workload)
    supposed.queue = supposed.home = name
    ask = quota.ask(supposed)
    if workload.wants and (reason := scope.why_not_in_line(ask.wants, ask.demand, ask.fixed)):
        warnings.append(f"It will not be released as things stand: {_why(quota, workload, name, reason)}.")
    return " ".join(warnings)


def _why(quota: QuotaView, workload: Workload, queue: str, reason: str) -> str:
    """The message that the workload would have in that queue, with that reason."""
    supposed = copy(workload)
    supposed.queue, supposed.reason = queue, reason
    supposed.detail = workload.detail if reason == workload.reason else ""
    return quota.message(supposed, whole=True)


def release_now(*, actor: Actor, workload: Workload, force: object = False) -> None:
    """Out of turn, if there is room. With `force`: past capacity, holds and gates too."""
    actor.require_manager(workload.home, "release a workload")
    force = fields.clean({"force": force}, ReleaseSerializer)["force"]
    if force:
        actor.require_admin("force a release")
    _require_waiting(workload, "Only work that waits can be released")
    if workload.reason in BEYOND_FORCE:
        raise Conflict(
            f"{workload.key} cannot be released: {QuotaView(actor, [workload]).message(workload)}."
        )
    # Edits run one at a time, so two requests cannot be promised the same room.
    with editing():
        if not force:
            _require_room(actor, workload)
        _override(
            actor,
            workload,
            "release forced" if force else "release asked",
            f"wanting {messages.amounts(workload.wants)}",
            release_wait=workload.since,
            release_after=workload.released_at,
            release_wants=workload.wants,
            force=force,
        )


def _require_room(actor: Actor, workload: Workload) -> None:
    quota, served = release_requests.room_left(actor, workload)
    refusal = f"{workload.key} can be released only with force"
    if workload.reason not in IN_LINE:
        raise Conflict(f"{refusal}: {quota.message(workload)}.")
    if reason := quota.why_not(workload, whole=True):
        counting = ", counting the releases already asked for" if served else ""
        raise Conflict(f"{refusal}: {_why(quota, workload, workload.queue, reason)}{counting}.")


def cancel_release(*, actor: Actor, workload: Workload) -> bool:
    """Put it back in its turn. False, with nothing changed, if no request stands."""
    actor.require_manager(workload.home, "cancel a request to release")
    _require_waiting(workload, "Only a request that still waits can be cancelled")
    if workload.reason == Reason.RELEASING:
        raise Conflict(f"It is too late: the release of {workload.key} is on its way to Karmada.")
    if asked := bool(release_requests.standing([workload])):
        _override(actor, workload, "release cancelled", "", release_wait=None, release_wants={}, force=False)
    return asked


def _require_waiting(workload: Workload, rule: str) -> None:
    if workload.state != State.PENDING:
        raise Conflict(f"{rule}, and the state of {workload.key} is {workload.state}.")


def _override(
    actor: Actor, workload: Workload, action: str, text: str, filed: str = "", **values: Any
) -> None:
    with editing() as revision:
        Override.objects.update_or_create(uid=workload.uid, defaults={**values, "revision": revision})
        record(actor, action, text, queue=filed or workload.home, workload=workload.key)
