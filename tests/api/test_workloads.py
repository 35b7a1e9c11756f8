from datetime import timedelta

import pytest
from django.utils import timezone

from queues.services.forecast import forecaster
from tests import rows
from tests.api.support import detail, refusal


def test_a_waiting_workload_says_why_with_todays_figures(api):
    rows.queue(capacity={"nvidia.com/gpu": "8"})
    rows.queue_status("research", used={"nvidia.com/gpu": "7"})
    rows.workload("train", queue="research", wants={"nvidia.com/gpu": "4", "cpu": "500m"}, priority=3)
    expected = {
        "namespace": "team", "binding": "train-job", "kind": "Job", "name": "train", "queue": "research",
        "priority": 3, "state": "pending", "reason": "QueueFull", "flags": [], "replicas": 1, "charged": {},
        "message": "needs 4 nvidia.com/gpu; research has 1 of 8 free", "clusters": [], "hold": None,
        "wants": {"cpu": "500m", "nvidia.com/gpu": "4"},
    }  # fmt: skip
    assert api.read("workloads/team/train-job/").items() >= expected.items()
    assert api.read("workloads/")["results"] == [api.read("workloads/team/train-job/")]


def test_a_running_workload_shows_its_charge_clusters_and_flags(api):
    rows.workload(state="running", charged={"memory": "3Gi"}, flags="Adopted Outgrew")
    shown = api.read("workloads/team/job-job/")
    assert (shown["charged"], shown["wants"], shown["reason"], shown["message"]) == (
        {"memory": "3Gi"},
        {},
        "",
        "",
    )
    assert shown["flags"] == ["Adopted", "Outgrew"]
    assert shown["clusters"] == [{"name": "member1", "replicas": 1, "ended": False}]


def test_an_amount_past_64_bits_keeps_every_digit(api):
    rows.workload(wants={"nvidia.com/gpu": str(2 * (2**63 - 1))}, reason="NeverFits")
    assert api.read("workloads/team/job-job/")["wants"] == {"nvidia.com/gpu": "18446744073709551614"}


@pytest.mark.parametrize(
    ("namespace", "binding"), [("-", "big-job"), ("team", "a" * 253), ("team", "v1.2.json"), ("team", "hold")]
)
def test_any_binding_can_be_addressed(api, namespace, binding):
    rows.workload(namespace=namespace, binding=binding)
    assert api.read(f"workloads/{namespace}/{binding}/")["binding"] == binding
    assert api.post(f"workloads/{namespace}/{binding}/hold/").json()["hold"]["who"] == "ada"


def test_a_missing_workload_is_named(api):
    assert detail(api.get("workloads/team/gone/"), 404) == "There is no workload with the binding team/gone."


def test_positions_follow_the_release_order_and_can_be_ordered_by(api):
    rows.federation_status()
    rows.queue("q1", priority=100, capacity={"cpu": "1"})
    rows.workload("runs", queue="q1", state="running", expected_runtime=600, released_at=timezone.now())
    rows.workload("gated", queue="q1", reason="Gated")
    rows.workload("low", queue="q1", expected_runtime=60)
    rows.workload("high", queue="q1", priority=5, expected_runtime=60)
    forecaster.refresh()
    high, low, gated, runs = api.read("workloads/", ordering="position")["results"]
    assert [(w["name"], w["position"], w["queue_position"]) for w in (high, low, gated)] == [
        ("high", 1, 1), ("low", 2, 2), ("gated", None, None),
    ]  # fmt: skip
    assert high["eta"]["earliest"] <= high["eta"]["likely"] < low["eta"]["likely"]
    assert (gated["eta"]["likely"], gated["eta"]["code"], runs["eta"]) == (None, "not-in-line", None)
    assert api.column("workloads/", ordering="-position")[:2] == ["low", "high"]


@pytest.fixture
def mixed():
    def ago(minutes):
        return timezone.now() - timedelta(minutes=minutes)

    rows.workload("train", queue="research", namespace="ml", since=ago(9), priority=5, policy="ml/spread")
    rows.workload(
        "tune", queue="research", namespace="ml", since=ago(8), reason="Gated", flags="FailoverBlocked"
    )
    rows.workload("web", kind="Deployment", state="running", since=ago(7), flags="Adopted Failover")
    rows.workload("idle", kind="Deployment", state="zero", since=ago(6), priority=-1)


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("", "train tune web idle"),
        ("state=&queue=&search=&ordering=&page=", "train tune web idle"),
        ("state=pending", "train tune"),
        ("state=zero&state=running", "web idle"),
        ("state=zero,running", "web idle"),
        ("queue=research&reason=Gated", "tune"),
        ("namespace=team", "web idle"),
        ("kind=deployment", "web idle"),
        ("name=web", "web"),
        ("policy=ml/spread", "train"),
        ("flag=Failover", "web"),
        ("flag=Adopted,FailoverBlocked", "tune web"),
        ("search=TRA", "train"),
        ("search=ml/+tune", "tune"),
        ("search=%25", ""),
        ("queue=unknown", ""),
        ("ordering=name", "idle train tune web"),
        ("ordering=-priority", "train web tune idle"),
    ],
)
def test_the_list_is_filtered_and_ordered(api, mixed, query, names):
    assert api.column(f"workloads/?{query}") == names.split()


@pytest.mark.parametrize(
    ("query", "field", "cause"),
    [
        ("state=waiting", "state", "pending, released, running, zero, finished"),
        ("reason=Full", "reason", "QueueFull"),
        ("status=pending", "status", "Did you mean state?"),
        ("ordering=digest", "ordering", "Choose from since"),
        ("queue=a%00b", "queue", "Null characters"),
        (f"search={'a' * 321}", "search", "at most 320"),
        (f"search={'a+' * 11}", "search", "at most 10 words"),
    ],
)
def test_a_bad_filter_is_refused_with_its_cause(api, query, field, cause):
    assert cause in refusal(api.get(f"workloads/?{query}"), field)
