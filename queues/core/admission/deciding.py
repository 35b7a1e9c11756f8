"""Choosing what to do with a binding next. The order of the tests is the order in which the rules prevail."""

from queues.core.admission import dependencies, elastic, partial, patches, placing, pooling
from queues.core.admission.case import Case
from queues.core.admission.decision import LEAVE, LET_GO, PARK, Action, Decision, adjust, wait
from queues.core.admission.footprint import Per
from queues.core.admission.reasons import Flag, PendingReason, Reason
from queues.core.objects.binding import Binding
from queues.core.objects.marks import StopCause, StopMethod
from queues.core.objects.steering import UNSTEERED
from queues.core.scheduler.jobs import Option
from queues.core.sharing import shared
from queues.core.stopping import stop_patches
from queues.core.stopping.stopper import ASLEEP

_RELEASES = (Action.QUEUE, Action.QUEUE_FIRST, Action.RELEASE)


def decide(case: Case) -> Decision:
    binding = case.binding
    if binding.deleting:
        return LEAVE
    if step := case.stopper.decide():
        return step
    if case.measure.unguarded and not (binding.edit_held or binding.ended):
        return adjust(patches.GUARD)
    if not binding.suspended:
        return _decide_unsuspended(case)
    return _decide_among_pools(case) if case.context.pools else _completed(case, _decide_suspended(case))


def _decide_among_pools(case: Case) -> Decision:
    """Decide for each pool that it may be steered into. The scheduler chooses among those where it can queue."""
    choices = pooling.choices(case, _plan(case).stays_on if case.binding.targets else None)
    cases = [case.steered_into(pool) for pool in choices] or [case]
    tried = [(each, _completed(each, _decide_suspended(each))) for each in cases]
    viable = [(each, decision) for each, decision in tried if decision.action in _RELEASES]
    unplaceable = {
        each.pool: why.detail
        for each, decision in tried
        if (why := decision.pending_reason) and why.reason is Reason.NO_CLUSTER
    }
    if len(unplaceable) == len(tried) > 1:
        return wait(Reason.NO_CLUSTER, "; ".join(f"in {pool}, {why}" for pool, why in unplaceable.items()))
    first, decision = min(viable or tried, key=lambda each: each[0].pool in unplaceable)
    case.account, case.whole, case.pool = first.account, first.whole, first.pool
    if len(viable) > 1 and case.account.wants:
        case.options = tuple(Option(each.pool, each.account.wants, each.account.demand) for each, _ in viable)
    if viable and case.account.wants:
        case.barriers = pooling.barriers(case, choices)
    return decision


def _completed(case: Case, decision: Decision) -> Decision:
    """A release with its whole patch, for which the account is then right in each pool."""
    if decision.action not in _RELEASES:
        return decision
    binding, patch = case.binding, decision.patch
    if patch is patches.RELEASE:
        patch = patches.release(binding, case.lost)
        if case.footprint.paused and binding.holds_edits:
            patch = patch._replace(annotations={**patch.annotations, **patches.GUARD.annotations})
    if patch.suspended is False and case.evidence:
        patch = placing.steered(patch, case.measure.asked, case.context, case.pool, case.barred)
    if case.context.pools and case.account.wants:
        case.account = pooling.account(case, patch)
    return shared(decision._replace(patch=patch))


def _decide_unsuspended(case: Case) -> Decision:
    binding = case.binding
    if case.unreadable:
        return Decision(Action.NONE, PendingReason(Reason.UNREADABLE, case.unreadable))
    if binding.lowered_from and binding.observed:
        return adjust(patches.hold_the_rest(binding))
    if binding.ended:
        return LEAVE
    if case.at_zero:
        ready = binding.scheduled and binding.schedulable
        return PARK if ready and case.context.parks and case.context.gate else LEAVE
    if case.footprint.paused:
        return Decision(Action.NONE, PendingReason(Reason.OWNER_SUSPENDED))
    since = case.run.unplaced_since
    if since and _can_withhold(case) and case.stopper.has_passed(since + case.context.placement_timeout):
        return adjust(patches.withhold(binding))
    if (
        case.measure.service
        and binding.observed
        and placing.regains_copies(case.measure.asked, case.context, case.barred)
    ):
        # Once it is suspended, the new copies queue like any growth.
        return adjust(patches.PARK)
    if steering := pooling.keep_steered(case):
        return steering
    if binding.unschedulable is not None:
        return Decision(Action.NONE, PendingReason(Reason.UNSCHEDULABLE, binding.unschedulable))
    return LEAVE


def _decide_suspended(case: Case) -> Decision:
    binding = case.binding
    if binding.unreadable:
        return wait(Reason.UNREADABLE, binding.unreadable)
    if (
        (kept := patches.without(binding, case.lost)) is not None
        and not binding.placed_replicas
        and case.at_zero
    ):
        # Karmada does not finish removing a cluster while a binding names it.
        return adjust(patches.Patch(clusters=kept))
    raised_asleep = binding.asleep and binding.asleep.keep and binding.edit_held
    if raised_asleep and not case.account.wants:
        return adjust(patches.LIFT_EDIT)
    if not raised_asleep and (asleep := decide_asleep(binding, case.lost)):
        being_slept = PendingReason(Reason.WORKLOAD_HELD, "while it is being put to sleep")
        return asleep._replace(pending_reason=being_slept) if _awaits_growth(case) else asleep
    if binding.may_grow_unasked and _can_withhold(case) and not (case.passes_growth and binding.targets):
        return adjust(patches.withhold(binding))
    if binding.steering.nowhere and binding.targets:
        # The scheduler placed it just as we withheld it.
        return adjust(patches.Patch(steering=UNSTEERED))
    if case.unreadable and not _is_forced(case):
        return wait(Reason.UNREADABLE, case.unreadable)
    if case.template.error and binding.edit_held:
        return wait(Reason.READ_FAILED, case.template.error)
    if case.at_zero and _stays_parked(case):
        return adjust(patches.LIFT_EDIT) if binding.edit_held else LEAVE
    if case.footprint.paused and binding.is_new and not binding.edit_held:
        return wait(Reason.OWNER_SUSPENDED)
    return _decide_wanting(case) if case.account.wants else _decide_free(case)


def _decide_wanting(case: Case) -> Decision:
    binding = case.binding
    starts_anew = binding.is_new or binding.stopped or case.run.take_backs or case.sleeps_by_hold
    if case.passes_growth and not (starts_anew or binding.shrunk or case.unroutable):
        return Decision(Action.RELEASE, exception=Flag.SCALE_UP_PASSED)
    if _is_forced(case) or not (binding.targets or binding.evictions):
        return _decide_growth(case)
    # What is not running, such as a Job that waits to be resumed, has nothing to fail over.
    idle = case.measure.running.footprint.paused or case.footprint.rerun or binding.stopped
    if binding.schedulable and not idle and (part := partial.failover(case.measure, case.record, case.lost)):
        case.account = part.account
        if binding.steered and binding.steered.pool and case.pool != binding.steered.pool:
            # Its pool has no cluster left, and the room that it had there is no room in another.
            return _decide_growth(case, part.patch)
        return Decision(Action.RELEASE, exception=Flag.FAILOVER, patch=part.patch)
    part = partial.resume(case.measure.asked, case.lost)
    if part and _plan(case).stays_on is None:
        case.account = part.account
        return _decide_growth(case, part.patch)
    return _decide_growth(case)


def _can_withhold(case: Case) -> bool:
    """Not while Karmada is replacing what it lost with a cluster."""
    binding = case.binding
    if binding.evictions or not binding.schedulable or patches.without(binding, case.lost) is not None:
        return False
    divided = case.divisible and not binding.duplicated
    return not binding.targets or (divided and 0 < binding.placed_replicas < binding.replicas)


def _awaits_growth(case: Case) -> bool:
    return bool(case.account.wants and case.binding.placed_replicas)


def _stays_parked(case: Case) -> bool:
    gate = case.context.gate
    if not case.context.gate_known:
        return True
    # If its kind is gated whatever its count, one that is born at zero has yet to reach the scheduler at all.
    unseen = gate and case.binding.is_new and (gate.all_kinds or case.binding.kind in gate.kinds)
    return bool(gate and (case.context.parks or gate.keep_empty) and not unseen)


def _decide_free(case: Case) -> Decision:
    """What costs nothing waits only if it is new and someone holds it."""
    if _is_forced(case):
        return LET_GO
    if not case.binding.is_new:
        moves = case.barred and case.account.placed and not case.binding.placement_applied
        obstacle = _plan(case, grows=True).obstacle if moves else ""
        return wait(Reason.NO_CLUSTER, obstacle) if obstacle else LET_GO
    if case.template.error:
        return wait(Reason.READ_FAILED, case.template.error)
    if case.context.federation.held:
        return wait(Reason.FEDERATION_HELD)
    if case.context.router.is_held(case.queue):
        return wait(Reason.QUEUE_HELD)
    return _hold(case) or LET_GO


def _decide_growth(case: Case, resumption: patches.Patch | None = None) -> Decision:
    """`resumption` brings back only what it ran before, on the same clusters."""
    binding, context = case.binding, case.context
    if unable := _cannot_grow(case):
        return unable
    plan = _plan(case, grows=resumption is None)
    patch = resumption or patches.RELEASE
    if plan.stays_on is not None:
        patch = patches.release(binding, case.lost)._replace(clusters=plan.stays_on)
    if _is_forced(case):
        return Decision(Action.RELEASE, exception=Flag.FORCED, patch=patch)
    if context.members is None and (context.follows_clusters or context.pools or _depends_on_clusters(case)):
        return wait(Reason.CLUSTERS_UNKNOWN)
    if held := _hold(case):
        return held
    case.whole = plan.stays_on is not None or elastic.must_go_whole(case)
    if part := elastic.part(case, plan.room):
        case.account, patch = part
    if plan.obstacle and not (part and plan.room and elastic.count_with(case) <= plan.room):
        return wait(Reason.NO_CLUSTER, plan.obstacle)
    if case.run.retry_at:
        return wait(Reason.BACKOFF, case.run.retry_why)
    mark = binding.stopped
    if mark and mark.method is StopMethod.SUSPEND and plan.stays_on == () and context.held_clusters:
        # Clearing its suspend field is an edit, which would reset the steering of a release that came first.
        return adjust(stop_patches.leave(mark))
    return Decision(Action.QUEUE_FIRST if _asked_to_release(case) else Action.QUEUE, patch=patch)


def _cannot_grow(case: Case) -> Decision | None:
    """What even a forced release waits for."""
    if not case.binding.schedulable:
        return wait(Reason.NO_POLICY)
    if case.template.error:
        return wait(Reason.READ_FAILED, case.template.error)
    if case.unroutable:
        return Decision(Action.WAIT, case.unroutable)
    return ASLEEP if case.sleeps_by_hold else None


def _plan(case: Case, *, grows: bool = False) -> placing.Plan:
    service = case.measure.service
    idle = case.binding.targets and not case.account.placed
    movable = bool(idle) and case.candidate.is_movable(service=service)
    return placing.plan(
        case.measure.asked, case.context, case.barred, movable=movable, service=service, grows=grows
    )


def _depends_on_clusters(case: Case) -> bool:
    placement = case.binding.placement
    copied = case.binding.duplicated or not case.divisible
    return case.footprint.per is Per.NODE or bool(placement and copied and placement.most_clusters != 1)


def _is_forced(case: Case) -> bool:
    return case.override.force and _asked_to_release(case)


def _asked_to_release(case: Case) -> bool:
    since, released_at = case.record.waiting_since, case.binding.released_at
    return case.override.asks_to_release(since, released_at, case.account.wants)


def _hold(case: Case) -> Decision | None:
    binding, context = case.binding, case.context
    timed_out = binding.stopped and binding.stopped.cause is StopCause.TIME_LIMIT
    if binding.stopped and timed_out and binding.workload_uid in context.held_workloads:
        return wait(Reason.TIME_LIMIT, binding.stopped.why)
    for reason, why in (
        (Reason.WORKLOAD_HELD, context.held_workloads.get(binding.workload_uid)),
        (Reason.WORKLOAD_HELD, by_annotation(case.template.hold)),
        (Reason.POLICY_HELD, context.held_policies.get(binding.policy)),
        (Reason.POLICY_HELD, by_annotation(context.annotated_policies.get(binding.policy))),
        (Reason.GATED, ", ".join(case.template.gates) or None),
    ):
        if why is not None:
            return wait(reason, why)
    steps = dependencies.obstacle(binding, case.template.after, context.dependencies)
    return Decision(Action.WAIT, steps) if steps else None


def decide_asleep(binding: Binding, lost: frozenset[str]) -> Decision | None:
    """None unless we have put it to sleep, or are about to. A release then would cost it its volumes."""
    if not (binding.asleep and binding.suspended):
        return None
    if binding.replicas <= binding.asleep.keep:
        patch = patches.stop_in_place(binding, lost)
        return (
            adjust(patch) if patch.clusters is not None or (patch.lifts_edit and binding.edit_held) else LEAVE
        )
    # Until the binding shows a later version of the workload, our scale-down may still be on its way.
    version = binding.resource.version
    return LEAVE if version.isdigit() and int(version) <= binding.asleep.version else None


def by_annotation(why: str | None) -> str | None:
    if why is None:
        return None
    return f"by its annotation karmada-queues/hold: {why}" if why else "by its annotation karmada-queues/hold"
