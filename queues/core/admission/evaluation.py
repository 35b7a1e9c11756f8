"""Where one binding stands, and what should be done with it next."""

import sys
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from queues.core.admission import patches, pooling
from queues.core.admission.accounting import Account
from queues.core.admission.case import UNSEEN_NAMESPACE, Case, evidence_for
from queues.core.admission.context import EvaluationContext
from queues.core.admission.deciding import decide, decide_asleep
from queues.core.admission.decision import LEAVE, Action, Decision, adjust
from queues.core.admission.footprint import Footprint
from queues.core.admission.reasons import Flag, PendingReason, Reason, State
from queues.core.admission.record import AdmissionRecord
from queues.core.objects.binding import Binding
from queues.core.objects.kinds import Evidence
from queues.core.objects.template import Template
from queues.core.quota import pools, resources
from queues.core.quota.preemptibility import RIGID, Traits
from queues.core.scheduler.jobs import Option
from queues.core.stopping.run import NO_RUN, Run
from queues.core.stopping.traits import UNEXPOSED, Exposure


class Evaluation(NamedTuple):
    decision: Decision
    # None for what is not listed: other namespaces' bindings, and non-workloads that do not wait.
    state: State | None = None
    queue: str = ""
    # It asked for a queue that it cannot have.
    unroutable: bool = False
    # Where new work like it would go today, if that is not the queue that it is charged to.
    routed_queue: str = ""
    asked_priority: int = 0
    priority: int = 0
    account: Account = Account()
    evidence: Evidence | None = None
    service: bool = False
    flags: tuple[Flag, ...] = ()
    footprint: Footprint = Footprint()
    run: Run = NO_RUN
    traits: Traits = RIGID
    # Why no method would stop it, if none would.
    stop_obstacle: str = ""
    exposure: Exposure = UNEXPOSED
    # It could not take a part of what it wants just now, even if it is elastic.
    whole: bool = False
    # If it could be steered into several pools: what it would need in each. `account` is for the first.
    options: tuple[Option, ...] = ()
    barriers: Mapping[str, pools.Barrier] = MappingProxyType({})
    # When to evaluate it again, even if nothing changes.
    recheck_at: float | None = None


IGNORED = Evaluation(LEAVE)


def evaluate(
    binding: Binding, template: Template, record: AdmissionRecord, context: EvaluationContext
) -> Evaluation:
    namespace = context.namespaces.get(binding.namespace, UNSEEN_NAMESPACE)
    if not namespace.managed:
        if binding.resuming and not context.observe_only:
            return Evaluation(adjust(patches.unsuspend(binding.resuming)))
        ours = namespace.draining and (binding.suspended or binding.is_altered) and not context.observe_only
        let_go = Decision(Action.RELEASE, patch=patches.release(binding))
        return Evaluation(decide_asleep(binding, context.lost) or let_go) if ours else IGNORED
    evidence = evidence_for(binding, context)
    if not (evidence or binding.suspended or binding.unreadable):
        return IGNORED
    return _evaluation(Case(binding, template, record, context, namespace, evidence))


def _evaluation(case: Case) -> Evaluation:
    decision = decide(case)
    if case.context.observe_only and decision.action != Action.NONE:
        decision = (
            Decision(Action.WAIT, PendingReason(Reason.OBSERVE_ONLY)) if case.binding.suspended else LEAVE
        )
    state = _state(case, decision)
    routed_queue, asked_priority = _routed_elsewhere(case), _asked_priority(case)
    if routed_queue:
        case.flags.append(Flag.CHARGED_ELSEWHERE)
    _flag(case, state)
    exposure, is_in_line = case.stopper.exposure(), decision.action in (Action.QUEUE, Action.QUEUE_FIRST)
    return Evaluation(
        decision=decision,
        state=state,
        queue=case.queue,
        unroutable=case.unroutable is not None,
        routed_queue=routed_queue,
        asked_priority=asked_priority,
        priority=case.context.router.priority(case.queue, asked_priority, case.override.priority),
        account=case.account,
        evidence=case.evidence,
        service=case.measure.service,
        flags=tuple(dict.fromkeys((*case.flags, *case.stopper.flags))),
        footprint=case.footprint,
        run=case.run if is_in_line or not case.run.claim else case.run._replace(claim=None),
        traits=case.traits,
        stop_obstacle="" if case.choice.method else sys.intern(case.choice.obstacle),
        exposure=exposure,
        whole=case.whole,
        options=case.options,
        barriers=case.barriers or IGNORED.barriers,
        recheck_at=min(
            filter(None, (case.measure.recheck_at, case.run.retry_at, *case.stopper.alarms)), default=None
        ),
    )


def _routed_elsewhere(case: Case) -> str:
    router = case.context.router
    if not case.account.charged or case.override.queue in router.queues:
        return ""
    today = router.route(case.binding.namespace, case.template.queue, running=True).queue
    return "" if today == case.queue else today


def _asked_priority(case: Case) -> int:
    sources = (
        case.template.priority,
        case.binding.priority,
        case.context.priority_classes.get(case.template.priority_class),
    )
    return next((each for each in sources if each is not None), 0)


def _state(case: Case, decision: Decision) -> State | None:
    binding = case.binding
    if binding.ended:
        return State.FINISHED
    if binding.deleting and not case.account.charged:
        return None
    if case.sleeps_by_hold and binding.suspended:
        return State.RUNNING if case.account.charged else State.ZERO
    if case.at_zero and not (decision.action == Action.WAIT and binding.is_new):
        return State.ZERO
    if binding.asleep and decision.action in (Action.NONE, Action.ADJUST) and not decision.pending_reason:
        return State.RUNNING
    if (binding.suspended or binding.lowered_from or case.footprint.paused) and not binding.deleting:
        return State.PENDING
    wanted = binding.replicas * (len(binding.targets) if binding.duplicated else 1) * case.divisible
    placed = binding.targets and (binding.scheduled or binding.placed_replicas >= wanted)
    return State.RUNNING if placed or binding.unreadable else State.RELEASED


def _flag(case: Case, state: State | None) -> None:
    charged, record = case.account.charged, case.record
    explained = resources.total([record.granted, case.measure.added, case.measure.running.evicted()])
    outgrew = not record.reservation and (
        (record.granted and resources.excess(pools.plain(charged), explained))
        or resumed_unasked(record, case.footprint, case.account, case.binding)
    )
    case.flags.extend(
        flag
        for flag, applies in (
            (Flag.ADOPTED, charged and not case.binding.released_to),
            (record.exception, charged),
            (Flag.SCALE_UP_PASSED if case.passes_growth else Flag.OUTGREW, outgrew),
            (Flag.EDIT_HELD, case.binding.edit_held and state == State.PENDING),
            (Flag.OUTSIDE_POOLS, case.barred and pooling.is_outside(case)),
            (Flag.OVERRIDDEN, case.measure.added),
            (Flag.EVICTING, case.binding.evictions and charged),
            (Flag.ESTIMATED, case.template.size and case.template.size.estimate),
            (Flag.UNMETERED, case.unmetered and state != State.FINISHED),
            (Flag.PARKED, state == State.ZERO and case.binding.suspended and case.at_zero),
            (Flag.ASLEEP, case.sleeps_by_hold),
            (Flag.BAD_MAX_RUNTIME, case.template.bad_max_runtime),
            (Flag.BAD_PREEMPTIBLE, case.template.bad_preemptible),
            (Flag.BAD_MIN_REPLICAS, case.template.bad_min_replicas),
            (
                Flag.NOT_ELASTIC,
                case.traits.min_replicas and not (case.traits.replica or case.binding.edit_held),
            ),
            (Flag.BAD_PRIORITY, case.template.bad_priority),
            (Flag.BAD_RUNTIME, case.template.bad_runtime),
        )
        if flag and applies
    )


def resumed_unasked(
    record: AdmissionRecord, footprint: Footprint, account: Account, binding: Binding
) -> bool:
    """It had ended or was suspended by its owner, and now runs again without having been released."""
    was_paused = record.footprint is not None and record.footprint.paused and not footprint.paused
    return bool(account.charged) and not binding.edit_held and (was_paused or record.ended_at is not None)
