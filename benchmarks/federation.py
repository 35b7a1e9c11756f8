"""A real API server filled with waiting jobs, which can be put back as it was."""

import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from queues.core import names
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from queues.sandbox import manifests, members
from queues.sandbox.controlplane import ControlPlane
from tests import builders

T = TypeVar("T")

CONCURRENCY = 8
JOBS = paths.collection("batch/v1", "jobs")
# The namespace, and the queue, of the jobs whose latency is timed.
PROBE = "probe"
UNMANAGED = "kube-public"


class Size(NamedTuple):
    queues: int
    each: int

    def namespaces(self) -> list[str]:
        return [f"team{number:04}" for number in range(self.queues)]

    def jobs(self) -> list[tuple[str, str]]:
        return [(namespace, f"job{n:03}") for n in range(self.each) for namespace in self.namespaces()]


def in_parallel(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        for _ in pool.map(lambda item: work(item) and None, items):
            pass


def binding_for(client: Client, namespace: str, name: str) -> Json:
    """Create a Job, and return the binding that Karmada's detector would make for it."""
    job = client.create(paths.collection("batch/v1", "jobs", namespace), manifests.job(name, 1, {"cpu": "1"}))
    binding: Json = builders.new_binding(name, namespace=namespace, requests={"cpu": "1"})
    binding["spec"]["resource"] |= {part: job["metadata"][part] for part in ("uid", "resourceVersion")}
    binding["metadata"]["annotations"] = {"clusterpropagationpolicy.karmada.io/name": "jobs"}
    return binding


class Federations:
    """Each size is filled once, from the next smaller with as many queues, and its etcd is then copied."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.kubeconfig = folder / "plane" / "admin.kubeconfig"

    @contextmanager
    def running(self, size: Size) -> Iterator[Client]:
        if not self._copy(size).exists():
            self._fill(size)
        with self._plane(size) as plane:
            yield plane.client

    def _copy(self, size: Size) -> Path:
        return self._folder / f"etcd-{size.queues}x{size.each}"

    def _plane(self, size: Size) -> ControlPlane:
        plane = ControlPlane(self._folder / "plane")
        shutil.rmtree(plane.folder, ignore_errors=True)
        if size.each:
            shutil.copytree(self._copy(size), plane.folder / "etcd-data")
        return plane

    def _fill(self, size: Size) -> None:
        smaller = (Size(size.queues, each) for each in range(size.each, 0, -1))
        base = next((each for each in smaller if self._copy(each).exists()), Size(size.queues, 0))
        jobs = size.jobs()[len(base.jobs()) :]
        print(f"Creating {len(jobs):,} jobs and their bindings", flush=True)
        with self._plane(base) as plane:
            client = plane.client

            def submit(job: tuple[str, str]) -> None:
                binding = binding_for(client, *job)
                binding["spec"]["suspension"] = {"scheduling": True}
                client.create(paths.bindings(job[0]), binding)

            if not base.each:
                _furnish(client, size)
            # One job of each queue at a time, so that each queue's come in the order of their names.
            for first in range(0, len(jobs), size.queues):
                in_parallel(submit, jobs[first : first + size.queues])
        (plane.folder / "etcd-data").rename(self._copy(size))


def _furnish(client: Client, size: Size) -> None:
    members.join(client, "member1", allocatable=None)
    policy = {
        "apiVersion": paths.POLICY_API,
        "kind": "ClusterPropagationPolicy",
        "metadata": {"name": "jobs"},
    }
    client.create(paths.CLUSTER_POLICIES, policy)
    in_parallel(
        lambda name: client.create(paths.NAMESPACES, {"metadata": {"name": name}}),
        [PROBE, *size.namespaces()],
    )


class Seen(NamedTuple):
    at: float
    namespace: str
    name: str
    stamp: str


class Observer:
    """Notes each release as the API server announces it. It watches metadata only, to cost little."""

    def __init__(self, client: Client) -> None:
        self.releases: list[Seen] = []
        self.events = 0
        self._client, self._changed = client, threading.Condition()
        self._stamps: set[tuple[str, str]] = set()
        version = client.get(paths.BINDINGS, limit=1)["metadata"]["resourceVersion"]
        threading.Thread(target=self._watch, args=(version,), daemon=True).start()

    def wait_for(self, count: int) -> Seen:
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.releases) >= count, timeout=900):
                raise SystemExit(f"Only {len(self.releases)} of {count} releases came.")
            return self.releases[count - 1]

    def rate(self, first: int, count: int) -> float:
        """Releases a second, over the `count` that follow the first `first`."""
        return (count - 1) / (self.wait_for(first + count).at - self.releases[first].at)

    def _watch(self, version: str) -> None:
        with suppress(ApiError):  # The server has been stopped.
            while True:
                for kind, raw in self._client.watch(paths.BINDINGS, version, metadata_only=True):
                    version = raw["metadata"]["resourceVersion"]
                    if kind != "BOOKMARK":
                        self._note(raw["metadata"])

    def _note(self, meta: Json) -> None:
        self.events += 1
        if meta["namespace"] == UNMANAGED:
            return
        stamp = meta.get("annotations", {}).get(names.RELEASED_AT)
        if stamp and (meta["uid"], stamp) not in self._stamps:
            self._stamps.add((meta["uid"], stamp))
            with self._changed:
                self.releases.append(Seen(time.perf_counter(), meta["namespace"], meta["name"], stamp))
                self._changed.notify()
