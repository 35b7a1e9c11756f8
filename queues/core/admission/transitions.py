"""How an admission record follows its binding."""

from collections.abc import Callable
from typing import NamedTuple

from queues.core.admission.accounting import Account
from queues.core.admission.evaluation import Evaluation, resumed_unasked
from queues.core.admission.footprint import Per
from queues.core.admission.reasons import Flag, State
from queues.core.admission.record import AdmissionRecord
from queues.core.objects.binding import Binding
from queues.core.objects.marks import StopCause
from queues.core.quota import pools, resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.stopping.run import NO_RUN, Run

# How long after a release the scheduler may still act on it, though the binding is suspended again.
SCHEDULER_LAG = 5.0


class Seen(NamedTuple):
    """What the worker saw of a workload that its binding does not show."""

    # This version of the binding came through the watch, so now is when it was made.
    arriving: bool = False
    # When first seen, it had never been let through to the scheduler.
    new: bool = False
    # Its count, if Karmada cannot tell.
    own_count: int | None = None
    # The generation of the workload that its size was read from.
    edition: int = 0


def after_change(record: AdmissionRecord, replicas_before: int, binding: Binding) -> AdmissionRecord:
    """Remember the count that a workload had as it goes to zero."""
    if replicas_before and not (binding.replicas or binding.unreadable):
        return record._replace(last_replicas=replicas_before)
    return record


def after_evaluation(
    record: AdmissionRecord, binding: Binding, evaluation: Evaluation, seen: Seen, stamp: Callable[[], float]
) -> AdmissionRecord:
    if record.reservation:
        return record
    state, account = evaluation.state, evaluation.account
    last_replicas = seen.own_count or (None if binding.replicas else record.last_replicas)
    if state is None:
        # A rule may have made its kind a non-workload. Keep the count, in case the rule is undone.
        return AdmissionRecord(
            last_replicas=last_replicas, zero_since=record.zero_since if last_replicas else None
        )
    footprint = evaluation.footprint
    unasked = resumed_unasked(record, footprint, account, binding)
    sized_at = binding.resource.version, seen.edition
    unsent = binding.edit_held or binding.unreadable or _is_ahead_of_its_binding(record.sized_at, sized_at)
    after = AdmissionRecord(
        granted=_grant_left(record.granted, binding, account),
        exception=(Flag.OUTGREW if unasked else record.exception) if account.charged else None,
        footprint=record.footprint if unsent else footprint,
        sized_at=record.sized_at if unsent else sized_at if binding.targets and seen.edition else None,
        last_replicas=last_replicas,
        never_placed=(record.never_placed or binding.never_released) and not binding.targets,
        run=evaluation.run,
    )
    if state == State.PENDING and footprint.paused:
        # Its wait begins only when it is resumed.
        return after._replace(zero_since=record.zero_since or stamp())
    if state == State.PENDING:
        since = (
            record.waiting_since
            or _earlier_wait(binding, record, evaluation.run)
            or _wait_began(binding, stamp(), seen.arriving or not binding.never_released)
        )
        placed = binding.placed_replicas if footprint.per is Per.REPLICA else len(binding.targets)
        placed = 0 if binding.asleep or binding.stopped else max(record.placed_replicas, placed)
        if binding.lowered_from:
            placed = account.demand.get("pods", 0)
        return after._replace(waiting_since=since, turn=record.turn, placed_replicas=placed)
    if state == State.ZERO and Flag.ASLEEP in evaluation.flags and binding.replicas:
        return after._replace(
            granted=NOTHING, zero_since=record.zero_since or stamp(), last_replicas=binding.replicas
        )
    if state == State.ZERO:
        born = last_replicas == 0 or (last_replicas is None and (binding.never_released or seen.new))
        since = record.zero_since or (binding.created if born else stamp())
        run = evaluation.run if binding.stopped else NO_RUN
        return after._replace(
            granted=NOTHING, zero_since=since, last_replicas=0 if born else last_replicas, run=run
        )
    if state == State.FINISHED:
        # Only a kind that can run again needs its last size.
        after = after._replace(footprint=after.footprint if footprint.generation else None)
        return after._replace(granted=NOTHING, ended_at=record.ended_at or stamp())
    return after


def _is_ahead_of_its_binding(before: tuple[str, int] | None, now: tuple[str, int]) -> bool:
    """The workload has been edited since, but its binding does not show it yet. The gate may hold that edit."""
    return before is not None and before[0] == now[0] and before[1] != now[1]


def _grant_left(granted: Resources, binding: Binding, account: Account) -> Resources:
    """A scale-down shrinks the grant, so that growing back counts as growth again."""
    if binding.scheduled and not binding.suspended:
        unused = resources.excess(granted, resources.larger(account.charged, account.demand))
        return resources.excess(granted, unused)
    return granted


def _earlier_wait(binding: Binding, record: AdmissionRecord, run: Run) -> float | None:
    """Work that we stopped or took back keeps its place in line."""
    if binding.stopped:
        return None if binding.stopped.cause is StopCause.SLEEP else run.first_waiting
    return run.last_waiting if run.take_backs > record.run.take_backs else None


def _wait_began(binding: Binding, now: float, is_now: bool) -> float:
    # A creation time has whole seconds. Take the end of that second, so as to pass nobody seen during it.
    return now if is_now else min(binding.created + 0.999999, now)


def may_still_be_placed_until(record: AdmissionRecord, binding: Binding, account: Account) -> float | None:
    """Until when to keep charging a release that was suspended again, by more growth, before it was placed.

    Karmada's scheduler may already have queued the binding, and would then place it in spite of the suspension.
    """
    if binding.stopped or (record.run.shrunk_at or 0) >= (binding.released_at or 0):
        # We stop or shrink only what the scheduler is done with.
        return None
    unplaced = account.wants and resources.excess(pools.plain(record.granted), account.charged)
    return binding.released_at + SCHEDULER_LAG if unplaced and binding.released_at else None
