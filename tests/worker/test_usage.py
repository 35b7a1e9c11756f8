"""What the leader records of usage, against the test's own clock."""

from datetime import UTC, datetime

import pytest

from queues.core.usage.records import milliseconds
from queues.karmada.client import ApiError
from queues.karmada.reflector import Health
from queues.models import Pool
from queues.models.usage import UsageInterval
from queues.services.edits import editing
from queues.services.queues import definitions
from queues.services.usage import summing
from tests import builders, usage
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, override, requeue
from tests.worker.test_pools import add_cluster, add_pools, only
from tests.worker.test_stopping import ONE

FAILED = {"conditions": [{"type": "Failed", "status": "True"}]}


@pytest.fixture(autouse=True)
def _queues(worker, members):
    add_queue("dept", 8, namespaces=[])
    add_queue("team", parent="dept")
    add_queue("other", parent="dept", guarantee={"cpu": 4})
    worker.settle()


def wait(worker, seconds):
    """Let the worker act on what has just been done, and go on until so many seconds have passed."""
    end = worker.clock.seconds + seconds
    worker.settle()
    while worker.clock.seconds < end:
        worker.clock.seconds = min(end, worker.clock.seconds + 20)
        worker.decide()
        worker.send()


def report(worker, group_by="queue", **more):
    when = milliseconds(worker.clock.now())
    summing.catch_up()
    return usage.report("2020-01", "2999-01", group_by, when=when, **more)


def seconds(worker, group_by="queue", name="hours", **more):
    found = usage.column(report(worker, group_by, subtotals="false", **more), name)
    return {key: hours * 3600 for key, hours in found.items() if hours}


def about(expected, slack=1):
    return pytest.approx(expected, abs=slack)


def endings():
    return list(UsageInterval.objects.order_by("start").values_list("ending", flat=True))


def stamp(worker):
    return datetime.fromtimestamp(worker.clock.now(), UTC).isoformat()


@pytest.mark.parametrize("ending", ["succeeded", "failed", "deleted"])
def test_a_job_is_counted_until_it_ends(worker, karmada, members, ending):
    karmada.submit("job", 2)
    wait(worker, 100)
    members.silent.add("job")
    if ending == "deleted":
        karmada.discard("job")
    else:
        karmada.report("job", **FAILED if ending == "failed" else builders.COMPLETE)
    wait(worker, 50)
    total = report(worker).total
    assert (seconds(worker), endings()) == (about({"team": 200}), [ending])
    assert {name for name, count in total.jobs.items() if count} == {"released", ending}
    assert not total.hours("never_ready_hours") and not total.hours("estimated_hours")


def test_a_service_is_counted_as_it_scales_sleeps_and_moves(worker, karmada):
    karmada.submit("web", 1, kind="Deployment", placement=ONE)
    wait(worker, 40)
    karmada.scale("web", 3)
    wait(worker, 40)
    override("web", sleep_replicas=0)
    wait(worker, 40)
    override("web", sleep_replicas=None)
    wait(worker, 40)
    add_queue("open", namespaces=[])
    override("web", queue="open")
    wait(worker, 40)
    karmada.scale("web", 0)
    wait(worker, 40)
    assert seconds(worker) == about({"team": 280, "open": 120}, 3)
    assert endings() == ["resized", "sleep", "moved", "zero"]
    assert not any(report(worker).total.jobs.values())


def test_a_borrower_is_counted_until_it_is_preempted_and_waits_are_kept(worker, karmada):
    karmada.submit("borrower", 6, placement=ONE)
    wait(worker, 60)
    karmada.submit("owner", 4, namespace="other", placement=ONE)
    wait(worker, 20)
    worker.settle()
    dept, other, team = report(worker).rows
    assert seconds(worker, name="borrowed_hours") == about({"team": 360}, 6) == seconds(worker, queue="team")
    assert (team.jobs["preempted"], dept.jobs["released"], endings()) == (1, 2, ["preempted", ""])
    assert 0 < other.median_wait < 2


def test_labels_group_the_time_in_which_the_work_had_them(worker, karmada, settings):
    worker.restart(usage_labels=("project",))
    settings.KQ = worker.config
    karmada.submit("job", labels={"project": "search", "ignored": "x"})
    karmada.submit("plain")
    wait(worker, 30)
    karmada.edit("job", {"metadata": {"labels": {"project": "speech"}}})
    wait(worker, 20)
    assert seconds(worker, "label:project") == about({"search": 30, "speech": 20, "": 50})
    assert seconds(worker, "workload", labels="project=speech") == about({"team/job-job": 20})


def test_only_a_run_with_no_ready_pod_is_never_ready(worker, karmada, members):
    members.never_ready |= {"stuck", "slow"}
    for name in ("stuck", "slow"):
        karmada.submit(name, kind="Deployment", placement=ONE)
    wait(worker, 20)
    karmada.scale("slow", 2)
    wait(worker, 20)
    worker.restart()
    members.never_ready.remove("slow")
    wait(worker, 20)
    assert seconds(worker, "workload", "never_ready_hours") == about({"team/stuck-deployment": 60})

    # Its second run is judged afresh.
    requeue("slow")
    members.never_ready.add("slow")
    karmada.discard("stuck")
    wait(worker, 30)
    found = seconds(worker, "workload", "never_ready_hours")
    assert found == about({"team/stuck-deployment": 60, "team/slow-deployment": 60}, 3)


def test_moving_or_deleting_a_queue_leaves_its_past(worker, karmada):
    karmada.submit("job")
    wait(worker, 30)
    definitions.update(actor=ADMIN, name="team", values={"parent": None})
    wait(worker, 20)
    karmada.discard("job")
    wait(worker, 5)
    definitions.delete(actor=ADMIN, name="team")
    wait(worker, 5)
    found = {key: hours * 3600 for key, hours in usage.column(report(worker)).items()}
    assert found == about({"dept": 30, "team": 50, "other": 0})


def test_work_is_counted_in_the_pools_where_it_was(worker, karmada):
    add_pools(karmada)
    karmada.submit("copied", kind="Deployment", placement=only("h1", "a1", placement=builders.DUPLICATED))
    karmada.submit("anywhere", 3, placement=only("h2", "a1", placement=ONE))
    wait(worker, 100)
    (cluster,) = karmada.placed("anywhere")
    pool = "h100" if cluster == "h2" else "a100"
    # Until it is placed, it holds room in both pools, and is counted once.
    assert seconds(worker, "pool", workload="team/anywhere-job") == about({"": 1, pool: 299})

    add_cluster(karmada, "h1", "a100")
    wait(worker, 50)
    with editing():
        Pool.objects.all().delete()
    wait(worker, 20)
    assert seconds(worker, "pool", workload="team/copied-deployment") == about(
        {"h100": 100, "a100": 200, "": 40}
    )


@pytest.mark.parametrize("outage", ["worker", "watch"])
def test_missed_time_is_filled_from_karmadas_timestamps(worker, karmada, members, outage):
    members.silent.add("ends")
    for name in ("ends", "deleted", "goes-on"):
        karmada.submit(name)
    karmada.submit("shrinks", 3, kind="Deployment")
    wait(worker, 20)
    if outage == "watch":
        worker.leader._take(Health("bindings", ApiError(500, "down")))
        worker.run_pass()

    worker.clock.seconds += 100
    karmada.report("ends", **builders.COMPLETE, completionTime=stamp(worker))
    karmada.discard("deleted")
    karmada.scale("shrinks", 1)
    karmada.schedule()
    karmada.edit_binding("shrinks", {"status": {"lastScheduledTime": stamp(worker)}})
    karmada.submit("waited")
    worker.clock.seconds += 200
    if outage == "watch":
        worker.leader._take(Health("bindings", None))
    else:
        worker.restart()
    wait(worker, 10)

    missed = {"team/ends-job": 100, "team/goes-on-job": 300, "team/shrinks-deployment": 500}
    watched = {"team/ends-job": 20, "team/goes-on-job": 30, "team/shrinks-deployment": 70}
    estimated = seconds(worker, "workload", "estimated_hours")
    assert estimated.pop("team/waited-job", 0) < 0.1 and estimated == about(missed)
    expected = {key: missed[key] + watched[key] for key in missed} | {
        "team/deleted-job": 20,
        "team/waited-job": 10,
    }
    assert seconds(worker, "workload") == about(expected)
    assert report(worker).total.jobs == {
        "released": 4,
        "succeeded": 1,
        "failed": 0,
        "deleted": 1,
        "preempted": 0,
    }


def test_a_job_that_ran_wholly_unseen_is_counted_once(worker, karmada, members):
    members.silent.add("job")
    karmada.submit("job", 2)
    worker.decide()
    worker.send()
    karmada.schedule()
    assert not UsageInterval.objects.exists()
    worker.clock.seconds += 100
    karmada.report("job", **builders.COMPLETE, completionTime=stamp(worker))
    for _ in range(2):
        worker.clock.seconds += 50
        worker.restart()
        wait(worker, 5)
        assert seconds(worker) == about({"team": 200}) == seconds(worker, name="estimated_hours")
    assert report(worker).total.jobs["released"] == 1
