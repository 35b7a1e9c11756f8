"""What a bare client takes to do the same work on the same server."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from benchmarks.federation import JOBS, UNMANAGED, binding_for
from queues.core import names
from queues.karmada import paths
from queues.karmada.client import Client


def release(client: Client, namespace: str, name: str, version: str) -> None:
    stamp = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    metadata = {"resourceVersion": version, "annotations": {names.QUEUE: namespace, names.RELEASED_AT: stamp}}
    patch = {"metadata": metadata, "spec": {"suspension": {"scheduling": False}}}
    client.patch(paths.binding(namespace, name), patch)


def find(client: Client, namespaces: list[str], numbers: range) -> list[tuple[str, str, str]]:
    """The namespace, name and version of the bindings of the jobs of these numbers."""
    wanted = {(namespace, f"job{number:03}-job") for namespace in namespaces for number in numbers}
    listed = (raw["metadata"] for raw in client.items(paths.BINDINGS, metadata_only=True))
    found = ((each["namespace"], each["name"], each["resourceVersion"]) for each in listed)
    return [job for job in found if job[:2] in wanted]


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
