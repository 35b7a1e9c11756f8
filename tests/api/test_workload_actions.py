import pytest

from queues.models import Override
from tests import rows
from tests.api.support import detail, refusal

JOB = "workloads/team/job-job"


def test_a_priority_can_be_set_and_taken_back(manager):
    rows.workload(queue="research")
    assert manager.post(f"{JOB}/priority/", {"priority": 900}).json()["binding"] == "job-job"
    assert Override.objects.get().priority == 900
    assert manager.post(f"{JOB}/priority/", {"priority": None}).status_code == 200
    assert Override.objects.get().priority is None


def test_waiting_work_moves_between_a_managers_queues(manager):
    rows.workload(queue="research")
    assert "manager of the queue default" in detail(manager.post(f"{JOB}/move/", {"queue": "default"}), 403)
    assert manager.post(f"{JOB}/move/", {"queue": "batch"}).status_code == 200
    assert Override.objects.get().queue == "batch"


def test_a_release_needs_no_body(manager):
    rows.workload(queue="research", reason="RoomSaved")
    assert manager.post(f"{JOB}/release/").status_code == 200
    assert (Override.objects.get().release_wants, Override.objects.get().force) == (
        {"cpu": 1000, "pods": 1},
        False,
    )


def test_only_an_admins_force_passes_capacity(api, manager):
    rows.queue(capacity={"cpu": "0"})
    rows.workload(queue="research")
    assert "only with force: needs 1 cpu" in detail(manager.post(f"{JOB}/release/"), 409)
    assert "Only an admin" in detail(manager.post(f"{JOB}/release/", {"force": True}), 403)
    assert api.post(f"{JOB}/release/", {"force": True}).status_code == 200
    assert Override.objects.get().force


@pytest.mark.parametrize(
    ("action", "body", "field", "cause"),
    [
        ("release", {"force": "false"}, "force", "true or false"),
        ("release", {"forced": True}, "forced", "Did you mean force?"),
        ("priority", {}, "priority", "required"),
        ("priority", {"priority": "urgent"}, "priority", "whole number"),
        ("move", {}, "queue", "required"),
        ("move", {"queue": "nowhere"}, "queue", "no queue named nowhere"),
        ("resume", {"why": "done"}, "why", "There are none here"),
    ],
)
def test_a_bad_action_changes_nothing(api, action, body, field, cause):
    rows.workload()
    assert cause in refusal(api.post(f"{JOB}/{action}/", body), field)
    assert not Override.objects.exists()


def test_force_in_the_query_is_refused_rather_than_ignored(api):
    rows.workload()
    assert "no such parameter" in refusal(api.post(f"{JOB}/release/?force=true"), "force")


def test_a_request_to_release_is_shown_and_can_be_cancelled_twice(manager):
    rows.workload(queue="research", reason="RoomSaved")
    assert manager.post(f"{JOB}/release/").json()["release_request"] == {"force": False}
    assert [manager.post(f"{JOB}/cancel-release/").json()["release_request"] for _ in range(2)] == [
        None,
        None,
    ]
    assert manager.column("events/", "action", queue="research") == ["release cancelled", "release asked"]


def test_an_action_that_cannot_help_answers_with_a_warning(api):
    rows.queue("tiny", capacity={"cpu": "500m"})
    rows.workload()
    assert api.post(f"{JOB}/priority/", {"priority": 1}).json()["warning"] == ""
    assert "tiny has a capacity of 0.5" in api.post(f"{JOB}/move/", {"queue": "tiny"}).json()["warning"]
