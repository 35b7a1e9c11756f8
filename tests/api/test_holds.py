import pytest

from queues.models import Hold
from tests import rows
from tests.api.support import detail, refusal

HOLDABLE = ["workloads/team/job-job/", "queues/default/", "policies/team/spread/", "federation/"]


@pytest.fixture(autouse=True)
def things():
    rows.workload()
    rows.policy()


@pytest.mark.parametrize("path", HOLDABLE)
def test_a_hold_has_who_why_and_until_and_can_be_lifted_twice(api, path):
    reply = api.post(f"{path}hold/", {"why": "upgrade", "until": "2999-01-01T02:00:00+02:00"})
    assert (
        reply.json()["hold"].items()
        >= {"who": "ada", "why": "upgrade", "until": "2999-01-01T00:00:00Z"}.items()
    )
    assert api.read(path) == reply.json()
    assert [api.post(f"{path}resume/").json()["hold"] for _ in range(2)] == [None, None]
    assert not Hold.objects.exists()


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("until", "2001-01-01T00:00:00Z", "in the future"),
        ("until", "2999-01-01T00:00:00", "with its zone"),
        ("until", "tomorrow", "with its zone"),
        ("until", "9999-12-31T23:59:59-23:00", "with its zone"),
        ("until", 5, "with its zone"),
        ("why", "x" * 501, "at most 500"),
        ("why", "a\0b", "control characters"),
        ("why", ["x"], "Give text"),
        ("reason", "x", "The fields are why, until"),
    ],
)
def test_a_bad_hold_holds_nothing(api, field, value, cause):
    assert cause in refusal(api.post("federation/hold/", {field: value}), field)
    assert not Hold.objects.exists()


def test_nobody_can_hold_in_anothers_name(api):
    assert api.post("federation/hold/", {"who": "someone"}).json()["hold"]["who"] == "ada"


def test_a_held_queues_workloads_say_who_and_why(api):
    rows.workload("waits", reason="QueueHeld")
    api.post("queues/default/hold/", {"why": "upgrade"})
    assert api.read("workloads/team/waits-job/")["message"] == "default is held by ada: upgrade"


def test_the_list_names_what_each_hold_is_on(api):
    for path in HOLDABLE:
        api.post(f"{path}hold/")
    assert [(row["scope"], row["target"]) for row in api.read("holds/")["results"]] == [
        ("federation", ""), ("policy", "team/spread"), ("queue", "default"), ("workload", "team/job-job"),
    ]  # fmt: skip
    assert api.column("holds/", "target", scope="queue") == ["default"]


def test_a_hold_by_annotation_is_lifted_in_karmada(api):
    rows.workload("marked", reason="WorkloadHeld", detail="by its annotation")
    assert "karmada-queues/hold" in detail(api.post("workloads/team/marked-job/resume/"), 409)
