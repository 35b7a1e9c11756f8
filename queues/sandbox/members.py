"""Member clusters. Each is only a Cluster object: nothing runs behind it."""

from queues.karmada import paths
from queues.karmada.client import Client, Json
from queues.sandbox.objects import condition, ensure


def join(
    client: Client,
    name: str,
    *,
    allocatable: dict[str, str] | None,
    labels: dict[str, str] | None = None,
    nodes: int = 1,
) -> None:
    """Add a ready member, or resize one. Without `allocatable` it reports no size, and takes any amount."""
    cluster = {
        "apiVersion": "cluster.karmada.io/v1alpha1",
        "kind": "Cluster",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"id": name, "syncMode": "Push", "apiEndpoint": f"https://{name}.example:6443"},
    }
    ensure(client, paths.CLUSTERS, cluster)
    status: Json = {
        "conditions": [condition("Ready", True, "ClusterReady", "The sandbox's member accepts workloads.")],
        "nodeSummary": {"totalNum": nodes, "readyNum": nodes},
    }
    if allocatable is not None:
        status["resourceSummary"] = {"allocatable": allocatable}
    client.request(
        "PATCH",
        f"{paths.CLUSTERS}/{name}/status",
        body=[{"op": "add", "path": "/status", "value": status}],
        content_type="application/json-patch+json",
    )


def leave(client: Client, name: str) -> None:
    client.delete(f"{paths.CLUSTERS}/{name}")
