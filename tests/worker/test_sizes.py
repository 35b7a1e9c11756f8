"""A workload is charged what its pods request, and no more."""

import pytest

from queues.core import names
from queues.core.admission.scope import Scope
from queues.core.objects.kinds import SIZED
from queues.core.sizing.reading import SIZED_KINDS
from queues.core.sizing.tools import trainer
from queues.karmada import installation, paths
from queues.karmada.client import ApiError
from queues.services.workloads import kinds
from tests import builders
from tests.services.support import ADMIN
from tests.worker.memory_karmada import SERVED, merged, pod_template
from tests.worker.stepped_worker import add_queue, row, set_capacity, shown

ONE_CLUSTER = {"clusterAffinity": {"clusterNames": ["member1"]}}
SIDECAR = {"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "1"}}}
SPARK = {"type": "Scala", "driver": {"cores": 1}, "executor": {"cores": 1, "instances": 2}}


def workers(count):
    return {"pytorchReplicaSpecs": {"Worker": {"replicas": count, "template": pod_template(1)}}}


def submit_unsized(karmada, name, kind, spec, placement=ONE_CLUSTER):
    karmada.submit(name, kind=kind, sized=False, spec=spec, placement=placement)


def suspension(karmada, name):
    return karmada.binding(name)["spec"]["suspension"]


def fail_reads(karmada, monkeypatch, collection, status):
    """Returns a list that gains each path that is refused."""

    def request(method, path, **options):
        if collection in path:
            refused.append(path)
            raise ApiError(status, "injected")
        return type(karmada).request(karmada, method, path, **options)

    refused = []
    monkeypatch.setattr(karmada, "request", request)
    return refused


@pytest.fixture
def web(worker, karmada):
    add_queue(cpu=4)
    karmada.submit("web", 4, kind="Deployment")
    worker.settle()


@pytest.fixture
def raised(web, worker, karmada):
    karmada.edit("web", {"spec": {"template": pod_template(3)}})
    worker.settle()


def test_every_kind_that_is_said_to_be_sized_has_a_rule():
    assert SIZED == SIZED_KINDS


def test_a_sidecar_that_karmada_overlooks_is_charged(worker, karmada):
    karmada.submit("job", 2, spec={"template": pod_template(1, initContainers=[SIDECAR])})
    worker.settle()
    assert shown("job") == ("running", 4)


def test_raised_requests_wait_through_a_restart_while_the_old_pods_are_charged(raised, worker, karmada):
    worker.restart()
    worker.settle()
    assert (shown("web"), karmada.cpus("web"), row("web").flags) == (("NeverFits", 4), 4, "EditHeld")
    set_capacity("team", 12)
    worker.settle()
    assert (shown("web"), karmada.cpus("web"), row("web").flags) == (("running", 12), 12, "")
    assert suspension(karmada, "web") == {"scheduling": False}


def test_undoing_the_edit_ends_the_wait(raised, worker, karmada):
    karmada.edit("web", {"spec": {"template": pod_template(1), "paused": True}})
    worker.settle()
    assert (shown("web"), karmada.dispatched["web"]["paused"]) == (("running", 4), True)


def test_an_edit_stays_held_while_its_workload_cannot_be_read(raised, worker, karmada, monkeypatch):
    fail_reads(karmada, monkeypatch, "/deployments", 503)
    worker.restart()
    worker.settle()
    assert (shown("web"), karmada.cpus("web")) == (("ReadFailed", 4), 4)


def test_with_the_gate_down_the_edit_passes_and_is_flagged(web, worker, karmada):
    karmada.gate_is_up = False
    karmada.edit("web", {"spec": {"template": pod_template(3)}})
    worker.settle()
    assert (shown("web"), row("web").flags) == (("running", 12), "Outgrew")


def test_uninstalling_lifts_the_edit_and_leaves_the_policys_own_suspension(raised, karmada, monkeypatch):
    own = {"dispatchingOnClusters": {"clusterNames": ["member2"]}}
    karmada.edit_binding("web", {"spec": {"suspension": {"dispatching": None, **own}}})
    installation.unregister(karmada)
    monkeypatch.setattr(installation.time, "sleep", lambda _: None)
    installation.release_all(karmada, [Scope()], list)
    assert suspension(karmada, "web") == {"scheduling": False, **own}
    assert names.EDIT_HELD not in karmada.binding("web")["metadata"]["annotations"]


def test_a_training_job_is_charged_whole_for_each_cluster_until_it_ends(worker, karmada):
    add_queue(cpu=5)
    submit_unsized(karmada, "train", "PyTorchJob", workers(3), builders.DIVIDED)
    worker.settle()
    assert (shown("train"), karmada.placed("train")) == (("NeverFits", 0), {})
    set_capacity("team", 6)
    worker.settle()
    assert (shown("train"), row("train").replicas, row("train").placed_replicas) == (("running", 6), 3, 6)
    karmada.report("train", conditions=[{"type": "Succeeded", "status": "True"}])
    worker.settle()
    assert shown("train") == ("finished", 0)


def test_a_free_edit_passes_a_full_queue_but_more_workers_wait(worker, karmada):
    add_queue(cpu=2)
    first_choice = {"clusterAffinities": [{"clusterNames": ["member1"]}, {}]}
    set_capacity("team", 4)
    submit_unsized(karmada, "train", "PyTorchJob", workers(2), first_choice)
    worker.settle()
    set_capacity("team", 2)
    karmada.edit("train", {"spec": {"note": "free"}})
    worker.settle()
    assert (shown("train"), karmada.dispatched["train"]["note"]) == (("running", 2), "free")
    karmada.edit("train", {"spec": workers(3)})
    worker.settle()
    assert shown("train") == ("NeverFits", 2)


def test_a_size_that_cannot_be_read_is_never_free(worker, karmada):
    submit_unsized(karmada, "typo", "PyTorchJob", workers("many"))
    submit_unsized(karmada, "hidden", "PyTorchJob", workers(1))
    hidden = karmada.objects.pop(("/apis/kubeflow.org/v1/pytorchjobs", "team", "hidden"))
    worker.settle(controllers=False)
    assert (shown("typo"), "Worker.replicas" in row("typo").detail) == (("Unreadable", 0), True)
    assert (shown(hidden["metadata"]["name"]), karmada.is_suspended("hidden")) == (("Unreadable", 0), True)


def test_a_workload_that_could_not_be_got_is_read_again_with_a_backoff(worker, karmada, monkeypatch):
    submit_unsized(karmada, "train", "PyTorchJob", workers(2))
    with monkeypatch.context() as forbidden:
        reads = fail_reads(karmada, forbidden, "/pytorchjobs", 403)
        for _ in range(20):
            worker.settle()
    assert (shown("train"), 1 < len(reads) < 8) == (("Unreadable", 0), True)
    worker.settle(60)
    assert shown("train") == ("running", 2)


def test_a_train_job_is_sized_once_its_runtime_arrives(worker, karmada, monkeypatch):
    served = {"TrainJob": "trainjobs", "TrainingRuntime": "trainingruntimes"}
    monkeypatch.setitem(SERVED, trainer.API_VERSION, served)
    submit_unsized(karmada, "train", "TrainJob", {"runtimeRef": {"name": "torch", "kind": "TrainingRuntime"}})
    worker.settle()
    assert shown("train") == ("Unreadable", 0)
    jobs = [{"name": "node", "template": {"spec": {"template": pod_template(3)}}}]
    runtime = {"metadata": {"name": "torch", "namespace": "team"}}
    runtime["spec"] = {"template": {"spec": {"replicatedJobs": jobs}}}
    karmada.put(paths.collection(trainer.API_VERSION, "trainingruntimes"), runtime)
    worker.settle(60)
    assert shown("train") == ("running", 3)


def test_an_admins_rule_sizes_what_already_runs(worker, karmada):
    submit_unsized(karmada, "thing", "Gadget", {"replicas": 3})
    worker.settle()
    size = {"parts": [{"template": "spec.template", "count": "spec.replicas"}]}
    kinds.save(actor=ADMIN, values={"kind": "Gadget.example.io", "size": size})
    worker.settle()
    assert (shown("thing"), row("thing").flags) == (("running", 3), "Adopted")


def test_a_replica_set_that_karmada_does_not_count_is_sized_by_itself(worker, karmada):
    karmada.submit("set", 3, kind="ReplicaSet", sized=False)
    worker.settle()
    assert shown("set") == ("running", 6)
    karmada.scale("set", 0)
    worker.settle()
    assert (shown("set"), row("set").last_replicas) == (("zero", 0), 3)


def test_a_daemon_set_counts_each_node_until_it_says_which_it_wants(worker, karmada):
    karmada.put(
        paths.CLUSTERS, merged(karmada.all(paths.CLUSTERS)[0], {"status": {"nodeSummary": {"totalNum": 5}}})
    )
    submit_unsized(karmada, "agent", "DaemonSet", {})
    worker.settle()
    karmada.report("agent", desiredNumberScheduled=0)
    worker.settle()
    assert shown("agent") == ("running", 5)
    karmada.report("agent", desiredNumberScheduled=2, observedGeneration=1)
    worker.settle()
    assert shown("agent") == ("running", 2)


@pytest.mark.parametrize(
    ("completions", "status", "charged"),
    [
        (5, {"succeeded": 4, "active": 1}, 1),
        (9, {"succeeded": 4, "active": 1}, 4),
        (None, {"succeeded": 1, "active": 2}, 2),
    ],
)
def test_a_job_near_its_end_is_charged_for_the_pods_that_it_can_still_run(
    worker, karmada, completions, status, charged
):
    karmada.submit("job", 4, spec={"completions": completions})
    worker.settle()
    karmada.report("job", **status)
    worker.settle()
    assert shown("job") == ("running", charged)


def test_a_job_born_suspended_begins_its_wait_when_it_is_resumed(worker, karmada):
    add_queue(cpu=1)
    karmada.submit("paused", spec={"suspend": True})
    worker.settle()
    karmada.submit("first")
    karmada.submit("second")
    worker.settle()
    assert (shown("paused"), row("paused").wants, shown("first")) == (
        ("OwnerSuspended", 0),
        {},
        ("running", 1),
    )
    karmada.edit("paused", {"spec": {"suspend": False}})
    karmada.finish("first")
    worker.settle()
    assert (shown("second"), shown("paused")) == (("running", 1), ("QueueFull", 0))


@pytest.mark.parametrize("gate_is_up", [True, False])
def test_a_suspended_job_frees_its_room_when_its_pods_are_gone_and_resumes_in_turn(
    worker, karmada, gate_is_up
):
    add_queue(cpu=2)
    karmada.submit("job", 2)
    karmada.submit("next", 2)
    worker.settle()
    karmada.report("job", active=2)
    karmada.edit("job", {"spec": {"suspend": True}})
    worker.settle()
    assert (shown("job"), karmada.pods("next")) == (("OwnerSuspended", 2), 0)
    karmada.report("job")
    worker.settle()
    assert (shown("job"), karmada.pods("next")) == (("OwnerSuspended", 0), 2)

    karmada.gate_is_up = gate_is_up
    karmada.edit("job", {"spec": {"suspend": False}})
    worker.restart()
    worker.settle()
    expected = (("QueueFull", 0), "EditHeld", 0) if gate_is_up else (("running", 2), "Outgrew", 2)
    assert (shown("job"), row("job").flags, karmada.pods("job")) == expected


def test_an_ended_application_that_is_edited_queues_and_is_charged_until_it_should_have_started(
    worker, karmada
):
    add_queue(cpu=3)
    submit_unsized(karmada, "etl", "SparkApplication", SPARK)
    worker.settle()
    karmada.report("etl", applicationState={"state": "COMPLETED"})
    karmada.submit("filler")
    karmada.edit("etl", {"metadata": {"labels": {"changes": "nothing"}}})
    worker.settle()
    assert (shown("etl"), karmada.is_suspended("etl")) == (("finished", 0), False)

    karmada.edit("etl", {"spec": {"arguments": ["again"]}})
    worker.settle()
    assert shown("etl") == ("QueueFull", 0)
    karmada.finish("filler")
    worker.settle()
    assert shown("etl") == ("running", 3)
    worker.settle(121)
    assert shown("etl") == ("finished", 0)


def test_a_wider_placement_is_held_like_a_scale_up(worker, karmada):
    add_queue(cpu=3)
    karmada.submit("web", 2, kind="Deployment", placement=ONE_CLUSTER)
    worker.settle()
    karmada.edit_binding("web", {"spec": {"placement": {"clusterAffinity": None}}})
    worker.settle()
    assert (shown("web"), karmada.placed("web")) == (("NeverFits", 2), {"member1": 2})


def test_evicted_replicas_are_charged_until_their_task_is_gone(web, worker, karmada):
    for tasks, expected in (([{"fromCluster": "old", "replicas": 2}], (6, "Evicting")), (None, (4, ""))):
        karmada.edit_binding("web", {"spec": {"gracefulEvictionTasks": tasks}})
        worker.settle()
        assert (shown("web")[1], row("web").flags) == expected


def override_to_six(karmada):
    """Returns the namespace of the Work."""
    (cluster,) = karmada.placed("web")
    notes = {
        "policy.karmada.io/applied-overrides": '[{"overriders":{"plaintext":[]}}]',
        "resourcebinding.karmada.io/namespace": "team",
        "resourcebinding.karmada.io/name": "web-deployment",
    }
    manifest = merged(karmada.workload("web"), {"spec": {"replicas": 6}})
    meta = {"name": "web-1", "namespace": f"karmada-es-{cluster}", "annotations": notes}
    karmada.put(paths.WORKS, {"metadata": meta, "spec": {"workload": {"manifests": [manifest]}}})
    karmada.put(paths.OVERRIDES, {"metadata": {"name": "six", "namespace": "team"}})
    return meta["namespace"]


def test_what_an_override_adds_is_charged_and_works_are_watched_only_once_there_is_one(web, worker, karmada):
    assert "works" not in worker.cache.reflectors
    namespace = override_to_six(karmada)
    for step in (lambda: None, worker.new_term, worker.restart):
        step()
        worker.settle()
        assert (shown("web"), row("web").flags) == (("running", 6), "Overridden")
    karmada.remove(paths.WORKS, namespace, "web-1")
    worker.settle()
    assert (shown("web"), row("web").flags) == (("running", 4), "")


def test_an_override_that_comes_before_its_workload_is_read_is_charged(web, worker, karmada, monkeypatch):
    with monkeypatch.context() as faults:
        fail_reads(karmada, faults, "/deployments", 503)
        override_to_six(karmada)
        worker.restart()
        worker.settle()
    assert shown("web") == ("running", 4)
    worker.settle(60)
    assert (shown("web"), row("web").flags) == (("running", 6), "Overridden")


def test_a_held_edit_does_not_reach_the_pods_of_work_that_is_scaled_to_zero(worker, karmada):
    add_queue(cpu=2)
    karmada.submit("web", 2, kind="Deployment")
    worker.settle()
    karmada.edit("web", {"spec": {"template": pod_template(2)}})
    karmada.scale("web", 0)
    worker.settle(controllers=False)
    assert (karmada.is_suspended("web"), karmada.cpus("web")) == (False, 0)
    worker.settle()
    assert shown("web") == ("zero", 0)


def test_an_edit_that_is_read_before_its_binding_shows_it_still_waits_for_room(worker, karmada):
    add_queue(cpu=4)
    karmada.submit("web", 2, kind="Deployment")
    worker.settle()
    workload = karmada.workload("web")
    workload["spec"]["template"] = pod_template(3)
    karmada.put("/apis/apps/v1/deployments", workload)
    worker.restart()
    worker.settle(controllers=False)

    worker.settle()

    assert (karmada.cpus("web"), shown("web")) == (2, ("NeverFits", 2))
