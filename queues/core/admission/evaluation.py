"""Where one binding stands, and what should be done with it next."""

from enum import Enum, auto
from typing import NamedTuple

from queues.core.admission import measuring, partial, patches
from queues.core.admission.accounting import Account
from queues.core.admission.context import EvaluationContext, Namespace, Override
from queues.core.admission.footprint import Footprint, Per
from queues.core.admission.reasons import Flag, PendingReason, Reason, State
from queues.core.admission.record import AdmissionRecord
from queues.core.objects.binding import Binding
from queues.core.objects.kinds import Evidence
from queues.core.objects.steering import UNSTEERED
from queues.core.objects.template import Template
from queues.core.quota import resources

UNSEEN_NAMESPACE = Namespace()
NO_OVERRIDE = Override()


class Action(Enum):
    NONE = auto()
    # Wait for something other than room.
    WAIT = auto()
    # Wait for room and a turn.
    QUEUE = auto()
    # Wait for room only: an operator asked for it to go next.
    QUEUE_FIRST = auto()
    # Release at once, whatever room there is.
    RELEASE = auto()
    PARK = auto()
    # Send a patch that takes no room.
    ADJUST = auto()


class Decision(NamedTuple):
    action: Action
    pending_reason: PendingReason | None = None
    # Why a RELEASE may pass capacity.
    exception: Flag | None = None
    # What to send when its time comes.
    patch: patches.Patch = patches.RELEASE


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
    # When to evaluate it again, even if nothing changes.
    recheck_at: float | None = None


LEAVE = Decision(Action.NONE)
LET_GO = Decision(Action.RELEASE)
PARK = Decision(Action.PARK, patch=patches.PARK)
IGNORED = Evaluation(LEAVE)


def evidence_for(binding: Binding, context: EvaluationContext) -> Evidence | None:
    # What has replicas is charged whatever a rule says, or a rule would be a way around every queue.
    sized = bool(binding.parts) or binding.placed_replicas > 0
    found = context.kinds.evidence(binding.kind, sized=sized)
    # Nor may a rule unpark a zero that Karmada would then take off its members.
    kept = binding.asleep or (binding.suspended and binding.parts and binding.targets)
    return found or (Evidence.BINDING if binding.replicas or binding.placed_replicas or kept else None)


def hides_its_size(binding: Binding, evidence: Evidence | None, context: EvaluationContext) -> bool:
    """Whether a binding with no size may still run pods, as nothing shows that Karmada can count them."""
    unsized = bool(evidence) and not (binding.parts or binding.placed_replicas or binding.unreadable)
    return unsized and context.kinds.may_go_uncounted(binding.kind)


def is_managed(binding: Binding, context: EvaluationContext) -> bool:
    return context.namespaces.get(binding.namespace, UNSEEN_NAMESPACE).managed


def evaluate(
    binding: Binding, template: Template, record: AdmissionRecord, context: EvaluationContext
) -> Evaluation:
    namespace = context.namespaces.get(binding.namespace, UNSEEN_NAMESPACE)
    if not namespace.managed:
        ours = namespace.draining and (binding.suspended or binding.lowered_from) and not context.observe_only
        let_go = Decision(Action.RELEASE, patch=patches.release(binding))
        return Evaluation(_decide_asleep(binding) or let_go) if ours else IGNORED
    evidence = evidence_for(binding, context)
    if not (evidence or binding.suspended or binding.unreadable):
        return IGNORED
    return _Case(binding, template, record, context, namespace, evidence).evaluation()


def _decide_asleep(binding: Binding) -> Decision | None:
    """None unless we have put it to sleep, or are about to. A release then would cost it its volumes."""
    if not (binding.asleep and binding.suspended):
        return None
    if not binding.replicas:
        stopped = not (binding.placed_replicas or binding.edit_held)
        return LEAVE if stopped else Decision(Action.ADJUST, patch=patches.stop_in_place(binding))
    # Until the binding shows a later version of the workload, our scale-down may still be on its way.
    version = binding.resource.version
    return LEAVE if version.isdigit() and int(version) <= binding.asleep.version else None


class _Case:
    def __init__(
        self,
        binding: Binding,
        template: Template,
        record: AdmissionRecord,
        context: EvaluationContext,
        namespace: Namespace,
        evidence: Evidence | None,
    ) -> None:
        self.template, self.record, self.context, self.evidence = template, record, context, evidence
        self.override = context.overrides.get(binding.workload_uid, NO_OVERRIDE)
        self.flags: list[Flag] = []
        gate = context.gate
        self.passes_growth = namespace.passes_scale_ups or not (
            context.holds_scale_ups and (gate is None or gate.scale_ups)
        )
        guards = bool(gate and gate.holds_edits and binding.kind not in gate.edited_kinds)
        guards &= not (self.passes_growth or context.observe_only)
        self.measure = measuring.measure(binding, template, record, context, guards=guards)
        self.binding, self.footprint = self.measure.asked.binding, self.measure.asked.footprint
        self.account, self.divisible = self.measure.account, self.footprint.per is Per.REPLICA
        self.unmetered = (
            self.divisible and hides_its_size(binding, evidence, context) and template.replicas != 0
        )
        self.unreadable = binding.unreadable or template.size_error or self._unread_size()
        has_pods = (
            binding.replicas
            or binding.placed_replicas
            or (not self.divisible and (self.footprint.unit or self.account.charged))
        )
        self.at_zero = bool(evidence) and not (has_pods or self.unmetered or self.unreadable)
        self.lost = context.members.lost if context.members else frozenset()
        self.queue, self.unroutable = self._route()

    def evaluation(self) -> Evaluation:
        decision = self._decide()
        if self.context.observe_only and decision.action != Action.NONE:
            decision = (
                Decision(Action.WAIT, PendingReason(Reason.OBSERVE_ONLY)) if self.binding.suspended else LEAVE
            )
        state = self._state(decision)
        routed_queue, asked_priority = self._routed_elsewhere(), self._asked_priority()
        if routed_queue:
            self.flags.append(Flag.CHARGED_ELSEWHERE)
        self._flag(state)
        return Evaluation(
            decision=decision,
            state=state,
            queue=self.queue,
            unroutable=self.unroutable is not None,
            routed_queue=routed_queue,
            asked_priority=asked_priority,
            priority=self.context.router.priority(self.queue, asked_priority, self.override.priority),
            account=self.account,
            evidence=self.evidence,
            service=self.measure.service,
            flags=tuple(dict.fromkeys(self.flags)),
            footprint=self.footprint,
            recheck_at=self.measure.recheck_at,
        )

    def _route(self) -> tuple[str, PendingReason | None]:
        binding, router, template = self.binding, self.context.router, self.template
        # A wake from zero is charged nothing and is suspended, so it is routed afresh.
        running = bool(self.account.charged or binding.evictions or self.footprint.paused) or not (
            binding.suspended or self.at_zero
        )
        moved_to, released_to = self.override.queue, binding.released_to
        route = router.route(
            binding.namespace, template.queue, moved_to=moved_to, released_to=released_to, running=running
        )
        unread = running and template.error and released_to not in router.queues
        if moved_to not in router.queues and (template.absent or unread or route.fell_back):
            self.flags.append(Flag.ROUTED_BY_NAMESPACE)
        return route.queue, route.refusal

    def _routed_elsewhere(self) -> str:
        router = self.context.router
        if not self.account.charged or self.override.queue in router.queues:
            return ""
        today = router.route(self.binding.namespace, self.template.queue, running=True).queue
        return "" if today == self.queue else today

    def _asked_priority(self) -> int:
        sources = (
            self.template.priority,
            self.binding.priority,
            self.context.priority_classes.get(self.template.priority_class),
        )
        return next((each for each in sources if each is not None), 0)

    def _unread_size(self) -> str:
        """A workload that the gate stopped for its size must not go free because we cannot read that size."""
        binding, kind = self.binding, self.binding.kind
        needed = binding.suspended and (binding.is_new or binding.edit_held) and not binding.parts
        if (
            self.template.absent
            and needed
            and self.context.kinds.may_go_uncounted(kind)
            and self.context.kinds.can_size(kind)
        ):
            return f"it is gone, or the role karmada-queues-observe may not get {kind}"
        return ""

    def _decide(self) -> Decision:
        binding = self.binding
        if binding.deleting:
            return LEAVE
        if self.measure.unguarded and not (binding.edit_held or binding.ended):
            return Decision(Action.ADJUST, patch=patches.GUARD)
        decision = self._decide_suspended() if binding.suspended else self._decide_unsuspended()
        if decision.patch is not patches.RELEASE:
            return decision
        patch = patches.release(binding, self.lost)
        if self.footprint.paused and binding.holds_edits:
            patch = patch._replace(annotations={**patch.annotations, **patches.GUARD.annotations})
        return decision if patch is patches.RELEASE else decision._replace(patch=patch)

    def _decide_unsuspended(self) -> Decision:
        binding = self.binding
        if self.unreadable:
            return Decision(Action.NONE, PendingReason(Reason.UNREADABLE, self.unreadable))
        if binding.lowered_from and binding.observed:
            return Decision(Action.ADJUST, patch=patches.hold_the_rest(binding))
        if binding.ended:
            return LEAVE
        if self.at_zero:
            ready = binding.scheduled and binding.schedulable
            return PARK if ready and self.context.parks and self.context.gate else LEAVE
        if self.footprint.paused:
            return Decision(Action.NONE, PendingReason(Reason.OWNER_SUSPENDED))
        if binding.unschedulable is not None:
            return Decision(Action.NONE, PendingReason(Reason.UNSCHEDULABLE, binding.unschedulable))
        return LEAVE

    def _decide_suspended(self) -> Decision:
        binding = self.binding
        if binding.unreadable:
            return _wait(Reason.UNREADABLE, binding.unreadable)
        if (
            (kept := patches.without(binding, self.lost)) is not None
            and not binding.placed_replicas
            and self.at_zero
        ):
            # Karmada does not finish removing a cluster while a binding names it.
            return Decision(Action.ADJUST, patch=patches.Patch(clusters=kept))
        if asleep := _decide_asleep(binding):
            being_slept = PendingReason(Reason.WORKLOAD_HELD, "while it is being put to sleep")
            return asleep._replace(pending_reason=being_slept) if self._awaits_growth() else asleep
        if binding.may_grow_unasked and self._can_withhold() and not (self.passes_growth and binding.targets):
            return Decision(Action.ADJUST, patch=patches.withhold(binding))
        if binding.steering.nowhere and binding.targets:
            # The scheduler placed it just as we withheld it.
            return Decision(Action.ADJUST, patch=patches.Patch(steering=UNSTEERED))
        if self.unreadable and not self._is_forced():
            return _wait(Reason.UNREADABLE, self.unreadable)
        if self.template.error and binding.edit_held:
            return _wait(Reason.READ_FAILED, self.template.error)
        if self.at_zero and self._stays_parked():
            return Decision(Action.ADJUST, patch=patches.LIFT_EDIT) if binding.edit_held else LEAVE
        if self.footprint.paused and binding.is_new and not binding.edit_held:
            return _wait(Reason.OWNER_SUSPENDED)
        return self._decide_wanting() if self.account.wants else self._decide_free()

    def _decide_wanting(self) -> Decision:
        binding = self.binding
        if self.passes_growth and not binding.is_new and not self.unroutable:
            return Decision(Action.RELEASE, exception=Flag.SCALE_UP_PASSED)
        if self._is_forced() or not (binding.targets or binding.evictions):
            return self._decide_growth()
        # What is not running, such as a Job that waits to be resumed, has nothing to fail over.
        idle = self.measure.running.footprint.paused or self.footprint.rerun
        if (
            binding.schedulable
            and not idle
            and (part := partial.failover(self.measure, self.record, self.lost))
        ):
            self.account = part.account
            return Decision(Action.RELEASE, exception=Flag.FAILOVER, patch=part.patch)
        if part := partial.wake(self.measure.asked, self.lost):
            self.account = part.account
            return self._decide_growth()._replace(patch=part.patch)
        return self._decide_growth()

    def _can_withhold(self) -> bool:
        """Not while Karmada is replacing what it lost with a cluster."""
        binding = self.binding
        if binding.evictions or not binding.schedulable or patches.without(binding, self.lost) is not None:
            return False
        divided = self.divisible and not binding.duplicated
        return not binding.targets or (divided and 0 < binding.placed_replicas < binding.replicas)

    def _awaits_growth(self) -> bool:
        return bool(self.account.wants and self.binding.placed_replicas)

    def _stays_parked(self) -> bool:
        gate = self.context.gate
        if not self.context.gate_known:
            return True
        # If its kind is gated whatever its count, one that is born at zero has yet to reach the scheduler at all.
        unseen = gate and self.binding.is_new and (gate.all_kinds or self.binding.kind in gate.kinds)
        return bool(gate and (self.context.parks or gate.keep_empty) and not unseen)

    def _decide_free(self) -> Decision:
        """What costs nothing waits only if it is new and someone holds it."""
        if not self.binding.is_new:
            return LET_GO
        if self._is_forced():
            return LET_GO
        queue = self.context.router.queues.get(self.queue)
        if self.template.error:
            return _wait(Reason.READ_FAILED, self.template.error)
        if self.context.federation.held:
            return _wait(Reason.FEDERATION_HELD)
        if queue and queue.held:
            return _wait(Reason.QUEUE_HELD)
        return self._hold() or LET_GO

    def _decide_growth(self) -> Decision:
        binding, context = self.binding, self.context
        if not binding.schedulable:
            return _wait(Reason.NO_POLICY)
        if self.template.error:
            return _wait(Reason.READ_FAILED, self.template.error)
        if self.unroutable:
            return Decision(Action.WAIT, self.unroutable)
        if self._is_forced():
            return Decision(Action.RELEASE, exception=Flag.FORCED)
        if context.members is None and (context.follows_clusters or self._depends_on_clusters()):
            return _wait(Reason.CLUSTERS_UNKNOWN)
        return self._hold() or Decision(Action.QUEUE_FIRST if self._asked_to_release() else Action.QUEUE)

    def _depends_on_clusters(self) -> bool:
        placement = self.binding.placement
        copied = self.binding.duplicated or not self.divisible
        return self.footprint.per is Per.NODE or bool(placement and copied and placement.most_clusters != 1)

    def _is_forced(self) -> bool:
        return self.override.force and self._asked_to_release()

    def _asked_to_release(self) -> bool:
        asked, since = self.override.release_wait, self.record.waiting_since
        same_wait = asked is not None and since is not None and abs(asked - since) < 1e-3
        return same_wait and not resources.excess(self.account.wants, self.override.release_wants)

    def _hold(self) -> Decision | None:
        binding, context = self.binding, self.context
        for reason, why in (
            (Reason.WORKLOAD_HELD, context.held_workloads.get(binding.workload_uid)),
            (Reason.WORKLOAD_HELD, by_annotation(self.template.hold)),
            (Reason.POLICY_HELD, context.held_policies.get(binding.policy)),
            (Reason.POLICY_HELD, by_annotation(context.annotated_policies.get(binding.policy))),
            (Reason.GATED, ", ".join(self.template.gates) or None),
        ):
            if why is not None:
                return _wait(reason, why)
        return None

    def _state(self, decision: Decision) -> State | None:
        binding = self.binding
        if binding.ended:
            return State.FINISHED
        if binding.deleting and not self.account.charged:
            return None
        if self.at_zero and not (decision.action == Action.WAIT and binding.is_new):
            return State.ZERO
        if binding.asleep and decision.action in (Action.NONE, Action.ADJUST) and not decision.pending_reason:
            return State.RUNNING
        if (binding.suspended or binding.lowered_from or self.footprint.paused) and not binding.deleting:
            return State.PENDING
        wanted = binding.replicas * (len(binding.targets) if binding.duplicated else 1) * self.divisible
        placed = binding.targets and (binding.scheduled or binding.placed_replicas >= wanted)
        return State.RUNNING if placed or binding.unreadable else State.RELEASED

    def _flag(self, state: State | None) -> None:
        charged, record = self.account.charged, self.record
        explained = resources.total([record.granted, self.measure.added, self.measure.running.evicted()])
        outgrew = not record.reservation and (
            (record.granted and resources.excess(charged, explained))
            or resumed_unasked(record, self.footprint, self.account, self.binding)
        )
        self.flags.extend(
            flag
            for flag, applies in (
                (Flag.ADOPTED, charged and not self.binding.released_to),
                (record.exception, charged),
                (Flag.SCALE_UP_PASSED if self.passes_growth else Flag.OUTGREW, outgrew),
                (Flag.EDIT_HELD, self.binding.edit_held and state == State.PENDING),
                (Flag.OVERRIDDEN, self.measure.added),
                (Flag.EVICTING, self.binding.evictions and charged),
                (Flag.ESTIMATED, self.template.size and self.template.size.estimate),
                (Flag.UNMETERED, self.unmetered and state != State.FINISHED),
                (Flag.PARKED, state == State.ZERO and self.binding.suspended),
                (Flag.BAD_PRIORITY, self.template.bad_priority),
                (Flag.BAD_RUNTIME, self.template.bad_runtime),
            )
            if flag and applies
        )


def resumed_unasked(
    record: AdmissionRecord, footprint: Footprint, account: Account, binding: Binding
) -> bool:
    """It had ended or was suspended by its owner, and now runs again without having been released."""
    was_paused = record.footprint is not None and record.footprint.paused and not footprint.paused
    return bool(account.charged) and not binding.edit_held and (was_paused or record.ended_at is not None)


def by_annotation(why: str | None) -> str | None:
    if why is None:
        return None
    return f"by its annotation karmada-queues/hold: {why}" if why else "by its annotation karmada-queues/hold"


def _wait(reason: Reason, detail: str = "") -> Decision:
    return Decision(Action.WAIT, PendingReason(reason, detail))
