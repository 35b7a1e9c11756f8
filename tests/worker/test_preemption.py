"""Lending room and taking it back, through the whole worker."""

import pytest

from queues.core import names
from queues.core.admission.scope import Scope
from queues.karmada import installation, paths
from queues.karmada.client import ApiError
from queues.models import Event, QueueStatus
from queues.services import holds
from queues.services.queues import definitions
from tests.services.support import ADMIN
from tests.worker.memory_karmada import pod_template
from tests.worker.stepped_worker import add_queue, requeue, row, shown
from tests.worker.test_stopping import BY_METHOD, DIVIDED, ONE, WITH_CLAIM, each_method, hold

ELASTIC = {names.MIN_REPLICAS: "2"}


@pytest.fixture
def dept(worker, members):
    """A department of 8 CPUs. `team` borrows, and `other` is guaranteed 4."""
    add_queue("dept", 8, namespaces=[])
    add_queue("team", parent="dept")
    add_queue("other", parent="dept", guarantee={"cpu": 4})


def edit(queue, **values):
    definitions.update(actor=ADMIN, name=queue, values=values)


def run(worker, name, replicas, **given):
    worker.karmada.submit(name, replicas, **{"placement": ONE, **given})
    settle(worker)


def settle(worker):
    worker.settle()
    worker.settle(6)


def fill(worker):
    for name in ("a", "b", "c", "d"):
        run(worker, name, 2)


def victims():
    events = Event.objects.filter(action="preempted").order_by("id")
    return [key.partition("/")[2].partition("-")[0] for key in events.values_list("workload", flat=True)]


@each_method
def test_the_newest_borrower_gives_way_and_resumes(worker, karmada, members, dept, method):
    edit("team", preemptible="all")
    run(worker, "older", 6)
    run(worker, "work", 2, **BY_METHOD[method])
    placed = karmada.placed("work")

    run(worker, "owner", 2, namespace="other")

    assert (victims(), shown("work"), members.count("owner")) == (["work"], ("Preempted", 0), 2)
    assert row("work").preempted_by == row("work").detail == "other/owner-job"
    event = Event.objects.get(action="preempted")
    assert (event.for_workload, event.for_queue, "owner" in event.text) == ("other/owner-job", "other", False)

    karmada.finish("owner")
    settle(worker)
    assert (shown("work"), row("work").preempted_by, row("work").attempts) == (("running", 2), "", 2)
    assert karmada.placed("work") == placed or method == "remove"


@pytest.mark.parametrize("restart", [False, True])
def test_the_freed_room_belongs_to_the_job_that_it_was_freed_for(worker, karmada, members, dept, restart):
    edit("team", preempt_lower_priority=True, order="fifo", priority=0)
    edit("other", priority=9, guarantee={})
    fill(worker)
    members.silent.add("d")
    run(worker, "urgent", 2, labels={names.PRIORITY: "5"})
    run(worker, "rival", 2, namespace="other")
    assert (shown("urgent"), shown("d")) == (("Preempting", 0), ("Stopping", 2))

    members.silent.clear()
    members.reconcile()
    if restart:
        worker.restart()
    settle(worker)

    assert (shown("urgent"), shown("rival"), victims()) == (("running", 2), ("QueueFull", 0), ["d"])


def test_a_new_leader_stops_the_victim_that_the_last_one_chose(worker, karmada, members, dept):
    fill(worker)
    karmada.submit("owner", 2, namespace="other", placement=ONE)
    worker.decide()
    assert worker.unsent
    worker.unsent.clear()
    karmada.edit("a", {"metadata": {"labels": {names.PRIORITY: "-5"}}})

    worker.restart()
    settle(worker)

    assert (victims(), shown("owner")) == (["d"], ("running", 2))


def test_another_victim_is_sought_when_one_stays_silent(worker, members, dept):
    fill(worker)
    members.silent.add("d")
    run(worker, "owner", 2, namespace="other")
    assert shown("owner") == ("Preempting", 0)
    assert QueueStatus.objects.get(name="team").used["cpu"] == 8000

    worker.settle(61)

    assert (victims(), shown("owner"), shown("d")) == (["d", "c"], ("running", 2), ("Stopping", 2))


def test_another_victim_is_sought_when_members_refuse(worker, members, dept):
    fill(worker)
    members.refusing_all.add("d")

    run(worker, "owner", 2, namespace="other")
    for _ in range(3):
        worker.settle(6)

    assert [members.count(name) for name in ("c", "d", "owner")] == [0, 2, 2]


def test_another_victim_is_sought_when_karmada_refuses_the_stop(worker, karmada, members, dept):
    fill(worker)
    patch = karmada.patch

    def refusing(path, *arguments, **more):
        if path.endswith("/d-job"):
            raise ApiError(403, "a webhook says no")
        return patch(path, *arguments, **more)

    karmada.patch = refusing
    run(worker, "owner", 2, namespace="other")
    settle(worker)

    assert (victims(), shown("d"), shown("owner")) == (["c"], ("running", 2), ("running", 2))


@pytest.mark.parametrize("leaves", ["deleted", "held", "queue held"])
def test_victims_resume_in_their_old_order_if_the_job_leaves(worker, karmada, members, dept, leaves):
    fill(worker)
    run(worker, "later", 2)
    members.silent.add("d")
    run(worker, "owner", 4, namespace="other")
    assert shown("c") == ("Preempted", 0)

    if leaves == "deleted":
        karmada.discard("owner")
    elif leaves == "held":
        hold("owner")
    else:
        holds.set_held(actor=ADMIN, scope="queue", target="other", held=True)
    settle(worker)
    members.silent.clear()
    settle(worker)

    assert [members.count(name) for name in ("c", "d", "later")] == [2, 2, 0]


def test_nothing_is_stopped_while_the_worker_only_observes(worker, dept):
    fill(worker)
    edit("team", min_runtime_seconds=600)
    run(worker, "owner", 2, namespace="other")
    assert QueueStatus.objects.get(name="other").entitled_since

    worker.restart(observe_only=True)
    worker.settle(700)
    assert victims() == []

    worker.restart(observe_only=False)
    settle(worker)
    assert (victims(), QueueStatus.objects.get(name="other").entitled_since) == (["d"], None)


def test_a_job_that_could_not_be_stopped_where_it_may_land_does_not_borrow(worker, karmada, dept):
    karmada.may_preempt = False
    run(worker, "spread", 6, placement=DIVIDED, spec={"completions": 9})
    assert (shown("spread"), "karmada-queues-preempt" in row("spread").detail) == (("CannotBorrow", 0), True)

    karmada.may_preempt = True
    worker.settle(61)

    assert shown("spread") == ("running", 6)


def test_growth_that_passes_takes_its_room_back(worker, karmada, members, dept):
    karmada.put(paths.NAMESPACES, {"metadata": {"name": "other", "labels": {names.SCALE_UPS: "pass"}}})
    run(worker, "web", 2, namespace="other", kind="Deployment")
    for name in ("a", "b", "c"):
        run(worker, name, 2)

    karmada.scale("web", 4)
    settle(worker)

    assert (victims(), members.count("web"), shown("c")) == (["c"], 4, ("Preempted", 0))


def test_an_elastic_job_starts_with_what_fits_shrinks_and_grows_again(worker, karmada, members, dept):
    run(worker, "wide", 12, labels=ELASTIC, spec={"completions": 40, **WITH_CLAIM})
    (cluster,) = karmada.placed("wide")
    assert (shown("wide"), row("wide").replicas) == (("QueueFull", 8), 12)

    run(worker, "owner", 3, namespace="other")
    assert (karmada.placed("wide"), shown("wide"), shown("owner")) == (
        {cluster: 5},
        ("Preempted", 5),
        ("running", 3),
    )

    karmada.finish("owner")
    settle(worker)
    assert (karmada.placed("wide"), shown("wide")) == ({cluster: 8}, ("QueueFull", 8))

    edit("dept", capacity={"cpu": 20})
    settle(worker)
    assert (karmada.placed("wide"), shown("wide"), row("wide").attempts) == (
        {cluster: 12},
        ("running", 12),
        1,
    )
    assert (
        not {names.SHRUNK, names.STOPPED, names.LOWERED}
        & karmada.binding("wide")["metadata"]["annotations"].keys()
    )


def test_a_shrunk_job_can_be_requeued_and_keeps_its_time_limit(worker, karmada, members, dept):
    edit("team", max_runtime_seconds=1000)
    run(worker, "wide", 8, labels=ELASTIC, spec={"completions": 40, **WITH_CLAIM})
    run(worker, "owner", 3, namespace="other")
    requeue("wide")
    settle(worker)
    assert (members.count("wide"), row("wide").attempts) == (5, 2)

    worker.settle(1000)

    assert shown("wide") == ("TimeLimit", 0)


@pytest.mark.parametrize("placement", [DIVIDED, {}], ids=["divided", "duplicated"])
def test_an_elastic_service_keeps_every_cluster_as_it_shrinks_and_grows(
    worker, karmada, members, dept, placement
):
    edit("team", elastic=True, preemptible="all")
    run(worker, "web", 20, kind="Deployment", placement=placement, spec=WITH_CLAIM)
    placed = karmada.placed("web")
    assert (len(placed), members.count("web")) == (2, 8)

    run(worker, "one", 2, namespace="other")
    run(worker, "two", 2, namespace="other")
    assert (karmada.placed("web").keys(), members.count("web")) == (placed.keys(), 4)

    karmada.finish("one")
    settle(worker)
    assert members.count("web") == 6
    karmada.finish("two")
    settle(worker)
    assert karmada.placed("web") == placed


def test_an_elastic_job_that_its_owner_resumes_takes_what_fits(worker, karmada, members, dept):
    run(worker, "wide", 12, labels=ELASTIC, spec={"completions": 40})
    for suspend, pods in ((True, 0), (False, 8)):
        karmada.edit("wide", {"spec": {"suspend": suspend}})
        settle(worker)
        assert (members.count("wide"), shown("wide")[1]) == (pods, pods)


def test_elastic_work_asks_for_no_more_than_its_clusters_could_hold(worker, karmada, members):
    add_queue()
    packed = {
        "replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}
    }

    run(worker, "wide", 5000, labels=ELASTIC, placement=packed)

    assert (shown("wide")[0], 2 <= members.count("wide") < 5000) == ("NoCluster", True)


@pytest.mark.parametrize(
    ("count", "given", "flag"),
    [("two", {}, "BadMinReplicas"), ("0", {}, "BadMinReplicas"), ("2", {"placement": DIVIDED}, "NotElastic")],
)
def test_a_minimum_that_cannot_be_used_is_flagged(worker, dept, count, given, flag):
    run(worker, "wide", 12, labels={names.MIN_REPLICAS: count}, spec={"completions": 40}, **given)

    assert (shown("wide"), row("wide").flag_list) == (("NeverFits", 0), [flag])


def test_uninstall_gives_a_shrunk_job_all_its_replicas_where_it_runs(
    worker, karmada, members, dept, monkeypatch
):
    monkeypatch.setattr(installation, "PAUSE_BETWEEN_LISTS", 0)
    run(worker, "wide", 12, labels=ELASTIC, spec={"completions": 40})
    run(worker, "owner", 3, namespace="other")
    (cluster,) = karmada.placed("wide")

    installation.release_all(karmada, [Scope()], lambda batch: None)

    assert (karmada.placed("wide"), karmada.is_suspended("wide")) == ({cluster: 12}, False)
    assert names.SHRUNK not in karmada.binding("wide")["metadata"]["annotations"]


def test_a_victim_that_has_only_just_started_frees_its_room_at_once(worker, karmada, members, dept):
    karmada.submit("work", 8, placement=ONE)
    worker.settle()

    karmada.submit("owner", 2, namespace="other", placement=ONE)
    worker.settle()

    assert (shown("work"), shown("owner")) == (("Preempted", 0), ("running", 2))


@pytest.mark.parametrize("obeyed", [True, False])
def test_a_shrink_that_meets_a_held_edit_ends_either_way(worker, karmada, members, dept, obeyed):
    edit("team", elastic=True, preemptible="all")
    run(worker, "web", 8, kind="Deployment")
    members.silent.add("web")
    run(worker, "owner", 2, namespace="other")

    karmada.edit("web", {"spec": {"template": pod_template(2)}})
    members.silent -= {"web"} if obeyed else set()
    worker.settle()
    worker.settle(61)
    settle(worker)

    assert (row("web").stopped, shown("web")[1], karmada.cpus("web")) == ("", *[6 if obeyed else 8] * 2)
    assert members.count("owner") == (2 if obeyed else 0)


def test_larger_requests_reach_the_members_together_with_their_lower_count(worker, karmada, members, dept):
    edit("team", preemptible="all")
    run(worker, "web", 6, kind="Deployment")
    karmada.edit("web", {"spec": {"replicas": 4, "template": pod_template(2)}})

    worker.settle(controllers=False)

    assert karmada.cpus("web") == 8
