"""Release order, as the API server sees it."""

import time
from datetime import UTC, datetime

import pytest

from queues.sandbox import manifests
from tests.e2e.stack import eventually
from tests.e2e.tenant import CPU

EXPECTED = ["a1", "b1", "c1", "a2", "c2", "a3"]


@pytest.fixture
def six_jobs(stack, tenant):
    """Submitted with the lowest queue's first, into a federation that one other job fills."""
    for name, priority in (("Q1", 100), ("Q2", 80), ("Q3", 20)):
        stack.queue(name, priority=priority)
    stack.api("PATCH", "federation/", {"capacity": {"cpu": "1"}})
    tenant.runs(tenant.job("filler"))
    for name in ("c1", "c2", "b1", "a1", "a2", "a3"):
        tenant.job(name, queue={"a": "Q1", "b": "Q2", "c": "Q3"}[name[0]])
    tenant.waits("a3-job", "FederationFull")


def test_queues_take_turns_by_priority_when_room_comes_all_at_once(releases, six_jobs, stack):
    stack.api("PATCH", "federation/", {"capacity": {}})

    assert releases.reaches(7) == ["filler", *EXPECTED]


@pytest.mark.parametrize("kill_the_worker", [False, True])
def test_the_order_is_the_same_one_slot_at_a_time(releases, six_jobs, stack, tenant, kill_the_worker):
    for count in range(1, 7):
        if kill_the_worker:
            stack.kill("worker")
            stack.start("worker")
        tenant.finish(f"{releases.names[-1]}-job")

        assert releases.reaches(count + 1) == ["filler", *EXPECTED[:count]]


def test_a_full_queue_releases_nothing_and_then_exactly_one_when_a_job_ends(stack, tenant, releases):
    stack.queue("research", capacity={"cpu": "2"}, namespaces=[tenant.name])
    jobs = [tenant.job(f"job{number}") for number in range(5)]
    last = tenant.waits(jobs[4], "QueueFull", wants={"cpu": "1", "pods": "1"}, charged={})
    assert last["message"] == "needs 1 cpu; research has 0 of 2 free"
    assert tenant.suspended() == set(jobs[2:])

    tenant.finish(jobs[0])

    tenant.shows(jobs[0], state="finished", charged={})
    tenant.runs(jobs[2])
    assert tenant.suspended() == set(jobs[3:])
    assert releases.names == ["job0", "job1", "job2"]
    stack.shows("queues/research/", used={"cpu": "2", "pods": "2"}, pending=2)


def test_within_a_queue_priority_comes_from_the_label_or_the_class_and_is_capped(
    stack, tenant, karmada, releases
):
    karmada.create(
        "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": "urgent"}, "value": 70}
    )
    stack.queue("research", held=True, max_priority=100, namespaces=[tenant.name])
    tenant.job("plain")
    tenant.job("negative", annotations={"karmada-queues/priority": "-5"})
    tenant.job("at-the-cap", labels={"karmada-queues/priority": "100"})
    tenant.job("over-the-cap", labels={"karmada-queues/priority": "9000"})
    classed = manifests.job("classed", 1, CPU)
    classed["spec"]["template"]["spec"]["priorityClassName"] = "urgent"
    tenant.waits(tenant.apply(classed), "QueueHeld", priority=70)

    stack.api("PATCH", "queues/research/", {"held": False})

    assert releases.reaches(5) == ["at-the-cap", "over-the-cap", "classed", "plain", "negative"]


def test_small_jobs_pass_a_large_one_until_room_is_saved_for_it_and_a_restart_keeps_its_clock(stack, tenant):
    stack.queue("research", capacity={"cpu": "3"}, namespaces=[tenant.name])
    first, large = tenant.job("first"), tenant.job("large", 3)
    tenant.waits(large, "QueueFull")
    passing = tenant.job("passing")
    tenant.runs(passing)
    saw_it_first_in_line = time.monotonic()
    stack.stop("worker")
    time.sleep(max(saw_it_first_in_line + 3 - time.monotonic(), 0))
    stack.api("PATCH", "queues/research/", {"backfill_seconds": 3})
    late = tenant.job("late")

    stack.start("worker")

    message = tenant.waits(late, "RoomSaved")["message"]
    assert f"{tenant.name}/{large}" in message and f"{tenant.name}/{first}" in message
    tenant.finish(first)
    tenant.finish(passing)
    tenant.runs(large)
    tenant.waits(late, "QueueFull")


def test_a_released_binding_says_which_queue_released_it_and_when(stack, tenant):
    stack.queue("research", namespaces=[tenant.name])
    before = datetime.now(UTC)

    tenant.runs(job := tenant.job("train"))

    marks = tenant.binding(job)["metadata"]["annotations"]
    assert marks["karmada-queues/queue"] == "research"
    assert before < datetime.fromisoformat(marks["karmada-queues/released-at"]) < datetime.now(UTC)


def test_with_many_patches_at_once_a_burst_fills_each_queue_exactly(idle_stack, new_tenant):
    idle_stack.stop("worker")
    tenants = [new_tenant() for _ in range(3)]
    for tenant in tenants:
        idle_stack.queue(tenant.name, capacity={"cpu": "25"}, namespaces=[tenant.name])
        for number in range(40):
            tenant.apply(manifests.job(f"job{number:02}", 1, CPU), wait=False)
    eventually(lambda: all(len(tenant.suspended()) == 40 for tenant in tenants))

    idle_stack.start("worker", KQ_RELEASE_CONCURRENCY=8)

    for tenant in tenants:
        idle_stack.shows(f"queues/{tenant.name}/", used={"cpu": "25", "pods": "25"}, pending=15)
        assert len(tenant.suspended()) == 15
