"""An admin's access to Karmada and its members. Whatever is changed here is put back."""

from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
import yaml

from queues.karmada import paths
from queues.karmada.client import ApiError, Client
from queues.karmada.discovery import discover
from tests.cluster import ROOT
from tests.e2e.stack import eventually

# The tests' namespaces have this label, and names that start with this prefix.
LABEL = "karmada-queues-test"
PREFIX = "kq-test-"
CLEANUP_SECONDS = 120


def create(client, manifest, namespace=""):
    """Create an object, and return its path."""
    served = eventually(lambda: discover(client, manifest["apiVersion"])[manifest["kind"]])
    namespace = manifest["metadata"].get("namespace", namespace) if served.namespaced else ""
    collection = paths.collection(served.api_version, served.plural, namespace)
    client.create(collection, manifest)
    return f"{collection}/{manifest['metadata']['name']}"


def remove(client, path):
    client.delete(path)
    eventually(lambda: client.find(path) is None, CLEANUP_SECONDS)


class Federation:
    def __init__(self, kubeconfig, members):
        self.kubeconfig = Path(kubeconfig)
        self.karmada = Client(kubeconfig)
        self.members = {name: Client(path) for name, path in members.items()}

    def wait_for_cleanup(self):
        def left():
            clients = [self.karmada, *self.members.values()]
            return [raw for client in clients for raw in client.items(paths.NAMESPACES, labelSelector=LABEL)]

        eventually(lambda: not left(), CLEANUP_SECONDS)

    @contextmanager
    def shipped_rbac(self, path):
        """Apply the RBAC that we ship, and write a kubeconfig of its ServiceAccount to `path`."""
        with ExitStack() as undo:
            for manifest in yaml.safe_load_all((ROOT / "deploy/karmada/rbac.yaml").read_text()):
                undo.callback(remove, self.karmada, create(self.karmada, manifest))
            account = f"{paths.collection('v1', 'serviceaccounts', 'karmada-queues')}/karmada-queues"
            issued = self.karmada.create(f"{account}/token", {"spec": {"expirationSeconds": 86400}})
            config = yaml.safe_load(self.kubeconfig.read_text())
            for user in config["users"]:
                user["user"] = {"token": issued["status"]["token"]}
            for cluster in (each["cluster"] for each in config["clusters"]):
                if file := cluster.get("certificate-authority"):
                    cluster["certificate-authority"] = str(self.kubeconfig.resolve().parent / file)
            path.write_text(yaml.safe_dump(config))
            yield path

    @contextmanager
    def without(self, member, *, force=False):
        """The member leaves Karmada, which deletes all that it propagated there. Afterwards it joins again.

        Karmada keeps the Cluster, as terminating, while any binding names it. `force` removes it all the same.
        """
        for work in self.karmada.items(
            f"/apis/work.karmada.io/v1alpha1/namespaces/karmada-es-{member}/works"
        ):
            for each in work["spec"]["workload"]["manifests"]:
                owner = each["metadata"].get("namespace") or each["metadata"]["name"]
                if not owner.startswith((PREFIX, "karmada-impersonator")):
                    pytest.skip(f"{member} cannot leave: that would delete a {each['kind']} of {owner}")
        path = f"{paths.CLUSTERS}/{member}"
        cluster = self.karmada.get(path)
        refs = filter(None, (cluster["spec"].get(key) for key in ("secretRef", "impersonatorSecretRef")))
        secrets = {f"{paths.collection('v1', 'secrets', ref['namespace'])}/{ref['name']}" for ref in refs}
        # A cluster may own its secrets, which then go with it.
        saved = {each: self.karmada.get(each) for each in secrets} | {path: cluster}
        try:
            self.karmada.delete(path)
            if force:
                remove(self.karmada, f"{paths.NAMESPACES}/karmada-es-{member}")
                with suppress(ApiError):  # It has gone by itself if no binding named it any more.
                    self.karmada.patch(path, {"metadata": {"finalizers": None}})
            yield
        finally:
            eventually(lambda: self.karmada.find(path) is None, CLEANUP_SECONDS)
            for each, raw in saved.items():
                if not self.karmada.find(each):
                    kept = {key: raw["metadata"].get(key) for key in ("name", "labels", "annotations")}
                    self.karmada.create(each.rpartition("/")[0], raw | {"metadata": kept})
            # Karmada gives a new cluster its default resource models, even if the old one had none.
            self.karmada.patch(path, {"spec": {"resourceModels": cluster["spec"].get("resourceModels")}})
            eventually(lambda: self._is_as_it_was(path, cluster), CLEANUP_SECONDS)

    def _is_as_it_was(self, path, before):
        now = self.karmada.get(path)
        return "resourceSummary" in now["status"] and now["spec"].get("taints") == before["spec"].get(
            "taints"
        )
