"""Work keeps coming while everything under the product fails. TEST_FAULTS and TEST_SEED make a longer run."""

import os
import time
from collections import Counter
from contextlib import ExitStack
from random import Random
from types import SimpleNamespace

import pytest

from queues.karmada import paths
from queues.sandbox import controlplane, manifests, members
from queues.sandbox.standin import StandIn
from tests.cluster import RestartablePlane, least_privilege
from tests.e2e.fault_run.faults import Faults
from tests.e2e.fault_run.traffic import Traffic
from tests.e2e.fault_run.watcher import FEDERATION, Watcher, has_ended, placed
from tests.e2e.production import sql
from tests.e2e.proxy import Proxy
from tests.e2e.stack import Stack, eventually
from tests.e2e.tenant import CPU
from tests.servers import Postgres, Valkey

COUNT = int(os.environ.get("TEST_FAULTS", "12"))
SEED = int(os.environ.get("TEST_SEED", "1"))
QUEUES = {"large": 6, "medium": 5, "small": 4}
CAPACITIES = {**QUEUES, FEDERATION: 13}

pytestmark = pytest.mark.server


@pytest.fixture
def world(tmp_path, monkeypatch):
    # A restart empties the API server's cache, and with it the versions that the watcher has yet to see.
    monkeypatch.setattr(
        controlplane, "APISERVER_FLAGS", [*controlplane.APISERVER_FLAGS, "--watch-cache=false"]
    )
    with ExitStack() as parts:
        enter = parts.enter_context
        plane = enter(RestartablePlane(tmp_path / "sandbox"))
        postgres, valkey = enter(Postgres(tmp_path)), enter(Valkey(tmp_path))
        for name in ("member1", "member2"):
            members.join(plane.client, name, allocatable=None)
        enter(StandIn(plane.client, default_runtime=None))
        kubeconfig = least_privilege(plane)
        proxy = enter(Proxy(plane, kubeconfig, tmp_path))
        storage = {"KQ_DATABASE_URL": postgres.url, "KQ_BROKER_URL": valkey.url}
        # With no periodic resync, which would mend what a fault left stuck.
        pace = {"KQ_LEASE_SECONDS": 2, "KQ_RELEASE_CONCURRENCY": 8, "KQ_RESYNC_SECONDS": 86400}
        stack = enter(Stack(tmp_path / "stack", kubeconfig, **storage, **pace))
        for name in ("worker 1", "worker 2", "beat 1", "beat 2", "gate", "web"):
            stack.start(name, KUBECONFIG=proxy.kubeconfig)
        stack.install()
        for name, cpus in QUEUES.items():
            stack.queue(
                name, priority=cpus, capacity={"cpu": str(cpus)}, namespaces=[name], backfill_seconds=2
            )
        stack.api("PATCH", "federation/", {"capacity": {"cpu": str(CAPACITIES[FEDERATION])}})
        watcher = enter(Watcher(plane.client, CAPACITIES))
        faults = Faults(plane, postgres, valkey, proxy, stack, watcher, Random(SEED))
        yield SimpleNamespace(client=plane.client, stack=stack, watcher=watcher, faults=faults)


def unfinished(world):
    """Each Job that has not ended, and each Deployment that is not at its size."""
    bindings = {each["spec"]["resource"]["uid"]: each for each in world.watcher.all()}
    return [
        f"{each['metadata']['namespace']}/{each['metadata']['name']}"
        for path, done in (
            (paths.collection("batch/v1", "jobs"), lambda _, binding: has_ended(binding)),
            (
                paths.collection("apps/v1", "deployments"),
                lambda it, binding: placed(binding) == it["spec"]["replicas"],
            ),
        )
        for each in world.client.items(path)
        if not ((binding := bindings.get(each["metadata"]["uid"])) and done(each, binding))
    ]


def agrees_with_the_bindings(world):
    assert unfinished(world) == []
    shown = {name: world.stack.api.get(f"queues/{name}/") for name in QUEUES}
    shown[FEDERATION] = world.stack.api.get("federation/")
    assert {name: int(each["used"].get("cpu", 0)) for name, each in shown.items()} == dict(world.watcher.used)
    rows = sql(world.stack, "SELECT count(*), coalesce(sum((charged->>'cpu')::int), 0) FROM queues_workload")
    assert rows == [(len(world.watcher.all()), 1000 * world.watcher.used[FEDERATION])]


@pytest.mark.timeout(300 + 20 * COUNT)
def test_no_fault_passes_a_capacity_or_leaves_work_stuck(world):
    stack, watcher, struck, started = world.stack, world.watcher, Counter(), time.monotonic()
    with Traffic(world.client, watcher, list(QUEUES), Random(SEED)):
        for number, fault in enumerate(world.faults.deal(COUNT)):
            fault()
            struck[fault.__name__.removeprefix("inject_")] += 1
            # Every other fault comes while the product is still getting over the last.
            if number % 2:
                world.faults.releases_go_on()
            assert watcher.breaches == [], fault.__name__
    for name in QUEUES:
        world.client.patch(
            f"{paths.collection('apps/v1', 'deployments', name)}/service", {"spec": {"replicas": 2}}
        )

    eventually(lambda: agrees_with_the_bindings(world))
    assert (watcher.breaches, watcher.peak[FEDERATION]) == ([], CAPACITIES[FEDERATION])
    assert all(process.poll() is None for process in stack.processes.values())
    assert not any("The leader failed" in stack.log(name) for name in ("worker 1", "worker 2"))
    print(f"\n{struck.total()} faults in {time.monotonic() - started:.0f} s, seed {SEED}: {dict(struck)}")
    print(f"{watcher.releases} releases, {watcher.versions} versions checked, peaks {dict(watcher.peak)}")

    sql(stack, "DELETE FROM queues_heartbeat")
    eventually(lambda: sql(stack, "SELECT at FROM queues_heartbeat"))

    sql(stack, "DELETE FROM queues_workload; DELETE FROM queues_queuestatus")
    sql(stack, "UPDATE queues_federation SET resyncs = resyncs + 1")
    eventually(lambda: agrees_with_the_bindings(world))

    # The watcher does notice a breach.
    world.client.create(paths.collection("batch/v1", "jobs", "small"), manifests.job("forced", 5, CPU))
    stack.shows("workloads/small/forced-job/", reason="NeverFits")
    world.client.patch(paths.binding("small", "forced-job"), {"spec": {"suspension": {"scheduling": False}}})
    assert eventually(lambda: watcher.breaches)[0][:3] == ("small", 7, "forced-job")
