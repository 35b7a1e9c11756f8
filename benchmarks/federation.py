"""A real API server filled with waiting jobs, which can be put back as it was."""

import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks import filling
from benchmarks.load import PROBE as PROBE
from benchmarks.load import Job
from benchmarks.load import Size as Size
from queues.core import names
from queues.core.objects import marks
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from tests.cluster import RestartablePlane

T = TypeVar("T")

CONCURRENCY = 8
JOBS = paths.collection("batch/v1", "jobs")
UNMANAGED = "kube-public"
# The benchmark gives up after so many seconds without a release.
PATIENCE = 300


def in_parallel(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        for _ in pool.map(lambda item: work(item) and None, items):
            pass


def binding_for(client: Client, namespace: str, name: str) -> Json:
    """Create a Job, and return the binding that Karmada's detector would make for it."""
    return filling.binding_of(client, Job(namespace, name))


class Federations:
    """Each size is filled once, and its etcd is then copied."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kubeconfig = folder / "plane" / "admin.kubeconfig"

    @contextmanager
    def running(self, size: Size) -> Iterator[Client]:
        copy = self.folder / "-".join(map(str, ("etcd", *size)))
        if not copy.exists():
            with self._new_plane() as plane:
                filling.fill(plane, size)
            (plane.folder / "etcd-data").rename(copy)
        plane = self._new_plane()
        shutil.copytree(copy, plane.folder / "etcd-data")
        with plane:
            yield plane.client

    def _new_plane(self) -> RestartablePlane:
        shutil.rmtree(self.kubeconfig.parent, ignore_errors=True)
        return RestartablePlane(self.kubeconfig.parent)


class Seen(NamedTuple):
    at: float
    namespace: str
    name: str
    stamp: str
    pool: str = ""


class Observer:
    """Notes each release and stop as the API server announces it. It watches metadata only, to cost little."""

    collection = paths.BINDINGS

    def __init__(self, client: Client) -> None:
        self.releases: list[Seen] = []
        self.stops: list[Seen] = []
        self.events, self._ended = 0, ""
        self._client, self._changed = client, threading.Condition()
        self._stamps: set[tuple[str, str]] = set()
        version = client.get(self.collection, limit=1)["metadata"]["resourceVersion"]
        threading.Thread(target=self._watch, args=(version,), daemon=True).start()

    def wait_for(self, count: int) -> Seen:
        return self._wait(self.releases, count, "releases")

    def wait_for_stop(self, count: int) -> Seen:
        return self._wait(self.stops, count, "stops")

    def rate(self, first: int, count: int) -> float:
        """Releases a second, over the `count` that follow the first `first`."""
        return (count - 1) / (self.wait_for(first + count).at - self.releases[first].at)

    def _wait(self, seen: list[Seen], count: int, what: str) -> Seen:
        with self._changed:
            while (before := len(seen)) < count:
                if not self._changed.wait_for(lambda: len(seen) >= count, PATIENCE) and len(seen) == before:
                    raise SystemExit(f"Only {before} of {count} {what} came.{self._ended}")
            return seen[count - 1]

    def _watch(self, version: str) -> None:
        try:
            while True:
                for kind, raw in self._client.watch(self.collection, version, metadata_only=True):
                    version = raw["metadata"]["resourceVersion"]
                    if kind != "BOOKMARK":
                        self._note(raw["metadata"])
        except ApiError as error:  # As it does when the server is stopped.
            self._ended = f" The benchmark's own watch had ended: {error}"

    def _note(self, meta: Json) -> None:
        self.events += 1
        if meta["namespace"] == UNMANAGED:
            return
        annotations = meta.get("annotations", {})
        if stop := annotations.get(names.STOPPED):
            self._add(self.stops, meta, str(marks.read_stop(stop).at))
        elif stamp := annotations.get(names.RELEASED_AT):
            steered = annotations.get(names.STEERED)
            self._add(self.releases, meta, stamp, marks.read_steered(steered).pool if steered else "")

    def _add(self, seen: list[Seen], meta: Json, stamp: str, pool: str = "") -> None:
        if (meta["uid"], stamp) not in self._stamps:
            self._stamps.add((meta["uid"], stamp))
            with self._changed:
                seen.append(Seen(time.perf_counter(), meta["namespace"], meta["name"], stamp, pool))
                self._changed.notify()
