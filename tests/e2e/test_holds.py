"""Holds, gates and what operators do to waiting work."""

from datetime import UTC, datetime, timedelta

import pytest

from queues.sandbox import manifests
from tests.e2e.stack import eventually

HOLD = "karmada-queues/hold"


def annotate(tenant, path, annotations):
    tenant.client.patch(path, {"metadata": {"annotations": annotations}})


def act(tenant, binding, action, **body):
    return tenant.stack.api("POST", f"workloads/{tenant.name}/{binding}/{action}/", body)


@pytest.fixture
def full(stack, tenant):
    stack.queue("research", capacity={"cpu": "2"}, backfill_seconds=0, namespaces=[tenant.name])
    tenant.runs(filler := tenant.job("filler", 2))
    return filler


@pytest.mark.parametrize(
    ("path", "reason"), [("queues/default/", "QueueHeld"), ("federation/", "FederationHeld")]
)
def test_a_hold_applies_to_the_very_next_workload_and_leaves_what_runs(stack, tenant, path, reason):
    tenant.runs(running := tenant.job("running"))

    stack.api("PATCH", path, {"held": True})

    new = tenant.job("new")
    assert "held by tests" in tenant.waits(new, reason)["message"]
    assert tenant.placed(running) == 1
    stack.api("PATCH", path, {"held": False})
    tenant.runs(new)


def test_a_hold_ends_by_itself(stack, tenant):
    end = datetime.now(UTC) + timedelta(seconds=3)
    stack.api("POST", "queues/default/hold/", {"why": "maintenance", "until": end.isoformat()})

    tenant.runs(job := tenant.job("train"))

    assert (
        datetime.fromisoformat(tenant.binding(job)["metadata"]["annotations"]["karmada-queues/released-at"])
        >= end
    )
    stack.shows("queues/default/", held=False)


def test_held_and_gated_work_blocks_nothing_and_goes_when_it_is_let_go(stack, tenant):
    stack.queue("research", capacity={"cpu": "2"}, backfill_seconds=0, namespaces=[tenant.name])
    held = tenant.job("held", 2, annotations={HOLD: "under review"})
    gated = tenant.job("gated", 2, annotations={"karmada-queues/gates": "audit,data"})
    tenant.runs(behind := tenant.job("behind", 2))
    assert "under review" in tenant.waits(held, "WorkloadHeld")["message"]
    tenant.finish(behind)

    annotate(tenant, tenant.path_of(gated), {"karmada-queues/gates": "data"})
    tenant.shows(
        gated, message="waits for these to be removed from its annotation karmada-queues/gates: data"
    )
    annotate(tenant, tenant.path_of(gated), {"karmada-queues/gates": None})
    tenant.runs(gated)
    annotate(tenant, tenant.path_of(held), {HOLD: None})
    tenant.waits(held, "QueueFull")


def test_a_policy_deployed_held_holds_what_is_applied_later(tenant):
    tenant.policy("launch", annotations={HOLD: "until Monday"})
    job = tenant.job("train")
    assert "until Monday" in tenant.waits(job, "PolicyHeld")["message"]

    annotate(tenant, f"{tenant.collection('propagationpolicy')}/launch", {HOLD: None})

    tenant.runs(job)


def test_a_policy_can_be_held_through_the_api_before_it_exists(stack, tenant):
    stack.api("POST", f"policies/{tenant.name}/launch/hold/", {"why": "not yet"})
    tenant.policy("launch")
    tenant.waits(job := tenant.job("train"), "PolicyHeld")

    stack.api("POST", f"policies/{tenant.name}/launch/resume/", {})

    tenant.runs(job)


def test_with_all_kinds_gated_a_held_policy_holds_its_configmaps_too(stack, tenant, new_tenant):
    stack.install(KQ_GATE_ALL_KINDS="on")
    tenant.policy("launch", annotations={HOLD: "true"})
    free = new_tenant()

    tenant.waits(settings := tenant.apply(manifests.config_map("settings", {})), "PolicyHeld")
    tenant.waits(idle := tenant.deployment("idle", 0), "PolicyHeld")

    unheld = free.apply(manifests.config_map("settings", {}))
    eventually(lambda: bool(free.binding(unheld)["spec"]["clusters"]))
    annotate(tenant, f"{tenant.collection('propagationpolicy')}/launch", {HOLD: "false"})
    eventually(lambda: bool(tenant.binding(settings)["spec"]["clusters"]))
    tenant.shows(idle, state="zero", flags=["Parked"])
    stack.shows(f"workloads/?namespace={tenant.name}", count=1)


def test_an_operator_holds_one_workload_and_reorders_the_rest(full, tenant, releases):
    first, second, third = (tenant.job(name) for name in ("first", "second", "third"))
    tenant.waits(third, "QueueFull")

    act(tenant, first, "hold", why="bad input")
    act(tenant, third, "priority", priority=5)
    tenant.finish(full)

    tenant.runs(second)
    assert releases.names == ["third", "second"]
    assert tenant.waits(first, "WorkloadHeld")["message"] == "held by tests: bad input"
    act(tenant, first, "resume")
    tenant.waits(first, "QueueFull")


def test_release_now_goes_out_of_turn_but_past_capacity_only_with_force(stack, tenant):
    stack.queue("research", capacity={"cpu": "2"}, backfill_seconds=0, namespaces=[tenant.name])
    tenant.runs(tenant.job("filler"))
    large, small = tenant.job("large", 2), tenant.job("small")
    tenant.waits(small, "RoomSaved")

    act(tenant, small, "release")
    tenant.runs(small, flags=[])
    assert stack.api.request("POST", f"workloads/{tenant.name}/{large}/release/", {}).status == 409
    act(tenant, large, "release", force=True)

    tenant.runs(large, flags=["Forced"])
    stack.shows("queues/research/", used={"cpu": "4", "pods": "4"})
    events = stack.api.get(f"events/?workload={tenant.name}/{large}")["results"]
    assert [(e["action"], e["who"]) for e in reversed(events)] == [
        ("waiting", ""),
        ("release forced", "tests"),
        ("released", ""),
    ]


def test_two_requests_are_not_promised_one_room_and_a_cancelled_one_keeps_its_turn(stack, tenant):
    stack.queue("research", capacity={"cpu": "2"}, backfill_seconds=0, namespaces=[tenant.name])
    tenant.runs(filler := tenant.job("filler"))
    large, first, second = tenant.job("large", 2), tenant.job("first"), tenant.job("second")
    for binding in (first, second):
        tenant.waits(binding, "RoomSaved")

    stack.stop("worker")
    assert act(tenant, first, "release")["release_request"] == {"force": False}
    assert stack.api.request("POST", f"workloads/{tenant.name}/{second}/release/", {}).status == 409
    act(tenant, first, "cancel-release")
    stack.start("worker")
    tenant.finish(filler)

    tenant.runs(large)
    assert tenant.waits(first, "QueueFull")["release_request"] is None


def test_moving_the_charge_of_running_work_frees_its_old_queue(full, stack, tenant):
    stack.queue("spare")
    tenant.waits(waiting := tenant.job("waiting"), "QueueFull")

    act(tenant, full, "move", queue="spare")

    tenant.runs(waiting, queue="research")
    stack.shows("queues/spare/", used={"cpu": "2", "pods": "2"})
