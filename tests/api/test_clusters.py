from datetime import timedelta

import pytest
from django.utils import timezone

from queues.models import Cluster, Event, Hold, Override
from queues.services import holds
from tests import rows
from tests.api.support import detail, refusal

DRAIN = "clusters/member1/drain/"


def on(*clusters, replicas=1, ended=False):
    return [{"name": name, "replicas": replicas, "ended": ended} for name in clusters]


def names(plan):
    return {group: [each["name"] for each in found] for group, found in plan.items() if group != "hold"}


def requeued():
    return set(Override.objects.exclude(requeue_run=None).values_list("uid", "requeue_run"))


def test_a_cluster_shows_its_room_its_taints_and_what_each_queue_has_placed(api, limited):
    placed = {"research": {"cpu": 1500, "pods": 1}, "batch": {"cpu": 500, "pods": 2}}
    rows.cluster(allocatable={"cpu": "8"}, labels={"region": "eu"}, placed=placed)
    rows.cluster("down", ready=False, taints=[["repair", "", "NoSchedule"]])
    assert api.read("clusters/member1/") == {
        "name": "member1", "ready": True, "terminating": False, "allocatable": {"cpu": "8"},
        "usable": {"cpu": "8"}, "why_not_counted": "", "labels": {"region": "eu"}, "taints": [], "hold": None,
        "placed": {"cpu": "2", "pods": "3"}, "pool": "", "matching_pools": [],
        "placed_by_queue": {"batch": {"cpu": "500m", "pods": "2"}, "research": {"cpu": "1500m", "pods": "1"}},
    }  # fmt: skip
    assert api.column("clusters/", "taints") == [[{"key": "repair", "value": "", "effect": "NoSchedule"}], []]
    own = limited.read("clusters/member1/")
    assert own["placed_by_queue"] == {"research": own["placed"]}


@pytest.mark.parametrize("action", ["hold", "resume", "drain"])
def test_an_unknown_cluster_is_not_found(api, action):
    assert detail(api.post(f"clusters/gone/{action}/"), 404) == "There is no cluster named gone."
    assert not Hold.objects.exists()


def test_a_cluster_is_held_with_a_reason_and_an_end_and_resumed(api, limited):
    rows.cluster()
    hold = api.post("clusters/member1/hold/", {"why": "drivers", "until": "2099-01-01T00:00:00Z"}).json()[
        "hold"
    ]
    assert (hold["who"], hold["why"], hold["until"]) == ("ada", "drivers", "2099-01-01T00:00:00Z")
    [listed] = limited.read("holds/", scope="cluster")["results"]
    assert (listed["target"], listed["gone"]) == ("member1", False)
    assert 'karmada_queues_cluster_held{cluster="member1"} 1.0' in api.get("/metrics").text

    assert api.post("clusters/member1/resume/").json()["hold"] is None
    assert 'karmada_queues_cluster_held{cluster="member1"} 0.0' in api.get("/metrics").text
    assert api.column("events/", "action", search="cluster member1") == ["resumed", "held"]


def test_a_cluster_s_hold_ends_by_itself(api):
    rows.cluster()
    Hold.objects.create(scope="cluster", target="member1", until=timezone.now())
    holds.expire()
    assert api.read("clusters/member1/")["hold"] is None


def test_the_hold_on_a_cluster_that_has_left_is_shown_as_gone_and_can_be_lifted(api):
    rows.cluster()
    api.post("clusters/member1/hold/")
    Cluster.objects.all().delete()
    [listed] = api.read("holds/")["results"]
    assert listed["gone"]
    assert api.delete(f"holds/{listed['id']}/").status_code == 204
    assert not Hold.objects.exists()


def test_a_preview_sorts_what_runs_on_the_cluster_and_changes_nothing(api):
    rows.cluster()
    rows.running("web", movable=True, clusters=on("member1", "member2"))
    rows.running("grows", movable=True, state="pending", charged=rows.ONE_POD, clusters=on("member1"))
    rows.running("uncounted", movable=True, clusters=on("member1", replicas=0))
    rows.running("training", stop_method="suspend")
    rows.running("ray", stop_method="", stop_obstacle="removing it would delete its volumes")
    rows.running("leaving", state="pending", reason="Stopping", charged=rows.ONE_POD, clusters=on("member1"))

    plan = api.read(DRAIN)

    assert names(plan) == {
        "moves": ["grows", "uncounted", "web"], "waits": ["training"], "stays": ["ray"], "stopping": ["leaving"],
    }  # fmt: skip
    assert plan["moves"][2]["other_clusters"] == ["member2"]
    assert plan["waits"][0]["stop_method"] == "suspend"
    assert plan["stays"][0]["why"] == "Removing it would delete its volumes."
    assert not (plan["hold"] or Hold.objects.exists() or Override.objects.exists())


def test_a_preview_warns_of_holds_with_as_many_queries_for_many_workloads_as_for_one(
    api, django_assert_num_queries
):
    rows.cluster()
    Hold.objects.create(scope="queue", target="default")
    for number in range(3):
        rows.running(f"job{number}")
        with django_assert_num_queries(8):
            assert api.read(DRAIN)["waits"][number]["warning"] == "It waits for as long as the queue is held."


@pytest.mark.parametrize(
    "values",
    [
        {"clusters": on("member10")},
        {"clusters": on("member1", ended=True) + on("member2")},
        {"clusters": on("member1", replicas=0) + on("member2")},
        {"clusters": on("member1", replicas=0), "state": "pending", "reason": "NoCluster"},
        {"clusters": on("member1", replicas=0), "state": "zero"},
        {"clusters": on("member1"), "state": "finished"},
    ],
)
def test_a_drain_leaves_alone_what_has_no_pods_on_the_cluster(api, values):
    rows.cluster()
    rows.running(**values)
    assert not any(names(api.post(DRAIN).json()).values())
    assert not requeued()


def test_a_drain_holds_the_cluster_and_requeues_what_can_be_stopped(api):
    rows.cluster(taints=[["repair", "", "NoSchedule"]])
    stoppable = [rows.running("web", movable=True), rows.running("training")]
    rows.running("ray", stop_method="", stop_obstacle="It has a volume.")

    plan = api.post(DRAIN, {"why": "new drivers"}).json()

    assert (plan["hold"]["why"], Hold.objects.get().target) == ("new drivers", "member1")
    assert names(plan) == {"moves": ["web"], "waits": ["training"], "stays": ["ray"], "stopping": []}
    assert requeued() == {(each.uid, each.placed_at) for each in stoppable}
    assert api.column("events/", "text", action="drain asked") == [
        "cluster member1: 1 to move, 1 to wait for the cluster, 1 left running"
    ]
    assert api.column("events/", "text", workload="team/web-job") == [
        "by the method in-place, to drain member1"
    ]


def test_draining_again_keeps_the_hold_and_asks_only_for_what_is_new(api):
    rows.cluster()
    rows.running("first")
    api.post(DRAIN, {"why": "new drivers"})
    rows.running("second")
    assert api.post(DRAIN).json()["hold"]["why"] == "new drivers"
    asked = Event.objects.filter(action="requeue asked").values_list("workload", flat=True)
    assert sorted(asked) == ["team/first-job", "team/second-job"]


def test_a_hold_whose_end_has_passed_does_not_count_for_a_drain(api):
    rows.cluster()
    Hold.objects.create(scope="cluster", target="member1", until=timezone.now() - timedelta(seconds=1))
    assert api.post(DRAIN).json()["hold"]["until"] is None


def test_a_drain_that_is_refused_holds_and_stops_nothing(api):
    rows.cluster()
    rows.running()
    assert "future" in refusal(api.post(DRAIN, {"until": "2020-01-01T00:00:00Z"}), "until")
    assert "no such field" in refusal(api.post(DRAIN, {"force": True}), "force")
    rows.federation_status(observe_only=True)
    assert "KQ_OBSERVE_ONLY" in detail(api.post(DRAIN), 409)
    assert not (Hold.objects.exists() or requeued())
