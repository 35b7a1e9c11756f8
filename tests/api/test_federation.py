from datetime import timedelta

from django.utils import timezone

from queues.models import Lease
from tests import rows
from tests.api.support import detail, refusal


def test_a_new_federation_is_unlimited_and_says_that_nothing_runs_yet(api):
    expected = {
        "capacity": {}, "effective_capacity": {}, "follow_clusters": False, "used": {}, "held": False,
        "order": "round-robin", "clusters": [], "round": {"number": 0, "served": []}, "synced_at": None,
        "sync_error": "", "gate_registered": None, "worker_leading": False,
    }  # fmt: skip
    assert api.read("federation/").items() >= expected.items()


def test_it_shows_what_the_leader_reports(api):
    rows.federation_status(used={"cpu": "3"}, counts={"pending": 2}, sync_error="connection refused")
    rows.cluster(allocatable={"cpu": "64"})
    Lease.objects.update(expires=timezone.now() + timedelta(minutes=1), round=4, served=["q2", "q1"])
    shown = api.read("federation/")
    assert (shown["used"], shown["pending"], shown["sync_error"]) == ({"cpu": "3"}, 2, "connection refused")
    assert shown["round"] == {"number": 4, "served": ["q1", "q2"]}
    assert [(c["name"], c["allocatable"]) for c in shown["clusters"]] == [("member1", {"cpu": "64"})]
    assert shown["worker_leading"] and shown["gate_registered"] and shown["synced_at"].endswith("Z")


def test_a_worker_whose_lease_has_lapsed_does_not_lead(api):
    Lease.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert api.read("federation/")["worker_leading"] is False


def test_a_capacity_that_is_set_wins_over_what_the_clusters_offer(api):
    rows.federation_status(offered={"cpu": "64", "memory": "1Ti"})
    assert api.patch("federation/", {"capacity": {"cpu": "8"}}).json()["effective_capacity"] == {"cpu": "8"}
    shown = api.patch("federation/", {"follow_clusters": True}).json()
    assert (shown["capacity"], shown["effective_capacity"]) == ({"cpu": "8"}, {"cpu": "8", "memory": "1Ti"})


def test_what_was_read_can_be_put_back_once(api):
    opened = api.read("federation/")
    shown = api.put("federation/", opened | {"order": "fair-share", "held": True}).json()
    assert (shown["order"], shown["held"], shown["hold"]["who"]) == ("fair-share", True, "ada")
    assert "Someone else" in detail(api.put("federation/", opened), 409)


def test_a_job_order_is_not_a_queue_order(api):
    assert "round-robin" in refusal(api.patch("federation/", {"order": "fifo"}), "order")


def test_unmanaged_use_is_shown_and_lowers_a_capacity_that_follows_the_clusters(api):
    rows.federation_status(offered={"cpu": "16"}, unmanaged={"cpu": "5"})
    shown = api.patch("federation/", {"follow_clusters": True}).json()
    assert (shown["unmanaged"], shown["effective_capacity"]) == ({"cpu": "5"}, {"cpu": "11"})
    assert 'karmada_queues_federation_unmanaged{resource="cpu"} 5.0' in api.get("/metrics").text
