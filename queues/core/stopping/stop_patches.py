"""The patches that begin and undo a stop. `patches.release` ends one."""

from collections.abc import Collection

from queues.core import names
from queues.core.admission import patches
from queues.core.admission.patches import Patch
from queues.core.objects import marks
from queues.core.objects.binding import Binding
from queues.core.objects.marks import StopMark, StopMethod
from queues.core.objects.steering import Steering
from queues.core.stopping.methods import can_lower_replicas


def begin(binding: Binding, mark: StopMark, lost: Collection[str]) -> Patch:
    """Also follows a method that the members refused, whose lower counts it puts back."""
    if mark.method is StopMethod.REMOVE:
        # A retry that is still pending would place it again.
        patch = Patch(clusters=(), steering=Steering(nowhere=True) if binding.failed_before else None)
        return _marked(patch, mark._replace(reported=False))
    if mark.method is StopMethod.SUSPEND:
        patch = patches.suspend(mark.field)._replace(
            annotations=patches.GUARD.annotations, clusters=patches.targets_to_resume(binding, lost)
        )
        return _marked(patch, mark._replace(reported=_reports_more(binding, {})))
    clusters = patches.shrunk(binding, mark.clusters, mark.keep, lost) or binding.targets
    counts = {target.cluster: target.replicas for target in clusters}
    patch = Patch(clusters=clusters, lifts_edit=True)
    if binding.failed_before and can_lower_replicas(binding):
        # A retry that is still pending would make up the count, perhaps on other clusters.
        lowered = marks.encode(marks.LoweredMark(binding.resource.version, binding.replicas))
        patch = patch._replace(annotations={names.LOWERED: lowered}, replicas=sum(counts.values()))
    return _marked(patch, mark._replace(reported=_reports_more(binding, counts)))


def keeping(mark: StopMark, keep: int) -> Patch:
    return _marked(Patch(), mark._replace(keep=keep))


def after_shrink(mark: marks.ShrunkMark) -> Patch:
    """The stop is over. What it gave up now waits like any growth."""
    return Patch(annotations={names.STOPPED: None, names.SHRUNK: marks.encode(mark)})


def leave(mark: StopMark) -> Patch:
    """Take it off its clusters, and then have its suspend field cleared. It stays suspended, and queues."""
    return _marked(Patch(clusters=()), mark._replace(resuming=True))


def undo(binding: Binding, lost: Collection[str]) -> Patch:
    """Give back the counts that it was still charged for. It stays suspended, as growth of it may be waiting."""
    return patches.resume_in_place(binding, patches.targets_to_resume(binding, lost))._replace(
        lifts_edit=False
    )


def _marked(patch: Patch, mark: StopMark) -> Patch:
    return patch._replace(
        suspended=True, annotations={**patch.annotations, names.STOPPED: marks.encode(mark)}
    )


def _reports_more(binding: Binding, counts: dict[str, int]) -> bool:
    """Whether each member that is to run fewer pods now reports more, so that a lower report must be a new one."""
    return all(
        target.report and (target.report.pods or 0) > counts.get(target.cluster, 0)
        for target in binding.targets
        if not target.ended and (target.cluster not in counts or counts[target.cluster] < target.replicas)
    )
