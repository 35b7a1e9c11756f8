"""What we add to a binding's placement, written so that it can be told from the policy's and taken out again."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import orjson

Json = dict[str, Any]

# In an affinity's `exclude`, the names after this one are ours. No cluster can have this name.
OURS = "karmada-queues.avoid"
NOWHERE = {"key": "karmada-queues/nowhere", "operator": "Exists"}


class Steering(NamedTuple):
    avoids: frozenset[str] = frozenset()
    # It matches no cluster. That ends the scheduler's retries, and is safe only for a binding that has no clusters.
    nowhere: bool = False


UNSTEERED = Steering()


def split(placement: Mapping[str, Any]) -> tuple[bytes, Steering]:
    """The policy's own placement, as JSON, and what we have added to it."""
    encoded = orjson.dumps(placement)
    if b'"karmada-queues' not in encoded:
        return encoded, UNSTEERED
    found = [UNSTEERED]

    def strip(affinity: Json) -> Json:
        exclude, selector = affinity.get("exclude") or [], affinity.get("labelSelector") or {}
        expressions = selector.get("matchExpressions") or []
        cut = exclude.index(OURS) if OURS in exclude else len(exclude)
        found.append(Steering(frozenset(exclude[cut + 1 :]), NOWHERE in expressions))
        return _with(affinity, exclude[:cut], [each for each in expressions if each != NOWHERE])

    own = _without_empty({**placement, **_each_affinity(placement, strip)}, "clusterAffinity")
    return orjson.dumps(own), found[-1]


def steered(own: Mapping[str, Any], steering: Steering) -> Json:
    """The policy's own placement with this steering."""
    return {**own, **_steered_affinities(own, steering)}


def as_json(own: bytes, steering: Steering) -> str:
    """The placement that `merge_patch` leaves."""
    return orjson.dumps(_without_empty(steered(orjson.loads(own), steering), "clusterAffinity")).decode()


def merge_patch(own: bytes, steering: Steering) -> Json:
    """For `spec.placement`: leaves the policy's own placement with this steering, whatever steering it has now."""
    patch = _steered_affinities(orjson.loads(own), steering)
    if single := patch.get("clusterAffinity"):
        # A merge patch replaces a list, but keeps each key of an object that it does not set to null.
        selector = single.get("labelSelector")
        single |= {
            "exclude": single.get("exclude"),
            "labelSelector": selector and {"matchExpressions": None} | selector,
        }
    return {name: value or None for name, value in patch.items()}


def _steered_affinities(own: Mapping[str, Any], steering: Steering) -> Json:
    def steer(affinity: Json) -> Json:
        expressions = (affinity.get("labelSelector") or {}).get("matchExpressions") or []
        ours = [OURS, *sorted(steering.avoids)] if steering.avoids else []
        return _with(
            affinity, [*affinity.get("exclude", ()), *ours], expressions + [NOWHERE] * steering.nowhere
        )

    return _each_affinity(own, steer)


def _each_affinity(placement: Mapping[str, Any], change: Callable[[Json], Json]) -> Json:
    if not (terms := placement.get("clusterAffinities")):
        return {"clusterAffinity": change(placement.get("clusterAffinity") or {})}
    changed = (
        change(term) | {"overflowAffinities": [change(each) for each in term.get("overflowAffinities") or ()]}
        for term in terms
    )
    return {"clusterAffinities": [_without_empty(term, "overflowAffinities") for term in changed]}


def _with(affinity: Json, exclude: list[str], expressions: list[Json]) -> Json:
    selector = {**(affinity.get("labelSelector") or {}), "matchExpressions": expressions}
    changed = {**affinity, "exclude": exclude, "labelSelector": _without_empty(selector, "matchExpressions")}
    return _without_empty(changed, "exclude", "labelSelector")


def _without_empty(raw: Json, *keys: str) -> Json:
    return {key: value for key, value in raw.items() if value or key not in keys}
