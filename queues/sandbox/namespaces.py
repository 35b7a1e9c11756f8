"""Imitates Kubernetes' namespace controller, without which a deleted namespace would stay Terminating."""

from collections.abc import Iterator

from queues.karmada import paths
from queues.karmada.client import Client
from queues.sandbox.workqueue import WorkQueue
from queues.sandbox.world import World


class NamespaceSweeper:
    def __init__(self, client: Client, world: World) -> None:
        self._client, self._world = client, world
        self.work = WorkQueue("namespaces", self._reconcile)
        world.namespaces.listeners.append(self.work.add)

    def _reconcile(self, key: str) -> None:
        namespace = self._world.namespaces.get(key)
        if not (namespace and "deletionTimestamp" in namespace["metadata"] and namespace["spec"]):
            return
        name = namespace["metadata"]["name"]
        for collection in self._collections(name):
            self._client.delete(collection)
        self._client.request("PUT", f"{paths.NAMESPACES}/{name}/finalize", body=namespace | {"spec": {}})

    def _collections(self, namespace: str) -> Iterator[str]:
        groups = self._client.get("/apis")["groups"]
        for version in ("v1", *(group["preferredVersion"]["groupVersion"] for group in groups)):
            for resource in (self._client.find(paths.api(version)) or {}).get("resources", []):
                if resource["namespaced"] and "deletecollection" in resource["verbs"]:
                    yield paths.collection(version, resource["name"], namespace)
