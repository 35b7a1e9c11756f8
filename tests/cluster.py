"""The sandbox's API server in tests: starting it, interrupting it, and applying manifests to it."""

from pathlib import Path

import pytest
import yaml

from queues.karmada import paths
from queues.karmada.discovery import discover
from queues.sandbox.controlplane import ControlPlane

ROOT = Path(__file__).resolve().parent.parent
RBAC = "/apis/rbac.authorization.k8s.io/v1"


class RestartablePlane(ControlPlane):
    """After `stop_apiserver`, `start_apiserver` brings it back on the same port, with the same objects."""

    def stop_apiserver(self):
        self._children.pop("kube-apiserver").stop()


def plane_fixture(scope):
    """A fixture that gives one control plane to all the tests in `scope`. Assign it to the name `plane`."""

    @pytest.fixture(scope=scope)
    def plane(tmp_path_factory):
        with RestartablePlane(tmp_path_factory.mktemp("sandbox")) as plane:
            yield plane

    return plane


def apply(client, manifest, namespace="default"):
    """As `kubectl apply --server-side` does, with unknown fields refused."""
    served, metadata = discover(client, manifest["apiVersion"])[manifest["kind"]], manifest["metadata"]
    scope = metadata.get("namespace", namespace) if served.namespaced else ""
    return client.request(
        "PATCH",
        f"{paths.collection(served.api_version, served.plural, scope)}/{metadata['name']}",
        body=manifest,
        query={"fieldManager": "tests", "fieldValidation": "Strict", "force": "true"},
        content_type="application/apply-patch+yaml",
    )


def preempt_binding():
    return optional_binding("karmada-queues-preempt")


def optional_binding(name):
    """What the docs have an admin create, to turn an optional role on."""
    group = "rbac.authorization.k8s.io"
    return {
        "apiVersion": f"{group}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": name},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": "karmada-queues", "namespace": "karmada-queues"}],
    }


def least_privilege(plane):
    """Apply the RBAC that we ship, and return a kubeconfig of its ServiceAccount."""
    for manifest in yaml.safe_load_all((ROOT / "deploy/karmada/rbac.yaml").read_text()):
        apply(plane.client, manifest)
    account = f"{paths.collection('v1', 'serviceaccounts', 'karmada-queues')}/karmada-queues"
    issued = plane.client.create(f"{account}/token", {"spec": {"expirationSeconds": 86400}})
    return plane.kubeconfig_for_token(issued["status"]["token"], "karmada-queues")
