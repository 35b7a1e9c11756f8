"""How an admission record follows its binding."""

from collections.abc import Callable

from queues.core.admission.accounting import Account
from queues.core.admission.evaluation import Evaluation
from queues.core.admission.reasons import State
from queues.core.admission.record import NO_RECORD, AdmissionRecord
from queues.core.objects.binding import Binding
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING

# How long after a release the scheduler may still act on it, though the binding is suspended again.
SCHEDULER_LAG = 5.0


def after_change(record: AdmissionRecord, replicas_before: int, binding: Binding) -> AdmissionRecord:
    """Remember the count that a workload had as it goes to zero."""
    if replicas_before and not (binding.replicas or binding.unreadable):
        return record._replace(last_replicas=replicas_before)
    return record


def after_evaluation(
    record: AdmissionRecord,
    binding: Binding,
    evaluation: Evaluation,
    clock: Callable[[], float],
    watched: bool,
) -> AdmissionRecord:
    """`watched` says that we saw this version arrive, so that now is when it happened."""
    if record.reservation:
        return record
    state, account = evaluation.state, evaluation.account
    if state is None:
        return NO_RECORD
    waits, at_zero = state == State.PENDING, state == State.ZERO
    never_ran = binding.is_new and not binding.released_to
    last_replicas = None if binding.replicas else record.last_replicas
    if at_zero and last_replicas is None and never_ran:
        last_replicas = 0
    granted = record.granted
    if binding.scheduled and not binding.suspended:
        # After a scale-down, growing back into the old grant is growth again.
        granted = resources.excess(
            granted, resources.excess(granted, resources.larger(account.charged, account.demand))
        )
    after = AdmissionRecord(
        waiting_since=(record.waiting_since or _wait_began(binding, clock(), watched or not never_ran))
        if waits
        else None,
        turn=record.turn if waits else None,
        granted=granted if granted != record.granted else record.granted,
        exception=record.exception if account.charged else None,
        zero_since=(record.zero_since or (binding.created if last_replicas == 0 else clock()))
        if at_zero
        else None,
        last_replicas=last_replicas,
        never_placed=(record.never_placed or never_ran) and not binding.targets,
        ended_at=(record.ended_at or clock()) if state == State.FINISHED else None,
    )
    return after._replace(granted=NOTHING) if state in (State.ZERO, State.FINISHED) else after


def _wait_began(binding: Binding, now: float, is_now: bool) -> float:
    # A creation time has whole seconds. Take the end of that second, so as to pass nobody seen during it.
    return now if is_now else min(binding.created + 0.999999, now)


def may_still_be_placed_until(record: AdmissionRecord, binding: Binding, account: Account) -> float | None:
    """A workload that grows again before its release was placed is suspended, but the scheduler may have it
    in hand already. Its room must not go to another just yet."""
    unplaced = account.wants and resources.excess(record.granted, account.charged)
    return binding.released_at + SCHEDULER_LAG if unplaced and binding.released_at else None
