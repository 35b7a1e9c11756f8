"""Stopping running work: the methods, when its room is free, and how it resumes."""

import pytest

from queues.core import names
from queues.core.admission.scope import Scope
from queues.core.objects.stoppability import RETAIN_REPLICAS
from queues.karmada import installation, paths
from queues.models import Event
from queues.services import holds
from queues.services.workloads import actions
from tests import builders
from tests.services.support import ADMIN
from tests.worker.memory_karmada import pod_template
from tests.worker.stepped_worker import add_queue, hold_cluster, override, requeue, row, shown

DIVIDED = {"replicaScheduling": {"replicaSchedulingType": "Divided"}}
ONE = {**DIVIDED, "spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 1}]}
VOLUMES = [{"persistentVolumeClaim": {"claimName": "data"}}]
WITH_CLAIM = {"template": pod_template(1, volumes=VOLUMES)}
# Each is a workload of 2 CPUs that allows this method and no earlier one.
BY_METHOD = {
    "in-place": {"placement": ONE, "spec": {"completions": 20, **WITH_CLAIM}},
    "suspend": {"placement": DIVIDED, "spec": {"completions": 20, **WITH_CLAIM}},
    "remove": {
        "placement": DIVIDED,
        "kind": "Deployment",
        "labels": {RETAIN_REPLICAS: "true", names.PREEMPTIBLE: "remove"},
    },
}
each_method = pytest.mark.parametrize("method", BY_METHOD)


def start(worker, method="in-place", **given):
    add_queue(cpu=2)
    worker.karmada.submit("work", 2, **BY_METHOD[method] | given)
    worker.settle()
    assert shown("work") == ("running", 2)


def hold(name, *, held=True):
    holds.set_held(actor=ADMIN, scope="workload", target=row(name).uid, held=held)


def stop_and_hold(worker, name="work"):
    hold(name)
    requeue(name)
    worker.settle()
    worker.settle(6)


def actions_of(name):
    return list(
        Event.objects.filter(uid=row(name).uid, who="").order_by("id").values_list("action", flat=True)
    )


@each_method
def test_stopped_work_gives_its_room_and_resumes_as_it_was(worker, karmada, members, method):
    start(worker, method)
    spec, placed = karmada.workload("work")["spec"], karmada.placed("work")
    karmada.submit("next", 2)
    assert row("work").stop_method == method
    stop_and_hold(worker)
    assert (members.count("work"), shown("work"), members.count("next")) == (0, ("WorkloadHeld", 0), 2)
    assert set(karmada.placed("work")) == (set() if method == "remove" else set(placed))

    hold("work", held=False)
    worker.settle()
    assert shown("work") == ("QueueFull", 0)
    karmada.finish("next")
    worker.settle(2)
    assert (karmada.placed("work"), members.count("work"), row("work").attempts) == (placed, 2, 2)
    assert {"suspend": False} | karmada.workload("work")["spec"] == {"suspend": False} | spec
    assert not karmada.workload("work")["metadata"].get("annotations")
    assert names.STOPPED not in karmada.binding("work")["metadata"]["annotations"]
    assert actions_of("work").count("stopped") == 1


@each_method
def test_room_is_not_free_until_the_members_report(worker, karmada, members, method):
    start(worker, method)
    karmada.submit("next", 2)
    members.silent.add("work")
    stop_and_hold(worker)
    worker.restart()
    worker.settle(61)
    assert (shown("work"), row("work").flag_list) == (("Stopping", 2), ["StopUnconfirmed"])
    assert shown("next") == ("QueueFull", 0)
    members.silent.clear()
    worker.settle()
    assert members.count("next") == 2


def test_a_terminating_pod_keeps_the_room(worker, karmada, members):
    start(worker)
    members.silent.add("work")
    stop_and_hold(worker)
    karmada.report("work", ready=0, terminating=1)
    worker.settle()
    assert shown("work") == ("Stopping", 2)


@each_method
def test_uninstalling_resumes_it_from_annotations_alone(worker, karmada, members, method, monkeypatch):
    start(worker, method)
    placed = karmada.placed("work")
    stop_and_hold(worker)
    installation.unregister(karmada)
    monkeypatch.setattr(installation.time, "sleep", lambda _: (karmada.detect(), karmada.schedule()))
    installation.release_all(karmada, [Scope()], list)
    members.reconcile()
    assert (karmada.placed("work"), members.count("work")) == (placed, 2)
    assert not {names.STOPPED, names.HOLD_EDITS} & karmada.binding("work")["metadata"]["annotations"].keys()


def test_it_keeps_its_first_waiting_time(worker, karmada, members):
    start(worker)
    karmada.submit("next", 2)
    worker.settle()
    stop_and_hold(worker)
    assert (
        row("work").since.timestamp()
        < Event.objects.filter(action="released").earliest("at").at.timestamp() + 1e-3
    )


def test_a_forced_release_is_not_repeated_after_a_stop(worker, karmada, members):
    add_queue(cpu=1)
    karmada.submit("work", 2, placement=ONE)
    worker.settle()
    actions.release_now(actor=ADMIN, workload=row("work"), force=True)
    worker.settle()
    requeue("work")
    worker.settle(6)
    assert shown("work") == ("NeverFits", 0)


def test_a_refused_method_is_undone_and_the_next_is_tried(worker, karmada, members):
    start(worker)
    members.refusing_counts.add("work")
    placed = karmada.placed("work")
    stop_and_hold(worker)
    worker.settle(6)
    assert (row("work").stop_method, karmada.placed("work"), shown("work")) == (
        "suspend",
        placed,
        ("WorkloadHeld", 0),
    )


def test_work_whose_members_refuse_every_method_runs_on(worker, karmada, members):
    start(worker)
    members.refusing_all.add("work")
    requeue("work")
    for _ in range(4):
        worker.settle(6)
    assert (shown("work"), members.count("work"), row("work").attempts) == (("running", 2), 2, 1)
    assert not karmada.workload("work")["spec"].get("suspend")
    assert actions_of("work")[-1] == "stop undone"


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"placement": DIVIDED}, "needs the role karmada-queues-preempt"),
        ({"spec": {"activeDeadlineSeconds": 600}}, "activeDeadlineSeconds"),
        ({"kind": "Deployment", "labels": {RETAIN_REPLICAS: "true"}}, RETAIN_REPLICAS),
        (
            {
                "kind": "Deployment",
                "spec": {
                    "volumeClaimTemplates": [{}],
                    "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"},
                },
            },
            "deleted when it is scaled down",
        ),
        (BY_METHOD["remove"] | {"preserveResourcesOnDeletion": True}, "preserveResourcesOnDeletion"),
    ],
)
def test_work_that_allows_no_method_says_so_and_runs_on(worker, karmada, members, given, says):
    karmada.may_preempt = False
    start(worker, **given)
    requeue("work")
    worker.settle(6)
    assert (members.count("work"), row("work").stop_method, row("work").flag_list) == (2, "", ["CannotStop"])
    assert says in row("work").stop_obstacle


def test_an_owner_cannot_resume_it_out_of_turn(worker, karmada, members):
    start(worker, "suspend")
    stop_and_hold(worker)
    karmada.edit("work", {"spec": {"suspend": False}})
    worker.settle(2)
    assert (members.count("work"), shown("work")) == (0, ("WorkloadHeld", 0))
    hold("work", held=False)
    worker.settle(2)
    assert (members.count("work"), shown("work")) == (2, ("running", 2))
    assert not karmada.workload("work")["metadata"].get("annotations")


def test_what_ran_comes_back_though_its_scale_up_cannot(worker, karmada, members):
    start(worker, kind="Deployment", spec=WITH_CLAIM)
    karmada.scale("work", 10)
    worker.settle()
    requeue("work")
    worker.settle(6)
    assert (members.count("work"), shown("work"), row("work").attempts) == (2, ("NeverFits", 2), 2)


def test_a_job_that_ends_as_it_is_stopped_is_let_go(worker, karmada, members):
    start(worker)
    members.silent.add("work")
    stop_and_hold(worker)
    karmada.finish("work")
    worker.settle()
    assert (shown("work"), row("work").outcome, karmada.is_suspended("work")) == (
        ("finished", 0),
        "succeeded",
        False,
    )


@pytest.mark.parametrize(
    ("spec", "succeeded", "moves"), [({}, 0, True), ({}, 3, False), (WITH_CLAIM, 0, False)]
)
def test_it_leaves_a_held_cluster_only_if_nothing_is_lost(worker, karmada, members, spec, succeeded, moves):
    start(worker, spec={"completions": 20, **spec})
    [home] = karmada.placed("work")
    members.succeeded["work"] = {home: succeeded}
    hold_cluster(home)
    worker.settle()
    requeue("work")
    worker.settle(6)
    if moves:
        assert (members.count("work"), home in karmada.placed("work")) == (2, False)
    else:
        assert (shown("work"), karmada.placed("work")) == (("NoCluster", 0), {home: 0})
        hold_cluster(home, held=False)
        worker.settle()
        assert (members.pods["work"], members.succeeded["work"]) == ({home: 2}, {home: succeeded})


def test_clearing_its_suspend_field_does_not_send_it_back_to_a_held_cluster(worker, karmada, members):
    start(worker, "suspend", spec={"completions": 20})
    hold_cluster("member1")
    requeue("work")
    worker.settle()
    worker.settle(6)
    assert (karmada.placed("work"), members.pods["work"]) == ({"member2": 2}, {"member2": 2})
    assert actions_of("work") == ["released", "stopped", "released"]
    assert (shown("work"), row("work").attempts) == (("running", 2), 2)


@each_method
def test_a_stop_adds_no_wait_to_the_start_of_its_timeline(worker, karmada, members, method):
    start(worker, method)
    stop_and_hold(worker)
    assert actions_of("work") == ["released", "stopped"]


def test_a_stopped_workload_lets_go_of_a_cluster_that_leaves(worker, karmada, members):
    start(worker, kind="Deployment", placement=DIVIDED)
    stop_and_hold(worker)
    karmada.put(paths.CLUSTERS, builders.cluster("member2", terminating=True))
    worker.settle()
    assert karmada.placed("work") == {"member1": 0}
    hold("work", held=False)
    worker.settle()
    assert members.pods["work"] == {"member1": 2}


def raise_requests_while_falling_asleep(worker, trouble, keep):
    add_queue(cpu=4)
    worker.karmada.submit("web", 3, kind="Deployment", placement=ONE)
    worker.settle()
    trouble.add("web")
    override("web", sleep_replicas=keep)
    worker.settle()
    worker.karmada.edit("web", {"spec": {"template": pod_template(2)}})
    worker.settle()


def test_woken_before_its_stop_is_done_it_queues_for_requests_raised_meanwhile(worker, karmada, members):
    raise_requests_while_falling_asleep(worker, members.silent, keep=0)
    override("web", sleep_replicas=None)
    worker.settle()
    assert (karmada.cpus("web"), shown("web")) == (0, ("Stopping", 3))
    members.silent.clear()
    worker.settle(6)
    assert (karmada.cpus("web"), shown("web")) == (0, ("NeverFits", 0))


def test_a_refused_stop_is_undone_only_once_its_requests_are_as_they_were(worker, karmada, members):
    raise_requests_while_falling_asleep(worker, members.refusing_counts, keep=0)
    worker.settle(61)
    assert (karmada.cpus("web"), shown("web")) == (0, ("Stopping", 3))
    karmada.edit("web", {"spec": {"template": pod_template(1)}})
    worker.settle(6)
    assert (karmada.cpus("web"), shown("web")) == (3, ("running", 3))


def test_an_edit_stays_held_when_the_stop_that_it_came_during_is_undone(worker, karmada, members):
    raise_requests_while_falling_asleep(worker, members.silent, keep=1)
    override("web", sleep_replicas=None)
    worker.settle()
    assert names.STOPPED not in karmada.binding("web")["metadata"]["annotations"]

    # Karmada resets the suspension at each edit, and the gate renews it only on a binding that is marked.
    karmada.scale("web", 4)
    worker.settle()
    assert (karmada.cpus("web"), shown("web")) == (3, ("NeverFits", 3))
