"""Which propagation policy claims an object, and the labels and annotations that this puts on its binding."""

from collections.abc import Iterable

from queues.karmada.client import Json
from queues.sandbox.objects import labels_of, selects
from queues.sandbox.templates import KINDS, Kind

NAMESPACED = "/apis/policy.karmada.io/v1alpha1/propagationpolicies"
CLUSTER_WIDE = "/apis/policy.karmada.io/v1alpha1/clusterpropagationpolicies"
MARK_PREFIXES = ("propagationpolicy.karmada.io/", "clusterpropagationpolicy.karmada.io/")

BUILT_IN: Json = {
    "apiVersion": "policy.karmada.io/v1alpha1",
    "kind": "ClusterPropagationPolicy",
    "metadata": {"name": "sandbox"},
    "spec": {
        "resourceSelectors": [{"apiVersion": kind.api_version, "kind": kind.name} for kind in KINDS],
        "placement": {
            "replicaScheduling": {
                "replicaSchedulingType": "Divided",
                "replicaDivisionPreference": "Weighted",
                "weightPreference": {"dynamicWeight": "AvailableReplicas"},
            }
        },
    },
}


def choose(policies: Iterable[Json], kind: Kind, template: Json, binding: Json | None) -> Json | None:
    """The policy for a template. As in Karmada, a binding keeps its policy for as long as that still matches.

    The sandbox's built-in policy differs in two ways. Any other policy takes over from it, since a manifest may list
    its policy last. And it claims no existing binding, so one whose policy is deleted has none, as in Karmada.
    """
    ranked = []
    for policy in policies:
        metadata = policy["metadata"]
        claims = binding is not None and labels(policy).items() <= labels_of(binding).items()
        built_in = "namespace" not in metadata and metadata["name"] == BUILT_IN["metadata"]["name"]
        if (closeness := _closeness(policy, kind, template)) and (claims or not built_in or binding is None):
            priority = policy["spec"].get("priority", 0)
            rank = (
                built_in,
                not claims,
                "namespace" not in metadata,
                -priority,
                -closeness,
                metadata["name"],
            )
            ranked.append((rank, policy))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def labels(policy: Json) -> dict[str, str]:
    return {f"{_prefix(policy)}permanent-id": policy["metadata"]["uid"]}


def annotations(policy: Json) -> dict[str, str]:
    metadata = policy["metadata"]
    return {_prefix(policy) + field: metadata[field] for field in ("namespace", "name") if field in metadata}


def _prefix(policy: Json) -> str:
    return f"{policy['kind'].lower()}.karmada.io/"


def _closeness(policy: Json, kind: Kind, template: Json) -> int:
    """3 for a match by name, 2 by labels, 1 by kind alone, and 0 for none."""
    namespace = template["metadata"]["namespace"]
    if policy["metadata"].get("namespace", namespace) != namespace:
        return 0
    selectors = (policy.get("spec") or {}).get("resourceSelectors") or []
    return max((_selector_closeness(selector, kind, template) for selector in selectors), default=0)


def _selector_closeness(selector: Json, kind: Kind, template: Json) -> int:
    metadata = template["metadata"]
    if (selector.get("apiVersion"), selector.get("kind")) != (kind.api_version, kind.name):
        return 0
    if selector.get("namespace") not in (None, "", metadata["namespace"]):
        return 0
    if selector.get("name"):
        return 3 if selector["name"] == metadata["name"] else 0
    if "labelSelector" in selector:
        return 2 if selects(selector["labelSelector"], template) else 0
    return 1
