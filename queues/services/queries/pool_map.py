"""Which cluster is in which pool. It is worked out at each reading, so it follows an edit at once."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import cached_property
from typing import NamedTuple

from queues.core.objects import clusters as core
from queues.core.quota import pools, resources
from queues.core.quota.pools import NO_POOL
from queues.core.quota.resources import Resources
from queues.models import Cluster, Pool

# The APIs that a cluster serves are most of its row, and no pool depends on them.
_READ = [each.name for each in fields(core.Cluster) if each.name != "apis"]


class Move(NamedTuple):
    cluster: str
    # Either may be `NO_POOL`.
    before: str
    after: str


class PoolMap:
    """Of the stored pools, unless others are given. The clusters are read only when they are asked about."""

    def __init__(self, rows: Iterable[Pool] | None = None) -> None:
        given = Pool.objects.all() if rows is None else rows
        self.pools = {pool.name: pool for pool in sorted(given, key=lambda pool: pool.name)}

    @cached_property
    def clusters(self) -> dict[str, core.Cluster]:
        return {row["name"]: core.Cluster(**row) for row in Cluster.objects.values(*_READ)}

    def matching(self, cluster: str) -> list[str]:
        """The pools whose selectors match it. It belongs to the first."""
        return self._matching.get(cluster, [])

    def pool_of(self, cluster: str) -> str:
        return next(iter(self.matching(cluster)), NO_POOL)

    def members(self, pool: str) -> list[str]:
        """With `NO_POOL`, the clusters that are in none."""
        return [name for name in self._matching if self.pool_of(name) == pool]

    def shadowed(self, pool: str) -> list[str]:
        """The clusters that it matches, but that belong to a pool with an earlier name."""
        return [name for name, found in self._matching.items() if pool in found[1:]]

    def overlaps(self) -> dict[str, list[str]]:
        """The pools of each cluster that matches more than one."""
        return {name: found for name, found in self._matching.items() if found[1:]}

    def usable(self, pool: str) -> Resources:
        """Under plain names."""
        return resources.total(self.clusters[name].usable() for name in self.members(pool))

    def with_pool(self, pool: Pool) -> "PoolMap":
        """As it would be with this pool added or changed."""
        return PoolMap((self.pools | {pool.name: pool}).values())

    def without(self, name: str) -> "PoolMap":
        return PoolMap(pool for pool in self.pools.values() if pool.name != name)

    def moves(self, after: "PoolMap") -> Iterator[Move]:
        for name in self.clusters:
            if self.pool_of(name) != after.pool_of(name):
                yield Move(name, self.pool_of(name), after.pool_of(name))

    @cached_property
    def _matching(self) -> dict[str, list[str]]:
        if not (every := [pool.as_core() for pool in self.pools.values()]):
            return {}
        return {name: pools.matching(every, cluster.labels) for name, cluster in self.clusters.items()}
