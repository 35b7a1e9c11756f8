"""The kinds of work that arrive, good and bad."""

import pytest

from queues.karmada import paths
from queues.karmada.client import ApiError
from queues.sandbox import manifests, members
from tests import builders
from tests.e2e.stack import eventually

GPU = "nvidia.com/gpu"


def test_work_with_no_queue_and_no_requests_goes_through_default(tenant):
    tenant.runs(tenant.job("plain", 2, None), queue="default", charged={"pods": "2"}, flags=[])


def test_work_that_names_an_unknown_queue_waits_until_it_exists(stack, tenant):
    job = tenant.job("train", queue="later")
    assert '"later"' in tenant.waits(job, "UnknownQueue", queue="later")["message"]

    stack.queue("later")

    tenant.runs(job, queue="later")


def test_correcting_the_label_routes_it_again(stack, tenant):
    stack.queue("research", namespaces=[tenant.name])
    stack.queue("theirs", namespaces=["elsewhere"])
    tenant.waits(job := tenant.job("train", queue="theirs"), "NamespaceNotAllowed")

    tenant.client.patch(tenant.path_of(job), {"metadata": {"labels": {"karmada-queues/queue": "research"}}})

    tenant.runs(job, queue="research")


def test_an_unreadable_binding_waits_and_stops_nothing_else(tenant, karmada):
    bad = tenant.bare_binding("bad", requests={"cpu": "1e9999999999"})
    tenant.runs(tenant.job("good"))
    assert "the request for cpu" in tenant.waits(bad, "Unreadable")["message"]

    mended = {"spec": {"replicaRequirements": {"resourceRequest": {"cpu": "1"}}}}
    karmada.patch(paths.binding(tenant.name, bad), mended)

    tenant.runs(bad, flags=["RoutedByNamespace"])


def test_a_long_name_works(stack, tenant):
    web = tenant.deployment("w" * 240, 1)

    tenant.runs(web, name="w" * 240)
    assert stack.api.get(f"workloads/?search={'w' * 240}")["count"] == 1


def test_extreme_quantities_are_exact(stack, tenant):
    stack.queue("research", capacity={"cpu": "1E", GPU: "4", "memory": "1G"}, namespaces=[tenant.name])
    parts = [builders.component(1, **{GPU: str(2**63 - 1)}), builders.component(1, **{GPU: str(2**63 - 1)})]

    huge = tenant.bare_binding("huge", kind="PyTorchJob", replicas=0, components=parts)

    tenant.waits(huge, "NeverFits", wants={GPU: str(3 * (2**64 - 2)), "pods": "6"})
    tenant.waits(tenant.job("binary", 1, {"memory": "1Gi"}), "NeverFits")
    tenant.runs(tenant.job("three", 3))


def test_lowering_a_capacity_evicts_nothing_and_stops_only_what_wants_that_resource(stack, tenant):
    stack.queue("research", capacity={GPU: "4"}, namespaces=[tenant.name])
    tenant.runs(training := tenant.job("training", 4, {GPU: "1"}))

    stack.api("PATCH", "queues/research/", {"capacity": {GPU: "1", "cpu": "4"}})

    tenant.waits(tenant.job("more", 1, {GPU: "1"}), "QueueFull")
    tenant.runs(tenant.job("cpu-only"))
    assert tenant.placed(training) == 4


def test_a_dry_run_is_not_charged_and_a_retried_creation_is_charged_once(stack, tenant, karmada):
    raw = builders.new_binding("twice", namespace=tenant.name, requests={"cpu": "2"})

    assert karmada.create(paths.bindings(tenant.name), raw, dryRun="All")["spec"]["suspension"]["scheduling"]
    karmada.create(paths.bindings(tenant.name), raw)
    with pytest.raises(ApiError, match="already exists"):
        karmada.create(paths.bindings(tenant.name), raw)

    tenant.runs("twice-job")
    stack.shows("queues/default/", used={"cpu": "2", "pods": "1"})


def test_a_policys_suspension_of_dispatching_outlives_gate_and_release(tenant):
    tenant.policy("paused", suspension={"dispatching": True})

    tenant.runs(job := tenant.job("train"))

    assert tenant.binding(job)["spec"]["suspension"] == {"dispatching": True, "scheduling": False}


def test_work_whose_policy_is_deleted_waits_for_one(stack, tenant, karmada):
    stack.queue("research", held=True, namespaces=[tenant.name])
    tenant.policy("own")
    tenant.waits(job := tenant.job("train"), "QueueHeld")

    karmada.delete(f"{tenant.collection('propagationpolicy')}/own")

    tenant.waits(job, "NoPolicy")


def test_work_that_reaches_no_cluster_waits_and_if_forced_is_charged_and_says_so(stack, tenant):
    tenant.policy("nowhere", placement={**builders.DIVIDED, "clusterAffinity": {"clusterNames": ["absent"]}})
    tenant.waits(job := tenant.job("train", 2), "NoCluster", charged={})

    stack.api("POST", f"workloads/{tenant.name}/{job}/release/", {"force": True})

    tenant.shows(job, state="released", reason="Unschedulable", charged={"cpu": "2", "pods": "2"})


def test_a_multi_part_job_is_charged_its_sum_on_each_cluster_until_it_succeeds(stack, tenant):
    stack.queue("research", capacity={"cpu": "21"}, namespaces=[tenant.name])
    parts = [builders.component(1, cpu="1"), builders.component(3, cpu="2")]
    tenant.client.create(tenant.collection("pytorchjob"), manifests.pytorch_job("torch", 3, {"cpu": "1"}))
    first = "torch-pytorchjob"
    tenant.runs(first, charged={"cpu": "12", "pods": "12"})
    # Karmada reports components only with an alpha feature gate, which the stand-in lacks.
    tenant.client.patch(paths.binding(tenant.name, first), {"spec": {"components": parts}})
    tenant.runs(first, charged={"cpu": "21", "pods": "12"})
    tenant.waits(second := tenant.job("next", queue="research"), "QueueFull")

    tenant.finish(first, condition="Succeeded")

    tenant.runs(second)


def test_a_cluster_scoped_binding_is_queued_under_a_dash(stack, tenant, karmada):
    stack.api("PATCH", "queues/default/", {"held": True})
    karmada.create(paths.CLUSTER_BINDINGS, builders.new_binding("wide", namespace=None))
    stack.shows("workloads/-/wide-job/", namespace="-", reason="QueueHeld")

    stack.api("PATCH", "queues/default/", {"held": False})

    stack.shows("workloads/-/wide-job/", state="running")


def test_a_daemonset_is_charged_for_each_node_and_a_configmap_is_not_listed(stack, tenant):
    daemons = manifests.deployment("agent", 1, {"cpu": "1"}) | {"kind": "DaemonSet"}
    del daemons["spec"]["replicas"]
    tenant.apply(manifests.config_map("settings", {}))

    tenant.runs(tenant.apply(daemons), flags=[], charged={"cpu": "3", "pods": "3"})

    assert [each["kind"] for each in stack.api.get("workloads/")["results"]] == ["DaemonSet"]


def test_deleting_a_workload_frees_its_room(stack, tenant):
    stack.queue("research", capacity={"pods": "1"}, namespaces=[tenant.name])
    tenant.runs(first := tenant.deployment("first", 1))
    tenant.waits(second := tenant.deployment("second", 1), "BlockedByServices")

    tenant.client.delete(tenant.path_of(first))

    tenant.runs(second)
    eventually(lambda: stack.api.get("workloads/")["count"] == 1)


def test_a_queue_with_work_is_deleted_only_if_another_takes_it(stack, tenant):
    stack.queue("old", capacity={"cpu": "1"})
    stack.queue("new", capacity={"cpu": "2"})
    jobs = [tenant.job(f"job{number}", queue="old") for number in range(3)]
    tenant.waits(jobs[2], "QueueFull")
    assert stack.api.request("DELETE", "queues/old/").status == 409

    stack.api("DELETE", "queues/old/?move_to=new")

    tenant.runs(jobs[0], queue="new")
    tenant.runs(jobs[1], queue="new")
    tenant.waits(jobs[2], "QueueFull", queue="new")


def test_the_federation_can_follow_what_the_clusters_have(stack, tenant, karmada):
    stack.api("PATCH", "federation/", {"follow_clusters": True})
    tenant.runs(tenant.job("all", 24, {GPU: "1"}))
    tenant.waits(job := tenant.job("one-more", 1, {GPU: "1"}), "FederationFull")

    members.join(karmada, "member4", allocatable={GPU: "1"})

    tenant.runs(job)
