"""Rations by pool, judged by the pods on each member."""

from collections import Counter

import pytest

from queues.core import names
from queues.karmada import paths
from tests.e2e.stack import eventually
from tests.pods.manifests import DIVIDED, DUPLICATED, PACKED, deployment, job
from tests.pods.tenant import stays

LABEL = "test.karmada-queues/gpu"


class Hardware:
    """The first member is in `a100`, and the others are in `h100`."""

    def __init__(self, tenant):
        self.tenant, self.all = tenant, list(tenant.members)
        self.a100, self.h100 = self.all[:1], self.all[1:]
        for member in self.all:
            self.label(member, "a100" if member in self.a100 else "h100")
            tenant.undo.callback(self.label, member, None)
        for pool in ("a100", "h100"):
            if not any(each["name"] == pool for each in tenant.stack.api.get("pools/")["results"]):
                tenant.stack.api("POST", "pools/", {"name": pool, "selector": f"{LABEL}={pool}"})
        tenant.stack.shows("pools/h100/", clusters=sorted(self.h100))

    def label(self, member, pool):
        if self.tenant.karmada.find(path := f"{paths.CLUSTERS}/{member}"):
            self.tenant.karmada.patch(path, {"metadata": {"labels": {LABEL: pool}}})

    def pods(self, name=None):
        return Counter("a100" if member in self.a100 else "h100" for member, _ in self.tenant.pods(name))

    def has(self, name=None, **expected):
        def check():
            assert self.pods(name) == expected

        eventually(check)
        stays(check)


@pytest.fixture
def hardware(tenant):
    return Hardware(tenant)


def touch(tenant, name, value):
    tenant.karmada.patch(tenant.paths[name], {"metadata": {"labels": {"edited": str(value)}}})


def test_jobs_that_reach_only_one_pool_run_two_at_a_time(tenant, hardware):
    tenant.queue(capacity={"cpu": "8", "cpu@h100": "2"})
    with tenant.at_most(2):
        for name in "abcd":
            tenant.submit(job(name), hardware.h100)
        hardware.has(h100=2)
        message = tenant.waits("c", reason="QueueFull")["message"]
        assert "h100 is full" in message and "a100 has room, but your policy does not reach it" in message

        for name in "ab":
            tenant.finish(name)
        for name in "cd":
            tenant.runs(name, 1)


@pytest.mark.parametrize("scheduling", [DIVIDED, PACKED], ids=["equal", "packed"])
def test_jobs_that_may_go_anywhere_fill_the_pools_in_order(tenant, hardware, scheduling):
    tenant.queue(capacity={"cpu@h100": "2", "cpu@a100": "3"}, pools=["h100", "a100"])
    with tenant.at_most(2, members=hardware.h100), tenant.at_most(3, members=hardware.a100):
        for name in "abcdefg":
            tenant.submit(job(name), hardware.all, scheduling)
        hardware.has(h100=2, a100=3)
        tenant.shows("g", reason="QueueFull")

        tenant.finish("c")
        hardware.has("f", a100=1)


def test_a_service_stays_in_its_pool_through_edits_growth_and_a_lost_cluster(tenant, hardware, leave):
    if len(hardware.h100) < 2:
        pytest.skip("it needs a third member")
    tenant.queue(pools=["h100", "a100"])
    with tenant.at_most(0, members=hardware.a100):
        pods = tenant.runs(tenant.submit(deployment("web", 2), hardware.all), 2)
        touch(tenant, "web", 1)
        tenant.keeps("web", pods)
        tenant.edit("web", replicas=6)
        assert tenant.runs("web", 6) >= pods
        touch(tenant, "web", 2)

        leave(hardware.h100[0])
        tenant.runs("web", {hardware.h100[1]: 6})


def test_edits_that_race_with_the_release_do_not_undo_the_steering(tenant, hardware):
    tenant.queue(capacity={"cpu": "0"}, pools=["a100"])
    workloads = [tenant.submit(deployment(f"web{number}", 3), hardware.all) for number in range(4)]
    tenant.shows(workloads[-1], reason="NeverFits")

    with tenant.at_most(0, members=hardware.h100):
        for number in range(40):
            if number == 5:
                tenant.capacity(12)
            for name in workloads:
                touch(tenant, name, number)
        hardware.has(a100=12)


def test_growth_that_passes_the_gate_stays_in_its_pool(tenant, hardware):
    passing = {"metadata": {"labels": {names.SCALE_UPS: "pass"}}}
    tenant.karmada.patch(f"{paths.NAMESPACES}/{tenant.name}", passing)
    tenant.queue(pools=["a100", "h100"])
    tenant.runs(tenant.submit(deployment("web", 2), hardware.all), 2)

    with tenant.at_most(0, members=hardware.h100):
        tenant.edit("web", replicas=6)
        hardware.has(a100=6)


def test_weighted_work_keeps_its_pods_while_the_gate_is_down_and_as_its_pool_grows(
    tenant, hardware, stack, start_gate
):
    tenant.queue(pools=["a100"])
    pods = tenant.runs(tenant.submit(deployment("web", 3), hardware.all), {hardware.a100[0]: 3})

    stack.stop("gate")
    touch(tenant, "web", 1)
    tenant.keeps("web", pods)
    start_gate()

    hardware.label(hardware.h100[0], "a100")
    eventually(
        lambda: hardware.h100[0] not in tenant.binding("web")["metadata"]["annotations"][names.STEERED]
    )
    tenant.keeps("web", pods)


def test_duplicated_work_needs_room_in_each_pool(tenant, hardware):
    copies = len(hardware.h100)
    tenant.queue(capacity={"cpu@h100": str(2 * copies), "cpu@a100": "2"})
    tenant.runs(tenant.submit(job("first"), hardware.a100), 1)

    tenant.submit(deployment("web", 2), hardware.all, DUPLICATED)
    assert "a100 is full" in tenant.waits("web", reason="QueueFull")["message"]

    tenant.finish("first")
    hardware.has(h100=2 * copies, a100=2)


def test_a_guarantee_in_a_pool_is_taken_back_only_where_that_helps(tenant, hardware):
    stack, dept, owners = tenant.stack, f"{tenant.name}-dept", f"{tenant.name}-owners"
    stack.queue(dept, capacity={"cpu@h100": "2", "cpu@a100": "2"})
    tenant.queue(parent=dept, pools=["h100", "a100"], priority=1)
    stack.queue(owners, parent=dept, namespaces=[tenant.name], guarantee={"cpu@h100": "1"})
    pods = {name: tenant.runs(tenant.submit(job(name), hardware.all), 1) for name in ("a", "b", "newest")}
    objects = tenant.uids(tenant.paths["b"])
    owner = job("owner")
    owner["metadata"]["labels"] = {names.QUEUE: owners}

    with tenant.at_most(2, members=hardware.h100):
        tenant.runs(tenant.submit(owner, hardware.h100), 1)
        tenant.waits("b", reason="Preempted")
        tenant.keeps("newest", pods["newest"])

        tenant.finish("owner")
        hardware.has("b", h100=1)
    assert tenant.uids(tenant.paths["b"]) == objects


def test_a_change_of_labels_or_of_policy_stops_nothing(tenant, hardware):
    tenant.queue(capacity={"cpu@h100": "1"}, pools=["a100"])
    pods = tenant.runs(tenant.submit(deployment("web", 2), hardware.all), {hardware.a100[0]: 2})

    hardware.label(hardware.a100[0], "h100")
    found = tenant.shows("web", flags=["OutsidePools"])
    assert found["charged_by_pool"]["h100"]["cpu"] == "2"
    tenant.keeps("web", pods)

    hardware.label(hardware.a100[0], "a100")
    tenant.edit_policy("web", placement={"clusterAffinity": {"clusterNames": hardware.h100}})
    tenant.waits("web", pods, reason="NoCluster")


@pytest.mark.parametrize("scheduling", [DIVIDED, PACKED], ids=["equal", "packed"])
def test_uninstall_takes_the_steering_out_and_keeps_the_pods(tenant, hardware, stack, scheduling):
    tenant.queue(pools=["a100"])
    pods = tenant.runs(tenant.submit(deployment("web", 3), hardware.all, scheduling), {hardware.a100[0]: 3})

    stack.stop("worker")
    stack.command("uninstall")

    binding = tenant.binding("web")
    assert "exclude" not in binding["spec"]["placement"]["clusterAffinity"]
    assert names.STEERED not in binding["metadata"]["annotations"]
    tenant.keeps("web", pods)
