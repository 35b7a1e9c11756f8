"""Orders from a package that pip installed, in the real web server and worker."""

import pytest

from tests.core import outside_orders
from tests.e2e.stack import eventually


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return outside_orders.install(tmp_path_factory.mktemp("plugin"))


def test_an_outside_order_is_used_and_one_that_raises_is_reported_while_the_default_serves(
    site, idle_stack, new_tenant, releases
):
    stack = idle_stack
    assert stack.api.request("POST", "queues/", {"name": "early", "order": "newest"}).status == 400
    for name in ("web", "worker"):
        stack.start(name, PYTHONPATH=site)
    tenant = new_tenant()
    for queue, order, names in (("works", "newest", "b1 b2 b3"), ("fails", "picky", "a1 a2 a3")):
        stack.queue(queue, order=order, held=True)
        for name in names.split():
            tenant.waits(tenant.job(name, queue=queue), "QueueHeld")

    stack.api("PATCH", "queues/works/", {"held": False})
    assert releases.reaches(3) == ["b3", "b2", "b1"]
    stack.api("PATCH", "queues/fails/", {"held": False})
    assert releases.reaches(6)[3:] == ["a1", "a2", "a3"]

    faults = eventually(lambda: stack.api.get("federation/")["plugin_faults"])
    assert faults == {"picky": "RuntimeError: no rank for a2"}


def test_an_order_that_hangs_stops_neither_releases_nor_a_what_if(site, idle_stack, new_tenant, releases):
    stack = idle_stack
    for name in ("web", "worker"):
        stack.start(name, PYTHONPATH=site)
    tenant = new_tenant()
    stack.queue("hangs", capacity={"cpu": "0"})
    for name in ("a1", "a2", "a3"):
        tenant.waits(tenant.job(name, queue="hangs"), "NeverFits")
    edit = {"order": "stuck", "capacity": {"cpu": "3"}}

    stack.api("POST", "what-if/", {"queues": [{"name": "hangs", **edit}]})
    stack.api("PATCH", "queues/hangs/", edit)

    assert releases.reaches(3) == ["a1", "a2", "a3"]
    eventually(lambda: "did not return" in stack.api.get("federation/")["plugin_faults"]["stuck"])
