"""Workloads whose pods run until a test ends them, and the placements that spread them."""

from queues.karmada import paths

DUPLICATED = {"replicaSchedulingType": "Duplicated"}
# With no weights given, each cluster gets an equal share.
DIVIDED = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}
# Karmada checks the members' free room for this one.
PACKED = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}


def manifest(api_version, kind, name, spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def container(cpu=1, name="main", **fields):
    resources = {"requests": {"cpu": str(cpu)}} if cpu else {}
    return {"name": name, "image": "busybox", "command": ["sleep", "3600"], "resources": resources, **fields}


def template(app, **pod):
    """A pod of 1 CPU, unless `pod` gives other containers."""
    spec = {"containers": [container()], "terminationGracePeriodSeconds": 1, **pod}
    return {"metadata": {"labels": {"app": app}}, "spec": spec}


def deployment(name, replicas, **pod):
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": {"app": name}},
        "template": template(name, **pod),
    }
    return manifest("apps/v1", "Deployment", name, spec)


def placement(clusters, scheduling=DIVIDED):
    return {"clusterAffinity": {"clusterNames": list(clusters)}, "replicaScheduling": scheduling}


def policy(kind, workload, **spec):
    """A policy of that `kind` which selects one workload, and has its name."""
    name = workload["metadata"]["name"]
    selector = {"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": name}
    return manifest(paths.POLICY_API, kind, name, {"resourceSelectors": [selector], **spec})


def volume(name):
    """A volume and a claim that is already bound to it, so that members need no storage provisioner."""
    size, common = {"storage": "1Mi"}, {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    source = {"capacity": size, "hostPath": {"path": f"/tmp/{name}"}, **common}
    claim = manifest(
        "v1", "PersistentVolumeClaim", "data", {"volumeName": name, "resources": {"requests": size}, **common}
    )
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return manifest("v1", "PersistentVolume", name, source), claim


def job(name, parallelism=1, pod=None, **spec):
    """It needs one completion for each pod, unless `spec` says otherwise."""
    pods = template(name, restartPolicy="Never", **pod or {})
    spec = {"parallelism": parallelism, "completions": parallelism, "template": pods, **spec}
    return manifest("batch/v1", "Job", name, spec)


def crd(api_version, kind):
    """A definition with no schema, for a kind whose operator is absent."""
    (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": schema,
        "subresources": {"status": {}},
    }
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [served],
    }
    definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec)
    # Required in a group that ends with k8s.io, as Spark's does.
    definition["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for tests"}
    return definition
