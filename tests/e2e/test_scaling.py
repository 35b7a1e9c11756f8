"""Growth and shrinking of work that runs."""

from datetime import datetime

import pytest

from queues.core.admission.transitions import SCHEDULER_LAG
from queues.karmada import paths
from queues.sandbox import manifests, members
from tests.e2e.stack import eventually


def cpus(count):
    return {"cpu": str(count), "pods": str(count)}


@pytest.fixture
def web(stack, tenant):
    """Four replicas in a queue of ten that a job fills."""
    stack.queue("research", capacity={"cpu": "10"}, namespaces=[tenant.name])
    tenant.runs(tenant.job("filler", 6))
    tenant.runs(web := tenant.deployment("web", 4))
    return web


def test_a_scale_up_in_a_full_queue_is_held_and_a_scale_down_goes_through(web, stack, tenant):
    tenant.scale(web, 10)

    tenant.waits(web, "QueueFull", replicas=10, charged=cpus(4), wants=cpus(6))
    assert tenant.placed(web) == 4

    tenant.scale(web, 2)

    tenant.runs(web, charged=cpus(2), wants={})
    assert tenant.placed(web) == 2
    stack.shows("queues/research/", used=cpus(8), pending=0)


def test_a_held_scale_up_goes_when_there_is_room(web, tenant):
    tenant.scale(web, 10)
    tenant.waits(web, "QueueFull")

    tenant.finish("filler-job")

    tenant.runs(web, charged=cpus(10), flags=[])
    assert tenant.placed(web) == 10


def test_a_scale_up_past_the_capacity_never_fits_and_blocks_nothing(stack, tenant):
    stack.queue("research", capacity={"cpu": "8"}, backfill_seconds=0, namespaces=[tenant.name])
    tenant.runs(web := tenant.deployment("web", 6))

    tenant.scale(web, 10)

    assert tenant.waits(web, "NeverFits")["message"] == "needs 10 cpu in all; research has a capacity of 8"
    tenant.runs(tenant.job("small", 2))


def test_requests_raised_while_the_gate_is_down_are_charged_past_capacity_and_flagged(web, stack, tenant):
    stack.stop("gate")
    template = manifests.deployment("web", 4, {"cpu": "3"})["spec"]["template"]

    tenant.client.patch(tenant.path_of(web), {"spec": {"template": template}})

    tenant.runs(web, charged={"cpu": "12", "pods": "4"}, flags=["Outgrew"])
    stack.shows("queues/research/", used={"cpu": "18", "pods": "10"})


def test_a_namespace_labelled_pass_lets_growth_through_but_not_new_work(web, stack, tenant):
    tenant.scale(web, 6)
    tenant.waits(web, "QueueFull")

    tenant.label(**{"karmada-queues/scale-ups": "pass"})

    tenant.runs(web, charged=cpus(6), flags=["ScaleUpPassed"])
    stack.stop("gate")
    tenant.scale(web, 8)
    tenant.runs(web, charged=cpus(8), flags=["ScaleUpPassed"])
    stack.start("gate")
    tenant.waits(tenant.job("new"), "QueueFull")


def test_with_scale_ups_ungated_growth_is_charged_and_not_held(web, stack, tenant):
    stack.install(KQ_GATE_SCALE_UPS="off")

    tenant.scale(web, 9)

    assert web not in tenant.suspended()
    tenant.runs(web, charged=cpus(9), flags=["ScaleUpPassed"])


def test_a_held_scale_up_that_loses_a_cluster_gets_back_what_ran_past_a_hold(web, stack, tenant, karmada):
    stack.api("PATCH", "queues/research/", {"held": True})
    tenant.scale(web, 5)
    held = tenant.waits(web, "QueueHeld")
    lost, before = held["clusters"][0]["name"], held["charged"]

    members.leave(karmada, lost)

    eventually(lambda: lost not in str(tenant.binding(web)["spec"]["clusters"]))
    tenant.waits(web, "QueueHeld", charged=before, flags=["Failover"], replicas=5)


def test_a_duplicated_workload_is_charged_for_every_cluster_and_for_one_that_joins(stack, tenant, karmada):
    stack.queue("research", capacity={"cpu": "5"}, namespaces=[tenant.name])
    tenant.policy("everywhere", placement={})
    web = tenant.deployment("web", 2)
    tenant.waits(web, "NeverFits", wants=cpus(6))

    stack.api("PATCH", "queues/research/", {"capacity": {"cpu": "6"}})
    tenant.runs(web, charged=cpus(6), flags=[])
    members.join(karmada, "member4", allocatable=None)

    tenant.runs(web, charged=cpus(8), flags=["Outgrew"])


def test_a_suspended_binding_that_gains_clusters_is_charged(stack, tenant, karmada):
    stack.queue("research", held=True, namespaces=[tenant.name])
    tenant.waits(job := tenant.job("train", 3), "QueueHeld")

    karmada.patch(
        paths.binding(tenant.name, job), {"spec": {"clusters": [{"name": "member1", "replicas": 2}]}}
    )

    stack.shows("queues/research/", used=cpus(2))


def test_room_stays_with_a_release_that_grows_again_before_it_is_placed(stack, tenant, karmada):
    stack.queue("research", capacity={"cpu": "4"}, namespaces=[tenant.name])
    # A scheduler of another name stands for one that is slow.
    slow = tenant.bare_binding("slow", replicas=4, requests={"cpu": "1"}, schedulerName="slow")
    tenant.waits(behind := tenant.job("behind", 4), "QueueFull")
    released = tenant.binding(slow)["metadata"]["annotations"]["karmada-queues/released-at"]

    karmada.patch(paths.binding(tenant.name, slow), {"spec": {"replicas": 5}})

    tenant.runs(behind)
    after = tenant.binding(behind)["metadata"]["annotations"]["karmada-queues/released-at"]
    assert (datetime.fromisoformat(after) - datetime.fromisoformat(released)).total_seconds() >= SCHEDULER_LAG
