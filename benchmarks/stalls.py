"""How long releases pause when a watch fails or the leader goes, and what slow reads cost the other queues.

The worker reaches the API server through the tests' fault proxy, on both sides of each ratio.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from statistics import median
from types import SimpleNamespace

from benchmarks.federation import Federations, binding_for
from benchmarks.load import PROBE
from benchmarks.measures import SAMPLES, Figures, Scene
from queues.karmada import paths
from tests.e2e.proxy import Proxy
from tests.e2e.stack import eventually

# Around each fault a job arrives this often, until releases have gone on for so long again.
INTERVAL, AFTERWARDS = 0.1, 10
SLOW_WORKLOADS = 12
WATCH = "/resourcebindings"

_numbers = count()


def measure(scene: Scene, federations: Federations) -> Figures:
    """For a scene whose worker has yet to be started."""
    stack, kubeconfig = scene.product.stack, federations.kubeconfig
    plane = SimpleNamespace(url=scene.client.server, ca_file=kubeconfig.parent / "ca.crt")
    with Proxy(plane, kubeconfig, stack.folder) as proxy:
        scene.product.apply(scene.layout.setup())
        stack.start("worker", KUBECONFIG=proxy.kubeconfig)
        scene.wait_until_written()
        figures = _slow_reads(scene, proxy)
        figures["broken"] = _pause(scene, partial(proxy.break_watches, WATCH))
        figures["silent"] = _pause(scene, partial(_silence, scene, proxy))
        figures["stopped"] = _takeover(scene, proxy, stack.stop)
        figures["killed"] = _takeover(scene, proxy, stack.kill) - stack.settings["KQ_LEASE_SECONDS"]
        stack.stop("worker")
    return figures


def _submit(scene: Scene, prefix: str = "probe") -> tuple[str, float]:
    """The binding's name, and when it was made."""
    binding = binding_for(scene.client, PROBE, f"{prefix}{next(_numbers):05}")
    scene.client.create(paths.bindings(PROBE), binding)
    return binding["metadata"]["name"], time.perf_counter()


def _waits(scene: Scene, first: int, made: dict[str, float]) -> list[float]:
    """From the creation of each of these to its release. They must be the only releases after the `first`."""
    scene.observer.wait_for(first + len(made))
    releases = scene.observer.releases[first:]
    if sorted(seen.name for seen in releases) != sorted(made):
        raise SystemExit("The releases around a fault were not those that were due.")
    return [seen.at - made[seen.name] for seen in releases]


def _pause(scene: Scene, fault: Callable[[], object]) -> float:
    """The longest that any of a steady stream of jobs waits, though there is room for all."""
    first, made, over = len(scene.observer.releases), {}, threading.Event()

    def arrive() -> None:
        while not over.wait(INTERVAL):
            name, at = _submit(scene)
            made[name] = at

    with ThreadPoolExecutor() as pool:
        arriving = pool.submit(arrive)
        try:
            scene.observer.wait_for(first + 5)
            fault()
            scene.observer.wait_for(first + len(made) + 2)
            time.sleep(AFTERWARDS)
        finally:
            over.set()
        arriving.result()
    longest = max(_waits(scene, first, made))
    scene.wait_until_written()
    return longest


def _silence(scene: Scene, proxy: Proxy) -> None:
    """The watch stays silent until the API says so, so the pause includes the time to show it."""
    proxy.frozen = WATCH
    eventually(lambda: "silent" in scene.product.stack.api.get("federation/")["sync_error"])
    proxy.frozen = None


def _takeover(scene: Scene, proxy: Proxy, end: Callable[[str], object]) -> float:
    stack, name = scene.product.stack, f"worker {next(_numbers)}"
    stack.start(name, KUBECONFIG=proxy.kubeconfig)
    eventually(lambda: "ready to take over" in stack.log(name), 600)

    def hand_over() -> None:
        end("worker")
        stack.processes["worker"], stack.extras["worker"] = stack.processes.pop(name), stack.extras.pop(name)

    return _pause(scene, hand_over)


def _slow_reads(scene: Scene, proxy: Proxy) -> Figures:
    """The slow workloads are Jobs, like those that are timed, so that their kind alone does not tell them apart."""

    def latency() -> float:
        time.sleep(INTERVAL)
        return _waits(scene, len(scene.observer.releases), dict([_submit(scene)]))[0]

    usual, mended = [latency() for _ in range(SAMPLES)], threading.Event()
    hanging = proxy.inject("GET", "/jobs/slow", lambda each: (mended.wait(), each.hang_up()), times=None)
    slow = [_submit(scene, "slow")[0] for _ in range(SLOW_WORKLOADS)]
    beside = [latency() for _ in range(2 * SAMPLES)]
    if "Job.batch is slow" not in scene.product.stack.command("doctor", check=False).stdout:
        raise SystemExit("`doctor` did not name the kind that was slow to read.")
    for name in slow:
        scene.client.delete(paths.binding(PROBE, name))
    scene.wait_until_written()
    hanging.lift()
    mended.set()
    usual += [latency() for _ in range(SAMPLES)]
    return {"usual": median(usual), "beside slow": median(beside), "worst beside slow": max(beside)}
