"""The size rules that come with the product, in the form that an admin's rule has."""

from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]


def _or(path: str, default: int) -> Json:
    return {"first": [path, default]}


def _job_pods(spec: str) -> Json:
    return {"min": [_or(f"{spec}.parallelism", 1), f"{spec}.completions"]}


def _kubeflow(specs: str, workers: Json | None = None) -> Json:
    """`workers` is the count of the Worker entry, where it differs from the others'."""
    every = {"each": f"spec.{specs}", "template": "template", "count": _or("replicas", 1)}
    parts = [every | {"skip": "Worker"}, every | {"only": "Worker", "count": workers}] if workers else [every]
    return {"parts": parts, "suspend": "spec.runPolicy.suspend"}


_REPLICAS = _or("spec.replicas", 1)
_REPLICATED = {"parts": [{"template": "spec.template", "count": _REPLICAS}]}
_PER_NODE = {"parts": [{"template": "spec.template"}], "per_node": True}
_ELASTIC = {
    "max": [_or("replicas", 1), "$.spec.elasticPolicy.minReplicas", "$.spec.elasticPolicy.maxReplicas"]
}
_GROUP = "spec.leaderWorkerTemplate"

RULES: Mapping[str, Json] = {
    "Pod": {"parts": [{"template": "spec"}]},
    "ReplicationController": _REPLICATED,
    "Deployment.apps": _REPLICATED,
    "ReplicaSet.apps": _REPLICATED,
    "StatefulSet.apps": _REPLICATED,
    "DaemonSet.apps": _PER_NODE,
    "Job.batch": {
        "parts": [{"template": "spec.template", "count": _job_pods("spec")}],
        "suspend": "spec.suspend",
        "completions": "spec.completions",
    },
    "CronJob.batch": {
        "parts": [
            {"template": "spec.jobTemplate.spec.template", "count": _job_pods("spec.jobTemplate.spec")}
        ],
        "suspend": "spec.suspend",
    },
    "PyTorchJob.kubeflow.org": _kubeflow("pytorchReplicaSpecs", _ELASTIC),
    "PaddleJob.kubeflow.org": _kubeflow("paddleReplicaSpecs", _ELASTIC),
    "MPIJob.kubeflow.org": _kubeflow("mpiReplicaSpecs", _or("replicas", 0)),
    "TFJob.kubeflow.org": _kubeflow("tfReplicaSpecs"),
    "XGBoostJob.kubeflow.org": _kubeflow("xgbReplicaSpecs"),
    "JAXJob.kubeflow.org": _kubeflow("jaxReplicaSpecs"),
    "JobSet.jobset.x-k8s.io": {
        "parts": [
            {
                "each": "spec.replicatedJobs",
                "template": "template.spec.template",
                "count": {"product": [_or("replicas", 1), _job_pods("template.spec")]},
            }
        ],
        "suspend": "spec.suspend",
    },
    "LeaderWorkerSet.leaderworkerset.x-k8s.io": {
        "parts": [
            {
                "name": "leader",
                "template": [f"{_GROUP}.leaderTemplate", f"{_GROUP}.workerTemplate"],
                "count": _REPLICAS,
            },
            {
                "name": "worker",
                "template": f"{_GROUP}.workerTemplate",
                "count": {"product": [_REPLICAS, {"sum": [_or(f"{_GROUP}.size", 1), -1]}]},
            },
        ]
    },
    "Job.batch.volcano.sh": {
        "parts": [{"each": "spec.tasks", "name": "task", "template": "template", "count": _or("replicas", 0)}]
    },
    "CloneSet.apps.kruise.io": _REPLICATED,
    # Its `paused` leaves the running pods alone, so it is no suspension.
    "BroadcastJob.apps.kruise.io": _PER_NODE,
}
