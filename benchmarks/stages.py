"""What is measured on each filled API server, and in which order.

A machine's speed drifts, so the two sides of a ratio are taken in turns, or one on both sides of the other.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import harmonic_mean, median

from benchmarks import browsing, floors, gating, measures
from benchmarks.federation import JOBS, Federations, Observer, Size
from benchmarks.measures import Figures, Scene
from benchmarks.product import Product
from queues.karmada.client import Json

# Rounds, of one job from each queue, at the largest size. They are long, as the API server's time for a
# release swings by half from one 4,000 to the next.
QUIET, WATCHED, LONG = range(1, 7), range(7, 20), range(20, 50)


def gate(federations: Federations, product: Product, size: Size, crd: Json | None = None) -> Figures:
    with federations.running(size) as client:
        if crd:
            gating.check_schema(client, crd)
        return gating.creations(client, product)


def few(federations: Federations, product: Product, size: Size) -> Figures:
    """The floor, the worker and the floor again, on a quarter, a half and a quarter of the jobs."""
    quarter = size.each // 4
    with federations.running(size) as client:
        product.stack.install()
        scene = Scene(client, product, Observer(client), size)
        before = measures.floor(scene, range(quarter))
        product.set_capacity(size, quarter)
        product.stack.start("worker")
        scene.wait_until_written(running=quarter)
        figures = measures.drain(scene, range(quarter, 3 * quarter))
        product.stack.stop("worker")
        after = measures.floor(scene, range(3 * quarter, size.each))
    return figures | {name: harmonic_mean([before[name], after[name]]) for name in before}


def filled(federations: Federations, product: Product, size: Size, *, forecast: bool = False) -> Figures:
    with _started(federations, product, size) as (scene, figures):
        figures |= measures.latencies(scene)
        if forecast:
            product.make_forecast()
    return figures


def largest(
    federations: Federations, product: Product, size: Size, lesser: Product, *, rest: bool
) -> Figures:
    """`lesser` still has the rows of a smaller federation, for its pages to be timed beside ours.

    `rest` adds churn and idling, which are slow and are no race against a bare client.
    """
    with _started(federations, product, size) as (scene, figures):
        figures |= measures.latencies(scene)
        if rest:
            figures |= measures.churn(scene)
        figures |= measures.forecast(product)
        peak = product.mebibytes("VmHWM")
        if rest:
            figures |= measures.idle(scene)
        figures |= browsing.page_seconds(product, lesser)
        figures |= _drains(scene)
        figures["peak memory"] = max(peak, product.mebibytes("VmHWM"))
    return figures


def _drains(scene: Scene) -> Figures:
    product, queues = scene.product, scene.size.queues
    before = measures.drain(scene, QUIET)["drain"]
    with browsing.polling(product) as pauses, product.forecasting():
        watched = measures.drain(scene, WATCHED) | {"pause": median(pauses)}
    first = len(scene.observer.releases)
    figures = measures.drain(scene, LONG)
    after = scene.observer.rate(first, queues * len(WATCHED))
    figures["quiet drain"] = harmonic_mean([before, after], [len(QUIET), len(WATCHED)])
    return figures | {f"watched {name}": value for name, value in watched.items()}


@contextmanager
def _started(federations: Federations, product: Product, size: Size) -> Iterator[tuple[Scene, Figures]]:
    """From an empty database to one job running in each queue, and the others waiting."""
    with federations.running(size) as client:
        # The first list of a kind is slow, as it fills the API server's cache. `install` lists the bindings.
        with ThreadPoolExecutor() as pool:
            others = [pool.submit(product.stack.install), pool.submit(product.set_capacity, size, 1)]
            floors.list_seconds(client, JOBS)
            for each in others:
                each.result()
        figures = {"list": floors.list_seconds(client)}
        scene, began = Scene(client, product, Observer(client), size), time.perf_counter()
        product.stack.start("worker")
        figures["cold start"] = scene.observer.wait_for(1).at - began
        scene.observer.wait_for(size.queues)
        scene.wait_until_written(running=1)
        measures.check(scene, 0, range(1))
        figures["memory"] = product.mebibytes()
        yield scene, figures
        product.stack.stop("worker")
