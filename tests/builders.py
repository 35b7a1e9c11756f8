"""Bindings and clusters in the shapes that Karmada writes, each showing only what a test is about."""

import uuid

DIVIDED = {
    "replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}
}
DUPLICATED = {}
COMPLETE = {"conditions": [{"type": "Complete", "status": "True"}]}

API_VERSIONS = {
    "Job": "batch/v1",
    "CronJob": "batch/v1",
    "Deployment": "apps/v1",
    "DaemonSet": "apps/v1",
    "ConfigMap": "v1",
    "PyTorchJob": "kubeflow.org/v1",
}


def new_binding(
    name="job", *, namespace="team", kind="Job", replicas=1, requests=None, placement=DIVIDED, **spec
):
    """As the detector creates one. The namespace None makes a ClusterResourceBinding."""
    scope = {"namespace": namespace} if namespace else {}
    api_version = spec.pop("api_version", None) or API_VERSIONS[kind]
    resource = {"apiVersion": api_version, "kind": kind, "name": name, "uid": str(uuid.uuid4()), **scope}
    return {
        "apiVersion": "work.karmada.io/v1alpha2",
        "kind": "ResourceBinding" if namespace else "ClusterResourceBinding",
        "metadata": {
            "name": f"{name}-{kind.lower()}",
            "labels": {"propagationpolicy.karmada.io/permanent-id": "1"},
            **scope,
        },
        "spec": {
            "resource": {**resource, "resourceVersion": "1"},
            **({} if placement is None else {"placement": placement}),
            **({"replicas": replicas} if replicas else {}),
            **({"replicaRequirements": {"resourceRequest": requests}} if requests else {}),
            **spec,
        },
    }


def binding(
    name="job",
    *,
    suspended=True,
    on=None,
    statuses=None,
    scheduled=None,
    policy=True,
    annotations=None,
    **given,
):
    """As the API server returns one. `on` maps clusters to replicas; `scheduled` is a status."""
    raw = new_binding(name, **given)
    raw["metadata"] |= {
        "uid": str(uuid.uuid4()),
        "resourceVersion": "10",
        "generation": 3,
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "annotations": annotations or {},
    }
    if not policy:
        raw["metadata"]["labels"] = {}
    raw["spec"]["suspension"] = {"scheduling": suspended}
    if on is not None:
        raw["spec"]["clusters"] = [{"name": c, **({"replicas": n} if n else {})} for c, n in on.items()]
    scheduled = on is not None or None if scheduled is None else scheduled
    if scheduled is not None:
        raw["status"] = {
            "conditions": [{"type": "Scheduled", "status": str(scheduled), "reason": "Unschedulable"}],
            "schedulerObservedGeneration": 2 if suspended or not scheduled else 3,
            "aggregatedStatus": [{"clusterName": c, "status": s} for c, s in (statuses or {}).items()],
        }
    return raw


def component(replicas, **requests):
    return {
        "name": f"part{replicas}",
        "replicas": replicas,
        "replicaRequirements": {"resourceRequest": requests},
    }


def cluster(name, *, labels=None, ready=True, allocatable=None, terminating=False, **spec):
    leaving = {"deletionTimestamp": "2026-01-01T00:00:00Z"} if terminating else {}
    return {
        "metadata": {"name": name, "labels": labels or {}, **leaving},
        "spec": spec,
        "status": {
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "resourceSummary": {"allocatable": allocatable or {"cpu": "64", "memory": "256Gi", "pods": "1k"}},
        },
    }
