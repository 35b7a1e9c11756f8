"""A workload as the scheduler sees it: the job that waits, and the charge."""

from queues.core.admission.reasons import Flag, PendingReason, Reason
from queues.core.objects.marks import StopCause
from queues.core.quota import resources
from queues.core.quota.queues import Charge
from queues.core.scheduler.jobs import Job
from queues.worker.state.info import WorkloadInfo

_NO_ROOM = (Reason.QUEUE_FULL, Reason.FEDERATION_FULL, Reason.ROOM_SAVED, Reason.BLOCKED_BY_SERVICES)


def job(info: WorkloadInfo) -> Job:
    evaluation, record = info.evaluation, info.record
    return Job(
        key=info.key,
        queue=evaluation.queue,
        wants=evaluation.account.wants,
        demand=evaluation.account.demand,
        priority=evaluation.priority,
        since=record.waiting_since or 0,
        service=evaluation.service,
        turn=record.turn,
        traits=evaluation.traits,
        whole=evaluation.whole,
        claim=record.run.claim,
        options=evaluation.options,
    )


def charge(info: WorkloadInfo, *, may_still_be_placed: bool) -> Charge | None:
    evaluation, record = info.evaluation, info.record
    amount, reservation, traits = evaluation.account.charged, record.reservation, evaluation.traits
    if reservation and reservation.wants:
        amount = resources.larger(amount, reservation.amount)
        return Charge(reservation.queue, amount, evaluation.service, traits, evaluation.priority)
    if may_still_be_placed:
        amount = resources.larger(amount, record.granted)
        return Charge(info.binding.released_to, amount, False, traits, evaluation.priority)
    if not amount:
        return None
    # A job whose growth waits may not end until it has grown, so its room counts as a service's.
    never_ends = evaluation.service or bool(evaluation.account.wants and not traits.is_elastic_job)
    stopping = info.binding.stopped and not record.run.stop_done
    passed = Flag.SCALE_UP_PASSED in evaluation.flags
    grew_at = (info.binding.released_at or info.binding.created) if passed else 0
    since, leaving = evaluation.exposure
    return Charge(
        evaluation.queue,
        amount,
        never_ends and not stopping,
        traits,
        evaluation.priority,
        since,
        leaving,
        grew_at,
    )


def preempted_by(info: WorkloadInfo) -> str:
    """The key of the workload that it gave room to, until it is next released."""
    binding, run = info.binding, info.record.run
    gave_way = binding.stopped.cause is StopCause.PREEMPTED if binding.stopped else binding.shrunk
    return run.preempted_by if gave_way or run.preempt_why else ""


def as_shown(info: WorkloadInfo, found: PendingReason) -> PendingReason:
    """The scheduler's reason, with what only the worker knows."""
    if found.reason in _NO_ROOM and (other := preempted_by(info)):
        return PendingReason(Reason.PREEMPTED, other)
    if found.reason is Reason.CANNOT_BORROW and (obstacle := info.evaluation.stop_obstacle):
        return PendingReason(found.reason, f"it could not be stopped, as {obstacle}")
    return found
