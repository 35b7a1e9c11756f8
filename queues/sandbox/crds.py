"""Small CRDs under Karmada's names. They check nothing, so a test can store a malformed object."""

import time
from collections.abc import Sequence

from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from queues.sandbox.objects import ensure, holds

SERVE_SECONDS = 60

# Name, type and JSON path.
Column = tuple[str, str, str]

AGE: Column = ("Age", "date", ".metadata.creationTimestamp")
BINDING_COLUMNS: list[Column] = [
    ("Replicas", "integer", ".spec.replicas"),
    ("Suspended", "boolean", ".spec.suspension.scheduling"),
    ("Scheduled", "string", '.status.conditions[?(@.type=="Scheduled")].status'),
    ("Queue", "string", ".metadata.annotations.karmada-queues/queue"),
    ("Clusters", "string", ".spec.clusters"),
]
CLUSTER_COLUMNS: list[Column] = [
    ("Ready", "string", '.status.conditions[?(@.type=="Ready")].status'),
    ("CPU", "string", ".status.resourceSummary.allocatable.cpu"),
    ("Memory", "string", ".status.resourceSummary.allocatable.memory"),
]

# API version, kind, plural, whether namespaced, short names and columns.
KARMADA: list[tuple[str, str, str, bool, list[str], list[Column]]] = [
    ("work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings", True, ["rb"], BINDING_COLUMNS),
    (
        "work.karmada.io/v1alpha2",
        "ClusterResourceBinding",
        "clusterresourcebindings",
        False,
        ["crb"],
        BINDING_COLUMNS,
    ),
    ("policy.karmada.io/v1alpha1", "PropagationPolicy", "propagationpolicies", True, ["pp"], []),
    (
        "policy.karmada.io/v1alpha1",
        "ClusterPropagationPolicy",
        "clusterpropagationpolicies",
        False,
        ["cpp"],
        [],
    ),
    ("policy.karmada.io/v1alpha1", "OverridePolicy", "overridepolicies", True, ["op"], []),
    ("policy.karmada.io/v1alpha1", "ClusterOverridePolicy", "clusteroverridepolicies", False, ["cop"], []),
    ("work.karmada.io/v1alpha1", "Work", "works", True, ["wk"], []),
    ("cluster.karmada.io/v1alpha1", "Cluster", "clusters", False, [], CLUSTER_COLUMNS),
    (
        "config.karmada.io/v1alpha1",
        "ResourceInterpreterCustomization",
        "resourceinterpretercustomizations",
        False,
        [],
        [],
    ),
    (
        "config.karmada.io/v1alpha1",
        "ResourceInterpreterWebhookConfiguration",
        "resourceinterpreterwebhookconfigurations",
        False,
        [],
        [],
    ),
]


def install(
    client: Client,
    *,
    group: str,
    version: str,
    kind: str,
    plural: str,
    namespaced: bool = True,
    scale: bool = False,
) -> None:
    """Define a kind unless it exists, and wait until it is served."""
    _serve(client, [_definition(f"{group}/{version}", kind, plural, namespaced, scale=scale)])


def install_karmada(client: Client) -> None:
    _serve(client, [_definition(*row) for row in KARMADA])


def _definition(
    api_version: str,
    kind: str,
    plural: str,
    namespaced: bool,
    short_names: Sequence[str] = (),
    columns: Sequence[Column] = (),
    *,
    scale: bool = False,
) -> Json:
    group, version = api_version.split("/")
    subresources: Json = {"status": {}}
    if scale:
        subresources["scale"] = {
            "specReplicasPath": ".spec.replicas",
            "statusReplicasPath": ".status.replicas",
        }
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": subresources,
        "additionalPrinterColumns": [
            {"name": name, "type": shape, "jsonPath": path} for name, shape, path in (*columns, AGE)
        ],
    }
    return {
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": {"kind": kind, "plural": plural, "shortNames": list(short_names)},
            "versions": [served],
        },
    }


def _serve(client: Client, definitions: list[Json]) -> None:
    for definition in definitions:
        ensure(client, paths.CRDS, definition)
    deadline = time.monotonic() + SERVE_SECONDS
    for definition in definitions:
        name = definition["metadata"]["name"]
        while not (_backdate(client, name) and _answers(client, definition["spec"])):
            if time.monotonic() > deadline:
                raise ApiError(0, f"{name} was not served within {SERVE_SECONDS} s")
            time.sleep(0.02)


def _backdate(client: Client, name: str) -> bool:
    """Backdate a CRD's Established condition: for five seconds after it, the API server delays creates by two."""
    status = client.get(f"{paths.CRDS}/{name}")["status"]
    if not holds(status, "Established"):
        return False
    old = [each | {"lastTransitionTime": "2020-01-01T00:00:00Z"} for each in status["conditions"]]
    client.patch(f"{paths.CRDS}/{name}/status", {"status": {"conditions": old}})
    return True


def _answers(client: Client, spec: Json) -> bool:
    """Whether the kind is in discovery and can be listed."""
    api, plural = paths.api(f"{spec['group']}/{spec['versions'][0]['name']}"), spec["names"]["plural"]
    try:
        client.get(f"{api}/{plural}", limit=1)
        return any(resource["name"] == plural for resource in client.get(api)["resources"])
    except ApiError as error:
        if error.status in (404, 429, 503):
            return False
        raise
