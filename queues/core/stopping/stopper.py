"""When running work is due to be stopped, and each step from then until it may queue again."""

from typing import NamedTuple

from queues.core.admission import patches
from queues.core.admission.context import Override, same_moment
from queues.core.admission.decision import Action, Decision, adjust, wait
from queues.core.admission.measuring import Measure
from queues.core.admission.messages import duration
from queues.core.admission.reasons import Flag, PendingReason, Reason
from queues.core.objects.marks import StopCause, StopMark, StopMethod
from queues.core.quota import resources
from queues.core.quota.queues import Queue
from queues.core.stopping import confirmation, stop_patches, traits
from queues.core.stopping.methods import Candidate
from queues.core.stopping.traits import UNEXPOSED, Exposure

# With no start timeout, work is only flagged, after this long.
NOT_STARTED_AFTER = 300
# How long a workload whose members refused every method is left alone.
PAUSE_AFTER_REFUSAL = 600
ASLEEP = Decision(Action.WAIT)


class Stop(NamedTuple):
    cause: StopCause
    why: str
    # The replicas that it keeps.
    keep: int = 0


def time_limit(queue: Queue | None, own: float | None, *, service: bool) -> float | None:
    limits = () if service else (queue.max_runtime_seconds if queue else None, own)
    return min(filter(None, limits), default=None)


class Stopper:
    """Serves one evaluation, and leaves its `flags` and `alarms` for it."""

    def __init__(
        self, candidate: Candidate, measure: Measure, queue: Queue | None, override: Override
    ) -> None:
        self._candidate, self._measure, self._queue, self._override = candidate, measure, queue, override
        self._binding, self._template, _, self._run, self._context, _ = candidate
        self.flags: list[Flag] = []
        # Times at which the answer may change with nothing else happening.
        self.alarms: list[float] = []

    def decide(self) -> Decision | None:
        """None if stopping has nothing to do, so that the binding is dealt with like any other."""
        binding = self._binding
        if self._measure.asked.binding.ended and not binding.resuming:
            return None
        if binding.stopped:
            return self._carry_on(binding.stopped)
        if binding.resuming or (self._template.marked and binding.targets):
            return adjust(patches.unsuspend(binding.resuming or self._candidate.suspend_field()))
        if self._template.marked and self._run.stop_done and binding.suspended:
            # After `stop_patches.leave`, until the binding shows our edit.
            return wait(Reason.AWAITING_TURN)
        if self._run.placed_at is None or binding.asleep or binding.lowered_from:
            return None
        return self._begin(stop) if (stop := self._due(self._run.placed_at)) else None

    def exposure(self) -> Exposure:
        """What it has to offer a preemption. Ask after `decide`."""
        binding, run, mark = self._binding, self._run, self._binding.stopped
        if (mark and not run.stop_done and Flag.STOP_UNCONFIRMED not in self.flags) or run.preempt_why:
            stays = traits.kept(self._measure, mark.keep if mark else run.preempt_keep)
            return Exposure(leaving=resources.excess(self._measure.account.charged, stays))
        busy = mark or binding.asleep or binding.lowered_from or binding.resuming or binding.deleting
        if busy or run.placed_at is None or Flag.CANNOT_STOP in self.flags or self._has_just_refused():
            return UNEXPOSED
        return Exposure(run.placed_at)

    def has_passed(self, moment: float) -> bool:
        if self._context.now < moment:
            self.alarms.append(moment)
        return self._context.now >= moment

    def _has_just_refused(self) -> bool:
        refused_at = self._run.refused_at
        return refused_at is not None and not self.has_passed(refused_at + PAUSE_AFTER_REFUSAL)

    def _due(self, placed_at: float) -> Stop | None:
        run, queue, keep = self._run, self._queue, self._override.sleep_replicas
        if keep is not None and self._binding.placed_count > keep:
            return Stop(StopCause.SLEEP, "it was put to sleep", keep)
        if same_moment(self._override.requeue_run, placed_at):
            return Stop(StopCause.REQUEUE, "a person asked for it to be requeued")
        if not run.started:
            timeout = queue.start_timeout_seconds if queue else None
            if self.has_passed(placed_at + (timeout or NOT_STARTED_AFTER)):
                self.flags.append(Flag.NOT_STARTED)
                if timeout:
                    return Stop(StopCause.NOT_STARTED, f"no pod was ready within {duration(timeout)}")
        limit = time_limit(queue, self._template.max_runtime, service=self._measure.service)
        if limit and self.has_passed(placed_at + limit - run.ran):
            return Stop(StopCause.TIME_LIMIT, f"it reached its time limit of {duration(limit)}")
        return Stop(StopCause.PREEMPTED, run.preempt_why, run.preempt_keep) if run.preempt_why else None

    def _begin(self, stop: Stop) -> Decision | None:
        binding, method = self._binding, self._candidate.choose().method
        just_refused = stop.cause is not StopCause.REQUEUE and self._has_just_refused()
        # Sleep writes nothing to the workload. And nothing reaches the members without the edit that is held.
        unfit = (stop.cause is StopCause.SLEEP or stop.keep) and (
            method is not StopMethod.IN_PLACE or (stop.keep and self._measure.raises_requests)
        )
        if not method or just_refused or unfit:
            self.flags.append(Flag.CANNOT_STOP)
            return None
        # The scheduler looks at the suspension only as it queues a binding, so it must be done with this one.
        if not (binding.suspended or binding.observed or binding.unschedulable is not None):
            return None
        ran = {target.cluster: target.replicas for target in binding.targets}
        mark = StopMark(stop.cause, stop.why, method, self._context.now, ran, stop.keep)
        return self._apply(
            mark if stop.keep else mark._replace(unit=dict(self._measure.running.footprint.unit))
        )

    def _apply(self, mark: StopMark) -> Decision:
        field = self._candidate.suspend_field() if mark.method is StopMethod.SUSPEND else ""
        return adjust(stop_patches.begin(self._binding, mark._replace(field=field), self._context.lost))

    def _carry_on(self, mark: StopMark) -> Decision | None:
        binding, run, keep = self._binding, self._run, self._override.sleep_replicas
        if not binding.suspended:
            # Someone has lifted the suspension by hand, so it runs again.
            return adjust(patches.release(binding, self._context.lost))
        if run.stop_done and mark.is_shrink:
            return adjust(
                stop_patches.after_shrink(self._candidate.shrunk_mark(mark.clusters, self._measure))
            )
        if run.stop_done:
            return self._keep_stopped(mark) or self._wait_out(mark)
        # With its counts back, it would run at a size that was never admitted.
        must_finish = mark.unit and self._measure.raises_requests
        if mark.cause is StopCause.SLEEP and keep is None and not must_finish:
            return adjust(stop_patches.undo(binding, self._context.lost))
        stopping = PendingReason(Reason.STOPPING, mark.why)
        settled = self.has_passed(mark.at + confirmation.GRACE)
        overdue = self.has_passed(mark.at + max(self._context.placement_timeout, confirmation.GRACE))
        unset = mark.method is StopMethod.SUSPEND and not self._template.suspended_by_us
        # While an edit is held, no lower count reaches the members either.
        stuck = unset or (mark.keep and binding.edit_held)
        failed = (settled and confirmation.refusal(binding) and not unset) or (overdue and stuck)
        if failed and not must_finish:
            return self._try_next(mark)._replace(pending_reason=stopping)
        if overdue:
            self.flags.append(Flag.STOP_UNCONFIRMED)
        return (self._keep_stopped(mark) or Decision(Action.WAIT))._replace(pending_reason=stopping)

    def _try_next(self, mark: StopMark) -> Decision:
        only_in_place = mark.cause is StopCause.SLEEP or mark.keep
        method = None if only_in_place else self._candidate.choose(after=mark.method).method
        if method is None or (mark.method is StopMethod.SUSPEND and self._template.marked):
            return adjust(stop_patches.undo(self._binding, self._context.lost))
        return self._apply(mark._replace(method=method, at=self._context.now))

    def _keep_stopped(self, mark: StopMark) -> Decision | None:
        """Put right what Karmada or the owner has changed since the stop."""
        binding, template, lost = self._binding, self._template, self._context.lost
        if binding.asleep:
            kept = None if self._run.stop_done else patches.without(binding, lost)
            return None if kept is None else adjust(patches.Patch(clusters=kept))
        if mark.method is StopMethod.REMOVE:
            return adjust(patches.Patch(clusters=())) if binding.targets else None
        if mark.method is StopMethod.SUSPEND:
            if template.suspended_by_us or self._measure.asked.footprint.paused:
                kept = patches.without(binding, lost)
                patch = patches.LIFT_EDIT._replace(clusters=kept)
                return adjust(patch) if binding.edit_held or kept is not None else None
            # An owner's edit that resumes it is held by the gate, and goes with the release.
            held = binding.edit_held and self._run.stop_done
            return None if held else adjust(patches.suspend(mark.field))
        keep = self._override.sleep_replicas
        if keep is not None and keep < mark.keep:
            return adjust(stop_patches.keeping(mark, keep))
        clusters = patches.shrunk(binding, mark.clusters, mark.keep, lost)
        lifts = binding.edit_held and not (mark.keep and self._measure.raises_requests)
        return (
            adjust(patches.Patch(clusters=clusters, lifts_edit=lifts))
            if clusters is not None or lifts
            else None
        )

    def _wait_out(self, mark: StopMark) -> Decision | None:
        """The stop is done. None once it may queue."""
        run, attempts = self._run, self._queue.max_attempts if self._queue else 0
        if not run.stop_held:
            if mark.cause is StopCause.TIME_LIMIT:
                return Decision(Action.HOLD, PendingReason(Reason.TIME_LIMIT, mark.why))
            if mark.cause is StopCause.NOT_STARTED and 0 < attempts <= run.failed_starts:
                why = f"{mark.why}, in {run.failed_starts} of {attempts} attempts"
                return Decision(Action.HOLD, PendingReason(Reason.WORKLOAD_HELD, why))
        if self._binding.asleep:
            return None
        if self._override.sleep_replicas is not None:
            return ASLEEP
        return wait(Reason.OWNER_SUSPENDED) if self._measure.asked.footprint.paused else None
