"""Sizes that Karmada does not report, and edits that change a size."""

from queues.core import names
from queues.sandbox import manifests
from tests.e2e.stack import eventually

GPU = "nvidia.com/gpu"


def raise_requests(tenant, name, cpu):
    """Of a Deployment of two replicas."""
    tenant.client.patch(tenant.path_of(f"{name}-deployment"), manifests.deployment(name, 2, {"cpu": cpu}))


def suspend(tenant, job, suspended):
    tenant.client.patch(tenant.path_of(job), {"spec": {"suspend": suspended}})


def versions(tenant, binding):
    """Which generations of the workload the members run."""
    return set(tenant.reported(binding, "resourceTemplateGeneration"))


def test_a_training_job_is_gated_charged_for_each_cluster_and_ended(stack, tenant):
    stack.queue("research", capacity={GPU: "10"}, namespaces=[tenant.name])
    on_three = {GPU: "9", "pods": "9"}
    first = tenant.apply(manifests.pytorch_job("first", 2, {GPU: "1"}))
    tenant.runs(first, charged=on_three)
    second = tenant.apply(manifests.pytorch_job("second", 2, {GPU: "1"}))
    tenant.waits(second, "QueueFull", wants=on_three)
    assert "clusters" not in tenant.binding(second)["spec"]

    tenant.finish(first, condition="Succeeded")

    tenant.shows(first, state="finished", charged={})
    tenant.runs(second, charged=on_three)


def test_raised_requests_stay_off_the_members_until_there_is_room(stack, tenant):
    stack.queue("research", capacity={"cpu": "6"}, namespaces=[tenant.name])
    tenant.runs(web := tenant.deployment("web", 2))
    tenant.runs(job := tenant.job("train", 3))

    raise_requests(tenant, "web", "2")
    tenant.waits(web, "QueueFull", flags=["EditHeld"], charged={"cpu": "2", "pods": "2"})
    # Karmada resets the hold on dispatching at each edit, so the gate has to put it back.
    raise_requests(tenant, "web", "3")
    tenant.waits(web, "QueueFull", flags=["EditHeld"], wants={"cpu": "4"})
    assert versions(tenant, web) == {1}

    tenant.finish(job)

    tenant.runs(web, flags=[], charged={"cpu": "6", "pods": "2"})
    eventually(lambda: versions(tenant, web) == {3})


def test_a_job_that_its_owner_suspends_frees_its_room_and_queues_to_resume(stack, tenant):
    stack.queue("research", capacity={"cpu": "2"}, namespaces=[tenant.name])
    tenant.runs(first := tenant.job("first", 2))
    tenant.waits(second := tenant.job("second", 2), "QueueFull")

    suspend(tenant, first, True)
    tenant.shows(first, state="pending", reason="OwnerSuspended", charged={})
    tenant.runs(second)

    suspend(tenant, first, False)
    tenant.waits(first, "QueueFull", charged={})
    assert sum(tenant.reported(first, "active")) == 0

    tenant.finish(second)
    tenant.runs(first, charged={"cpu": "2", "pods": "2"})
    eventually(lambda: sum(tenant.reported(first, "active")) == 2)


def test_a_job_born_suspended_takes_no_room(stack, tenant):
    stack.queue("research", capacity={"cpu": "2"}, namespaces=[tenant.name])
    job = tenant.apply(manifests.job("later", 2, {"cpu": "1"}, suspend=True))
    tenant.waits(job, "OwnerSuspended", charged={})

    suspend(tenant, job, False)

    tenant.runs(job, charged={"cpu": "2", "pods": "2"})
    eventually(lambda: sum(tenant.reported(job, "active")) == 2)


def test_uninstall_lifts_a_held_edit_and_leaves_a_policys_own_suspension(stack, new_tenant):
    plain, paused = new_tenant(), new_tenant()
    stack.queue("research", capacity={"cpu": "4"}, namespaces=[plain.name, paused.name])
    paused.policy("paused", suspension={"dispatching": True})
    for tenant in (plain, paused):
        tenant.runs(web := tenant.deployment("web", 2))
    for tenant in (plain, paused):
        raise_requests(tenant, "web", "3")
        tenant.waits(web, "NeverFits", flags=["EditHeld"])

    stack.command("uninstall")

    assert plain.binding(web)["spec"]["suspension"] == {"scheduling": False}
    assert paused.binding(web)["spec"]["suspension"] == {"scheduling": False, "dispatching": True}
    assert all(
        names.EDIT_HELD not in each.binding(web)["metadata"]["annotations"] for each in (plain, paused)
    )
    eventually(lambda: versions(plain, web) == {2})
    assert versions(paused, web) == set()
