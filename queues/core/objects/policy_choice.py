"""Which propagation policy Karmada gives to an object."""

from collections.abc import Iterable, Mapping
from typing import Any

from queues.core.objects import selectors

Json = Mapping[str, Any]


def choose(policies: Iterable[Json], raw: Json) -> Json | None:
    """For a new object: a namespace's own policy first, then by priority, the closest match and the name."""
    return min((each for each in policies if closeness(each, raw)), key=lambda p: rank(p, raw), default=None)


def rank(policy: Json, raw: Json) -> tuple[bool, int, int, str]:
    metadata, priority = policy["metadata"], policy["spec"].get("priority") or 0
    return "namespace" not in metadata, -priority, -closeness(policy, raw), metadata["name"]


def closeness(policy: Json, raw: Json) -> int:
    """3 for a match by name, 2 by labels, 1 by kind alone, and 0 for none."""
    namespace = raw["metadata"]["namespace"]
    if policy["metadata"].get("namespace", namespace) != namespace:
        return 0
    listed = (policy.get("spec") or {}).get("resourceSelectors") or []
    return max((_closeness(selector, raw) for selector in listed), default=0)


def _closeness(selector: Json, raw: Json) -> int:
    metadata = raw["metadata"]
    if (selector.get("apiVersion"), selector.get("kind")) != (raw["apiVersion"], raw["kind"]):
        return 0
    if selector.get("namespace") not in (None, "", metadata["namespace"]):
        return 0
    if selector.get("name"):
        return 3 if selector["name"] == metadata["name"] else 0
    if selector.get("labelSelector") is not None:
        return 2 if selectors.read(selector["labelSelector"]).matches(metadata.get("labels") or {}) else 0
    return 1
