"""What the gate adds to the creation of a binding, beside what any webhook in its place would add."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from benchmarks.federation import PROBE, UNMANAGED
from benchmarks.product import Product
from queues.core import names
from queues.karmada import paths, registration
from queues.karmada.client import ApiError, Client, Json
from queues.sandbox.controlplane import free_port
from tests import builders
from tests.e2e.stack import eventually

CREATIONS, IN_A_ROW = 500, 10
BINDINGS_CRD = "resourcebindings.work.karmada.io"
NAME_LABEL = "kubernetes.io/metadata.name"
# The namespace whose selector leads to each.
SIDES = {"gated": PROBE, "ungated": "default", "bare": "bare"}


def creations(client: Client, product: Product) -> dict[str, float]:
    """The median time of a creation on each side. They are taken in turns."""
    times = defaultdict(list)
    client.create(paths.NAMESPACES, {"metadata": {"name": SIDES["bare"]}})
    product.stack.install(KQ_NAMESPACE_SELECTOR=f"{NAME_LABEL}={SIDES['gated']}")
    with _bare_webhook(client, product):
        for first in range(0, CREATIONS, IN_A_ROW):
            for side in SIDES:
                times[side] += [_create(client, side, f"job{first + each}") for each in range(IN_A_ROW)]
    return {side: median(each) for side, each in times.items()}


def check_schema(client: Client, crd: Json) -> None:
    """Have the API server check bindings as Karmada's does."""
    client.patch(f"{paths.CRDS}/{BINDINGS_CRD}", {"spec": {"versions": crd["spec"]["versions"]}})
    malformed = builders.new_binding("malformed", namespace=UNMANAGED) | {"spec": {"replicas": "many"}}

    def is_refused() -> bool:
        try:
            client.create(paths.bindings(UNMANAGED), malformed, dryRun="All")
        except ApiError as error:
            return error.status == 422
        return False

    eventually(is_refused)


def _create(client: Client, side: str, name: str) -> float:
    raw = builders.new_binding(name, namespace=SIDES[side], requests={"cpu": "1"})
    began = time.perf_counter()
    made = client.create(paths.bindings(SIDES[side]), raw)
    seconds = time.perf_counter() - began
    if ("suspension" in made["spec"]) == (side == "ungated"):
        raise SystemExit(f"The {side} side was wrong about a binding.")
    return seconds


@contextmanager
def _bare_webhook(client: Client, product: Product) -> Iterator[None]:
    """Registered as the gate is, with its conditions and its certificate."""
    port, hooks = free_port(), client.get(registration.PATH)["webhooks"]
    bare = hooks[0] | {
        "name": f"bare.{hooks[0]['name']}",
        "clientConfig": hooks[0]["clientConfig"] | {"url": f"https://127.0.0.1:{port}{names.GATE_GROWTH}"},
        "namespaceSelector": {"matchLabels": {NAME_LABEL: SIDES["bare"]}},
    }
    pem = product.stack.folder / "data" / "gate.pem"
    command = [sys.executable, "-m", "benchmarks.bare_gate", str(port), str(pem)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            if not (server.stdout and server.stdout.readline()):
                raise SystemExit("The bare webhook did not start.")
            client.patch(registration.PATH, {"webhooks": [*hooks, bare]})
            trial = builders.new_binding("trial", namespace=SIDES["bare"])
            path = paths.bindings(SIDES["bare"])
            eventually(lambda: "suspension" in client.create(path, trial, dryRun="All")["spec"])
            yield
        finally:
            server.kill()
