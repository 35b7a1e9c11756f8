"""What a bare client takes to do the same work on the same server."""

import time
from statistics import median

from benchmarks.federation import JOBS, PROBE, Observer, binding_for, in_parallel
from queues.core import names
from queues.karmada import paths
from queues.karmada.client import Client

SAMPLES = 100


def _release(client: Client, namespace: str, name: str, version: str, stamp: str) -> str:
    metadata = {"resourceVersion": version, "annotations": {names.QUEUE: namespace, names.RELEASED_AT: stamp}}
    patch = {"metadata": metadata, "spec": {"suspension": {"scheduling": False}}}
    return str(client.patch(paths.binding(namespace, name), patch)["metadata"]["resourceVersion"])


def drain_rate(client: Client, observer: Observer, namespaces: list[str], numbers: range) -> float:
    """Release the jobs of these numbers in each namespace."""
    wanted = {(namespace, f"job{number:03}-job") for namespace in namespaces for number in numbers}
    listed = (raw["metadata"] for raw in client.items(paths.BINDINGS, metadata_only=True))
    jobs = [
        (m["namespace"], m["name"], m["resourceVersion"])
        for m in listed
        if (m["namespace"], m["name"]) in wanted
    ]
    first = len(observer.releases)
    in_parallel(lambda job: _release(client, job[0], job[1], job[2], "floor"), jobs)
    return observer.rate(first, len(wanted))


def patch_seconds(client: Client) -> float:
    """One release's round trip, in a namespace that is not managed."""
    raw = binding_for(client, "kube-public", "floor")
    raw["spec"]["suspension"] = {"scheduling": True}
    path, times = paths.binding("kube-public", "floor-job"), []
    client.create(paths.bindings("kube-public"), raw)
    for _ in range(SAMPLES):
        version = client.patch(path, {"spec": {"suspension": {"scheduling": True}}})["metadata"][
            "resourceVersion"
        ]
        began = time.perf_counter()
        _release(client, "kube-public", "floor-job", version, "")
        times.append(time.perf_counter() - began)
    return median(times)


def list_seconds(client: Client) -> float:
    began = time.perf_counter()
    for path in (paths.BINDINGS, JOBS):
        for _ in client.pages(path):
            pass
    return time.perf_counter() - began


def creation_seconds(client: Client, prefix: str) -> float:
    times = []
    for raw in [binding_for(client, PROBE, f"{prefix}{number}") for number in range(2 * SAMPLES)]:
        began = time.perf_counter()
        client.create(paths.bindings(PROBE), raw)
        times.append(time.perf_counter() - began)
    return median(times)
