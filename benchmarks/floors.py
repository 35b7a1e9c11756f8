"""What a bare client takes to do the same work on the same server."""

import time
from collections.abc import Callable

from benchmarks.federation import JOBS, UNMANAGED, binding_for
from benchmarks.load import CLUSTERS, earlier_release
from queues.core import names
from queues.core.objects import marks, steering
from queues.karmada import paths
from queues.karmada.client import Client, Json


def release(client: Client, namespace: str, name: str, version: str, pool: str = "") -> None:
    """With a pool, it is steered there as the worker would steer it."""
    annotations = {names.QUEUE: namespace, names.RELEASED_AT: earlier_release()}
    spec: Json = {"suspension": {"scheduling": False}}
    if pool:
        avoids = [cluster for cluster, its_pool in CLUSTERS.items() if its_pool != pool]
        annotations[names.STEERED] = marks.encode(marks.SteeredMark(pool, avoids))
        spec["placement"] = {"clusterAffinity": {"exclude": [steering.OURS, *avoids]}}
    metadata = {"resourceVersion": version, "annotations": annotations}
    client.patch(paths.binding(namespace, name), {"metadata": metadata, "spec": spec})


def versions(client: Client) -> dict[tuple[str, str], str]:
    """Of every binding, by its namespace and name."""
    listed = (raw["metadata"] for raw in client.items(paths.BINDINGS, metadata_only=True))
    return {(each["namespace"], each["name"]): each["resourceVersion"] for each in listed}


def patch_timer(client: Client) -> Callable[[], float]:
    """Gives a function that times one release's round trip, in a namespace that is not managed."""
    client.create(paths.bindings(UNMANAGED), binding_for(client, UNMANAGED, "floor"))

    def timed() -> float:
        held = client.patch(
            paths.binding(UNMANAGED, "floor-job"), {"spec": {"suspension": {"scheduling": True}}}
        )
        began = time.perf_counter()
        release(client, UNMANAGED, "floor-job", held["metadata"]["resourceVersion"])
        return time.perf_counter() - began

    return timed


def list_seconds(client: Client, *collections: str) -> float:
    """Of the bindings and their jobs, unless others are named."""
    began = time.perf_counter()
    for path in collections or (paths.BINDINGS, JOBS):
        for _ in client.pages(path):
            pass
    return time.perf_counter() - began
