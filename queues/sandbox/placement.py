"""Chooses a binding's clusters. It compares the binding with each cluster's whole size, ignoring other work."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import orjson

from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.karmada.client import Json
from queues.sandbox import filters
from queues.sandbox.objects import annotations_of

APPLIED_PLACEMENT = "policy.karmada.io/applied-placement"
UNLIMITED = 2**31


@dataclass(frozen=True, slots=True)
class Outcome:
    """What `spec.clusters` and the Scheduled condition should say."""

    clusters: list[Json]
    reason: str = "Success"
    message: str = "Placed by the sandbox's stand-in."

    @property
    def succeeded(self) -> bool:
        return self.reason == "Success"


def place(binding: Json, clusters: Iterable[Json]) -> Outcome:
    """Choose clusters for a binding. This is idempotent, so the scheduler keeps no state."""
    spec, placement = binding["spec"], binding["spec"]["placement"]
    present = {target["name"]: target.get("replicas", 0) for target in spec.get("clusters") or []}
    usable = [cluster for cluster in clusters if filters.is_usable(cluster, spec)]
    # The hash breaks ties differently for each binding, or every small job would land on one member.
    usable.sort(key=lambda cluster: zlib.crc32(f"{_name(cluster)}/{_name(binding)}".encode()))
    outcomes = [
        _place_among([cluster for cluster in usable if filters.matches(affinity, cluster)], spec, present)
        for affinity in placement.get("clusterAffinities") or [placement.get("clusterAffinity") or {}]
    ]
    return next((outcome for outcome in outcomes if outcome.succeeded), outcomes[0])


def is_settled(binding: Json, clusters: Iterable[Json]) -> bool:
    """Karmada leaves a Divided workload alone while its counts add up, its placement stands and its members stay."""
    spec = binding["spec"]
    targets = spec.get("clusters") or []
    staying = {_name(cluster) for cluster in clusters if "deletionTimestamp" not in cluster["metadata"]}
    return (
        is_divided(spec)
        and bool(targets if spec.get("components") else spec.get("replicas") or "replicaRequirements" in spec)
        and sum(target.get("replicas", 0) for target in targets) == spec.get("replicas", 0)
        and orjson.loads(annotations_of(binding).get(APPLIED_PLACEMENT, "null")) == spec["placement"]
        and all(target["name"] in staying for target in targets)
    )


def is_divided(spec: Json) -> bool:
    strategy = (spec.get("placement") or {}).get("replicaScheduling")
    return strategy is not None and strategy.get("replicaSchedulingType") != "Duplicated"


def _name(raw: Json) -> str:
    return str(raw["metadata"]["name"])


def _place_among(clusters: list[Json], spec: Json, present: dict[str, int]) -> Outcome:
    unit = _unit(spec)
    room = {_name(cluster): _room(cluster, unit) for cluster in clusters}
    ranked = sorted(clusters, key=lambda cluster: (_name(cluster) not in present, -room[_name(cluster)]))
    best = _select(ranked, spec["placement"].get("spreadConstraints") or [])
    if not best:
        return Outcome([], "NoClusterFit", f"{len(clusters)} clusters match the placement, which is too few.")
    shares = _assign(spec, {name: room[name] for name in best}, present)
    if shares is None:
        return Outcome(spec.get("clusters") or [], "Unschedulable", "The matching clusters are too small.")
    return Outcome([{"name": name} | ({"replicas": n} if n else {}) for name, n in sorted(shares.items())])


def _select(ranked: list[Json], constraints: list[Json]) -> list[str]:
    """The best clusters that the spread constraints allow, or none if the constraints cannot be met."""
    by = {each.get("spreadByField"): each for each in constraints}
    names, most = list(map(_name, ranked)), by.get("cluster", {}).get("maxGroups")
    if region := by.get("region"):
        groups: dict[str, list[str]] = {}
        for cluster in ranked:
            if where := cluster.get("spec", {}).get("region"):
                groups.setdefault(where, []).append(_name(cluster))
        if len(groups) < region.get("minGroups", 1):
            return []
        # Each region's best comes first. More follow only if a constraint on clusters asks for them.
        chosen = list(groups.values())[: region.get("maxGroups") or None]
        names = [group[0] for group in chosen] + [name for group in chosen for name in group[1:]]
        most = max(most or 0, len(chosen))
    return names[: most or None] if len(names) >= by.get("cluster", {}).get("minGroups", 1) else []


def _unit(spec: Json) -> Resources:
    """The resources of the smallest piece that can be placed: one replica, or all the components together."""
    parts = spec.get("components") or [spec | {"replicas": 1}]
    return resources.total(resources.scaled(_request(part), part.get("replicas", 0)) for part in parts)


def _request(part: Json) -> Resources:
    return {**resources.read((part.get("replicaRequirements") or {}).get("resourceRequest") or {}), "pods": 1}


def _room(cluster: Json, unit: Resources) -> int:
    allocatable = cluster.get("status", {}).get("resourceSummary", {}).get("allocatable")
    if allocatable is None:
        return UNLIMITED
    has = resources.read({"pods": UNLIMITED} | allocatable)
    return min((has.get(name, 0) // amount for name, amount in unit.items()), default=UNLIMITED)


def _assign(spec: Json, room: dict[str, int], present: dict[str, int]) -> dict[str, int] | None:
    """Replicas by cluster, or None if they do not fit. `room` lists the best cluster first."""
    replicas: int = spec.get("replicas", 0)
    if spec.get("components"):
        # Each cluster gets the whole. Karmada checks the room only when the placement asks for one cluster.
        single = any(each.get("maxGroups") == 1 for each in spec["placement"].get("spreadConstraints") or [])
        fits = not (single and is_divided(spec)) or any(name in present or room[name] for name in room)
        return dict.fromkeys(room, 0) if fits else None
    if not replicas:
        # Karmada tells a workload at zero from a ConfigMap by its requirements alone.
        return {} if "replicaRequirements" in spec else dict.fromkeys(room, 0)
    if not is_divided(spec):
        # Karmada does not check a cluster's room for a Duplicated workload.
        return dict.fromkeys(room, replicas)
    preference = spec["placement"]["replicaScheduling"].get("replicaDivisionPreference")
    return _divide(replicas, room, present, packed=preference == "Aggregated")


def _divide(
    replicas: int, room: dict[str, int], present: dict[str, int], *, packed: bool
) -> dict[str, int] | None:
    """Replicas that are placed stay where they are; only the difference moves."""
    share = _pack if packed else spread
    kept = {name: present.get(name, 0) for name in room}
    missing = replicas - sum(kept.values())
    if missing <= 0:
        shares = share(replicas, kept)
    else:
        free = {name: max(room[name] - kept[name], 0) for name in room}
        if missing > sum(free.values()):
            return None
        shares = {name: kept[name] + added for name, added in share(missing, free).items()}
    return {name: count for name, count in shares.items() if count}


def spread(count: int, limits: dict[str, int]) -> dict[str, int]:
    """Share out `count` in proportion to the limits, rounding by the largest-remainder method."""
    whole = sum(limits.values())
    shares = {name: count * limit // whole for name, limit in limits.items()}
    by_remainder = sorted(limits, key=lambda name: -(count * limits[name] % whole))
    for name in by_remainder[: count - sum(shares.values())]:
        shares[name] += 1
    return shares


def _pack(count: int, limits: dict[str, int]) -> dict[str, int]:
    shares = {}
    for name, limit in limits.items():
        shares[name] = min(count, limit)
        count -= shares[name]
    return shares
