"""Work keeps coming while everything under the product fails. docs/operations.md tells how to make a long run."""

import itertools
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
from tests.cluster import RestartablePlane, apply, least_privilege, preempt_binding
from tests.e2e.fault_run import layout
from tests.e2e.fault_run.checks import Checks
from tests.e2e.fault_run.faults import Faults
from tests.e2e.fault_run.layout import CAPACITIES, FEDERATION, LEAVES, POOLS
from tests.e2e.fault_run.traffic import Traffic
from tests.e2e.fault_run.watcher import Watcher, has_ended, placed
from tests.e2e.production import sql
from tests.e2e.proxy import Proxy
from tests.e2e.stack import PATIENCE, Stack, eventually
from tests.e2e.tenant import CPU
from tests.servers import Postgres, Valkey

# By default, one round.
COUNT = int(os.environ.get("TEST_FAULTS", "15"))
SEED = int(os.environ.get("TEST_SEED", "1"))
# After this long no more faults are dealt, and the run ends with its last checks.
MINUTES = float(os.environ.get("TEST_MINUTES", "inf"))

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
        for name, pool in POOLS.items():
            members.join(plane.client, name, allocatable=None, labels={"region": pool})
        enter(StandIn(plane.client, default_runtime=None))
        kubeconfig = least_privilege(plane)
        apply(plane.client, preempt_binding())
        proxy = enter(Proxy(plane, kubeconfig, tmp_path))
        storage = {"KQ_DATABASE_URL": postgres.url, "KQ_BROKER_URL": valkey.url}
        # With no periodic resync, which would mend what a fault left stuck.
        pace = {"KQ_LEASE_SECONDS": 2, "KQ_RELEASE_CONCURRENCY": 8, "KQ_RESYNC_SECONDS": 86400}
        stack = enter(Stack(tmp_path / "stack", kubeconfig, **storage, **pace))
        for name in ("worker 1", "worker 2", "beat 1", "beat 2", "gate", "web"):
            stack.start(name, KUBECONFIG=proxy.kubeconfig)
        stack.install()
        layout.create(stack)
        watcher = enter(Watcher(plane.client))
        traffic = Traffic(plane.client, watcher, list(LEAVES), Random(SEED))
        faults = Faults(plane, postgres, valkey, proxy, stack, watcher, traffic, Random(SEED))
        yield SimpleNamespace(
            client=plane.client, stack=stack, watcher=watcher, traffic=traffic, faults=faults
        )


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
    shown = {name: world.stack.api.get(f"queues/{name}/") for name in CAPACITIES if name != FEDERATION}
    shown[FEDERATION] = world.stack.api.get("federation/")
    used = Counter({(name, "cpu"): int(each["used"].get("cpu", 0)) for name, each in shown.items()})
    for name, each in shown.items():
        used.update({(name, f"cpu@{pool}"): int(its["cpu"]) for pool, its in each["used_by_pool"].items()})
    assert used == world.watcher.used
    rows = sql(world.stack, "SELECT count(*), coalesce(sum((charged->>'cpu')::int), 0) FROM queues_workload")
    assert rows == [(len(world.watcher.all()), 1000 * used[FEDERATION, "cpu"])]


@pytest.mark.timeout(5 * PATIENCE + 30 * COUNT)
def test_no_fault_passes_a_capacity_or_leaves_work_stuck(world):
    stack, watcher, struck, started = world.stack, world.watcher, 0, time.monotonic()
    checks = Checks(stack, watcher)
    with world.traffic:
        world.faults.releases_go_on()
        for struck, (name, fault) in enumerate(itertools.islice(world.faults.deal(), COUNT), 1):
            print(f"Fault {struck}, at {time.monotonic() - started:.0f} s: {name}", flush=True)
            fault()
            world.faults.releases_go_on()
            checks.all()
            if time.monotonic() - started > 60 * MINUTES:
                break
    for name in LEAVES:
        world.client.patch(
            f"{paths.collection('apps/v1', 'deployments', name)}/service", {"spec": {"replicas": 2}}
        )

    eventually(lambda: agrees_with_the_bindings(world), 2 * PATIENCE)
    checks.all()
    assert watcher.peak[FEDERATION, "cpu"] == CAPACITIES[FEDERATION]["cpu"]
    assert all(process.poll() is None for process in stack.processes.values())
    assert not any("The leader failed" in stack.log(name) for name in ("worker 1", "worker 2"))
    limits = {(queue, resource): n for queue, its in CAPACITIES.items() for resource, n in its.items()}
    print(f"{struck} faults of {COUNT} in {time.monotonic() - started:.0f} s, seed {SEED}")
    print(f"{watcher.releases} releases, {watcher.versions} versions checked, stops {dict(watcher.stops)}")
    print(f"Capacities that were never reached: {[key for key in limits if watcher.peak[key] < limits[key]]}")

    sql(stack, "DELETE FROM queues_heartbeat")
    eventually(lambda: sql(stack, "SELECT at FROM queues_heartbeat"))

    sql(stack, "DELETE FROM queues_workload; DELETE FROM queues_queuestatus")
    sql(stack, "UPDATE queues_federation SET resyncs = resyncs + 1")
    eventually(lambda: agrees_with_the_bindings(world))

    # The watcher does notice a breach.
    world.client.create(paths.collection("batch/v1", "jobs", "small"), manifests.job("forced", 5, CPU))
    stack.shows("workloads/small/forced-job/", reason="NeverFits")
    world.client.patch(paths.binding("small", "forced-job"), {"spec": {"suspension": {"scheduling": False}}})
    breaches = eventually(lambda: watcher.breaches)
    assert breaches[0][:4] == ("small", "cpu", 7, "forced-job")
