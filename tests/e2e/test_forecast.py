"""Position, forecast and what-if, held against what the real worker then does."""

import random
from datetime import UTC, datetime

import pytest

from queues.karmada import paths
from tests.e2e.stack import eventually

RUNTIME = "karmada-queues/expected-runtime"


@pytest.fixture
def with_beat(stack):
    stack.start("beat")
    yield stack
    assert stack.processes["beat"].poll() is None, stack.log("beat")


def pending(stack):
    return stack.api.get("workloads/?state=pending&page_size=100")["results"]


@pytest.mark.parametrize(("seed", "order"), [(1, "round-robin"), (2, "fair-share"), (3, "strict-priority")])
def test_a_what_if_names_the_releases_that_the_change_then_makes(releases, stack, tenant, seed, order):
    draw, queues = random.Random(seed), ["Q1", "Q2", "Q3"]
    for name in queues:
        capacity, job_order = {"cpu": draw.randint(5, 9)}, draw.choice(["priority", "fifo", "smallest"])
        stack.queue(name, priority=draw.randint(0, 2), capacity=capacity, order=job_order, weight=seed)
    stack.api("PATCH", "federation/", {"capacity": {"cpu": 4}})
    for number in range(16):
        labels = {"karmada-queues/priority": str(draw.randint(0, 2))}
        tenant.job(f"job{number}", draw.randint(1, 3), queue=draw.choice(queues), labels=labels)
    eventually(lambda: stack.api.get("workloads/")["count"] == 16)
    eventually(lambda: {each["reason"] for each in pending(stack)} <= {"QueueFull", "FederationFull"})
    before = releases.reaches(16 - len(pending(stack)))
    change = {"capacity": {"cpu": 15}, "order": order}

    answer = stack.api("POST", "what-if/", {"federation": change})
    stack.api("PATCH", "federation/", change)

    foretold = [entry["workload"].split("/")[1].removesuffix("-job") for entry in answer["released"]]
    assert len(foretold) >= 3
    assert releases.reaches(len(before) + len(foretold)) == [*before, *foretold]
    for entry in answer["waiting"]:
        stack.shows(f"workloads/{entry['workload']}/", reason=entry["reason"])


def test_positions_are_the_order_in_which_jobs_then_go(releases, with_beat, stack, tenant):
    for name, priority in (("Q1", 100), ("Q2", 80), ("Q3", 20)):
        stack.queue(name, priority=priority)
    stack.api("PATCH", "federation/", {"capacity": {"cpu": "1"}})
    tenant.runs(tenant.job("filler"))
    for name in ("c1", "c2", "b1", "a1", "a2", "a3"):
        tenant.job(name, queue=f"Q{'abc'.index(name[0]) + 1}")

    last = tenant.shows("a3-job", position=6, queue_position=3)
    foretold = [each["name"] for each in sorted(pending(stack), key=lambda each: each["position"])]
    for count in range(1, 7):
        tenant.finish(f"{releases.names[-1]}-job")
        releases.reaches(count + 1)

    assert releases.names[1:] == foretold == ["a1", "b1", "c1", "a2", "c2", "a3"]
    assert last["eta"]["likely"] is None
    assert f"{tenant.name}/filler-job" in last["eta"]["basis"]
    tenant.runs("a3-job", position=None, eta=None)


def test_a_forecast_rests_on_stated_run_times_and_then_on_like_jobs(with_beat, stack, tenant):
    def forecast_of(binding, words):
        def check():
            eta = stack.workload(tenant.name, binding)["eta"]
            assert eta and words in eta["basis"]
            return eta

        return eventually(check, 20)

    stack.queue("research", capacity={"cpu": "1"}, namespaces=[tenant.name])
    tenant.runs(first := tenant.job("train-1", annotations={RUNTIME: "1h"}))
    second, third = tenant.job("train-2"), tenant.job("train-3")

    eta = forecast_of(second, "stated run times")
    wait = datetime.fromisoformat(eta["likely"]) - datetime.now(UTC)
    assert wait.total_seconds() == pytest.approx(3600, rel=0.25)
    assert eta["earliest"] < eta["likely"] < eta["latest"]
    forecast_of(third, f"held by {tenant.name}/{second}")

    tenant.finish(first)

    assert forecast_of(third, "how long jobs like those ahead of it have run")["likely"]


def test_a_waiting_workload_has_its_place_and_expected_start_in_an_event(with_beat, stack, tenant):
    def places():
        events = tenant.client.items(paths.collection("v1", "events", tenant.name))
        return [each for each in events if each["reason"] == "InLine"]

    stack.queue("research", capacity={"cpu": "1"}, namespaces=[tenant.name])
    tenant.runs(tenant.job("first", annotations={RUNTIME: "1h"}))
    second = tenant.job("second")

    [event] = eventually(places, 30)
    assert event["message"].startswith("Place 1 in the queue research; expected to start at ")
    assert event["involvedObject"]["uid"] == tenant.client.get(tenant.path_of(second))["metadata"]["uid"]
