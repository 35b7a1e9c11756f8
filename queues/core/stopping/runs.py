"""How a `Run` follows its binding."""

import zlib

from queues.core.admission.context import EvaluationContext
from queues.core.admission.footprint import Per
from queues.core.admission.measuring import Measure
from queues.core.admission.record import AdmissionRecord
from queues.core.objects.binding import Binding
from queues.core.objects.marks import StopCause, StopMark
from queues.core.quota import pools
from queues.core.stopping.run import NO_RUN, Run


def advance(
    record: AdmissionRecord,
    binding: Binding,
    measure: Measure,
    context: EvaluationContext,
    *,
    stop_done: bool,
) -> Run:
    run = record.run
    if binding.unreadable or (
        run is NO_RUN and binding.suspended and not (binding.targets or binding.stopped)
    ):
        return run
    if measure.asked.binding.ended:
        return Run(attempts=run.attempts or 1)
    run = _follow_placement(run, record, binding, measure, context)
    run = _follow_pods(run, record, binding, measure, context.now)
    if binding.stopped:
        run = _follow_stop(run, binding.stopped, measure, context, done=stop_done)
    if run.retry_at and (context.now >= run.retry_at or run.retry_key != _retry_key(measure, context)):
        run = run._replace(retry_at=None)
    return run


def _follow_placement(
    run: Run, record: AdmissionRecord, binding: Binding, measure: Measure, context: EvaluationContext
) -> Run:
    since = run.unplaced_since
    if since is None:
        # A release that the record does not know of, as after an upgrade.
        unknown = record.never_placed and not (binding.suspended or binding.scheduled or record.reservation)
        return (
            run._replace(unplaced_since=binding.released_at) if unknown and run.last_waiting is None else run
        )
    if not binding.suspended:
        return run._replace(unplaced_since=None, take_backs=0) if binding.scheduled else run
    if binding.may_grow_unasked:
        return run
    run = run._replace(unplaced_since=None)
    if context.now < since + context.placement_timeout or not (binding.withheld or binding.steering.nowhere):
        return run
    why = f"Karmada did not place it in time ({binding.unschedulable or 'its scheduler gave no answer'})"
    run = run._replace(take_backs=run.take_backs + 1)
    return run.paused(run.take_backs, context.now, why, _retry_key(measure, context))


def _follow_pods(run: Run, record: AdmissionRecord, binding: Binding, measure: Measure, now: float) -> Run:
    footprint = measure.running.footprint
    placed = binding.placed_replicas if footprint.per is Per.REPLICA else binding.targets
    if not placed or footprint.paused or (binding.stopped and not binding.stopped.is_shrink):
        if run.placed_at is not None:
            until = binding.stopped.at if binding.stopped else now
            run = run._replace(placed_at=None, preempt_why="", ran=run.ran + max(until - run.placed_at, 0))
    elif run.placed_at is None:
        run = _begin(run, record, binding, now)
    elif run.stop_at is not None and not binding.stopped:
        run = _after_shrink(run, now)
    if (run.never_started or not run.started) and _has_started(binding, run):
        return run._replace(started=True, never_started=False, failed_starts=0)
    return run


def _begin(run: Run, record: AdmissionRecord, binding: Binding, now: float) -> Run:
    was_undone = run.stop_at is not None and not run.stop_done
    first = not run.attempts
    return run._replace(
        attempts=run.attempts + (first or run.stop_done),
        placed_at=now,
        pods_ended=0 if first else _pods_ended(binding),
        started=was_undone and run.started,
        never_started=record.never_placed if first else run.never_started,
        stop_at=None,
        stop_done=False,
        stop_held=False,
        refused_at=now if was_undone else None,
    )


def _after_shrink(run: Run, now: float) -> Run:
    """Its mark goes once the members have obeyed, or when it is undone because they refused."""
    ended = run._replace(stop_at=None, stop_done=False)
    return ended._replace(shrunk_at=run.stop_at) if run.stop_done else ended._replace(refused_at=now)


def _has_started(binding: Binding, run: Run) -> bool:
    return (
        any(t.report and t.report.started for t in binding.targets) or _pods_ended(binding) > run.pods_ended
    )


def _pods_ended(binding: Binding) -> int:
    return sum(
        target.succeeded + (target.report.failed_pods if target.report else 0) for target in binding.targets
    )


def _follow_stop(
    run: Run, mark: StopMark, measure: Measure, context: EvaluationContext, *, done: bool
) -> Run:
    if run.stop_at != mark.at:
        run = run._replace(stop_at=mark.at, stop_done=False, stop_held=False, preempt_why="")
    if not done or run.stop_done:
        return run
    run = run._replace(stop_done=True, ran=0 if mark.cause is StopCause.TIME_LIMIT else run.ran)
    if mark.cause is not StopCause.NOT_STARTED:
        return run
    run = run._replace(failed_starts=run.failed_starts + 1, ran=0 if run.never_started else run.ran)
    return run.paused(run.failed_starts, context.now, mark.why, _retry_key(measure, context))


def _retry_key(measure: Measure, context: EvaluationContext) -> int:
    placement, members = measure.asked.binding.placement, context.members
    facts = (
        sorted(pools.plain(measure.account.demand).items()),
        sorted(context.held_clusters),
        placement and placement.source,
    )
    return zlib.crc32(repr(facts).encode(), members.checksum if members else 0)
