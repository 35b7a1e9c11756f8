"""What a binding is charged, and what more it wants."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from queues.core.admission import pool_shares
from queues.core.admission.footprint import Footprint, Per
from queues.core.objects.binding import Binding, Target
from queues.core.objects.clusters import Members, Reach
from queues.core.quota import pools, resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.sizing.size import Size


class Account(NamedTuple):
    demand: Resources = NOTHING
    charged: Resources = NOTHING
    wants: Resources = NOTHING
    # The part of the charge that is on clusters now.
    placed: Resources = NOTHING


class Meter(NamedTuple):
    """Multiplies a footprint by what a binding says."""

    binding: Binding
    footprint: Footprint
    members: Members | None
    # The clusters that it is or would be steered round.
    avoids: frozenset[str] = frozenset()

    def copies(self) -> int:
        """How many clusters would each run all of it."""
        binding = self.binding
        if self.footprint.per is Per.REPLICA and not binding.duplicated:
            return 1
        most = reach.most if (reach := self._reach()) else 0
        if binding.replicas and not (binding.duplicated or binding.multi_part):
            # Karmada divides its own count, though each cluster then runs the whole.
            most = min(most, binding.replicas)
        moves = reach and binding.suspended and not binding.placement_applied
        return max(most, 0 if moves else len(binding.targets), 1)

    def may_spread(self) -> bool:
        """Whether Karmada could divide its replicas among several clusters."""
        binding, reach = self.binding, self._reach()
        most = reach.most if reach else binding.placement and binding.placement.most_clusters
        return binding.replicas > 1 and most != 1

    def demand(self) -> Resources:
        """In each pool, the most that may be there once it is placed."""
        copies = self.copies()
        count = self._count(copies)
        if not (self.members and self.members.pool_names):
            return resources.scaled(self.footprint.unit, count)
        return pools.counted(self.footprint.unit, count, self._most_by_pool(self.members, count, copies))

    def placed(self) -> Resources:
        return self._on(self.binding.targets)

    def evicted(self) -> Resources:
        """Karmada leaves an evicted workload's pods running for as long as its eviction task lasts."""
        return self._on(self.binding.evictions)

    def added_by(self, overridden: Mapping[str, Size]) -> Resources:
        """How much more the clusters run because override policies gave them these sizes."""
        return resources.total(
            pools.in_pool(
                resources.excess(
                    size.total(nodes=count, succeeded=target.succeeded),
                    resources.scaled(self.footprint.unit, count),
                ),
                self.members.pool_of(target.cluster) if self.members else pools.NO_POOL,
            )
            for target in self.binding.targets
            if (size := overridden.get(target.cluster))
            and not (target.ended or (size.suspended and not target.active))
            for count in [self._count_on(target)]
        )

    def _count(self, copies: int) -> int:
        """How many of its footprint's units it asks for."""
        binding, footprint = self.binding, self.footprint
        if footprint.per is Per.NODE:
            return self._nodes(copies)
        # A job that has ended on one of its clusters will not run there again.
        ended = [] if binding.ended else [target for target in binding.targets if target.ended]
        if footprint.per is Per.CLUSTER:
            return max(copies - len(ended), 0)
        count = binding.replicas * copies
        count -= sum(binding.replicas if binding.duplicated else target.replicas for target in ended)
        if footprint.completions is not None:
            done = 0 if binding.ended else sum(target.succeeded for target in binding.targets)
            count = min(count, footprint.completions * copies - done)
        return max(count, 0)

    def _on(self, targets: Sequence[Target]) -> Resources:
        if not (targets and self.members and self.members.pool_names):
            return resources.scaled(self.footprint.unit, sum(map(self._count_on, targets)))
        counts = {target.cluster: self._count_on(target) for target in targets}
        return pools.counted(
            self.footprint.unit, sum(counts.values()), pool_shares.by_pool(counts, self.members)
        )

    def _most_by_pool(self, members: Members, count: int, copies: int) -> pool_shares.Counts:
        binding, divided = self.binding, self.footprint.per is Per.REPLICA and not self.binding.duplicated
        reach = self._could_reach() if divided else self._reach()
        # Karmada looks at its clusters again only if the placement has changed.
        keeps = [
            target
            for target in binding.targets
            if target.cluster not in members.lost
            and (binding.placement_applied or not reach or target.cluster in reach.clusters)
        ]
        if divided:
            staying = {t.cluster: self._replicas_on(t) for t in keeps if not t.ended}
            if not reach or not binding.parts:
                return pool_shares.by_pool(staying, members)
            return pool_shares.divided(binding, members, reach, count, staying)
        staying = {t.cluster: 0 if t.ended and not binding.ended else self._copy_on(t) for t in keeps}
        if not reach:
            return pool_shares.by_pool(staying, members)
        return pool_shares.copied(
            members, reach, copies - len(keeps), staying, lambda name: self._copy_on(Target(name))
        )

    def _copy_on(self, target: Target) -> int:
        """The units that a whole copy of it is on that cluster."""
        if self.footprint.per is Per.REPLICA:
            return self._replicas_on(target._replace(replicas=self.binding.replicas))
        return 1 if self.footprint.per is Per.CLUSTER else self._nodes_of(target)

    def _count_on(self, target: Target) -> int:
        if target.ended:
            return 0
        if self.footprint.per is Per.REPLICA:
            count = self._replicas_on(target)
        else:
            count = 1 if self.footprint.per is Per.CLUSTER else self._nodes_of(target)
        return min(count, target.active) if self.footprint.paused else count

    def _replicas_on(self, target: Target) -> int:
        """A Job runs no more pods than it has completions left. Without completions, none starts after a success."""
        completions = self.footprint.completions
        if completions is None:
            return min(target.replicas, target.active) if target.succeeded else target.replicas
        if target.replicas and not self.binding.duplicated:
            # Karmada shares the completions out in proportion. We round each share up.
            completions = -(-completions * target.replicas // max(self.binding.placed_replicas, 1))
        return min(target.replicas, max(completions - target.succeeded, target.active))

    def _nodes_of(self, target: Target) -> int:
        if target.desired is not None:
            return max(target.desired - target.succeeded, 0)
        return self.members.nodes(target.cluster) if self.members else 1

    def _nodes(self, copies: int) -> int:
        """The nodes of the largest clusters that could be chosen."""
        targets, reach = {target.cluster: target for target in self.binding.targets}, self._reach()
        names = (reach and reach.clusters) or targets
        counts = sorted((self._nodes_of(targets.get(name, Target(name))) for name in names), reverse=True)
        return sum(counts[:copies]) if counts else 1

    def _reach(self) -> Reach | None:
        """None if it stays on the clusters that it has, so that an edit is not charged for others."""
        binding = self.binding
        stays = binding.targets and binding.placement_applied and not binding.evictions
        stays = stays and self.avoids >= binding.steering.avoids
        return None if stays and (binding.edit_held or not binding.replicas) else self._could_reach()

    def _could_reach(self) -> Reach | None:
        binding = self.binding
        if not (self.members and binding.placement):
            return None
        return self.members.reach(
            binding.placement,
            api=binding.api,
            placed=[target.cluster for target in binding.targets],
            barred=self.avoids.union(target.cluster for target in binding.evictions),
        )


def account(asked: Meter, running: Meter, *, added: Resources = NOTHING, holdable: bool = True) -> Account:
    """`asked` meters the workload as it is written, and `running` as the members have it.

    They differ while an edit is held. `added` is what override policies add on the members. `holdable` is False
    for a kind whose new count reaches the members even while scheduling is suspended.
    """
    binding, demand = asked.binding, asked.demand()
    placed, needed = running.placed(), NOTHING if asked.footprint.paused else demand
    beside = resources.total([added, running.evicted()]) if added or binding.evictions else NOTHING
    on_clusters = resources.total([placed, beside]) if beside else placed
    if binding.ended or binding.deleting:
        return Account(demand, on_clusters, placed=on_clusters)
    unplaced = binding.may_grow_unasked or not (binding.suspended or binding.scheduled)
    if (binding.schedulable and unplaced) or (binding.targets and not holdable and not binding.edit_held):
        # While an edit is held, what gets placed has the size from before it.
        coming = running.demand() if binding.edit_held and not running.footprint.paused else needed
        more = resources.excess(coming, placed)
        wants = resources.excess(needed, resources.total([placed, more]))
        return Account(demand, resources.total([on_clusters, more]), wants, on_clusters)
    return Account(
        demand, on_clusters, resources.excess(needed, placed) if binding.suspended else NOTHING, on_clusters
    )
