"""Faults that pass every health check, and must still not stall releases unseen."""

import threading

import pytest

from queues.karmada import paths
from tests.e2e.stack import eventually


@pytest.fixture
def tenant(proxy, new_tenant):
    """With a job that runs, so the worker has listed everything."""
    tenant = new_tenant()
    tenant.runs(tenant.job("before"))
    proxy.requests.clear()
    return tenant


def test_a_broken_watch_resumes_without_a_list(proxy, tenant):
    proxy.break_watches("/resourcebindings")

    tenant.runs(tenant.job("after"))

    assert proxy.lists(paths.BINDINGS) == 0
    assert ("GET", f"{paths.BINDINGS}?limit=1") in proxy.requests


def test_a_silent_watch_is_shown_and_then_resumes_without_a_list(proxy, tenant):
    stack, proxy.frozen = tenant.stack, "/resourcebindings"
    unseen = tenant.job("unseen")

    eventually(lambda: "gone silent" in stack.api.get("federation/")["sync_error"])
    assert "gone silent" in stack.command("doctor", check=False).stdout

    proxy.frozen = None
    tenant.runs(unseen)
    stack.shows("federation/", sync_error="")
    assert proxy.lists(paths.BINDINGS) == 0


def test_work_goes_on_beside_workloads_whose_reads_hang_and_doctor_names_their_kind(proxy, tenant):
    mended = threading.Event()
    proxy.inject("GET", "/deployments/slow", lambda each: (mended.wait(120), each.pass_on()), times=None)
    slow = [tenant.deployment(f"slow{number}", 1) for number in range(12)]
    tenant.waits(slow[-1], "ReadFailed")

    tenant.runs(tenant.job("quick"))

    eventually(lambda: "Deployment.apps is slow" in tenant.stack.command("doctor", check=False).stdout)
    mended.set()
    tenant.runs(slow[0])


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_standby_takes_over_without_a_list(proxy, tenant, end):
    stack = tenant.stack
    stack.queue("research", capacity={"cpu": "1"})
    tenant.runs(first := tenant.job("first", queue="research"))
    stack.start("worker 2", KUBECONFIG=proxy.kubeconfig)
    eventually(lambda: "ready to take over" in stack.log("worker 2"))
    tenant.waits(second := tenant.job("second", queue="research"), "QueueFull")
    tenant.waits(third := tenant.job("third", queue="research"), "QueueFull")
    proxy.requests.clear()

    getattr(stack, end)("worker")
    tenant.finish(first)

    tenant.runs(second)
    tenant.waits(third, "QueueFull")
    assert proxy.lists(paths.BINDINGS) == 0
