"""What the API shows of the tree, loans and preemptions."""

import pytest

from queues.models import Event, Federation, Hold
from tests import rows


@pytest.fixture(autouse=True)
def _department(db):
    rows.department()


def some(client, path, *names):
    found = client.read(path)
    return tuple(found[name] for name in names)


def test_a_queue_shows_what_it_borrows_and_lends(api):
    names = ("effective_guarantee", "borrowed", "lent")
    assert some(api, "queues/batch/", *names) == ({"cpu": "4"}, {"cpu": "2"}, {})
    assert some(api, "queues/research/", *names) == ({"cpu": "4"}, {}, {"cpu": "2"})
    # Nothing above it has a capacity, so it has nothing to compete for.
    assert some(api, "queues/dept/", *names) == ({}, {}, {})


def test_a_parent_sums_all_below_it(api):
    rows.queue("company")
    rows.queue("dept", parent="company")
    rows.queue_status("research", wanted={"cpu": "3"}, counts={"running": 1, "pending": 2})
    assert some(api, "queues/company/", "used", "wanted", "running", "pending") == (
        {"cpu": "7"},
        {"cpu": "3"},
        2,
        2,
    )


def test_a_parents_hold_is_shown_on_a_child_but_does_not_become_the_childs_own(api):
    api.post("queues/dept/hold/", {})
    child = api.read("queues/batch/")
    assert (child["held"], child["held_above"]) == (False, "dept")
    assert api.put("queues/batch/", child).status_code == 200
    assert list(Hold.objects.values_list("target", flat=True)) == ["dept"]


def test_the_filter_queue_covers_all_below_a_parent(api):
    for name in ("research", "batch", "default"):
        rows.workload(name, queue=name)
        Event.objects.create(queue=name)
    assert api.column("workloads/?queue=dept") == ["research", "batch"]
    assert api.column("workloads/?queue=batch") == ["batch"]
    assert api.column("events/?queue=dept", "queue") == ["batch", "research"]


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ({"queue": "batch", "traits": rows.STOPPABLE_JOB}, (True, True, None)),
        ({"queue": "batch", "charged": {"memory": "1Gi"}}, (False, False, None)),
        ({"queue": "batch", "traits": {"stoppable": True}}, (True, False, None)),
        ({"queue": "research", "traits": rows.ELASTIC_JOB}, (False, True, 2)),
        ({"queue": "batch", "traits": rows.STOPPABLE_JOB, "state": "finished"}, (False, False, None)),
    ],
    ids=["job", "other-resource", "service", "elastic", "finished"],
)
def test_a_workload_says_whether_it_borrows_and_may_be_preempted(api, values, shown):
    rows.running(**values)
    assert some(api, "workloads/team/job-job/", "borrowing", "preemptible", "min_replicas") == shown


@pytest.mark.parametrize("queue", ["research", "batch"])
def test_who_got_the_room_is_named_only_to_those_who_may_see_it(api, limited, queue):
    winner = rows.running("winner", queue=queue).key
    victim = rows.workload(queue="research", reason="Preempted", detail=winner, preempted_by=winner).key
    Event.objects.create(
        action="preempted", queue="research", workload=victim, for_workload=winner, for_queue=queue
    )
    for client, sees in ((api, True), (limited, queue == "research")):
        [event] = client.read("events/?action=preempted")["results"]
        assert (event["for_workload"], event["for_queue"]) == ((winner, queue) if sees else ("", ""))
        workload = client.read(f"workloads/{victim}/")
        assert (workload["preempted_by"] == winner, winner in str(workload)) == (sees, sees)


def test_guarantees_that_the_clusters_cannot_keep_are_shown(api, limited):
    Federation.objects.update(follow_clusters=True)
    rows.federation_status(offered={"cpu": "6"})
    assert (api.read("federation/")["oversold"], limited.read("federation/")["oversold"]) == (
        {"cpu": "8"},
        {},
    )
    assert limited.read("queues/research/")["effective_guarantee"] == {"cpu": "3"}
