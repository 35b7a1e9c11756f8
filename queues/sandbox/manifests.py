"""Small workloads, as a tenant would write them. Nothing ever pulls their images."""

from queues.karmada.client import Json

Strings = dict[str, str]


def deployment(name: str, replicas: int, requests: Strings | None, *, labels: Strings | None = None) -> Json:
    app = {"app": name[:63]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": app},
            "template": {"metadata": {"labels": app}, "spec": _pod(requests)},
        },
    }


def job(
    name: str,
    pods: int,
    requests: Strings | None,
    *,
    labels: Strings | None = None,
    annotations: Strings | None = None,
    suspend: bool = False,
) -> Json:
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels or {}, "annotations": annotations or {}},
        "spec": {
            "parallelism": pods,
            "completions": pods,
            "suspend": suspend,
            "template": {"spec": _pod(requests) | {"restartPolicy": "Never"}},
        },
    }


def pytorch_job(
    name: str,
    workers: int,
    requests: Strings | None,
    *,
    labels: Strings | None = None,
    annotations: Strings | None = None,
) -> Json:
    """One master and so many workers, all of one size."""
    roles = {
        role: {"replicas": replicas, "template": {"spec": _pod(requests, "pytorch")}}
        for role, replicas in (("Master", 1), ("Worker", workers))
    }
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": {"name": name, "labels": labels or {}, "annotations": annotations or {}},
        "spec": {"pytorchReplicaSpecs": roles},
    }


def config_map(name: str, data: Strings) -> Json:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def _pod(requests: Strings | None, container: str = "main") -> Json:
    # Kubernetes refuses a request for an extended resource, such as a GPU, without an equal limit.
    limits = {name: amount for name, amount in (requests or {}).items() if "/" in name}
    resources = {"requests": requests or {}, "limits": limits}
    return {"containers": [{"name": container, "image": "busybox", "resources": resources}]}
