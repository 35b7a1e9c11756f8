"""Which propagation policy claims an object, and the labels and annotations that this puts on its binding."""

from collections.abc import Iterable

from queues.core.objects import policy_choice
from queues.karmada.client import Json
from queues.sandbox.objects import labels_of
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
    ranked, typed = [], template | {"apiVersion": kind.api_version, "kind": kind.name}
    for policy in policies:
        metadata = policy["metadata"]
        claims = binding is not None and labels(policy).items() <= labels_of(binding).items()
        built_in = "namespace" not in metadata and metadata["name"] == BUILT_IN["metadata"]["name"]
        if policy_choice.closeness(policy, typed) and (claims or not built_in or binding is None):
            ranked.append(((built_in, not claims, policy_choice.rank(policy, typed)), policy))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def labels(policy: Json) -> dict[str, str]:
    return {f"{_prefix(policy)}permanent-id": policy["metadata"]["uid"]}


def annotations(policy: Json) -> dict[str, str]:
    metadata = policy["metadata"]
    return {_prefix(policy) + field: metadata[field] for field in ("namespace", "name") if field in metadata}


def _prefix(policy: Json) -> str:
    return f"{policy['kind'].lower()}.karmada.io/"
