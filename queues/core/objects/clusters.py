"""Member clusters, and how many of them a placement could choose."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import orjson

from queues.core.objects import selectors
from queues.core.objects.selectors import Selector
from queues.core.quota import resources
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


def read_cluster(raw: Mapping[str, Any]) -> Cluster:
    meta, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    allocatable = NOTHING
    with suppress(QuantityError):
        allocatable = resources.read((status.get("resourceSummary") or {}).get("allocatable") or {})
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


@dataclass(frozen=True, slots=True)
class Placement:
    duplicated: bool
    # The scheduler settles on one group: an affinity and those that it overflows into.
    groups: tuple[tuple[Affinity, ...], ...]
    tolerations: tuple[Toleration, ...]
    most_clusters: int | None

    def tolerates(self, cluster: Cluster) -> bool:
        return all(any(t.covers(*taint) for t in self.tolerations) for taint in cluster.taints)


def read_placement(raw: Mapping[str, Any]) -> Placement:
    # Thousands of bindings share a handful of placements.
    return _placement(orjson.dumps(raw))


@lru_cache(maxsize=2048)
def _placement(encoded: bytes) -> Placement:
    raw = orjson.loads(encoded)
    scheduling = raw.get("replicaScheduling")
    terms = raw.get("clusterAffinities") or [raw.get("clusterAffinity") or {}]
    spreads = [
        int(spread["maxGroups"])
        for spread in raw.get("spreadConstraints") or ()
        if spread.get("maxGroups") and spread.get("spreadByField") == "cluster"
    ]
    return Placement(
        duplicated=scheduling is None or scheduling.get("replicaSchedulingType") == "Duplicated",
        groups=tuple(
            tuple(_affinity(each) for each in (term, *(term.get("overflowAffinities") or ())))
            for term in terms
        ),
        tolerations=tuple(_toleration(each) for each in raw.get("clusterTolerations") or ()),
        most_clusters=min(spreads, default=None),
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


class Members:
    """The last Cluster list that was read.

    `gone` names clusters that a fresh list showed to be absent. It is None while the Cluster API is failing,
    and then no cluster counts as lost.
    """

    def __init__(self, clusters: Iterable[Cluster], gone: Iterable[str] | None = None) -> None:
        self.by_name = {cluster.name: cluster for cluster in clusters}
        leaving = [cluster.name for cluster in self.by_name.values() if cluster.terminating]
        self.lost = frozenset(() if gone is None else (*gone, *leaving))
        self._choices: dict[Placement, int] = {}

    def choices(self, placement: Placement) -> int:
        """The most clusters that the scheduler could pick for this placement now."""
        if placement not in self._choices:
            usable = [c for c in self.by_name.values() if not c.terminating and placement.tolerates(c)]
            largest = max(sum(any(a.matches(c) for a in group) for c in usable) for group in placement.groups)
            self._choices[placement] = min(largest, placement.most_clusters or largest)
        return self._choices[placement]

    def allocatable(self) -> Resources:
        """What the ready clusters offer. A resource that only unready ones have is zero, not unlimited."""
        offered = dict.fromkeys((name for c in self.by_name.values() for name in c.allocatable), 0)
        ready = (c.allocatable for c in self.by_name.values() if c.ready and not c.terminating)
        return {"cpu": 0, "memory": 0, "pods": 0, **offered, **resources.total(ready)}
