"""The four rules by which work that cannot run gives its room back, and holds on clusters."""

import pytest

from queues.core import names
from queues.karmada import paths
from queues.models import Event, Hold
from queues.services import holds
from tests import builders
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, hold_cluster, row, shown
from tests.worker.test_stopping import DIVIDED, ONE, WITH_CLAIM, actions_of

ON_MEMBER1 = {**DIVIDED, "clusterAffinity": {"clusterNames": ["member1"]}}
# Karmada does not check the room for static weights, though its stand-in here does.
UNCHECKED = {
    **ON_MEMBER1,
    "replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"},
}
SMALL = {"allocatable": {"cpu": "4"}}


def resume(name):
    assert holds.resume(actor=ADMIN, scope="workload", target=row(name).uid)


@pytest.mark.parametrize(
    ("cluster", "says"),
    [
        ({"taints": [{"key": "repair", "effect": "NoSchedule"}]}, "member1 is tainted"),
        ({"ready": False}, "member1 is not ready"),
        (SMALL, "fit 4 of its 6 replicas"),
        ({"terminating": True}, "matches too few clusters"),
    ],
)
def test_work_that_no_cluster_can_take_waits_out_of_line(worker, karmada, cluster, says):
    add_queue(cpu=6)
    karmada.put(paths.CLUSTERS, builders.cluster("member1", **cluster))
    karmada.submit("stuck", 6, placement=ON_MEMBER1)
    karmada.submit("next", 6)
    worker.settle()
    assert (shown("stuck"), shown("next")) == (("NoCluster", 0), ("running", 6))
    assert says in row("stuck").detail
    karmada.finish("next")
    karmada.put(paths.CLUSTERS, builders.cluster("member1"))
    worker.settle()
    assert shown("stuck") == ("running", 6)


def test_unplaced_work_is_taken_back_for_longer_each_time_or_until_the_clusters_change(worker, karmada):
    add_queue(cpu=6)
    karmada.put(paths.CLUSTERS, builders.cluster("member1", **SMALL))
    karmada.submit("stuck", 6, placement=UNCHECKED)
    worker.settle()
    karmada.submit("next", 1)
    for pause in (60, 120):
        worker.settle(50)
        assert shown("stuck") == ("Unschedulable", 6)
        worker.settle(10)
        assert (shown("stuck"), shown("next")[0]) == (
            ("Backoff", 0),
            "running" if pause == 60 else "finished",
        )
        assert pause - 5 < row("stuck").retry_at.timestamp() - worker.clock.now() <= pause
        karmada.finish("next")
        worker.restart()
        worker.settle(60)
    assert shown("stuck") == ("Backoff", 0)
    karmada.put(paths.CLUSTERS, builders.cluster("member1"))
    worker.settle()
    assert (shown("stuck"), karmada.binding("stuck")["spec"]["placement"]) == (("running", 6), UNCHECKED)
    assert actions_of("stuck").count("taken back") == 2
    assert "waiting" not in actions_of("stuck")


def test_a_scale_up_is_taken_back_without_touching_what_runs(worker, karmada, members):
    add_queue(cpu=500)
    karmada.put(paths.CLUSTERS, builders.cluster("member1", **SMALL))
    karmada.submit("web", 2, kind="Deployment", placement=UNCHECKED)
    worker.settle()
    karmada.scale("web", 500)
    worker.settle()
    worker.settle(60)
    assert (shown("web"), karmada.placed("web"), row("web").replicas) == (("Backoff", 2), {"member1": 2}, 500)


def test_without_a_timeout_work_that_does_not_start_is_only_flagged(worker, karmada, members):
    members.never_ready.add("stuck")
    karmada.submit("stuck", 2)
    worker.settle()
    worker.settle(290)
    assert (row("stuck").flag_list, row("stuck").ready_replicas) == ([], 0)
    worker.settle(10)
    assert (shown("stuck"), row("stuck").flag_list) == (("running", 2), ["NotStarted"])
    members.never_ready.clear()
    worker.settle()
    assert (row("stuck").flag_list, row("stuck").ready_replicas) == ([], 2)


@pytest.mark.parametrize("spec", [{}, WITH_CLAIM], ids=["afresh", "where its volume is"])
def test_work_that_does_not_start_gives_way_and_is_held_after_its_attempts(worker, karmada, members, spec):
    add_queue(cpu=2, start_timeout_seconds=30, max_attempts=2)
    members.never_ready.add("stuck")
    karmada.submit("stuck", 2, placement=ONE, spec=spec)
    karmada.submit("next", 2)
    worker.settle()
    worker.settle(30)
    assert (shown("stuck"), members.count("next")) == (("Backoff", 0), 2)
    karmada.finish("next")
    worker.settle(60, controllers=False)
    assert bool(karmada.placed("stuck")) == bool(spec)
    worker.settle()
    worker.settle(30)
    worker.restart()
    worker.settle(3600)
    assert (shown("stuck"), row("stuck").attempts) == (("WorkloadHeld", 0), 2)
    assert "in 2 of 2 attempts" in Hold.objects.get().why
    members.never_ready.clear()
    resume("stuck")
    worker.settle()
    worker.settle(30)
    assert (shown("stuck"), row("stuck").attempts) == (("running", 2), 3)


def test_a_service_that_was_ready_is_not_stopped_when_it_turns_unready(worker, karmada, members):
    add_queue(start_timeout_seconds=30, max_runtime_seconds=30)
    karmada.submit("web", 2, kind="Deployment")
    worker.settle()
    members.never_ready.add("web")
    worker.restart()
    worker.settle(100)
    assert (members.count("web"), row("web").flag_list) == (2, [])


@pytest.mark.parametrize(("own", "limit"), [("", 600), ("5m", 300), ("1h", 600), ("soon", 600)])
def test_a_job_is_held_at_its_time_limit_and_resuming_grants_that_long_again(
    worker, karmada, members, own, limit
):
    add_queue(max_runtime_seconds=600)
    karmada.submit("long", 2, placement=ONE, labels={names.MAX_RUNTIME: own})
    worker.settle()
    assert ("BadMaxRuntime" in row("long").flag_list) == (own == "soon")
    for _ in range(2):
        worker.settle(limit - 10)
        assert members.count("long") == 2
        worker.settle(10)
        worker.restart()
        worker.settle(5000)
        assert (members.count("long"), shown("long")) == (0, ("TimeLimit", 0))
        resume("long")
        worker.settle()


def test_time_spent_suspended_does_not_count(worker, karmada, members):
    add_queue(max_runtime_seconds=600)
    karmada.submit("long", 2, placement=ONE)
    worker.settle()
    for seconds, suspend in ((400, True), (5000, False)):
        worker.settle(seconds)
        karmada.edit("long", {"spec": {"suspend": suspend}})
        worker.settle()
    assert members.count("long") == 2
    assert 190 < row("long").runtime_left < 200


def test_the_timeline_names_what_waiting_work_wants_only_if_it_wants_something(worker, karmada, members):
    add_queue(cpu=2)
    karmada.submit("paused", 2, placement=ONE)
    karmada.submit("next", 1, placement=ONE)
    worker.settle()
    karmada.edit("paused", {"spec": {"suspend": True}})
    worker.settle()

    def text(name):
        return Event.objects.filter(uid=row(name).uid, action="waiting").latest("id").text

    assert text("paused") == "suspended by its owner"
    assert text("next").startswith("queue full, wanting 1 cpu")


def test_a_held_cluster_gets_nothing_new_and_keeps_what_it_has(worker, karmada, members):
    karmada.submit("old", 2, kind="Deployment", placement=DIVIDED)
    worker.settle()
    hold_cluster("member1")
    karmada.submit("new", 4, placement=DIVIDED)
    karmada.submit("only-there", 1, placement=ON_MEMBER1)
    karmada.scale("old", 4)
    worker.settle()
    assert (karmada.placed("new"), karmada.placed("old")) == ({"member2": 4}, {"member1": 1, "member2": 1})
    assert (shown("only-there"), shown("old")) == (("NoCluster", 0), ("NoCluster", 2))
    hold_cluster("member1", held=False)
    worker.settle()
    assert (karmada.pods("only-there"), karmada.pods("old")) == (1, 4)


def test_a_copy_for_a_cluster_that_is_no_longer_held_waits_for_room(worker, karmada, members):
    add_queue(cpu=4)
    worker.settle()
    hold_cluster("member1")
    karmada.submit("web", 2, kind="Deployment", placement={})
    karmada.submit("job", 2)
    worker.settle()
    assert (karmada.placed("web"), shown("web"), shown("job")) == (
        {"member2": 2},
        ("running", 2),
        ("running", 2),
    )
    hold_cluster("member1", held=False)
    worker.settle()
    assert (karmada.placed("web"), shown("web")) == ({"member2": 2}, ("QueueFull", 2))
    karmada.finish("job")
    worker.settle()
    assert (karmada.pods("web"), karmada.binding("web")["spec"]["placement"]) == (4, {})
