import pytest

from dashboard.doctor import pitfalls
from queues import config
from queues.core.objects.binding import POLICY_LABELS
from queues.karmada import paths, registration
from queues.karmada.client import Client
from queues.karmada.registration import Address
from queues.sandbox import members
from tests.cluster import least_privilege


@pytest.fixture(scope="module")
def ours(plane):
    return Client(least_privilege(plane))


def bind(client, name, kind, labels=None, **spec):
    binding = {
        "apiVersion": "work.karmada.io/v1alpha2",
        "kind": "ResourceBinding",
        "metadata": {"name": f"{name}-{kind.lower()}", "labels": labels or {}},
        "spec": {"resource": {"kind": kind, "name": name}, **spec},
    }
    client.create(paths.bindings("default"), binding)


def deploy(client, name, *, requests=True, needs="PersistentVolumeClaim", **dependency):
    sized = {"replicaRequirements": {"resourceRequest": {"cpu": "1"}}} if requests else {}
    bind(client, name, "Deployment", {POLICY_LABELS[0]: "a"}, replicas=1, **sized)
    user = {"namespace": "default", "name": f"{name}-deployment", "clusters": [{"name": "member1"}]}
    bind(client, name, needs, requiredBy=[user], **dependency)


def test_only_workloads_whose_claims_a_scale_to_zero_would_delete_are_named(plane, ours, monkeypatch):
    deploy(plane.client, "no-requests", requests=False)
    deploy(plane.client, "no-claim", needs="ConfigMap")
    deploy(plane.client, "own-policy", labels={POLICY_LABELS[0]: "b"})
    deploy(plane.client, "preserved", preserveResourcesOnDeletion=True)
    assert pitfalls.volumes(ours).level == "ok"

    deploy(plane.client, "database")
    finding = pitfalls.volumes(ours)
    assert (finding.level, finding.text.rpartition(": ")[2]) == ("warning", "Deployment default/database")

    monkeypatch.setenv("KQ_KEEP_EMPTY_WORKLOADS", "true")
    for selector, level in (("queues=on", "warning"), ("", "ok")):
        monkeypatch.setenv("KQ_NAMESPACE_SELECTOR", selector)
        registration.put(plane.client, registration.build(config.load().gate, Address(plane.url, b"")))
        assert pitfalls.volumes(ours).level == level


def test_only_clusters_whose_models_leave_out_their_gpus_are_named(plane, ours):
    for name, gpus, modelled in (
        ("default-models", "8", ["cpu", "memory"]),
        ("no-gpus", "0", ["cpu", "memory"]),
        ("no-models", "8", []),
        ("own-models", "8", ["cpu", "nvidia.com/gpu"]),
    ):
        members.join(plane.client, name, allocatable={"cpu": "64", "nvidia.com/gpu": gpus})
        models = [{"grade": 0, "ranges": [{"name": each} for each in modelled]}] if modelled else None
        plane.client.patch(f"{paths.CLUSTERS}/{name}", {"spec": {"resourceModels": models}})

    finding = pitfalls.gpus(ours)

    assert (finding.level, finding.text.rpartition(": ")[2]) == ("warning", "default-models")
