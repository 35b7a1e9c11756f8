"""A snapshot's rows in pools: where new work could go, and what follows a change to pools or to a queue's list.

The worker reads each placement. Rows do not have those, so work is taken to reach every cluster that it is not known
to be kept from.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property

from queues.core.admission.reasons import Reason
from queues.core.objects.clusters import Members, Reach
from queues.core.quota import pools, resources
from queues.core.quota.pools import NO_POOL, Barrier
from queues.core.quota.resources import Resources
from queues.core.scheduler.jobs import Option
from queues.models import Cluster, Hold
from queues.services.forecast.snapshot import FORECAST_REASONS, Row, Settings, Snapshot, active


class PoolView:
    """The clusters, in the pools that these settings have."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.router = settings, settings.router()

    @cached_property
    def members(self) -> Members:
        defined = [pool.as_core() for pool in self._settings.pools.values()]
        return Members((row.as_core() for row in Cluster.objects.defer("placed")), defined=defined)

    def clusters_in(self, names: Collection[str]) -> frozenset[str]:
        return frozenset(self.members.by_name) - self.members.outside(tuple(names))

    def aim(self, row: Row, reached: frozenset[str]) -> Row:
        """Work that is on no cluster yet, with what it needs in each pool if its policy reaches these clusters."""
        allowed, wants = self.router.pools_of(row.queue), pools.plain(row.wants)
        count = max(wants.get("pods", 0), 1)
        each, room = {name: amount // count for name, amount in wants.items()}, {}
        for pool, clusters in self.members.by_pool(reached & self._open).items():
            if fits := self.members.room(Reach(clusters, len(clusters), 0), each, enough=count):
                room[pool] = fits
        queue = self.router.queues.get(row.queue)
        least = min((queue and queue.terms(row.traits).floor) or count, count)
        if allowed is None:
            choices = [pool for pool in room if pool] if len(room) == 1 else []
            parts = [pools.named(_part(wants, n, count), pool) for pool, n in room.items()]
            sizes = [resources.total([wants, *parts])] if sum(room.values()) >= least else []
        else:
            choices = [pool for pool in allowed if room.get(pool, 0) >= least]
            sizes = [pools.in_pool(_part(wants, room[pool], count), pool) for pool in choices]
        if not sizes:
            return row._replace(reason=Reason.NO_CLUSTER)
        barriers = {
            pool: str(Barrier.POLICY)
            for pool in (self.members.pool_names if allowed is None else allowed)
            if pool not in self.members.by_pool(reached) and wants.keys() <= self.members.resources_in(pool)
        }
        options = [Option(pool, size, size) for pool, size in zip(choices, sizes, strict=False)]
        stored = row.scheduling._replace(options=options, barriers=barriers)
        return row._replace(wants=sizes[0], demand=sizes[0], scheduling=stored)

    def recharge(self, row: Row, clusters: Mapping[str, int]) -> Row:
        """Work that has these replicas by cluster, with its amounts in the pools of those."""
        shares: Counter[str] = Counter()
        for cluster, replicas in clusters.items():
            shares[self.members.pool_of(cluster)] += replicas if any(clusters.values()) else 1

        def moved(amount: Resources) -> Resources:
            whole = pools.plain(amount)
            parts = (pools.named(_part(whole, n, shares.total()), pool) for pool, n in shares.items())
            return resources.total([whole, *parts])

        stored = row.scheduling
        stored = stored._replace(
            options=(), leaving=moved(stored.leaving), claim=stored.claim and moved(stored.claim)
        )
        return row._replace(
            charged=moved(row.charged), wants=moved(row.wants), demand=moved(row.demand), scheduling=stored
        )

    @cached_property
    def _open(self) -> frozenset[str]:
        held = set(Hold.objects.filter(scope=Hold.Scope.CLUSTER).values_list("target", flat=True))
        return frozenset(
            name for name, each in self.members.by_name.items() if each.ready and name not in held
        )


def follow(before: Snapshot, after: Snapshot) -> None:
    """Give the rows of `after` the pools that the worker would, where they differ from those of `before`."""
    if not (before.settings.pools or after.settings.pools):
        return
    old, new = PoolView(before.settings), PoolView(after.settings)
    moved: set[str] = set()
    if before.settings.selectors != after.settings.selectors:
        moved = {
            name for name in new.members.by_name if old.members.pool_of(name) != new.members.pool_of(name)
        }
        after.status = copy(after.status)
        after.status.offered = new.members.allocatable() if after.status.clusters_read else {}
    placed: dict[str, dict[str, int]] | None = None
    for key, row in after.rows.items():
        was = before.rows[key]
        if not (moved or (row.waits and old.router.pools_of(was.queue) != new.router.pools_of(row.queue))):
            continue
        placed = _placements() if placed is None else placed
        if key in placed:
            after.rows[key] = new.recharge(row, placed[key]) if moved & placed[key].keys() else row
        elif row.reason in FORECAST_REASONS and row.waits and not row.charged and not _is_spread(row):
            after.rows[key] = new.aim(row, _reached(was, old))


def _placements() -> dict[str, dict[str, int]]:
    return {
        key: live
        for key, clusters in active().exclude(clusters=[]).values_list("key", "clusters")
        if (live := {each["name"]: each["replicas"] for each in clusters if not each["ended"]})
    }


def _is_spread(row: Row) -> bool:
    """Only a part of it can go to some pool, as with a copy for each cluster."""
    return any(part != pools.plain(row.wants) for part in pools.by_pool(row.wants).values())


def _reached(row: Row, view: PoolView) -> frozenset[str]:
    every, kept_from = view.members.pool_names, set(row.scheduling.barriers)
    known = {*pools.by_pool(row.wants), *(option.pool for option in row.scheduling.job_options())}
    allowed = view.router.pools_of(row.queue)
    kept_from |= set(every if allowed is None else allowed) - known
    return view.clusters_in({NO_POOL, *every} - kept_from)


def _part(amount: Resources, count: int, of: int) -> Resources:
    return {name: part for name, value in amount.items() if (part := value * count // of)}
