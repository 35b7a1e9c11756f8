"""Deciding which size counts for a binding: the one that was just read, or the one that the members still run."""

from dataclasses import replace
from typing import NamedTuple

from queues.core.admission import accounting, footprint
from queues.core.admission.accounting import Account, Meter
from queues.core.admission.context import EvaluationContext
from queues.core.admission.footprint import Footprint
from queues.core.admission.record import AdmissionRecord
from queues.core.objects.binding import Binding, Target
from queues.core.objects.kinds import Kinds
from queues.core.objects.marks import StopMark, StopMethod
from queues.core.objects.template import Template
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.sizing.size import Size

# How long an ended application is charged after an edit is released, while its operator starts it again.
RERUN_SECONDS = 120


class Measure(NamedTuple):
    asked: Meter
    running: Meter
    account: Account
    # What override policies add.
    added: Resources
    service: bool
    # Its owner has suspended it, but its room stays taken until the gate would hold the edit that resumes it.
    unguarded: bool
    # When the account changes with nothing else happening.
    recheck_at: float | None
    # Its new count does not reach the members while its scheduling is suspended.
    holdable: bool

    def avoiding(self, clusters: frozenset[str]) -> "Measure":
        """If it were also steered round these."""
        avoids = self.asked.avoids | clusters.difference(
            target.cluster for target in self.asked.binding.targets
        )
        if avoids == self.asked.avoids:
            return self
        asked, running = self.asked._replace(avoids=avoids), self.running._replace(avoids=avoids)
        account = accounting.account(asked, running, added=self.added, holdable=self.holdable)
        return self._replace(asked=asked, running=running, account=account)

    @property
    def raises_requests(self) -> bool:
        """An edit that is held, or that went with its stop, makes each replica larger than those that run."""
        asked, running = self.asked.footprint.unit, self.running.footprint.unit
        return asked is not running and bool(resources.excess(asked, running))


def is_service(binding: Binding, size: Size | None, kinds: Kinds) -> bool:
    return kinds.ending(binding.kind, batch=bool(size and size.batch)) is None or bool(
        size and size.outlives_end
    )


def measure(
    binding: Binding,
    template: Template,
    record: AdmissionRecord,
    context: EvaluationContext,
    *,
    guards: bool,
    stop_done: bool = False,
) -> Measure:
    """`guards` says that the gate holds this workload's edits only once its binding asks for that."""
    size, last, kinds = template.size, record.footprint, context.kinds
    asked = _asked(binding, template, last, context)
    unguarded = (
        asked.paused and guards and not (binding.holds_edits or (binding.suspended and binding.is_new))
    )
    if unguarded:
        asked = asked._replace(paused=False)
    running, recheck_at = last if binding.edit_held and last else asked, None
    service = is_service(binding, size, kinds)
    if binding.ended and last and not service:
        deadline = (binding.released_at or 0) + RERUN_SECONDS
        if binding.edit_held and asked.generation != last.generation:
            asked, running = asked._replace(rerun=True), running._replace(unit=NOTHING)
        elif last.rerun and context.now < deadline:
            asked, recheck_at = asked._replace(rerun=True), deadline
    if (service or asked.rerun) and any(target.ended for target in binding.targets):
        binding = replace(binding, targets=tuple(target._replace(ended=False) for target in binding.targets))
    if binding.stopped and not stop_done:
        running = running._replace(unit=binding.stopped.unit) if binding.stopped.unit else running
        binding = _before_stop(binding, binding.stopped)
    elif binding.stopped and binding.stopped.method is StopMethod.SUSPEND:
        running = running._replace(paused=running.paused or template.suspended_by_us or binding.edit_held)
    avoids = binding.steering.avoids
    if binding.suspended and not binding.may_grow_unasked and (avoids or context.held_clusters):
        avoids = frozenset(context.held_clusters).difference(target.cluster for target in binding.targets)
    meters = Meter(binding, asked, context.members, avoids), Meter(binding, running, context.members, avoids)
    added = meters[1].added_by(sizes) if (sizes := context.overridden.get(binding.key)) else NOTHING
    holdable = bool(size) or kinds.can_hold_growth(binding.kind)
    account = accounting.account(*meters, added=added, holdable=holdable)
    return Measure(*meters, account, added, service, unguarded, recheck_at, holdable)


def _before_stop(binding: Binding, mark: StopMark) -> Binding:
    """It is charged for what it ran until its members report that they run less."""
    now, evicted = {t.cluster: t for t in binding.targets}, {t.cluster for t in binding.evictions}
    ran = {
        name: now.get(name, Target(name))._replace(replicas=count)
        for name, count in mark.clusters.items()
        if name not in evicted and (name in now or mark.method is StopMethod.REMOVE)
    }
    return replace(binding, targets=tuple((now | ran).values()))


def _asked(
    binding: Binding, template: Template, last: Footprint | None, context: EvaluationContext
) -> Footprint:
    found = footprint.of(binding, template.size, context.kinds, template.generation)
    if last and template.size is None and (template.error or template.size_error or template.absent):
        # It cannot be read just now, so its last size stands, unless Karmada's figure is larger.
        return last._replace(unit=resources.larger(last.unit, found.unit)) if last.per == found.per else last
    return found
