"""The web server and the gate among clients that hinder them, and `apply`, `/metrics` and reports at their limits."""

import math
import resource
import socket
import ssl
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count
from statistics import median

import requests

from benchmarks import browsing
from benchmarks.federation import binding_for
from benchmarks.load import PROBE
from benchmarks.measures import WHAT_IF, Figures, Scene
from benchmarks.product import Product
from queues.karmada import paths
from queues.karmada.client import Json

WHAT_IFS, STALLED, IDLE = 20, 100, 2000
# Each is compared with a tenth as many.
APPLIED, SCRAPED, INTERVALS = 10_000, 1000, 1_000_000
SAMPLES = 5
PATIENCE = 300
# In the headers, and in the body.
STALLS = (
    "GET / HTTP/1.1\r\nHost: loc",
    "POST /api/v1/queues/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    "Content-Type: application/json\r\nContent-Length: 99\r\n\r\n{{",
)
# Ten-minute runs in 30 queues, spread evenly over the past year, and summed as beat would have done.
A_YEAR_OF_USAGE = """
from django.db import transaction
from queues.core.usage.records import DAY
from queues.models import FederationStatus, bulk
from queues.models.usage import UsageInterval
from queues.services.usage import query, summing
now = query.now()
for first in range(0, {count}, 10_000):
    rows = []
    for n in range(first, min(first + 10_000, {count})):
        team, start = f"team{{n % 30}}", now - 364 * DAY + n * 363 * DAY // {count}
        rows.append(dict(
            id=f"{{n:032}}", queue=team, namespace=team, pool="", labels={{}}, workload=f"{{team}}/job{{n}}",
            binding_uid=str(n), amount=dict(cpu=1000, memory=2**30 + n, pods=1), start=start, end=start + 600_000,
            ending="", readiness="",
        ))
    with transaction.atomic():
        bulk.insert(UsageInterval, rows)
FederationStatus.objects.update(usage_until=now)
summing.catch_up()
"""
WORK_IN_EVERY_QUEUE = """
from queues.models import Queue, QueueStatus
amount, counts = dict(cpu=2000, memory=2**30, pods=2), dict(running=2, pending=2, QueueFull=2)
QueueStatus.objects.bulk_create(
    QueueStatus(name=queue.name, used=amount, wanted=amount, counts=counts) for queue in Queue.leaves()
)
"""


def hindered(scene: Scene) -> Figures:
    """The slowest `/healthz` and the slowest overview, during what-ifs and then among stalled clients."""
    stack, session = scene.product.stack, browsing.sign_in(scene.product)

    def ask() -> None:
        headers = {"Authorization": session.headers["Authorization"]}
        with requests.Session() as own:
            own.trust_env = False
            own.post(f"{stack.url}/api/v1/what-if/", json=WHAT_IF, headers=headers).raise_for_status()

    def slowest(among: str, goes_on: Callable[[], bool]) -> Figures:
        times = defaultdict(list)
        while len(times["page"]) < SAMPLES or goes_on():
            for name, path in (("healthz", "/healthz"), ("page", "/")):
                times[name].append(_seconds(session, stack.url + path))
            time.sleep(0.2)
        return {f"{name} among {among}": max(each) for name, each in times.items()}

    _seconds(session, stack.url)
    with ThreadPoolExecutor(WHAT_IFS) as pool:
        asked = [pool.submit(ask) for _ in range(WHAT_IFS)]
        figures = slowest("what-ifs", lambda: not all(each.done() for each in asked))
    for each in asked:
        each.result()
    with ExitStack() as streams:
        for number in range(STALLED):
            stream = streams.enter_context(socket.create_connection(("127.0.0.1", stack.ports["web"])))
            stream.sendall(STALLS[number % len(STALLS)].format(token=stack.api.token).encode())
        figures |= slowest("stalls", lambda: False)
    return figures | {"healthz": max(figures["healthz among what-ifs"], figures["healthz among stalls"])}


def crowded_gate(scene: Scene) -> Figures:
    """Its peak memory. Every 100 connections, a job must be created, held and released."""
    stack, releases = scene.product.stack, _releases(scene, "crowd")
    context = ssl.create_default_context(cafile=stack.folder / "data" / "ca.pem")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(2 * IDLE, hard)), hard))
    with ExitStack() as streams:
        for number in range(1, IDLE + 1):
            plain = socket.create_connection(("127.0.0.1", stack.ports["gate"]), PATIENCE)
            streams.enter_context(context.wrap_socket(plain, server_hostname="127.0.0.1"))
            if number % 100 == 0:
                next(releases)
        return {"gate memory": scene.product.mebibytes("VmHWM", "gate")}


def applying(scene: Scene, shrink: int) -> Figures:
    """Through the API, so that no start-up is timed. The pause is the longest that a job waits meanwhile."""
    product, own, releases = scene.product, scene.layout.setup()["queues"], _releases(scene, "apply")
    session, url = browsing.sign_in(product), f"{product.stack.url}/api/v1/setup/"

    def apply(total: int) -> float:
        # One place is the queue `default`'s.
        queues, began = [*own, *_tree(total - len(own) - 1)], time.perf_counter()
        session.post(url, params={"prune": "true"}, json={"queues": queues}).raise_for_status()
        return time.perf_counter() - began

    def with_jobs_coming(total: int) -> tuple[float, float]:
        with ThreadPoolExecutor() as pool:
            applied, waits = pool.submit(apply, total), []
            while not applied.done():
                waits.append(next(releases))
                time.sleep(0.1)
        # The worker takes up the edit only once it is stored.
        waits += [next(releases) for _ in range(SAMPLES)]
        apply(0)
        product.wait_until_quiet()
        return applied.result(), max(waits)

    most = max(APPLIED // shrink, 100)
    before, (seconds, pause), after = (with_jobs_coming(each) for each in (most // 10, most, most // 10))
    return {"apply": seconds, "lesser apply": (before[0] + after[0]) / 2, "pause": pause}


def reading(product: Product, lesser: Product, shrink: int) -> Figures:
    """A year's usage report and then `/metrics`, each from two databases in turns."""
    sides = {"": (product, shrink), "lesser ": (lesser, 10 * shrink)}
    sessions = {side: browsing.sign_in(each) for side, (each, _) in sides.items()}

    def in_turns(name: str, path: str) -> Figures:
        times = defaultdict(list)
        for _ in range(SAMPLES):
            for side, (each, _) in sides.items():
                times[side + name].append(_seconds(sessions[side], each.stack.url + path))
        return {key: median(each) for key, each in times.items()}

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda side: _fill_usage(side[0], INTERVALS // side[1]), sides.values()))
    year = f"/api/v1/usage/?group_by=queue&from={datetime.now(UTC).date() - timedelta(days=365)}"
    figures = in_turns("report", year)
    for side, (each, divisor) in sides.items():
        hours = float(sessions[side].get(each.stack.url + year).json()["total"]["hours"]["cpu"])
        if not math.isclose(hours, INTERVALS // divisor / 6, rel_tol=1e-3):
            raise SystemExit(f"The report has {hours} hours for {INTERVALS // divisor} runs of ten minutes.")
        each.apply({"queues": _tree(SCRAPED // divisor)})
        each.stack.command("shell", "-c", WORK_IN_EVERY_QUEUE)
    return figures | in_turns("metrics", "/metrics")


def _fill_usage(product: Product, intervals: int) -> None:
    product.stack.command("shell", "-c", A_YEAR_OF_USAGE.format(count=intervals), timeout=None)


def _tree(size: int) -> list[Json]:
    """So many queues, of which one in a hundred is a parent."""
    parents = [{"name": f"group{n}", "capacity": {"cpu": 1000}} for n in range(math.ceil(size / 100))]
    return parents + [
        {
            "name": f"queue{n}",
            "parent": f"group{n % len(parents)}",
            "priority": n % 10,
            "namespaces": [f"queue{n}"],
            "capacity": {"cpu": 2 + n % 50, "memory": f"{1 + n}Gi"},
            "guarantee": {"cpu": 1},
        }
        for n in range(size - len(parents))
    ]


def _releases(scene: Scene, prefix: str) -> Iterator[float]:
    """Each step creates a job that has room, and gives the seconds until its release."""
    for number in count():
        binding, before = binding_for(scene.client, PROBE, f"{prefix}{number}"), len(scene.observer.releases)
        began = time.perf_counter()
        scene.client.create(paths.bindings(PROBE), binding)
        yield scene.observer.wait_for(before + 1).at - began


def _seconds(session: requests.Session, url: str) -> float:
    began = time.perf_counter()
    if (status := session.get(url, allow_redirects=False, timeout=PATIENCE).status_code) != 200:
        raise SystemExit(f"{url} answered {status}.")
    return time.perf_counter() - began
