"""The changes that we make to bindings, as data. `queues.karmada.patching` sends them."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from types import MappingProxyType
from typing import NamedTuple

from queues.core import names
from queues.core.objects import marks
from queues.core.objects.binding import Binding, Target
from queues.core.objects.steering import UNSTEERED, Steering

_UNMARKED = MappingProxyType(
    dict.fromkeys((names.ASLEEP, names.STOPPED, names.LOWERED, names.HOLD_EDITS, names.EDIT_HELD))
)


class Patch(NamedTuple):
    """A field that is None is left as it is. An annotation that is None is removed."""

    suspended: bool | None = None
    annotations: Mapping[str, str | None] = MappingProxyType({})
    replicas: int | None = None
    # While a binding is suspended, the members follow these counts in place.
    clusters: tuple[Target, ...] | None = None
    # If the gate holds an edit, let it go to the members.
    lifts_edit: bool = False
    steering: Steering | None = None
    # Also set or clear the workload's own suspend field, which has this path.
    suspends_workload: bool | None = None
    field: str = ""

    def __hash__(self) -> int:
        return hash((self.suspended, frozenset(self.annotations.items()), self[2:]))


RELEASE = Patch(suspended=False, annotations=_UNMARKED, lifts_edit=True)
LIFT_EDIT = Patch(lifts_edit=True)
# Has the gate hold the next edit, which may be the one that resumes a Job that its owner suspended.
GUARD = Patch(annotations={names.HOLD_EDITS: "true"})
PARK = Patch(suspended=True)
# For a sleep that never happened. The worker then releases the binding, or queues it.
NOT_ASLEEP = Patch(annotations={names.ASLEEP: None})


def release(binding: Binding, lost: Collection[str] = ()) -> Patch:
    """Hand the binding back to Karmada's scheduler, with all that we changed undone."""
    lowered = _lowered_with_edit(binding, lost)
    if not binding.is_altered:
        return RELEASE if lowered is None else RELEASE._replace(clusters=lowered)
    clusters = targets_to_resume(binding, lost) or lowered
    if clusters is None and binding.stopped:
        clusters = without(binding, lost)
    annotations = _unmarked(binding)
    if binding.steered:
        annotations = {**annotations, names.STEERED: None}
    if binding.shrunk:
        annotations = {**annotations, names.SHRUNK: None}
        present = [t for t in clusters or binding.targets if t.ended or t.cluster not in lost]
        clusters = (
            regrown(binding, binding.shrunk, present, binding.lowered_from or binding.replicas) or clusters
        )
    return Patch(False, annotations, _real_count(binding), clusters, lifts_edit=True, steering=UNSTEERED)


def _lowered_with_edit(binding: Binding, lost: Collection[str]) -> tuple[Target, ...] | None:
    """An edit with larger requests and fewer replicas would otherwise reach the members at the old count first."""
    if not binding.edit_held or binding.multi_part or binding.replicas >= binding.placed_count:
        return None
    return shrunk(binding, {t.cluster: t.replicas for t in binding.targets}, binding.replicas, lost)


def _unmarked(binding: Binding) -> Mapping[str, str | None]:
    """A stop by the suspend field keeps its mark until `unsuspend`, so that the binding always shows what to undo."""
    if binding.resuming:
        return {name: None for name in _UNMARKED if name != names.STOPPED}
    if (mark := binding.stopped) and mark.method is marks.StopMethod.SUSPEND:
        return {**_UNMARKED, names.STOPPED: marks.encode(mark._replace(resuming=True))}
    return _UNMARKED


def suspend(field: str) -> Patch:
    return Patch(suspends_workload=True, field=field)


def unsuspend(field: str) -> Patch:
    return Patch(annotations={names.STOPPED: None}, suspends_workload=False, field=field)


def _real_count(binding: Binding) -> int | None:
    return binding.replicas if binding.withheld else binding.lowered_from


def withhold(binding: Binding) -> Patch:
    """Suspend it, and leave the scheduler's retries nothing to place. What it already runs is untouched."""
    if not binding.targets:
        return Patch(True, steering=Steering(nowhere=True))
    mark = marks.LoweredMark(binding.resource.version, binding.lowered_from or binding.replicas)
    return Patch(True, {names.LOWERED: marks.encode(mark)}, binding.placed_replicas)


def without(binding: Binding, lost: Collection[str]) -> tuple[Target, ...] | None:
    """Its other clusters, or None if it has lost none. Karmada leaves a suspended binding's list as it is."""
    kept = tuple(target for target in binding.targets if target.ended or target.cluster not in lost)
    return kept if len(kept) < len(binding.targets) else None


def released_to(patch: Patch, queue: str, at: float) -> Patch:
    """The same release, marked with the queue that it is charged to."""
    return patch._replace(
        annotations={**patch.annotations, names.QUEUE: queue, names.RELEASED_AT: _stamp(at)}
    )


def cancellation(at: float) -> Patch:
    """Changes the binding's version, so that a release that is still on its way can no longer land."""
    return Patch(annotations={names.CANCELLED_AT: _stamp(at)})


def before_sleep(binding: Binding, version: int, replicas: int, keep: int = 0) -> Patch:
    """Keep the scheduler from seeing the lower count. It would take the workload, and its volumes, off members."""
    placed = {target.cluster: target.replicas for target in binding.targets if target.replicas}
    earlier = binding.asleep or binding.stopped
    ran = earlier.clusters if earlier and binding.placed_count <= earlier.keep else placed
    return Patch(True, {names.ASLEEP: marks.encode(marks.SleepMark(version, replicas, ran, keep))})


def sleep_refused(binding: Binding, before: Binding) -> Patch:
    """Undo `before_sleep`. If the workload has grown meanwhile, its queue decides when it is released."""
    unchanged = not before.suspended and binding.replicas <= before.replicas
    return Patch(False if unchanged else None, {names.ASLEEP: before.asleep and marks.encode(before.asleep)})


def stop_in_place(binding: Binding, lost: Collection[str] = ()) -> Patch:
    """Lower a sleeper's clusters to the count that it was scaled down to."""
    ran, keep = (binding.asleep.clusters, binding.asleep.keep) if binding.asleep else ({}, 0)
    return Patch(clusters=shrunk(binding, ran, keep, lost), lifts_edit=not keep)


def shrunk(
    binding: Binding, ran: Mapping[str, int], keep: int, lost: Collection[str]
) -> tuple[Target, ...] | None:
    """Its clusters with `keep` of the replicas that they ran. None if they have those already."""
    targets = _fitted(binding, ran, min(keep, binding.replicas), lost)
    return None if targets == binding.targets else targets


def resume_in_place(binding: Binding, targets: tuple[Target, ...] | None) -> Patch:
    return Patch(None, _unmarked(binding), _real_count(binding), targets, lifts_edit=True)


def release_only(binding: Binding, replicas: int) -> Patch:
    mark = marks.LoweredMark(binding.resource.version, binding.replicas)
    return Patch(
        False,
        {**_unmarked(binding), names.LOWERED: marks.encode(mark)},
        replicas,
        lifts_edit=True,
        steering=UNSTEERED,
    )


def hold_the_rest(binding: Binding) -> Patch:
    """Follows `release_only`, once the scheduler has placed those replicas."""
    return Patch(True, {names.LOWERED: None}, binding.lowered_from)


def targets_to_resume(binding: Binding, lost: Collection[str] = ()) -> tuple[Target, ...] | None:
    """Where its replicas were before it slept or was stopped, up to its count now. Karmada might move them."""
    shrunk_by_stop = binding.stopped and binding.stopped.method is marks.StopMethod.IN_PLACE
    mark = binding.asleep or (binding.stopped if shrunk_by_stop else None)
    if not (mark and binding.targets) or binding.multi_part or binding.placed_count > mark.keep:
        return None
    return _fitted(binding, mark.clusters, binding.replicas, lost)


def regrown(
    binding: Binding, mark: marks.ShrunkMark, targets: Sequence[Target], count: int
) -> tuple[Target, ...]:
    """These clusters, raised towards `count` in all, each as far as the mark allows."""
    limits = {targets[0].cluster: count} if mark.pinned and len(targets) == 1 else mark.clusters
    counts = {target.cluster: target.replicas for target in targets}
    if binding.duplicated:
        counts = {name: max(each, min(limits.get(name, 0), count)) for name, each in counts.items()}
    else:
        counts = _filled(counts, limits, count)
    return tuple(target._replace(replicas=counts[target.cluster]) for target in targets)


def _filled(counts: dict[str, int], limits: Mapping[str, int], total: int) -> dict[str, int]:
    """In proportion to the limits. One replica each comes first, as a cluster that gets none loses its volumes."""
    room = total - sum(counts.values())
    for name in [name for name, each in counts.items() if not each and limits.get(name)][: max(room, 0)]:
        counts[name], room = 1, room - 1
    spare = {name: max(limits.get(name, 0) - each, 0) for name, each in counts.items()}
    rest = sum(spare.values())
    room = min(max(room, 0), rest)
    for name, each in spare.items():
        more = -(-room * each // rest) if each else 0
        counts[name], room, rest = counts[name] + more, room - more, rest - each
    return counts


def _fitted(
    binding: Binding, ran: Mapping[str, int], count: int, lost: Collection[str]
) -> tuple[Target, ...]:
    targets = [target for target in binding.targets if target.cluster not in lost]
    counts = {target.cluster: ran.get(target.cluster, 0) for target in targets}
    if binding.duplicated:
        counts = {name: min(each, count) for name, each in counts.items()}
    elif sum(counts.values()) > count:
        counts = _filled(dict.fromkeys(counts, 0), counts, count)
    return tuple(target._replace(replicas=counts[target.cluster]) for target in targets)


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
