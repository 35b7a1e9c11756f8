"""The measurements. Each drain is checked: a fast wrong answer stops the benchmark."""

import math
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks import checks, floors, processor
from benchmarks.federation import Observer, binding_for, in_parallel
from benchmarks.layouts import Flat, Placed, quantities
from benchmarks.load import PROBE
from benchmarks.product import Product
from queues.karmada import paths
from queues.karmada.client import Client
from tests import builders
from tests.e2e.stack import eventually

SAMPLES = 40
# The longest period of the tasks that run more often than a resync.
IDLE_SECONDS = 30
WHAT_IF = {"queues": [{"name": "team0000", "capacity": {"cpu": 10}}]}

Figures = dict[str, float]


class Scene(NamedTuple):
    client: Client
    product: Product
    observer: Observer
    layout: Flat

    def wait_until_written(self) -> None:
        size = self.layout.size
        self.product.wait_until_written(size.queues * (size.each - self.layout.count))

    def settle(self, first: int, due: list[Placed]) -> None:
        """Wait for the releases that follow the first `first`, and check them."""
        self.observer.wait_for(first + len(due))
        self.product.wait_until_quiet()
        checks.drain(self.layout, due, self.observer.releases[first:])
        self.wait_until_written()


def drain(scene: Scene, each: int) -> Figures:
    """Give every queue room for so many more jobs: releases a second, and processor seconds for each."""
    observer, layout, first = scene.observer, scene.layout, len(scene.observer.releases)
    due = layout.in_order(layout.grow(each))
    scene.product.apply(layout.setup())
    observer.wait_for(first + 1)
    before, seen = _spent(scene), min(len(observer.releases) - first, len(due) - 1)
    figures = {"drain": observer.rate(first, len(due))}
    figures |= {
        f"{name} cpu": (spent - before[name]) / (len(due) - seen) for name, spent in _spent(scene).items()
    }
    scene.settle(first, due)
    return figures


def _spent(scene: Scene) -> Figures:
    ours = scene.product.processor_seconds_of_each()
    return {"worker": ours["worker"], "product": sum(ours.values()), "servers": processor.servers()}


def floor(scene: Scene, each: int) -> Figures:
    """The same figures, with a bare client in the worker's place."""
    versions, first = floors.versions(scene.client), len(scene.observer.releases)
    jobs = [
        (job.namespace, job.binding, versions[job.namespace, job.binding], pool)
        for job, pool, _ in scene.layout.grow(each)
    ]
    client, servers = time.process_time(), processor.servers()
    in_parallel(lambda job: floors.release(scene.client, *job), jobs)
    return {
        "floor": scene.observer.rate(first, len(jobs)),
        "floor client cpu": (time.process_time() - client) / len(jobs),
        "floor servers cpu": (processor.servers() - servers) / len(jobs),
    }


def latencies(scene: Scene) -> Figures:
    client, product, observer, _ = scene
    patches, bare_patch = [], floors.patch_timer(client)

    def until_the_next_release(write: Callable[[], object]) -> float:
        if len(observer.releases) % 10 == 0:
            # A worker at work would slow the bare client, which would flatter it.
            with product.paused():
                patches.extend(bare_patch() for _ in range(15))
        time.sleep(0.03)
        count = len(observer.releases)
        write()
        written = time.perf_counter()
        return observer.wait_for(count + 1).at - written

    def submit(name: str) -> Callable[[], object]:
        return partial(client.create, paths.bindings(PROBE), binding_for(client, PROBE, name))

    def end(name: str) -> Callable[[], object]:
        path = paths.binding(PROBE, f"{name}-job")
        client.patch(path, {"spec": {"clusters": [{"name": "member1", "replicas": 1}]}})
        status = {"aggregatedStatus": [{"clusterName": "member1", "status": builders.COMPLETE}]}
        return partial(client.patch, f"{path}/status", {"status": status})

    first = len(observer.releases)
    product.stack.api("PATCH", f"queues/{PROBE}/", {"capacity": {"cpu": SAMPLES}})
    arrivals = [until_the_next_release(submit(f"first{number:02}")) for number in range(SAMPLES)]
    for number in range(SAMPLES):
        submit(f"next{number:02}")()
    ends = [until_the_next_release(end(f"first{number:02}")) for number in range(SAMPLES)]
    due = [f"{wave}{number:02}-job" for wave in ("first", "next") for number in range(SAMPLES)]
    if [seen.name for seen in observer.releases[first:]] != due:
        raise SystemExit("The timed releases were not those that were due.")
    product.stack.api("PATCH", f"queues/{PROBE}/", {"capacity": {}})
    return {"arrival": median(arrivals), "end": median(ends), "patch": median(patches)}


def churn(scene: Scene) -> Figures:
    """Memory after each wave of jobs that come, are released and go."""
    client, product, observer, layout = scene
    sizes = []
    for wave in range(3):
        names, first = [f"wave{wave}-{team}" for team in layout.teams], len(observer.releases)
        in_parallel(
            lambda name: client.create(paths.bindings(PROBE), binding_for(client, PROBE, name)), names
        )
        observer.wait_for(first + len(names))
        client.delete(paths.bindings(PROBE))
        scene.wait_until_written()
        sizes.append(product.mebibytes())
    return {"first wave": sizes[0], "last wave": sizes[-1]}


def forecast(product: Product) -> Figures:
    """The processor time of a forecast, how many jobs it gives a position, and how long a what-if takes to answer."""
    before = product.processor_seconds("worker")
    positions = product.make_forecast()
    seconds, began = product.processor_seconds("worker") - before, time.perf_counter()
    product.stack.api("POST", "what-if/", WHAT_IF)
    return {"forecast": seconds, "positions": positions, "what-if": time.perf_counter() - began}


def positions(scene: Scene) -> Figures:
    """The seconds until every waiting job has a position, and for a whole what-if. Infinite if either gives up."""
    product, layout = scene.product, scene.layout
    seconds, count = product.time_forecast()
    waiting = layout.size.queues * (layout.size.each - layout.count)
    figures = {"positions": seconds if count == waiting else math.inf}
    doubled = [
        {"name": name, "capacity": quantities(amount + amount)}
        for name, amount in layout.capacities().items()
    ]
    began = time.perf_counter()
    answer = product.stack.api("POST", "what-if/", {"queues": doubled})
    figures["what-if"] = time.perf_counter() - began if answer["complete"] else math.inf
    return figures | {"both": sum(figures.values())}


def idle(scene: Scene) -> Figures:
    """With beat running, the forecast made, and each job that has a place in line told of it."""
    product = scene.product
    # A restart empties the backlog of other Events, and at this rate the places are soon told.
    _restart_worker(scene, KQ_EVENTS_PER_SECOND=1000)
    product.stack.start("beat")
    eventually(lambda: _sends_no_events(scene), 1200)
    product.wait_until_quiet()
    changes, events, before = scene.observer.events, _events(scene), product.processor_seconds_of_each()
    time.sleep(IDLE_SECONDS)
    after = product.processor_seconds_of_each()
    shares = {name: (after[name] - spent) / IDLE_SECONDS for name, spent in before.items()}
    product.stack.stop("beat")
    events = _events(scene) - events
    figures = {
        "idle": shares["worker"],
        "all idle": sum(shares.values()),
        "idle writes": scene.observer.events - changes + events,
        "idle events": events,
    }
    _restart_worker(scene)
    return figures


def _restart_worker(scene: Scene, **settings: object) -> None:
    scene.product.stack.stop("worker")
    scene.product.stack.start("worker", **settings)
    scene.wait_until_written()


def _sends_no_events(scene: Scene) -> bool:
    before = _events(scene)
    time.sleep(IDLE_SECONDS)
    return _events(scene) == before


def _events(scene: Scene) -> int:
    return sum(1 for _ in scene.client.items("/api/v1/events", metadata_only=True))
