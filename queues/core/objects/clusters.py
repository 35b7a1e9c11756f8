"""Member clusters, and which of them Karmada's scheduler could choose for a placement."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import orjson

from queues.core.objects import selectors, steering
from queues.core.objects.selectors import Selector
from queues.core.quota import pools, resources
from queues.core.quota.pools import NO_POOL, Pool
from queues.core.quota.quantities import QuantityError
from queues.core.quota.resources import NOTHING, Resources


@dataclass(frozen=True, slots=True)
class Cluster:
    name: str
    ready: bool = True
    terminating: bool = False
    allocatable: Resources = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    # provider, region and zone, which a placement's field selector can name.
    topology: Mapping[str, list[str]] = field(default_factory=dict)
    # Those that keep new work away, as [key, value, effect].
    taints: list[list[str]] = field(default_factory=list)
    # None where the cluster has not reported them.
    nodes: int | None = None
    ready_nodes: int | None = None
    # The kinds that it serves, by API version.
    apis: Mapping[str, list[str]] | None = None

    def serves(self, api_version: str, kind: str) -> bool:
        """One that has not reported its APIs may do so at any moment, so it is taken to serve everything."""
        return self.apis is None or kind in self.apis.get(api_version, ())

    def usable(self) -> Resources:
        """Karmada sums all nodes and says only how many are ready, so the unready ones count as average."""
        if self._why_closed():
            return NOTHING
        if not self.nodes or self.ready_nodes is None:
            return self.allocatable
        return {name: amount * self.ready_nodes // self.nodes for name, amount in self.allocatable.items()}

    def why_not_counted(self) -> str:
        """Why `usable` is less than `allocatable`. Empty if all of its room counts."""
        if closed := self._why_closed():
            return f"None of its room counts, as it {closed}."
        if self.nodes and self.ready_nodes is not None and self.ready_nodes < self.nodes:
            return f"Its room counts in proportion to its ready nodes: {self.ready_nodes} of {self.nodes}."
        return ""

    def _why_closed(self) -> str:
        if self.terminating:
            return "is leaving"
        if not self.ready:
            return "is not ready"
        return f"is tainted with {', '.join(key for key, *_ in self.taints)}" if self.taints else ""


def read_cluster(raw: Mapping[str, Any]) -> Cluster:
    meta, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    allocatable = NOTHING
    with suppress(QuantityError):
        allocatable = resources.read((status.get("resourceSummary") or {}).get("allocatable") or {})
    nodes, enabled = status.get("nodeSummary"), status.get("apiEnablements") or ()
    apis = {api["groupVersion"]: [each["kind"] for each in api.get("resources") or ()] for api in enabled}
    return Cluster(
        name=meta["name"],
        ready=any(c["type"] == "Ready" and c["status"] == "True" for c in status.get("conditions") or ()),
        terminating="deletionTimestamp" in meta,
        allocatable=dict(allocatable),
        labels=meta.get("labels") or {},
        topology={
            **{name: [spec[name]] for name in ("provider", "region") if spec.get(name)},
            "zone": spec.get("zones") or [],
        },
        taints=[
            [taint["key"], taint.get("value", ""), taint["effect"]]
            for taint in spec.get("taints") or ()
            if taint["effect"] in ("NoSchedule", "NoExecute")
        ],
        # Karmada leaves out a count of zero.
        nodes=None if nodes is None else nodes.get("totalNum", 0),
        ready_nodes=None if nodes is None else nodes.get("readyNum", 0),
        apis=apis or None,
    )


@dataclass(frozen=True, slots=True)
class Affinity:
    names: frozenset[str]
    excluded: frozenset[str]
    labels: Selector
    topology: Selector

    def matches(self, cluster: Cluster) -> bool:
        return (
            cluster.name not in self.excluded
            and (not self.names or cluster.name in self.names)
            and self.labels.matches(cluster.labels)
            and all(r.allows(cluster.topology.get(r.key, ())) for r in self.topology.requirements)
        )


@dataclass(frozen=True, slots=True)
class Toleration:
    key: str
    value: str | None
    effect: str

    def covers(self, key: str, value: str, effect: str) -> bool:
        return self.key in ("", key) and self.value in (None, value) and self.effect in ("", effect)


class Spread(NamedTuple):
    """How many clusters, or regions, to choose. `most` is None for no limit."""

    least: int = 0
    most: int | None = None


@dataclass(frozen=True)
class Placement:
    duplicated: bool
    # The scheduler settles on one group: an affinity and those that it overflows into.
    groups: tuple[tuple[Affinity, ...], ...]
    tolerations: tuple[Toleration, ...]
    by_cluster: Spread = field(default_factory=Spread)
    by_region: Spread | None = None
    # A cluster must have each field that the placement spreads by: provider, region or zone.
    needs: frozenset[str] = frozenset()
    # The scheduler refuses it if the clusters have too little room.
    checks_room: bool = False
    # Its static weights. With none, and if it does not check room, the clusters weigh the same.
    weights: tuple[tuple[Affinity, int], ...] = ()
    # As the policy has it, in JSON.
    source: bytes = field(default=b"{}", compare=False, repr=False)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Worked out once, as each evaluation looks a placement up many times."""
        return hash((self.duplicated, self.groups, self.tolerations, self.by_cluster, self.weights))

    @property
    def most_clusters(self) -> int | None:
        """Each chosen region gets a cluster, even if that passes the limit on clusters."""
        return self.by_cluster.most and max(
            self.by_cluster.most, self.by_region.least if self.by_region else 0
        )

    def chooses(self, candidates: Sequence[Cluster]) -> int:
        """The most of these that the spread constraints let the scheduler take. 0 if they cannot be met."""
        if len(candidates) < self.by_cluster.least:
            return 0
        if self.by_region is None:
            return min(len(candidates), self.by_cluster.most or len(candidates))
        sizes = sorted(Counter(cluster.topology["region"][0] for cluster in candidates).values())
        # The scheduler takes its minimum of regions, and adds more only to reach its minimum of clusters.
        regions, most = max(self.by_region.least, 1), min(len(sizes), self.by_region.most or len(sizes))
        while regions < most and sum(sizes[:regions]) < self.by_cluster.least:
            regions += 1
        available = sum(sizes[-regions:])
        if regions > most or available < self.by_cluster.least:
            return 0
        return max(regions, min(available, self.by_cluster.most or 0))

    def tolerates(self, cluster: Cluster) -> bool:
        return all(any(t.covers(*taint) for t in self.tolerations) for taint in cluster.taints)


def read_placement(raw: Mapping[str, Any]) -> Placement:
    """The policy's own, without our steering."""
    return read_steered(raw)[0]


def read_steered(raw: Mapping[str, Any]) -> tuple[Placement, steering.Steering]:
    # Thousands of bindings share a handful of placements.
    return _steered(orjson.dumps(raw))


@lru_cache(maxsize=2048)
def _steered(encoded: bytes) -> tuple[Placement, steering.Steering]:
    own, ours = steering.split(orjson.loads(encoded))
    return _placement(own), ours


@lru_cache(maxsize=2048)
def _placement(encoded: bytes) -> Placement:
    raw = orjson.loads(encoded)
    scheduling = raw.get("replicaScheduling")
    terms = raw.get("clusterAffinities") or [raw.get("clusterAffinity") or {}]
    spreads = {
        each.get("spreadByField"): Spread(
            int(each.get("minGroups") or 0), int(each.get("maxGroups") or 0) or None
        )
        for each in raw.get("spreadConstraints") or ()
    }
    limits = {} if _has_static_weights(scheduling or {}) else spreads
    duplicated = scheduling is None or scheduling.get("replicaSchedulingType") == "Duplicated"
    weights = (
        ()
        if duplicated or limits is spreads
        else scheduling.get("weightPreference", {}).get("staticWeightList")
    )
    return Placement(
        duplicated=duplicated,
        weights=tuple((_affinity(each["targetCluster"]), int(each["weight"])) for each in weights or ()),
        checks_room=not (duplicated or _has_static_weights(scheduling)),
        groups=tuple(
            tuple(_affinity(each) for each in (term, *(term.get("overflowAffinities") or ())))
            for term in terms
        ),
        tolerations=tuple(_toleration(each) for each in raw.get("clusterTolerations") or ()),
        by_cluster=limits.get("cluster", Spread()),
        by_region=limits.get("region"),
        needs=frozenset(spreads.keys() & {"provider", "region", "zone"}),
        source=encoded,
    )


def _has_static_weights(scheduling: Mapping[str, Any]) -> bool:
    """With those, or with equal weights, the scheduler ignores the numbers in spread constraints."""
    weights = scheduling.get("weightPreference")
    return (
        scheduling.get("replicaSchedulingType") == "Divided"
        and scheduling.get("replicaDivisionPreference") == "Weighted"
        and (weights is None or (bool(weights.get("staticWeightList")) and not weights.get("dynamicWeight")))
    )


def _affinity(raw: Mapping[str, Any]) -> Affinity:
    return Affinity(
        names=frozenset(raw.get("clusterNames") or ()),
        excluded=frozenset(raw.get("exclude") or ()),
        labels=selectors.read(raw.get("labelSelector")),
        topology=selectors.read(raw.get("fieldSelector")),
    )


def _toleration(raw: Mapping[str, Any]) -> Toleration:
    value = None if raw.get("operator") == "Exists" else str(raw.get("value", ""))
    return Toleration(str(raw.get("key", "")), value, str(raw.get("effect", "")))


class Reach(NamedTuple):
    """Where a placement could put a workload. Which of the clusters it takes depends on their scores."""

    clusters: frozenset[str]
    # The most clusters that it could be on at once, and the most nodes that those could have.
    most: int
    nodes: int


class Members:
    """The last Cluster list that was read.

    `gone` names clusters that a fresh list showed to be absent. It is None while the Cluster API is failing,
    and then no cluster counts as lost.
    """

    def __init__(
        self, clusters: Iterable[Cluster], gone: Iterable[str] | None = None, defined: Collection[Pool] = ()
    ) -> None:
        self.by_name = {cluster.name: cluster for cluster in clusters}
        self.pool_names = sorted(pool.name for pool in defined)
        self._pool_of = {
            cluster.name: found[0]
            for cluster in self.by_name.values()
            if (found := pools.matching(defined, cluster.labels))
        }
        self._by_pool: dict[frozenset[str], dict[str, frozenset[str]]] = {}
        self._outside: dict[tuple[str, ...], frozenset[str]] = {}
        leaving = [cluster.name for cluster in self.by_name.values() if cluster.terminating]
        self.lost = frozenset(() if gone is None else (*gone, *leaving))
        self.unready = frozenset(name for name, cluster in self.by_name.items() if not cluster.ready)
        self._barred: dict[tuple[Placement, tuple[str, str] | None], frozenset[str]] = {}
        self._reaches: dict[tuple[Placement, frozenset[str]], Reach] = {}

    def reach(
        self,
        placement: Placement,
        *,
        api: tuple[str, str] | None = None,
        placed: Collection[str] = (),
        barred: Collection[str] = (),
    ) -> Reach:
        """`api` is the workload's API version and kind. It is on `placed`, and may not use `barred`.

        A cluster that it is already on stays a candidate, whatever its taints and APIs.
        """
        if (placement, api) not in self._barred:
            self._barred[placement, api] = frozenset(
                c.name
                for c in self.by_name.values()
                if not placement.tolerates(c) or (api and not c.serves(*api))
            )
        key = placement, self._barred[placement, api].difference(placed).union(barred)
        if key not in self._reaches:
            self._reaches[key] = self._reach(*key)
        return self._reaches[key]

    def _reach(self, placement: Placement, barred: frozenset[str]) -> Reach:
        feasible = [
            c
            for c in self.by_name.values()
            if not c.terminating and c.name not in barred and all(map(c.topology.get, placement.needs))
        ]
        clusters: set[str] = set()
        most = nodes = 0
        for group in placement.groups:
            candidates = [c for c in feasible if any(affinity.matches(c) for affinity in group)]
            if chosen := placement.chooses(candidates):
                clusters.update(c.name for c in candidates)
                largest = sorted((self.nodes(c.name) for c in candidates), reverse=True)[:chosen]
                most, nodes = max(most, chosen), max(nodes, sum(largest))
        return Reach(frozenset(clusters), most, nodes)

    def pool_of(self, cluster: str) -> str:
        return self._pool_of.get(cluster, NO_POOL)

    def by_pool(self, clusters: frozenset[str]) -> Mapping[str, frozenset[str]]:
        if clusters not in self._by_pool:
            found = set(map(self.pool_of, clusters))
            self._by_pool[clusters] = {
                pool: frozenset(name for name in clusters if self.pool_of(name) == pool) for pool in found
            }
        return self._by_pool[clusters]

    def outside(self, names: tuple[str, ...]) -> frozenset[str]:
        """The clusters that are in none of these pools."""
        if names not in self._outside:
            self._outside[names] = frozenset(name for name in self.by_name if self.pool_of(name) not in names)
        return self._outside[names]

    def resources_in(self, pool: str) -> set[str]:
        """The resources that the pool's usable clusters have."""
        return self._resources_in.get(pool, set())

    @cached_property
    def _resources_in(self) -> dict[str, set[str]]:
        return {
            pool: {*filter(has.get, has), "pods"} for pool, has in pools.by_pool(self.allocatable()).items()
        }

    def weighted(self, placement: Placement, reach: Reach, replicas: int) -> dict[str, int]:
        """The most replicas that each cluster could get by its weight."""
        weights = {
            name: max(
                (weight for rule, weight in placement.weights if rule.matches(self.by_name[name])), default=0
            )
            for name in reach.clusters
        }
        if len(placement.groups) > 1 or len(placement.groups[0]) > 1:
            # Karmada shares them out among only some of these clusters.
            return dict.fromkeys(weights, replicas)
        weights = weights if any(weights.values()) else dict.fromkeys(weights, 1)
        total = sum(weights.values())
        return {name: -(-replicas * weight // total) for name, weight in weights.items()}

    def why_closed(self, name: str, placement: Placement) -> str:
        """Completes "it is". Empty if the cluster takes new work with this placement, or is not known."""
        if (cluster := self.by_name.get(name)) is None:
            return ""
        return "not ready" if not cluster.ready else "" if placement.tolerates(cluster) else "tainted"

    def room(self, reach: Reach, each: Resources, *, enough: int) -> int:
        """How many replicas the clusters would hold if they were empty, counted no further than `enough`."""
        counts = []
        for name in reach.clusters:
            has = self.by_name[name].allocatable
            fits = (
                has.get(r, enough if r == "pods" else 0) // amount for r, amount in each.items() if amount
            )
            counts.append(min(fits, default=enough) if has else enough)
            if counts[-1] >= enough:
                return enough
        return sum(sorted(counts, reverse=True)[: reach.most])

    @cached_property
    def checksum(self) -> int:
        """Of what bears on whether work can be placed. It is the same in every process."""
        facts = {
            c.name: (c.ready, c.terminating, c.taints, c.labels, repr(sorted(c.allocatable.items())))
            for c in self.by_name.values()
        }
        return zlib.crc32(orjson.dumps(facts, option=orjson.OPT_SORT_KEYS))

    def choices(self, placement: Placement) -> int:
        """The most clusters that the scheduler could pick for new work of any kind."""
        return self.reach(placement).most

    def nodes(self, name: str) -> int:
        """A cluster's nodes, ready or not. One is assumed where the count is unknown, so that nothing is free."""
        cluster = self.by_name.get(name)
        return 1 if cluster is None or cluster.nodes is None else cluster.nodes

    def allocatable(self) -> Resources:
        """The room that new work can use. A resource that only unusable clusters have is zero, not unlimited."""
        offered = dict.fromkeys((name for c in self.by_name.values() for name in c.allocatable), 0)
        offered = {"cpu": 0, "memory": 0, "pods": 0, **offered}
        in_pools = {name: 0 for pool in self.pool_names for name in pools.named(offered, pool)}
        usable = resources.total(
            pools.in_pool(c.usable(), self.pool_of(c.name)) for c in self.by_name.values()
        )
        return {**offered, **in_pools, **usable}
