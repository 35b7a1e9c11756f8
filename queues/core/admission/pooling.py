"""Which pool a workload is steered into, and what it needs there."""

from dataclasses import replace
from typing import NamedTuple

from queues.core.admission import patches, placing
from queues.core.admission.accounting import Account
from queues.core.admission.case import Case
from queues.core.admission.decision import Decision, adjust
from queues.core.admission.footprint import Per
from queues.core.objects.binding import Target
from queues.core.objects.clusters import Members, Placement
from queues.core.quota import pools, resources
from queues.core.quota.pools import NO_POOL, Barrier


class _Scene(NamedTuple):
    members: Members
    placement: Placement
    # The pools that its queue may use, in order of preference.
    allowed: tuple[str, ...]


def choices(case: Case, keeps: tuple[Target, ...] | None) -> list[str]:
    """The pools that it may be steered into, best first. Empty if it is not steered into one.

    `keeps` has the clusters that it stays on, if it is to give any up.
    """
    if not (scene := _scene(case)) or not _is_steerable(case, scene.placement):
        return []
    binding, last = case.binding, case.binding.steered and case.binding.steered.pool
    open_pools = [pool for pool in scene.allowed if _is_open(case, scene, pool)]
    matching = _matching(scene)
    targets = binding.targets if keeps is None else keeps
    if now_in := {scene.members.pool_of(t.cluster) for t in targets if t.cluster in matching}:
        home = now_in.pop() if len(now_in) == 1 else NO_POOL
        return next(([pool] for pool in (home, last) if pool and pool in scene.allowed), [])
    if reserved := case.record.reservation and pools.by_pool(case.record.reservation.wants):
        return [pool for pool in open_pools if pool in reserved] or open_pools
    if last and last in open_pools:
        if binding.evictions or (keeps is None and binding.targets):
            return [last]
        if case.run.take_backs or case.run.failed_starts:
            # It could not start there, so the others are tried first.
            after = open_pools.index(last) + 1
            return open_pools[after:] + open_pools[:after]
    return open_pools


def account(case: Case, patch: patches.Patch) -> Account:
    """Its account, with what it may have in each pool after this release."""
    asked, running, found = case.measure.asked, case.measure.running, case.account
    binding = asked.binding
    if patch.clusters is not None:
        binding = replace(binding, targets=patch.clusters)
    if patch.replicas is not None and binding.parts and not binding.multi_part:
        binding = replace(binding, parts=(binding.parts[0]._replace(replicas=patch.replicas),))
    after = asked._replace(binding=binding, avoids=patch.steering.avoids if patch.steering else asked.avoids)
    demand = pools.pooled(after.demand() if patch.suspended is False else after.placed())
    has = resources.excess(found.placed, resources.total([case.measure.added, running.evicted()]))
    wants = {**pools.plain(found.wants), **resources.excess(demand, has)}
    demand = {**pools.plain(found.demand), **demand}
    # New work wants all of its demand, and keeps one mapping for both.
    return found._replace(demand=demand, wants=demand if wants == demand else wants)


def barriers(case: Case, options: list[str]) -> dict[str, Barrier]:
    """The pools that have what it requests and that its queue may use, but that it cannot go to."""
    members, placement = case.context.members, case.binding.placement
    if not (members and placement):
        return {}
    allowed = case.context.router.pools_of(case.queue)
    reached = members.by_pool(members.reach(placement, placed=members.by_name).clusters)
    wanted, found = pools.plain(case.account.wants).keys(), {}
    for pool in members.pool_names if allowed is None else allowed:
        if pool in options or not wanted <= members.resources_in(pool):
            continue
        if pool not in reached:
            found[pool] = Barrier.POLICY
        elif options and case.binding.targets:
            found[pool] = Barrier.STAYS
    return found


def is_outside(case: Case) -> bool:
    """Whether it runs on a cluster that its queue may not use."""
    return bool(case.account.placed) and any(
        t.cluster in case.barred and not t.ended for t in case.binding.targets
    )


def keep_steered(case: Case) -> Decision | None:
    """For released work: follow changes of clusters, pools and holds, and mend a reset that the gate missed."""
    binding, members, placement = case.binding, case.context.members, case.binding.placement
    if not (binding.steered and members and placement):
        return None
    allowed, avoids = case.context.router.pools_of(case.queue), binding.steering.avoids
    pool = binding.steered.pool if binding.steered.pool in (allowed or ()) else NO_POOL
    if avoids and binding.unschedulable is not None and not binding.retried and not _reaches(case, avoids):
        # Its pool has no cluster left. Once it is suspended, it queues for another.
        return adjust(patches.PARK) if _reaches(case, case.outside(allowed)) else None
    if binding.targets and not binding.scheduled:
        return None
    elsewhere = members.reach(placement, placed=members.by_name).clusters.difference(
        target.cluster for target in binding.targets
    )
    # A cluster that is held later is no reason to patch all that runs.
    needed = elsewhere & (
        case.outside((pool,) if pool else allowed)
        | (case.context.held_clusters.keys() & binding.steered.avoids)
    )
    asked = case.measure.asked
    if asked._replace(avoids=needed).copies() > asked.copies():
        # More copies must queue.
        needed |= avoids & elsewhere
    if needed == avoids & elsewhere or not _reaches(case, needed):
        return None
    return adjust(placing.with_steering(patches.Patch(), binding, pool, needed, case.context))


def _scene(case: Case) -> _Scene | None:
    members, placement = case.context.members, case.binding.placement
    allowed = case.context.router.pools_of(case.queue)
    return _Scene(members, placement, allowed) if members and placement and allowed else None


def _is_steerable(case: Case, placement: Placement) -> bool:
    """Not if its policy spreads it on purpose."""
    binding = case.binding
    if (
        placement.weights
        or placement.by_cluster.least > 1
        or (placement.by_region and placement.by_region.least > 1)
    ):
        return False
    if placement.most_clusters == 1:
        return True
    single = binding.replicas == 1 and not binding.multi_part
    return not placement.duplicated and (case.footprint.per is Per.REPLICA or single)


def _matching(scene: _Scene) -> frozenset[str]:
    return scene.members.reach(scene.placement, placed=scene.members.by_name).clusters


def _is_open(case: Case, scene: _Scene, pool: str) -> bool:
    return _reaches(case, case.outside((pool,)) | case.context.held_clusters.keys() | scene.members.unready)


def _reaches(case: Case, barred: frozenset[str]) -> bool:
    """Whether Karmada would have any cluster to choose, without these."""
    binding, members = case.binding, case.context.members
    placed = [target.cluster for target in binding.targets]
    barred = barred.difference(placed).union(target.cluster for target in binding.evictions)
    return bool(
        members
        and binding.placement
        and members.reach(binding.placement, api=binding.api, placed=placed, barred=barred).clusters
    )
