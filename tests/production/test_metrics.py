from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from queues.models import Event, Federation, Hold, Workload
from queues.models.operations import ReleaseTally
from queues.services import accounts
from queues.services.history import event_counts
from tests import pools, rows

TOKEN = "t" * 32


@pytest.fixture
def scrape(db, client, settings):
    settings.METRICS_TOKEN = TOKEN

    def get(token=TOKEN):
        reply = client.get("/metrics", headers={"Authorization": f"Bearer {token}", "Host": "pod.example"})
        assert reply.status_code == 200
        return {
            (
                sample.name.removeprefix("karmada_queues_"),
                *(v for _, v in sorted(sample.labels.items())),
            ): sample.value
            for family in text_string_to_metric_families(reply.content.decode())
            for sample in family.samples
        }

    return get


def test_amounts_are_in_cores_and_bytes_and_an_idle_resource_is_zero(scrape):
    rows.queue(capacity={"cpu": "2500m", "memory": "1Gi"})
    rows.queue_status(
        "research", used={"cpu": "500m"}, counts={"pending": 3, "QueueFull": 3, "HeldScaleUp": 1}
    )
    rows.workload(queue="research", since=timezone.now() - timedelta(hours=1))

    found = scrape()

    assert (found["capacity", "research", "cpu"], found["capacity", "research", "memory"]) == (2.5, 2**30)
    assert (found["used", "research", "cpu"], found["used", "research", "memory"]) == (0.5, 0)
    assert (found["waiting", "research", "QueueFull"], found["held_scale_ups", "research"]) == (3, 1)
    assert 3600 <= found["longest_wait_seconds", "research"] < 7200
    assert (found["leader",], found["sync_age_seconds",]) == (0, float("inf"))


def test_releases_are_counted_once_and_outlive_their_events(scrape):
    for waited in (0.5, 30):
        Event.objects.create(action="released", queue="default", waited=waited)
    event_counts.store()
    event_counts.store()
    Event.objects.all().delete()
    Event.objects.create(action="released", queue="default", waited=1e6)

    found = scrape()

    assert (found["releases_total", "default"], found["wait_seconds_sum", "default"]) == (3, 1000030.5)
    assert [found["wait_seconds_bucket", le, "default"] for le in ("1", "60", "172800", "+Inf")] == [
        1,
        2,
        2,
        3,
    ]


def test_sleepers_are_counted_by_queue_and_method(scrape):
    for name, method in (("a", "hold"), ("b", "hold"), ("c", "scale")):
        rows.sleeper(name, method=method)
    rows.sleeper("woken", asleep=False)

    found = scrape()

    assert (found["asleep", "hold", "default"], found["asleep", "scale", "default"]) == (2, 1)


def test_a_limited_user_sees_nothing_of_other_queues(scrape):
    for name in ("research", "secret"):
        rows.queue(name, capacity={"cpu": "4"})
        rows.queue_status(name, used={"cpu": "1"}, counts={"running": 1})
        rows.sleeper(name, queue=name)
    rows.federation_status(used={"cpu": "2"})
    user = rows.user(queues=["research"], limited=True)

    found = scrape(accounts.create_token(user=user, name="scrape"))

    assert found["used", "research", "cpu"] == 1
    assert [key for key in found if {"secret", "federation_used"} & set(key)] == []


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer ", "Bearer wrong", "Bearer é", "Basic a b"])
@pytest.mark.parametrize("configured", ["", TOKEN])
def test_a_scrape_needs_a_token_unless_metrics_are_public(db, client, settings, header, configured):
    settings.METRICS_TOKEN = configured
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 401
    settings.METRICS_PUBLIC = True
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 200


def test_more_queues_and_workloads_take_no_more_queries(scrape):
    with CaptureQueriesContext(connection) as few:
        scrape()
    before = len(few)
    for number in range(10):
        rows.queue_status(rows.queue(f"q{number}").name, counts={"pending": 5})
    Workload.objects.bulk_create(rows.unsaved_workload(f"job{n}", queue=f"q{n % 10}") for n in range(50))

    with CaptureQueriesContext(connection) as many:
        scrape()

    assert len(many) == before


def test_stuck_work_is_counted_and_a_job_out_of_time_is_not_the_longest_wait(scrape):
    rows.queue_status(counts={"TimeLimit": 1, "Backoff": 2, "NotStarted": 3, "FailedToStart": 4})
    rows.workload(reason="TimeLimit", since=timezone.now() - timedelta(hours=1))
    found = scrape()
    assert (found["waiting", "default", "Backoff"], found["flagged", "NotStarted", "default"]) == (2, 3)
    assert (found["failed_to_start", "default"], found["longest_wait_seconds", "default"]) == (4, 0)


def test_a_parents_amounts_are_apart_from_its_childrens_so_sums_count_nothing_twice(scrape):
    rows.department()
    found = scrape()
    assert sum(value for key, value in found.items() if key[0] == "used") == 7
    assert [key for key in found if key[0] == "capacity"] == []
    assert (found["parent_used", "dept", "cpu"], found["parent_capacity", "dept", "cpu"]) == (7, 8)
    parts = {
        name: [found[part, name, "cpu"] for part in ("guarantee", "borrowed", "lent")]
        for name in ("research", "batch")
    }
    assert parts == {"research": [4, 0, 2], "batch": [4, 2, 0]}
    assert found["queue_info", "dept", "batch"] == found["queue_info", "", "dept"] == 1


def test_guarantees_are_reported_as_scaled_down_and_their_sum_as_typed(scrape):
    rows.department()
    Federation.objects.update(follow_clusters=True)
    rows.federation_status(offered={"cpu": "4"})
    found = scrape()
    assert (found["guarantee", "batch", "cpu"], found["parent_guarantee", "dept", "cpu"]) == (2, 4)
    assert (found["federation_guaranteed", "cpu"], found["federation_capacity", "cpu"]) == (8, 4)


def test_an_entitled_wait_and_an_ancestors_hold_are_reported(scrape):
    rows.department()
    rows.queue_status("research", entitled_since=timezone.now() - timedelta(hours=1))
    Hold.objects.create(scope="queue", target="dept")
    found = scrape()
    assert 3600 <= found["entitled_wait_seconds", "research"] < 7200
    assert found["entitled_wait_seconds", "batch"] == 0
    assert [found["queue_held", name] for name in ("dept", "batch", "default")] == [1, 1, 0]


def test_a_limited_user_gets_no_figures_of_an_ancestor_or_a_sibling(scrape):
    rows.department()
    found = scrape(accounts.create_token(user=rows.user(queues=["research"], limited=True), name="scrape"))
    assert found["lent", "research", "cpu"] == 2
    assert [key for key in found if {"dept", "batch"} & set(key)] == [("queue_info", "dept", "research")]


def test_preemptions_outlive_their_events_and_are_not_releases(scrape):
    ReleaseTally.objects.create(queues={"default": {"seconds": 5, "buckets": {"+Inf": 1}}})
    for action in ("preempted", "preempted", "preempting", "stopped"):
        Event.objects.create(action=action, queue="default")
    event_counts.store()
    Event.objects.all().delete()
    Event.objects.create(action="preempted", queue="default")
    found = scrape()
    assert (found["preemptions_total", "default"], found["releases_total", "default"]) == (3, 1)


def test_amounts_in_pools_have_series_of_their_own_and_the_plain_ones_are_totals(scrape):
    pools.populate()
    rows.pool("zone", "site=east")
    found = scrape()
    assert [key for key in found if "@" in "".join(key)] == []
    assert found["used", "ml", "cpu"] == found["used_by_pool", "h100", "ml", "cpu"] == 1.5
    assert (found["capacity_by_pool", "h100", "ml", pools.GPU], found["pool_usable", "h100", "cpu"]) == (
        2,
        128,
    )
    assert found["federation_used_by_pool", "h100", pools.GPU] == 2
    assert [found["pool_clusters", name] for name in ("h100", "zone")] == [2, 0]
    assert found["cluster_overlapping_pools", "east"] == 2
