"""Which method stops a workload without loss, and whether it could then resume on other clusters."""

from collections.abc import Mapping
from typing import NamedTuple

from queues.core import names
from queues.core.admission.context import EvaluationContext
from queues.core.admission.footprint import Footprint, Per
from queues.core.admission.measuring import Measure
from queues.core.objects.binding import Binding
from queues.core.objects.marks import ShrunkMark, StopMethod
from queues.core.objects.template import Template
from queues.core.quota import resources
from queues.core.sizing.reading import suspend_field
from queues.core.stopping import confirmation
from queues.core.stopping.run import Run

JOB = "Job.batch"


class Choice(NamedTuple):
    method: StopMethod | None
    # Why each method before it, or each of all, will not do.
    obstacle: str = ""


class Candidate(NamedTuple):
    binding: Binding
    template: Template
    footprint: Footprint
    run: Run
    context: EvaluationContext
    # It is not placed yet, and may be divided among several clusters.
    spreads: bool = False

    def choose(self, after: StopMethod | None = None) -> Choice:
        """The first method that it allows, or the first after one that the members refused."""
        if obstacle := self._against_any():
            return Choice(None, obstacle)
        checks = {
            StopMethod.IN_PLACE: self._against_shrinking,
            StopMethod.SUSPEND: self._against_suspending,
            StopMethod.REMOVE: self._against_removal,
        }
        obstacles: list[str] = []
        for method in list(checks)[list(checks).index(after) + 1 if after else 0 :]:
            if not (obstacle := checks[method]()):
                return Choice(method, "; ".join(obstacles))
            obstacles.append(obstacle)
        return Choice(None, "; ".join(obstacles))

    def is_movable(self, *, service: bool) -> bool:
        """Once its pods have stopped, only its volumes and its count of successes are left to lose."""
        binding = self.binding
        if self.template.removable and not binding.preserved:
            return True
        # A member that refuses the workload reports no status, so its successes cannot be seen.
        counted = binding.kind == JOB and all(t.report and not t.report.refusal for t in binding.targets)
        no_progress = service or self.run.never_started or (counted and not self._has_succeeded())
        return no_progress and not (self.template.stoppability.has_volumes or binding.preserved)

    def shrunk_mark(self, ran: Mapping[str, int], measure: Measure) -> ShrunkMark:
        """For elastic work that ran these counts, and is now to run fewer."""
        binding = self.binding
        alone = binding.placement is not None and binding.placement.most_clusters == 1
        rooted = not measure.service or self.template.stoppability.has_volumes
        widest = resources.larger(binding.shrunk.clusters if binding.shrunk else {}, ran)
        return ShrunkMark(widest, pinned=bool(self.footprint.completions) or (alone and rooted))

    def suspend_field(self) -> str:
        return suspend_field(self.binding.kind, self.context.kinds.size_rule(self.binding.kind))

    def _has_succeeded(self) -> bool:
        return any(target.succeeded or target.ended for target in self.binding.targets)

    def _against_any(self) -> str:
        binding = self.binding
        if binding.unreadable or self.template.error:
            return "it cannot be read just now"
        if not binding.schedulable:
            return "no propagation policy covers it, so it could not be released again"
        if binding.kind == JOB and self.footprint.completions is None and self._has_succeeded():
            return "a Job without completions starts no pod after one has succeeded, so it could not resume"
        return ""

    def _against_shrinking(self) -> str:
        binding = self.binding
        if self.footprint.per is not Per.REPLICA or not self.context.kinds.can_hold_growth(binding.kind):
            return "Karmada cannot lower its count"
        if obstacle := self.template.stoppability.why_not_shrunk:
            return obstacle
        if (
            self.footprint.completions
            and (self.spreads or len(binding.targets) > 1)
            and not binding.duplicated
        ):
            return "its members would refuse the new split of its completions"
        if binding.may_grow_unasked and not can_lower_replicas(binding):
            return "Karmada's scheduler is still trying to place it, and would undo a lower count"
        if refusal := confirmation.refusal(binding):
            return f"its members refuse changes to it ({refusal})"
        return ""

    def _against_suspending(self) -> str:
        if not (self.suspend_field() and self.template.size):
            return "its kind has no suspend field"
        if not self.context.may_patch.get(self.binding.kind):
            return "setting its suspend field needs the role karmada-queues-preempt"
        return ""

    def _against_removal(self) -> str:
        if self.binding.preserved:
            return "its policy's preserveResourcesOnDeletion would leave it running if it were removed"
        if self.template.removable or (self.run.never_started and not self.template.stoppability.has_volumes):
            return ""
        return f"removal would lose its volumes or progress, which only {names.PREEMPTIBLE}: remove allows"


def can_lower_replicas(binding: Binding) -> bool:
    """Whether the scheduler leaves it alone once `spec.replicas` is what its clusters add up to, even zero."""
    has_requests = any(len(part.each) > 1 for part in binding.parts)
    return has_requests and binding.placement_applied and not binding.duplicated
