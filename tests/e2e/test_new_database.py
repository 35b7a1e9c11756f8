"""A worker that starts with an empty database."""

import pytest

from queues.karmada import paths
from tests.e2e.proxy import refuse
from tests.e2e.stack import Stack


@pytest.fixture
def start_afresh(idle_stack, kubeconfig, tmp_path):
    """Stops the usual worker, and starts a worker and a web server on a new database. The gate stays."""
    with Stack(tmp_path, kubeconfig) as fresh:

        def start(tenant, **settings):
            idle_stack.stop("worker")
            tenant.stack = fresh
            fresh.start("worker", **settings)
            fresh.start("web")
            return fresh

        yield start
        print(fresh.logs())


def test_after_the_database_is_lost_the_federation_starts_held_and_use_is_rebuilt(
    stack, tenant, start_afresh
):
    stack.queue("research", capacity={"cpu": "1"}, namespaces=[tenant.name])
    running, waiting = tenant.job("running"), tenant.job("waiting")
    tenant.waits(waiting, "QueueFull")

    fresh = start_afresh(tenant)

    assert "this database is new" in tenant.waits(waiting, "FederationHeld")["message"]
    fresh.queue("research", capacity={"cpu": "1"}, namespaces=[tenant.name])
    fresh.api("PATCH", "federation/", {"held": False})
    tenant.waits(waiting, "QueueFull")
    tenant.runs(running, queue="research", flags=[])


def test_with_no_cluster_list_ever_read_only_duplicated_work_waits(proxy, new_tenant, start_afresh):
    tenant = new_tenant()
    missing = proxy.inject("GET", f"^{paths.CLUSTERS}", refuse(404), times=None)
    start_afresh(tenant, KUBECONFIG=proxy.kubeconfig)

    duplicated = tenant.bare_binding("everywhere", placement={}, replicas=2)

    tenant.waits(duplicated, "ClustersUnknown")
    tenant.runs(tenant.job("divided"))
    missing.lift()
    tenant.runs(duplicated, charged={"pods": "6"})


def test_observing_shows_use_and_zeros_and_writes_nothing(proxy, idle_stack, new_tenant, start_afresh):
    idle_stack.stop("worker")
    idle_stack.command("uninstall")
    tenant = new_tenant()
    web, idle = tenant.deployment("web", 3), tenant.deployment("idle", 0, None)
    theirs = tenant.bare_binding("theirs", suspension={"scheduling": True})
    proxy.reset()

    fresh = start_afresh(tenant, KUBECONFIG=proxy.kubeconfig, KQ_OBSERVE_ONLY=1)

    tenant.runs(web, flags=["Adopted"], charged={"cpu": "3", "pods": "3"})
    tenant.shows(idle, state="zero")
    tenant.waits(theirs, "ObserveOnly")
    refused = fresh.command("install", "--gate-url", idle_stack.gate_url, KQ_OBSERVE_ONLY=1, check=False)
    assert (refused.returncode, "KQ_OBSERVE_ONLY" in refused.stderr) == (1, True)
    assert {method for method, _ in proxy.requests} == {"GET"}

    # Going on to manage other namespaces must not let go of what was only watched in this one.
    fresh.start("worker", KQ_NAMESPACE_SELECTOR="queues=on")
    fresh.shows("workloads/", count=0)
    assert tenant.suspended() == {theirs}
