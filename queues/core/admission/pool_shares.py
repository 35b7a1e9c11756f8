"""How much of a workload may be in each pool once Karmada has placed it."""

from collections import Counter
from collections.abc import Callable, Mapping

from queues.core.objects.binding import Binding
from queues.core.objects.clusters import Members, Reach

# A count of replicas, copies or nodes, by pool.
Counts = Mapping[str, int]


def by_pool(counts: Mapping[str, int], members: Members) -> Counter[str]:
    """From counts by cluster."""
    found: Counter[str] = Counter()
    for cluster, count in counts.items():
        found[members.pool_of(cluster)] += count
    return found


def divided(
    binding: Binding, members: Members, reach: Reach, count: int, staying: Mapping[str, int]
) -> Counts:
    """The worst case for `count` replicas. `staying` has the pods on the clusters that it keeps."""
    kept, placement = by_pool(staying, members), binding.placement
    more = count - sum(target.replicas for target in binding.targets if target.cluster in staying)
    if not placement or (more <= 0 and (binding.placement_applied or placement.checks_room)):
        return kept
    if not placement.checks_room:
        # Karmada shares all of the replicas out again, by weight.
        return by_pool(members.weighted(placement, reach, count), members)
    # To stay within a limit on its clusters, Karmada moves all of it if it no longer fits where it is.
    moves_whole = placement.most_clusters is not None or placement.by_region is not None
    for pool, clusters in members.by_pool(reach.clusters).items():
        most = count if moves_whole else kept[pool] + more
        room = members.room(Reach(clusters, reach.most, 0), binding.parts[0].each, enough=most)
        kept[pool] = max(kept[pool], min(most, room))
    return kept


def copied(
    members: Members, reach: Reach, copies: int, staying: Mapping[str, int], each: Callable[[str], int]
) -> Counts:
    """The worst case for work that runs `each` on every cluster, if it is to gain `copies` clusters."""
    kept = by_pool(staying, members)
    for pool, clusters in members.by_pool(reach.clusters).items() if copies > 0 else ():
        kept[pool] += sum(sorted(map(each, clusters.difference(staying)), reverse=True)[:copies])
    return kept
