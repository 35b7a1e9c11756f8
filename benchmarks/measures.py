"""The measurements. Each drain is checked: a fast wrong answer stops the benchmark."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks import browsing, floors
from benchmarks.federation import PROBE, Federations, Observer, Size, binding_for, in_parallel
from benchmarks.product import Product
from queues.karmada import installation, paths
from queues.karmada.client import Client
from tests import builders

SAMPLES = 40
IDLE_SECONDS = 6

Figures = dict[str, float]


def check(observer: Observer, size: Size, first: int, rounds: range) -> None:
    """That these releases were the queues' jobs of these numbers, in rounds by priority, and no others."""
    made = sorted(observer.releases[first:], key=lambda seen: seen.stamp)
    by_queue = defaultdict(list)
    for seen in made:
        by_queue[seen.namespace].append(seen.name)
    if [seen.namespace for seen in made] != size.namespaces() * len(rounds):
        raise SystemExit("The releases passed a capacity, or were not in rounds by priority.")
    if any(each != [f"job{number:03}-job" for number in rounds] for each in by_queue.values()):
        raise SystemExit("A queue's jobs were not released in the order that they came.")


def drain(product: Product, observer: Observer, size: Size, rounds: range) -> float:
    """Give every queue room for `rounds` more jobs, and return the releases a second."""
    first = len(observer.releases)
    product.set_capacity(size, rounds.stop)
    rate = observer.rate(first, size.queues * len(rounds))
    product.wait_until_written(size.queues * (size.each - rounds.stop))
    check(observer, size, first, rounds)
    return rate


def small_floor(federations: Federations, product: Product, size: Size) -> Figures:
    with federations.running(size) as client:
        product.stack.install()
        figures = {
            "floor": floors.drain_rate(client, Observer(client), size.namespaces(), range(size.each)),
            "gated": floors.creation_seconds(client, "gated"),
        }
        installation.unregister(client)
        time.sleep(1)
        return figures | {"ungated": floors.creation_seconds(client, "ungated")}


def small_drain(federations: Federations, product: Product, size: Size) -> Figures:
    product.set_capacity(size, 0)
    with federations.running(size) as client:
        product.stack.install()
        product.stack.start("worker")
        product.wait_until_written(len(size.jobs()))
        rate = drain(product, Observer(client), size, range(size.each))
        product.stack.stop("worker")
    return {"drain": rate}


def at_size(
    federations: Federations, product: Product, size: Size, *, drains: bool = False, rest: bool = False
) -> Figures:
    """With one job running in each queue, and the others waiting. `rest` adds churn and idling."""
    product.set_capacity(size, 1)
    with federations.running(size) as client:
        product.stack.install()
        figures = {"list": floors.list_seconds(client), "patch": floors.patch_seconds(client)}
        observer, began = Observer(client), time.perf_counter()
        product.stack.start("worker")
        figures["cold start"] = observer.wait_for(1).at - began
        observer.wait_for(size.queues)
        product.wait_until_written(size.queues * (size.each - 1))
        check(observer, size, 0, range(1))
        figures["memory"] = product.mebibytes()
        figures |= {f"page {page}": seconds for page, seconds in browsing.page_seconds(product).items()}
        figures |= _latencies(client, product, observer)
        if rest:
            figures |= _churn(client, product, observer, size)
            figures |= _idle(client, product, observer, size.queues * (size.each - 1))
        if drains:
            figures |= _under_load(client, product, observer, size)
        product.stack.stop("worker")
    return figures


def _latencies(client: Client, product: Product, observer: Observer) -> Figures:
    def until_the_next_release(write: Callable[[], object]) -> float:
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

    product.stack.api("PATCH", f"queues/{PROBE}/", {"capacity": {"cpu": SAMPLES}})
    arrivals = [until_the_next_release(submit(f"first{number}")) for number in range(SAMPLES)]
    for number in range(SAMPLES):
        submit(f"next{number}")()
    ends = [until_the_next_release(end(f"first{number}")) for number in range(SAMPLES)]
    product.stack.api("PATCH", f"queues/{PROBE}/", {"capacity": {}})
    return {"arrival": median(arrivals), "end": median(ends)}


def _under_load(client: Client, product: Product, observer: Observer, size: Size) -> Figures:
    short, long = max(size.each * 3 // 50, 1), size.each * 30 // 50
    figures = {"quiet drain": drain(product, observer, size, range(1, 1 + short))}
    product.stack.start("beat")
    with browsing.polling(product):
        figures["watched drain"] = drain(product, observer, size, range(1 + short, 1 + 2 * short))
    product.stack.stop("beat")
    figures["long drain"] = drain(product, observer, size, range(1 + 2 * short, 1 + 2 * short + long))
    figures["peak memory"] = product.mebibytes("VmHWM")
    product.stack.stop("worker")
    figures["large floor"] = floors.drain_rate(
        client, observer, size.namespaces(), range(size.each - short, size.each)
    )
    return figures


def _idle(client: Client, product: Product, observer: Observer, waiting: int) -> Figures:
    # A restart empties the backlog of Kubernetes Events.
    product.stack.stop("worker")
    product.stack.start("worker")
    product.stack.start("beat")
    time.sleep(5)
    product.wait_until_written(waiting)
    before = _writes(client, observer)
    share = median(product.busy_share(IDLE_SECONDS) for _ in range(3))
    product.stack.stop("beat")
    return {"idle": share, "idle writes": _writes(client, observer) - before}


def _churn(client: Client, product: Product, observer: Observer, size: Size) -> Figures:
    """Memory after each wave of jobs that come, are released and go."""
    sizes = []
    for wave in range(3):
        names, first = [f"wave{wave}-{number}" for number in range(size.queues)], len(observer.releases)
        in_parallel(
            lambda name: client.create(paths.bindings(PROBE), binding_for(client, PROBE, name)), names
        )
        observer.wait_for(first + len(names))
        client.delete(paths.bindings(PROBE))
        product.wait_until_written(size.queues * (size.each - 1))
        sizes.append(product.mebibytes())
    return {"churn": sizes[-1] / sizes[0]}


def _writes(client: Client, observer: Observer) -> int:
    return observer.events + sum(1 for _ in client.items("/api/v1/events", metadata_only=True))
