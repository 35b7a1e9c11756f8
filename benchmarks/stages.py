"""What is measured on each filled API server, and in which order.

A machine's speed drifts, so the two sides of a ratio are taken in turns, or one on both sides of the other, or
one straight after the other.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import harmonic_mean, median
from typing import NamedTuple, Self

from benchmarks import browsing, floors, gating, measures, preemption, serving, stalls
from benchmarks.federation import JOBS, Federations, Observer
from benchmarks.kueue import Kueue
from benchmarks.layouts import Flat, Tree
from benchmarks.load import Size
from benchmarks.measures import Figures, Scene
from benchmarks.product import Product, started
from benchmarks.report import Run
from queues.karmada.client import Client, Json

STAGES = {
    "gate": "creating a binding with the gate, and without",
    "drain": "3,000 in the tree and in flat queues, and bare PATCHes",
    "kueue": "3,000 in flat queues, and in Kueue",
    "sizes": "3,000 in one queue, of varied sizes and of one",
    "positions": "positions and a what-if for 3,000 in one queue",
    "preemption": "an entitled job's first victim, with 10,000 running",
    "serving": "/healthz and the gate among clients that hinder them, and apply of 10,000 queues and of 1,000",
    "reading": "a year's usage report and /metrics, each at two sizes",
    "large": "cold start, latencies, memory and a forecast, with 50,000 waiting and with 5,000",
    "pages": "pages and lists at both of those sizes; includes large",
    "long": "drains of 50,000, with and without browsers; includes large",
    "idle": "churn and idling at 50,000, in the first run only; includes large",
    "growth": "cold start, latencies and memory at 20,000, in the first run only",
    "stalls": "failing watches, takeovers and slow reads, with 50,000 waiting",
}
SHORT = ["gate", "drain", "kueue", "sizes", "positions", "preemption", "large"]
# They are slow, and are no race against another side.
FIRST_RUN_ONLY = {"idle", "growth"}
# Jobs of each queue in the drains at the largest size. They are long, as the API server's time for a release
# swings by half from one 4,000 to the next.
QUIET, WATCHED, LONG = 6, 13, 30


class Sizes(NamedTuple):
    few: Size
    one_queue: Size
    full: Size
    small: Size
    middle: Size
    large: Size
    shrink: int

    @classmethod
    def divided_by(cls, shrink: int) -> Self:
        """A tree needs an even number of queues."""
        few, many = (2 * max(count // shrink // 2, 2) for count in (30, 1000))
        waiting = max(3000 // shrink, 30)
        return cls(
            Size(few, 10 + 4 * max(1500 // shrink // few, 4), running=10, varied=True),
            Size(1, waiting + 2 * (waiting // 30), running=waiting // 30, varied=True),
            Size(many, 10, running=10, varied=True),
            *(Size(many, each + 2, running=1, varied=True) for each in (5, 20, 50)),
            shrink,
        )


@dataclass
class Stages:
    """One run of the wanted stages, on one database."""

    federations: Federations
    folder: Path
    database: str
    sizes: Sizes
    wanted: set[str]
    run: Run

    def take(self, crd: Json | None, kueue: Kueue | None) -> None:
        add, sizes = self.run.add, self.sizes
        if self._wants("gate"):
            add("gate", self._gate())
        if self._wants("gate") and crd:
            add("checked", self._gate(crd))
        if self._wants("drain", "long"):
            add("tree", self._beside_the_floor(Tree(sizes.few)))
        if self._wants("drain", "kueue"):
            add("flat", self._beside_the_floor(Flat(sizes.few)))
        if self._wants("kueue") and kueue:
            quarter = (sizes.few.each - sizes.few.running) // 4
            first = sizes.few.running + quarter
            add("kueue", kueue.drain(self.federations, sizes.few, range(first, first + 2 * quarter)))
        if self._wants("sizes"):
            add("equal", self._one_queue(sizes.one_queue._replace(varied=False)))
        if self._wants("sizes", "positions"):
            add("varied", self._one_queue(sizes.one_queue))
        if self._wants("preemption"):
            with self._working(preemption.layout_for(sizes.full)) as scene:
                add("preemption", preemption.latency(scene))
        self._serving()
        if self._wants("growth"):
            with self._cold_started(sizes.middle) as (scene, figures):
                add("middle", figures | measures.latencies(scene))
        if self._wants("large", "pages", "long", "idle"):
            self._small_and_large()
        if self._wants("stalls"):
            with self._servers(sizes.large) as (client, product):
                # Before the observer, whose watch is refused until a list has filled the API server's cache.
                product.stack.install()
                scene = Scene(client, product, Observer(client), Tree(sizes.large))
                add("stalls", stalls.measure(scene, self.federations))

    def _wants(self, *stages: str) -> bool:
        return not self.wanted.isdisjoint(stages)

    def _gate(self, crd: Json | None = None) -> Figures:
        with self._servers(self.sizes.few) as (client, product):
            if crd:
                gating.check_schema(client, crd)
            return gating.creations(client, product)

    def _beside_the_floor(self, layout: Flat) -> Figures:
        """The floor, the worker and the floor again, on a quarter, a half and a quarter of the waiting jobs."""
        quarter = (layout.size.each - layout.size.running) // 4
        with self._servers(layout.size) as (client, product):
            product.stack.install()
            scene = Scene(client, product, Observer(client), layout)
            before = measures.floor(scene, quarter)
            _start_worker(scene)
            figures = measures.drain(scene, 2 * quarter)
            product.stack.stop("worker")
            after = measures.floor(scene, quarter)
        return figures | {name: harmonic_mean([before[name], after[name]]) for name in before}

    def _one_queue(self, size: Size) -> Figures:
        """As many jobs are left waiting as ran at first, so that the drain has a capacity to pass."""
        figures = {}
        with self._working(Flat(size)) as scene:
            if self._wants("positions") and size.varied:
                figures |= measures.positions(scene)
            if self._wants("sizes"):
                figures |= measures.drain(scene, size.each - 2 * size.running)
        return figures

    def _serving(self) -> None:
        add, shrink = self.run.add, self.sizes.shrink
        if self._wants("serving"):
            with self._working(Flat(self.sizes.one_queue)) as scene:
                add(
                    "serving",
                    serving.hindered(scene) | serving.crowded_gate(scene) | serving.applying(scene, shrink),
                )
        if self._wants("reading"):
            where = self.database, self.folder, self.federations
            with started(*where) as product, started(*where) as lesser:
                add("reading", serving.reading(product, lesser, shrink))

    def _small_and_large(self) -> None:
        """The smaller one's web server outlives its API server, for its pages to be timed beside the larger's."""
        with started(self.database, self.folder, self.federations) as lesser:
            with self._cold_started(self.sizes.small, lesser) as (scene, figures):
                self.run.add("small", figures | measures.latencies(scene))
                if self._wants("pages"):
                    lesser.make_forecast()
            with self._cold_started(self.sizes.large) as (scene, figures):
                self.run.add("large", figures | self._large(scene, lesser))

    def _large(self, scene: Scene, lesser: Product) -> Figures:
        product, figures = scene.product, measures.latencies(scene)
        if self._wants("idle"):
            figures |= measures.churn(scene)
        figures |= measures.forecast(product)
        peak = product.mebibytes("VmHWM")
        if self._wants("idle"):
            figures |= measures.idle(scene)
        if self._wants("pages"):
            figures |= browsing.page_seconds(product, lesser)
        figures["peak memory"] = peak = max(peak, product.mebibytes("VmHWM"))
        if self._wants("long"):
            figures |= _long_drains(scene)
            figures["drained memory"] = max(peak, product.mebibytes("VmHWM"))
        return figures

    @contextmanager
    def _servers(self, size: Size, product: Product | None = None) -> Iterator[tuple[Client, Product]]:
        """A filled API server and, unless one is given, the product on an empty database. They start side by side."""
        with ExitStack() as stack:
            with ThreadPoolExecutor() as pool:
                plane = pool.submit(stack.enter_context, self.federations.running(size))
                product = product or stack.enter_context(
                    started(self.database, self.folder, self.federations)
                )
            yield plane.result(), product

    @contextmanager
    def _working(self, layout: Flat) -> Iterator[Scene]:
        """With the worker started, and no room for any job that waits."""
        with self._servers(layout.size) as (client, product):
            product.stack.install()
            scene = Scene(client, product, Observer(client), layout)
            _start_worker(scene)
            yield scene

    @contextmanager
    def _cold_started(self, size: Size, given: Product | None = None) -> Iterator[tuple[Scene, Figures]]:
        """From an empty database to one more job released in each queue of the tree."""
        layout = Tree(size)
        due = layout.in_order(layout.grow(1))
        with self._servers(size, given) as (client, product):
            with ThreadPoolExecutor() as pool:
                others = [pool.submit(product.stack.install), pool.submit(product.apply, layout.setup())]
                # The first list of a kind is slow, as it fills the API server's cache. `install` lists the bindings.
                floors.list_seconds(client, JOBS)
                for each in others:
                    each.result()
            figures = {"list": floors.list_seconds(client)}
            scene, began = Scene(client, product, Observer(client), layout), time.perf_counter()
            product.stack.start("worker")
            figures["cold start"] = scene.observer.wait_for(1).at - began
            scene.settle(0, due)
            figures["memory"] = product.mebibytes()
            yield scene, figures
            product.stack.stop("worker")


def _start_worker(scene: Scene) -> None:
    scene.product.apply(scene.layout.setup())
    scene.product.stack.start("worker")
    scene.wait_until_written()


def _long_drains(scene: Scene) -> Figures:
    product, queues = scene.product, scene.layout.size.queues
    before = measures.drain(scene, QUIET)["drain"]
    with browsing.polling(product) as pauses, product.forecasting():
        watched = measures.drain(scene, WATCHED) | {"pause": median(pauses)}
    # By the end of the last drain, jobs that were briefly first in the first drain could have room saved for them.
    scene.layout.backfill_seconds = 86400
    first = len(scene.observer.releases)
    figures = measures.drain(scene, LONG)
    after = scene.observer.rate(first, queues * WATCHED)
    figures["quiet drain"] = harmonic_mean([before, after], [QUIET, WATCHED])
    return figures | {f"watched {name}": value for name, value in watched.items()}
