"""Work that cannot run gives its room back, and a held cluster gets nothing new."""

import pytest

from queues.core import names
from queues.core.quota import resources
from queues.karmada import paths
from tests.e2e.stack import eventually
from tests.pods.manifests import DUPLICATED, PACKED, container, deployment, job

NEVER_STARTS = {"schedulerName": "absent"}


@pytest.fixture
def hold_first(tenant):
    def hold():
        tenant.stack.api("POST", f"clusters/{tenant.first}/hold/", {})
        tenant.undo.callback(resume)

    def resume():
        tenant.stack.api("POST", f"clusters/{tenant.first}/resume/")

    hold.resume = resume
    return hold


def cpus_of_first(tenant):
    summary = tenant.karmada.get(f"{paths.CLUSTERS}/{tenant.first}")["status"]["resourceSummary"]
    return resources.read(summary["allocatable"])["cpu"] // 1000


def test_work_for_a_tainted_cluster_waits_and_blocks_nothing(stack, tenant):
    path = f"{paths.CLUSTERS}/{tenant.first}"
    tenant.undo.callback(tenant.karmada.patch, path, {"spec": {"taints": None}})
    tenant.karmada.patch(path, {"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}})
    eventually(lambda: stack.api.get(f"clusters/{tenant.first}/")["taints"])
    tenant.capacity(1)
    tenant.waits(tenant.submit(job("stuck")), reason="NoCluster", charged={})
    tenant.runs(tenant.submit(job("next"), [tenant.second]), 1)
    tenant.finish("next")
    tenant.karmada.patch(path, {"spec": {"taints": None}})
    tenant.runs("stuck", {tenant.first: 1})


def test_work_too_large_for_its_empty_clusters_is_not_released(tenant):
    huge = job("huge", pod={"containers": [container(cpus_of_first(tenant) + 1)]})
    tenant.waits(tenant.submit(huge, scheduling=PACKED), reason="NoCluster", charged={})


def test_what_karmada_cannot_place_is_taken_back_and_stays_back(hasty, stack, tenant):
    half = cpus_of_first(tenant) // 2 + 1
    large = {"containers": [container(half)]}
    pods = tenant.runs(tenant.submit(deployment("web", 2), scheduling=PACKED), 2)
    tenant.runs(tenant.submit(job("filler", pod=large)), 1)

    def used():
        summary = tenant.karmada.get(f"{paths.CLUSTERS}/{tenant.first}")["status"]["resourceSummary"]
        return resources.read(summary.get("allocated", {})).get("cpu", 0) // 1000

    eventually(lambda: used() >= half)
    tenant.submit(job("late", pod=large), scheduling=PACKED)
    tenant.edit("web", replicas=half + 2)
    tenant.shows("late", reason="Backoff", charged={})
    tenant.shows("web", reason="Backoff", charged={"cpu": "2", "pods": "2"})

    tenant.finish("filler")
    eventually(lambda: used() < half)
    tenant.keeps("late", ())
    tenant.keeps("web", pods)

    tenant.edit("web", replicas=3)
    assert pods < tenant.runs("web", 3)
    stack.api("POST", f"{tenant.route('late')}release/", {"force": True})
    tenant.runs("late", 1)
    assert "karmada-queues" not in str(tenant.binding("late")["spec"]["placement"])


@pytest.mark.parametrize("cause", ["never ready", "larger than any node"])
def test_a_job_that_does_not_start_gives_way_and_is_held(reflected, tenant, cause):
    cpu = 1 if cause == "never ready" else cpus_of_first(tenant) + 1
    pod = NEVER_STARTS if cause == "never ready" else {"containers": [container(cpu)]}
    tenant.queue(capacity={"cpu": str(cpu)}, start_timeout_seconds=8, max_attempts=2)
    tenant.shows(tenant.submit(job("stuck", pod=pod)), state="running", ready_replicas=0)
    tenant.runs(tenant.submit(job("next")), 1)
    tenant.runs("stuck", 0)
    tenant.shows("stuck", reason="Backoff", charged={})
    tenant.finish("next")

    # A change of its policy ends the pause. It has nothing to lose, so it is placed afresh.
    placement = {"clusterAffinity": {"clusterNames": [tenant.second]}}
    tenant.edit_policy("stuck", placement=placement)
    eventually(lambda: [member for member, _ in tenant.pods("stuck")] == [tenant.second])
    tenant.shows("stuck", reason="WorkloadHeld", attempts=2, charged={})
    tenant.runs("stuck", 0)


@pytest.mark.parametrize(("queues", "own"), [(3600, "10s"), (10, "1h")], ids=["its own", "the queue's"])
def test_a_job_is_held_at_its_time_limit_and_goes_on_when_resumed(tenant, queues, own):
    long = job("long", completions=2, backoffLimit=0)
    long["metadata"]["annotations"] = {names.MAX_RUNTIME: own}
    tenant.queue(max_runtime_seconds=queues)
    tenant.runs(tenant.submit(long), 1)
    tenant.finish("long")
    tenant.shows("long", reason="TimeLimit", charged={})
    tenant.runs("long", 0)
    tenant.act("long", "resume")
    tenant.runs("long", 1)
    tenant.finish("long")
    tenant.shows("long", outcome="succeeded")


def test_a_held_cluster_gets_nothing_new_and_keeps_what_it_runs(tenant, hold_first):
    both = [tenant.first, tenant.second]
    pods = tenant.runs(tenant.submit(deployment("old", 1)), 1)
    hold_first()
    tenant.waits(tenant.submit(job("bound")), reason="NoCluster", charged={})
    tenant.edit("old", replicas=2)
    tenant.waits("old", pods, reason="NoCluster")

    with tenant.at_most(0, "web", [tenant.first]):
        tenant.runs(tenant.submit(deployment("web", 2), both), {tenant.second: 2})
        tenant.edit("web", replicas=4)
        tenant.runs("web", {tenant.second: 4})

    hold_first.resume()
    tenant.runs("bound", {tenant.first: 1})
    assert pods < tenant.runs("old", {tenant.first: 2})


def test_a_job_that_is_stopped_by_its_suspend_field_leaves_a_held_cluster(preempt_role, tenant, hold_first):
    both = [tenant.first, tenant.second]
    tenant.runs(tenant.submit(job("train", 2, completions=8), both), dict.fromkeys(both, 1))
    tenant.shows("train", state="running", stop_method="suspend")
    hold_first()
    tenant.act("train", "requeue")
    tenant.keeps("train", tenant.runs("train", {tenant.second: 2}))
    tenant.reaches("train", [tenant.second])
    assert tenant.specs("train")[tenant.second]["completions"] == 8


def test_draining_moves_what_has_nothing_to_lose_and_keeps_the_rest(tenant, hold_first):
    both = [tenant.first, tenant.second]
    claim, mounts = tenant.claim()
    tenant.runs(tenant.submit(deployment("web", 2), both), dict.fromkeys(both, 1))
    tenant.runs(tenant.submit(deployment("db", 1, **mounts), propagateDeps=True), 1)
    tenant.edit_policy(
        "db",
        placement={
            "clusterAffinity": {"clusterNames": both},
            "replicaScheduling": {"replicaDivisionPreference": "Aggregated"},
        },
    )
    volume = tenant.uids(claim)

    hold_first()
    tenant.runs(tenant.submit(deployment("copied", 1), both, DUPLICATED), {tenant.second: 1})
    for name in ("web", "db"):
        tenant.shows(name, state="running", stop_method="in-place")
    drained = tenant.stack.api("POST", f"clusters/{tenant.first}/drain/", {})
    for fate, expected in {"moves": ["web"], "waits": ["db"], "stays": []}.items():
        assert [each["name"] for each in drained[fate] if each["namespace"] == tenant.name] == expected
    tenant.runs("web", {tenant.second: 2})
    tenant.runs("db", 0)
    tenant.shows("db", reason="NoCluster")

    hold_first.resume()
    tenant.runs("db", {tenant.first: 1})
    tenant.runs("copied", dict.fromkeys(both, 1))
    assert tenant.uids(claim) == volume and len(volume) == 1
