"""Applying manifests to the sandbox's API server."""

from pathlib import Path

import yaml

from queues.karmada import paths
from queues.karmada.discovery import discover

ROOT = Path(__file__).resolve().parent.parent
RBAC = "/apis/rbac.authorization.k8s.io/v1"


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


def least_privilege(plane):
    """Apply the RBAC that we ship, and return a kubeconfig of its ServiceAccount."""
    for manifest in yaml.safe_load_all((ROOT / "deploy/karmada/rbac.yaml").read_text()):
        apply(plane.client, manifest)
    account = f"{paths.collection('v1', 'serviceaccounts', 'karmada-queues')}/karmada-queues"
    issued = plane.client.create(f"{account}/token", {"spec": {"expirationSeconds": 86400}})
    return plane.kubeconfig_for_token(issued["status"]["token"], "karmada-queues")
