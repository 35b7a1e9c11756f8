"""Faults that pass every health check, and must still not stall releases unseen."""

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
