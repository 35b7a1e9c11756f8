"""Whether any cluster can take a workload that waits, and how its release keeps it off those it may not use."""

from typing import NamedTuple

from queues.core import names
from queues.core.admission import patches
from queues.core.admission.accounting import Meter
from queues.core.admission.context import EvaluationContext
from queues.core.admission.footprint import Per
from queues.core.objects import marks
from queues.core.objects.binding import Binding, Target
from queues.core.objects.clusters import Members, Placement
from queues.core.objects.marks import StopCause
from queues.core.objects.steering import Steering


class Plan(NamedTuple):
    # Why it must wait as `NoCluster`.
    obstacle: str = ""
    # The clusters that it keeps, if it gives up any.
    stays_on: tuple[Target, ...] | None = None
    # If the obstacle is only their size: how many of its replicas the clusters would fit.
    room: int | None = None


ANYWHERE = Plan()


def plan(
    asked: Meter,
    context: EvaluationContext,
    barred: frozenset[str],
    *,
    movable: bool,
    service: bool,
    grows: bool,
) -> Plan:
    """`barred`: the clusters that pools keep it off. `grows`: Karmada is to place it.

    `movable`: it runs no pod, and would lose nothing by leaving its clusters.
    """
    binding, members, held = asked.binding, context.members, context.held_clusters
    if not (members and binding.placement):
        return ANYWHERE
    present = [t for t in binding.targets if not t.ended and t.cluster not in members.lost]
    # Running work may grow though one of its clusters is tainted, as that is how Karmada marks an outage.
    closed = {
        t.cluster: why
        for t in present
        if (
            why := "held"
            if t.cluster in held
            else binding.stopped and members.why_closed(t.cluster, binding.placement)
        )
    }
    never_came_up = binding.stopped and binding.stopped.cause is StopCause.NOT_STARTED
    stays_on = None
    if movable and (closed or never_came_up):
        # A job's completions are shared out once, so it leaves all of its clusters or none.
        resumed = patches.targets_to_resume(binding, members.lost) or present
        stays_on = tuple(t for t in resumed if service and not never_came_up and t.cluster not in closed)
    elif closed:
        name, why = min(closed.items())
        what = (
            "runs on" if binding.placed_replicas and not binding.stopped else "has its volumes or progress on"
        )
        return Plan(f"it {what} {name}, which is {why}")
    if not grows:
        return Plan(stays_on=stays_on)
    placed = [target.cluster for target in (present if stays_on is None else stays_on)]
    return _fit(binding, binding.placement, members, placed, frozenset(held), barred)._replace(
        stays_on=stays_on
    )


def _fit(
    binding: Binding,
    placement: Placement,
    members: Members,
    placed: list[str],
    held: frozenset[str],
    outside: frozenset[str],
) -> Plan:
    barred = (held | outside | members.unready).difference(placed).union(t.cluster for t in binding.evictions)
    reach = members.reach(placement, api=binding.api, placed=placed, barred=barred)
    if all(members.why_closed(name, placement) for name in reach.clusters):
        matching = members.reach(placement, placed=members.by_name).clusters
        if matching and matching <= outside:
            reached = " and ".join(
                sorted(pool or "clusters in no pool" for pool in members.by_pool(matching))
            )
            return Plan(f"its policy reaches only {reached}, which its queue may not use")
        closed = (
            f"{name} is {'held' if name in held else why}"
            for name in sorted(matching - outside)
            if (why := members.why_closed(name, placement)) or name in held
        )
        return Plan(
            ", ".join(closed) or f"its policy matches too few clusters that serve {binding.resource.kind}"
        )
    if placement.checks_room and binding.replicas and not binding.multi_part:
        room = members.room(reach, binding.parts[0].each, enough=binding.replicas)
        if room < binding.replicas:
            fit = (
                f"even when empty, the clusters that it may use fit {room} of its {binding.replicas} replicas"
            )
            return Plan(fit, room=room)
    return ANYWHERE


def steered(
    patch: patches.Patch, asked: Meter, context: EvaluationContext, pool: str, barred: frozenset[str]
) -> patches.Patch:
    """The same release, sending nothing new to a held cluster or to one that pools keep it off."""
    binding, members = asked.binding, context.members
    if not (binding.placement and (context.held_clusters or context.pools or binding.is_altered)):
        return patch
    targets = binding.targets if patch.clusters is None else patch.clusters
    count = binding.replicas if patch.replicas is None else patch.replicas
    divided = asked.footprint.per is Per.REPLICA and not binding.duplicated
    placed = [target.cluster for target in targets]
    avoids = barred.union(context.held_clusters).difference(placed)
    if divided and sum(target.replicas for target in targets) >= count and binding.placement_applied:
        # Nothing is to be placed, and a change of placement could have Karmada move what runs.
        avoids = binding.steering.avoids
    elif members:
        avoids &= members.reach(binding.placement, placed=members.by_name).clusters
        if (
            placed
            and not members.reach(binding.placement, api=binding.api, placed=placed, barred=avoids).clusters
        ):
            # With no cluster to choose, Karmada would remove what runs.
            avoids = frozenset()
    return with_steering(patch, binding, pool, avoids, context)


def with_steering(
    patch: patches.Patch, binding: Binding, pool: str, avoids: frozenset[str], context: EvaluationContext
) -> patches.Patch:
    annotations = patch.annotations
    if context.pools or avoids:
        annotations = {**annotations, names.STEERED: marks.encode(marks.SteeredMark(pool, sorted(avoids)))}
    elif binding.steered:
        annotations = {**annotations, names.STEERED: None}
    return patch._replace(annotations=annotations, steering=Steering(avoids))


def regains_copies(asked: Meter, context: EvaluationContext, barred: frozenset[str]) -> bool:
    """Whether a service that is copied to each cluster was steered round one that it may now use."""
    still = frozenset(name for name in asked.avoids if name in context.held_clusters or name in barred)
    return still != asked.avoids and asked._replace(avoids=still).copies() > asked.copies()
