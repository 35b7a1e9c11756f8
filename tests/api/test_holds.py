import pytest

from queues.models import Hold
from tests import rows
from tests.api.support import client_for, detail, refusal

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
    rows.workload("marked", reason="WorkloadHeld", held_by_annotation=True)
    assert "karmada-queues/hold" in detail(api.post("workloads/team/marked-job/resume/"), 409)


def test_a_person_whose_name_reads_like_the_annotation_is_not_taken_for_it(api):
    rows.workload("stale", reason="WorkloadHeld", detail="by its annotation keeper")
    assert api.post("workloads/team/stale-job/resume/").status_code == 200


@pytest.fixture
def other():
    return client_for(rows.user("bob", role="admin"))


@pytest.mark.parametrize("path", HOLDABLE)
@pytest.mark.parametrize("end", [None, "2999-06-01T00:00:00Z"])
def test_anothers_hold_is_shortened_only_on_request(api, other, path, end):
    before = other.post(f"{path}hold/", {"why": "audit", "until": end}).json()["hold"]
    sooner = {"until": "2999-01-01T00:00:00Z"}
    assert "held for longer by bob" in detail(api.post(f"{path}hold/", sooner), 409)
    assert api.read(path)["hold"] == before
    after = api.post(f"{path}hold/", sooner | {"replace": True}).json()["hold"]
    assert (after["who"], after["until"]) == ("ada", sooner["until"])
    assert after["replaced"].startswith("by bob")


@pytest.mark.parametrize("path", HOLDABLE)
def test_a_hold_says_which_it_replaced_and_can_be_told_to_replace_none(api, other, path):
    assert other.post(f"{path}hold/", {"why": "audit"}).json()["hold"]["replaced"] == ""
    assert "already held by bob: audit" in detail(api.post(f"{path}hold/", {"replace": False}), 409)
    assert [api.post(f"{path}hold/").json()["hold"]["replaced"] for _ in range(2)] == ["by bob: audit"] * 2
    assert api.column("events/", "text")[0].endswith("held by ada (in place of a hold by bob: audit)")
    own = api.post(f"{path}hold/", {"until": "2999-01-01T00:00:00Z"}).json()["hold"]
    assert (own["until"], own["replaced"]) == ("2999-01-01T00:00:00Z", "by ada")


def test_a_hold_on_a_deleted_workload_is_listed_and_lifted_by_its_queues_manager(api, manager):
    job = rows.workload("old", queue="research")
    api.post("workloads/team/old-job/hold/")
    job.delete()
    [hold] = manager.read("holds/")["results"]
    assert (hold["target"], hold["gone"]) == ("team/old-job", True)
    assert [manager.delete(f"holds/{hold['id']}/").status_code for _ in range(2)] == [204, 404]
    assert api.column("events/", "action", uid=job.uid) == ["resumed", "held"]


def test_resuming_warns_of_an_annotation_that_still_holds_the_workload(api):
    rows.workload("both", held_by_annotation=True)
    api.post("workloads/team/both-job/hold/")
    assert "still holds it" in api.post("workloads/team/both-job/resume/").json()["warning"]


def test_an_id_that_no_hold_could_have_is_not_found(api):
    assert api.delete(f"holds/{'9' * 30}/").status_code == 404
