"""Whether the members have obeyed a stop. Its room is free only then."""

from queues.core.admission import patches
from queues.core.admission.context import EvaluationContext
from queues.core.objects.binding import Binding, Target
from queues.core.objects.marks import StopMark, StopMethod
from queues.core.objects.template import Template
from queues.core.stopping.run import Run

# How long a member is given to replace a report that it made before the stop.
GRACE = 5.0


def is_done(binding: Binding, template: Template, run: Run, context: EvaluationContext) -> bool:
    if not (mark := binding.stopped):
        return False
    if run.stop_done and run.stop_at == mark.at:
        return True
    members, lost = context.members, context.lost
    # A report of few pods proves nothing if it may be from before they started.
    in_touch = not members or members.unready.isdisjoint(mark.clusters.keys() - lost)
    if not (mark.reported or (in_touch and context.now >= mark.at + GRACE)):
        return False
    if mark.method is StopMethod.REMOVE:
        return not (binding.targets or binding.leaving)
    if mark.method is StopMethod.SUSPEND:
        sent = bool(template.size and (template.suspended_by_us or template.size.suspended))
    else:
        sent = patches.shrunk(binding, mark.clusters, mark.keep, lost) is None
    present = (target for target in binding.targets if not target.ended and target.cluster not in lost)
    # An edit that raises the requests of the replicas that it keeps goes on being held.
    unlifted = binding.edit_held and not mark.keep
    return sent and not unlifted and all(_obeys(target, mark) for target in present)


def _obeys(target: Target, mark: StopMark) -> bool:
    pods = target.report.pods if target.report else None
    return pods is not None and pods <= (target.replicas if mark.method is StopMethod.IN_PLACE else 0)


def refusal(binding: Binding) -> str:
    """What a member says if it does not take the workload as it is now."""
    return next(
        (f"{t.cluster}: {t.report.refusal}" for t in binding.targets if t.report and t.report.refusal), ""
    )
