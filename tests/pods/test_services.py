"""However a service comes to have more pods or larger ones, its queue is charged for them."""

import pytest

from queues.core import names
from queues.karmada import paths
from tests.e2e.stack import eventually
from tests.pods import manifests
from tests.pods.manifests import DUPLICATED, container, deployment, job, manifest, placement, template


def change_pods(tenant, name, cpu, **fields):
    tenant.edit(name, template=template(name, containers=[container(cpu, **fields)]))


def has_pods(tenant, name, count, cpu, **fields):
    """Wait until it has that many pods, and all have this container."""
    wanted = container(cpu, **fields).items()
    eventually(
        lambda: (
            [wanted <= pod["spec"]["containers"][0].items() for _, pod in tenant.pods(name)] == [True] * count
        )
    )


def annotations(tenant, name):
    return tenant.karmada.get(paths.binding(tenant.name, tenant.bindings[name]))["metadata"]["annotations"]


@pytest.fixture
def pods(tenant):
    """Those of `web`, whose four replicas of 1 CPU fill its queue."""
    tenant.capacity(4)
    pods = tenant.runs(tenant.submit(deployment("web", 4)), 4)
    tenant.shows("web", state="running")
    return pods


def test_raised_requests_wait_for_room_while_the_old_pods_go_on(tenant, pods):
    change_pods(tenant, "web", 3)

    tenant.waits("web", pods)
    tenant.is_charged("web", {"cpu": "4"})

    tenant.capacity(12)
    has_pods(tenant, "web", 4, cpu=3)
    tenant.is_charged("web", {"cpu": "12"})


def test_once_raised_requests_are_undone_later_edits_reach_the_members(tenant, pods):
    change_pods(tenant, "web", 3)
    tenant.waits("web", pods)

    change_pods(tenant, "web", 1)

    tenant.shows("web", state="running", wants={})
    tenant.keeps("web", pods)
    change_pods(tenant, "web", 1, workingDir="/tmp")
    has_pods(tenant, "web", 4, cpu=1, workingDir="/tmp")


def test_uninstalling_lets_a_held_edit_through(stack, tenant, pods):
    change_pods(tenant, "web", 2)
    tenant.waits("web", pods)

    stack.command("uninstall")

    has_pods(tenant, "web", 4, cpu=2)


def test_a_suspension_that_the_policy_adds_while_an_edit_is_held_outlasts_the_release(tenant, pods):
    change_pods(tenant, "web", 2)
    tenant.waits("web", pods)
    tenant.edit_policy("web", suspension={"dispatching": True})
    eventually(lambda: "dispatching" in annotations(tenant, "web")[names.EDIT_HELD])

    tenant.capacity(8)

    eventually(lambda: names.EDIT_HELD not in annotations(tenant, "web"))
    tenant.keeps("web", pods)
    tenant.edit_policy("web", suspension=None)
    has_pods(tenant, "web", 4, cpu=2)


def test_a_workload_whose_edit_is_held_cannot_sleep_until_the_edit_is_released(stack, tenant, pods):
    change_pods(tenant, "web", 2)
    tenant.waits("web", pods)

    refused = stack.api.request("POST", f"{tenant.route('web')}sleep/")

    assert (refused.status, "An edit of" in refused.json()["detail"]) == (409, True)
    tenant.keeps("web", pods)
    tenant.capacity(8)
    has_pods(tenant, "web", 4, cpu=2)
    tenant.act("web", "sleep")
    tenant.runs("web", 0)
    tenant.shows("web", state="zero", charged={})


@pytest.mark.parametrize("gate", ["up", "down"])
def test_a_new_image_and_a_scale_down_reach_the_members_of_a_full_queue(stack, tenant, pods, gate):
    if gate == "down":
        stack.stop("gate")

    change_pods(tenant, "web", 1, image="busybox:stable")
    has_pods(tenant, "web", 4, cpu=1, image="busybox:stable")

    tenant.edit("web", replicas=2)
    tenant.runs("web", 2)


def test_with_the_gate_down_raised_requests_pass_and_are_flagged(stack, tenant, pods):
    stack.stop("gate")

    change_pods(tenant, "web", 3)

    has_pods(tenant, "web", 4, cpu=3)
    tenant.is_charged("web", {"cpu": "12"})
    assert tenant.shows("web", state="running")["flags"]


def test_a_cron_job_is_a_service_the_size_of_one_run_on_each_cluster(tenant):
    members = [tenant.first, tenant.second]
    run = {"spec": job("report", 4)["spec"]}
    spec = {"schedule": "0 0 29 2 *", "concurrencyPolicy": "Forbid", "jobTemplate": run}
    tenant.capacity(2)

    tenant.waits(report := tenant.submit(manifest("batch/v1", "CronJob", "report", spec), members), specs={})

    tenant.capacity(8)
    tenant.reaches(report, members)
    tenant.is_charged(report, {"cpu": "8"})

    tenant.edit(report, suspend=True)
    tenant.runs(tenant.submit(job("behind", 8)), 8)
    tenant.shows(report, charged={})


def test_a_daemon_set_is_charged_a_pod_for_each_node(tenant):
    members = [tenant.first, tenant.second]
    nodes = {member: len(list(tenant.members[member].items("/api/v1/nodes"))) for member in members}
    pod = template("agent", containers=[container(2)], tolerations=[{"operator": "Exists"}])
    spec = {"selector": {"matchLabels": {"app": "agent"}}, "template": pod}
    tenant.capacity(2)

    tenant.waits(agent := tenant.submit(manifest("apps/v1", "DaemonSet", "agent", spec), members))

    tenant.capacity(cpu := 2 * sum(nodes.values()))
    tenant.runs(agent, nodes)
    tenant.is_charged(agent, {"cpu": str(cpu)})


def test_a_policy_that_widens_a_duplicated_workload_is_held_like_a_scale_up(tenant):
    tenant.capacity(2)
    pods = tenant.runs(web := tenant.submit(deployment("web", 2), scheduling=DUPLICATED), 2)

    tenant.edit_policy(web, placement=placement([tenant.first, tenant.second], DUPLICATED))

    tenant.waits(web, pods)
    tenant.capacity(4)
    assert pods < tenant.runs(web, {tenant.first: 2, tenant.second: 2})
    tenant.is_charged(web, {"cpu": "4"})


def test_replicas_that_an_override_sets_are_charged_and_flagged(tenant):
    workload = deployment("web", 1)
    six = {"plaintext": [{"path": "/spec/replicas", "operator": "replace", "value": 6}]}
    tenant.create(manifests.policy("OverridePolicy", workload, overrideRules=[{"overriders": six}]))
    tenant.capacity(6)

    tenant.runs(web := tenant.submit(workload), 6)

    tenant.is_charged(web, {"cpu": "6"})
    assert tenant.shows(web, state="running")["flags"]
    tenant.waits(tenant.submit(job("behind")))


@pytest.fixture
def evicted(tenant):
    """The pods of `web`, a Deployment of 2. One was evicted, and runs on beside its replacement."""
    tenant.capacity(3)
    tenant.submit(deployment("web", 2), [tenant.first, tenant.second])
    tenant.runs("web", {tenant.first: 1, tenant.second: 1})
    # What Karmada's application failover writes, with `purgeMode: Never`.
    task = {"fromCluster": tenant.second, "replicas": 1, "purgeMode": "Never", "suppressDeletion": True}
    task |= {"reason": "ApplicationFailure", "producer": "tests"}
    spec = {"clusters": [{"name": tenant.first, "replicas": 1}], "gracefulEvictionTasks": [task]}
    tenant.karmada.patch(paths.binding(tenant.name, tenant.bindings["web"]), {"spec": spec})
    return tenant.runs("web", {tenant.first: 2, tenant.second: 1})


def test_evicted_replicas_are_charged_until_their_task_is_gone(tenant, evicted):
    tenant.waits(behind := tenant.submit(job("behind")))
    tenant.is_charged("web", {"cpu": "3"})

    ended = {"spec": {"gracefulEvictionTasks": None}}
    tenant.karmada.patch(paths.binding(tenant.name, tenant.bindings["web"]), ended)

    tenant.runs("web", {tenant.first: 2})
    tenant.runs(behind, 1)
    tenant.is_charged("web", {"cpu": "2"})


def test_an_old_eviction_task_lets_no_growth_pass(tenant, evicted):
    tenant.capacity(6)
    tenant.runs(tenant.submit(job("filler", 3)), 3)

    tenant.edit("web", replicas=5)

    tenant.waits("web", evicted)
