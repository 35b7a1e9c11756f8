"""The facts about one binding that its evaluation rests on: its size, its queue and its run."""

from copy import copy

from queues.core.admission import measuring
from queues.core.admission.context import EvaluationContext, Namespace, Override
from queues.core.admission.footprint import Per
from queues.core.admission.reasons import Flag, PendingReason
from queues.core.admission.record import AdmissionRecord
from queues.core.objects.binding import Binding
from queues.core.objects.kinds import Evidence
from queues.core.objects.template import Template
from queues.core.quota.pools import NO_POOL, Barrier
from queues.core.quota.preemptibility import FIXED, RIGID
from queues.core.scheduler.jobs import Option
from queues.core.stopping import confirmation, runs, traits
from queues.core.stopping.methods import Candidate, Choice
from queues.core.stopping.stopper import Stopper

UNSEEN_NAMESPACE = Namespace()
NO_OVERRIDE = Override()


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


class Case:
    """While a stop is unconfirmed, `binding` still shows the counts from before it."""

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
        stop_done = confirmation.is_done(binding, template, record.run, context)
        self.measure = measuring.measure(
            binding, template, record, context, guards=guards, stop_done=stop_done
        )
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
        self.lost = context.lost
        self.queue, self.unroutable = self._route()
        # The pool that a release steers it into, and the clusters that pools then keep it off.
        self.pool, self.barred = NO_POOL, self.outside(context.router.pools_of(self.queue))
        # Where else it could be released, and where not.
        self.options: tuple[Option, ...] = ()
        self.barriers: dict[str, Barrier] = {}
        if self.barred and binding.suspended and not binding.may_grow_unasked:
            self.measure = self.measure.avoiding(self.barred)
            self.account = self.measure.account
        self.run = runs.advance(record, binding, self.measure, context, stop_done=stop_done)
        self.candidate = Candidate(binding, template, self.footprint, self.run, context)
        queue = context.router.queues.get(self.queue)
        self.stopper = Stopper(self.candidate, self.measure, queue, self.override)
        takes_room = self.account.charged or self.account.wants
        self.choice = traits.lasting_choice(self.candidate, self.measure) if takes_room else Choice(None)
        self.traits = (
            traits.read(self.candidate, self.measure, self.choice.method, queue) if takes_room else RIGID
        )
        self.terms = queue.terms(self.traits) if queue else FIXED
        self.whole = False
        self.sleeps_by_hold = self.override.sleep_replicas is not None and not (
            self.binding.ended or binding.deleting
        )

    def outside(self, pools: tuple[str, ...] | None) -> frozenset[str]:
        """The clusters in none of these pools. None stands for any cluster."""
        members = self.context.members
        return members.outside(pools) if members and pools is not None else frozenset()

    def steered_into(self, pool: str) -> "Case":
        narrowed = copy(self)
        narrowed.pool, narrowed.barred = pool, self.outside((pool,))
        if not self.binding.may_grow_unasked:
            narrowed.measure = self.measure.avoiding(narrowed.barred)
            narrowed.account = narrowed.measure.account
        return narrowed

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
