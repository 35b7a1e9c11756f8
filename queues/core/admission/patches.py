"""The changes that we make to bindings, as data. `queues.karmada.patching` sends them."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from types import MappingProxyType
from typing import NamedTuple

from queues.core import names
from queues.core.objects import marks
from queues.core.objects.binding import Binding, Target
from queues.core.objects.steering import UNSTEERED, Steering

_UNMARKED = MappingProxyType(dict.fromkeys((names.ASLEEP, names.LOWERED, names.HOLD_EDITS, names.EDIT_HELD)))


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


RELEASE = Patch(suspended=False, annotations=_UNMARKED, lifts_edit=True)
LIFT_EDIT = Patch(lifts_edit=True)
# Has the gate hold the next edit, which may be the one that resumes a Job that its owner suspended.
GUARD = Patch(annotations={names.HOLD_EDITS: "true"})
PARK = Patch(suspended=True)
# For a sleep that never happened. The worker then releases the binding, or queues it.
NOT_ASLEEP = Patch(annotations={names.ASLEEP: None})


def release(binding: Binding, lost: Collection[str] = ()) -> Patch:
    """Hand the binding back to Karmada's scheduler, with all that we changed undone."""
    if not (binding.asleep or binding.lowered_from or binding.withheld or binding.steering != UNSTEERED):
        return RELEASE
    clusters = targets_before_sleep(binding, lost)
    return RELEASE._replace(replicas=_real_count(binding), clusters=clusters, steering=UNSTEERED)


def _real_count(binding: Binding) -> int | None:
    return binding.replicas if binding.withheld else binding.lowered_from


def withhold(binding: Binding) -> Patch:
    """Suspend it, and leave the scheduler's retries nothing to place. What it already runs is untouched."""
    if not binding.targets:
        return Patch(True, steering=Steering(nowhere=True))
    mark = marks.LoweredMark(binding.resource.version, binding.replicas)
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


def before_sleep(binding: Binding, version: int, replicas: int) -> Patch:
    """Keep the scheduler from seeing the zero. It would take the workload, and its volumes, off the members."""
    placed = {target.cluster: target.replicas for target in binding.targets if target.replicas}
    ran = placed or (binding.asleep.clusters if binding.asleep else {})
    return Patch(True, {names.ASLEEP: marks.encode(marks.SleepMark(version, replicas, ran))})


def sleep_refused(binding: Binding, before: Binding) -> Patch:
    """Undo `before_sleep`. If the workload has grown meanwhile, its queue decides when it is released."""
    unchanged = not before.suspended and binding.replicas <= before.replicas
    return Patch(False if unchanged else None, {names.ASLEEP: before.asleep and marks.encode(before.asleep)})


def stop_in_place(binding: Binding) -> Patch:
    return Patch(clusters=tuple(target._replace(replicas=0) for target in binding.targets), lifts_edit=True)


def resume_in_place(binding: Binding, targets: tuple[Target, ...]) -> Patch:
    return Patch(None, _UNMARKED, _real_count(binding), targets, lifts_edit=True)


def release_only(binding: Binding, replicas: int) -> Patch:
    mark = marks.LoweredMark(binding.resource.version, binding.replicas)
    return Patch(
        False, {**_UNMARKED, names.LOWERED: marks.encode(mark)}, replicas, lifts_edit=True, steering=UNSTEERED
    )


def hold_the_rest(binding: Binding) -> Patch:
    """Follows `release_only`, once the scheduler has placed those replicas."""
    return Patch(True, {names.LOWERED: None}, binding.lowered_from)


def targets_before_sleep(binding: Binding, lost: Collection[str] = ()) -> tuple[Target, ...] | None:
    """Where a woken workload's replicas were, up to its count now. Left to itself, Karmada might move them."""
    if not binding.asleep or binding.multi_part or binding.placed_replicas or not binding.targets:
        return None
    targets = [target for target in binding.targets if target.cluster not in lost]
    counts = {target.cluster: binding.asleep.clusters.get(target.cluster, 0) for target in targets}
    if binding.duplicated:
        counts = {name: min(count, binding.replicas) for name, count in counts.items()}
    elif (ran := sum(counts.values())) > binding.replicas:
        # One replica for each cluster comes first, because a cluster that gets none loses its volumes.
        room, kept = binding.replicas, dict.fromkeys(counts, 0)
        for most in (1, ran):
            for name, count in counts.items():
                more = min(min(count, most) - kept[name], room)
                kept[name], room = kept[name] + more, room - more
        counts = kept
    return tuple(target._replace(replicas=counts[target.cluster]) for target in targets)


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
