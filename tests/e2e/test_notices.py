"""The Kubernetes Events that `kubectl describe` shows."""

import threading

from queues.karmada import paths
from tests.e2e.stack import eventually


def events(tenant):
    return list(tenant.client.items(paths.collection("v1", "events", tenant.name)))


def test_a_workload_is_told_of_its_wait_a_new_reason_and_its_release(stack, tenant):
    stack.queue("research", held=True, capacity={"cpu": "1"}, namespaces=[tenant.name])
    job = tenant.job("train", 2)

    for count, change in enumerate(
        ({"capacity": {"cpu": "2"}}, {"capacity": {"cpu": "1"}, "held": False}, {"capacity": {}})
    ):
        stack.api("PATCH", "queues/research/", change)
        reason = ("QueueHeld", "NeverFits", "Released")[count]
        eventually(lambda reason=reason: reason in [each["reason"] for each in events(tenant)])

    told = {each["reason"]: each for each in events(tenant)}
    assert "research has a capacity of 1" in told["NeverFits"]["message"]
    assert {each["involvedObject"]["uid"] for each in told.values()} == {
        tenant.client.get(tenant.path_of(job))["metadata"]["uid"]
    }


def test_events_that_hang_delay_no_release_and_go_one_at_a_time(proxy, new_tenant):
    tenant, go = new_tenant(), threading.Event()
    hung = proxy.inject("POST", "/events", lambda exchange: (go.wait(60), exchange.pass_on()), times=None)
    tenant.job("first")
    hung.happens()

    for job in [tenant.job(f"job{number}") for number in range(5)]:
        tenant.runs(job)

    assert hung.hits == 1
    go.set()
    eventually(lambda: len(events(tenant)) == 6)


def test_at_one_a_second_no_two_events_share_a_second(idle_stack, new_tenant):
    idle_stack.start("worker", KQ_EVENTS_PER_SECOND=1)
    tenant = new_tenant()

    for number in range(3):
        tenant.job(f"job{number}")

    eventually(lambda: len(events(tenant)) == 3)
    assert len({each["metadata"]["creationTimestamp"] for each in events(tenant)}) == 3
