import pytest

from queues.models import Event, Federation, Queue
from tests import rows
from tests.api.support import refusal


@pytest.fixture(autouse=True)
def a_full_queue():
    rows.queue(capacity={"cpu": "1"})
    rows.federation_status()
    rows.workload("runs", queue="research", state="running")
    for name in ("first", "second", "third"):
        rows.workload(name, queue="research")


def test_more_capacity_releases_the_first_in_line_and_nothing_is_written(api):
    events = Event.objects.count()
    answer = api.post("what-if/", {"queues": [{"name": "research", "capacity": {"cpu": "3"}}]}).json()
    assert [each["workload"] for each in answer["released"]] == ["team/first-job", "team/second-job"]
    assert [(each["workload"], each["reason"]) for each in answer["waiting"]] == [
        ("team/third-job", "QueueFull")
    ]
    assert (answer["released_count"], answer["waiting_count"]) == (2, 1)
    assert Queue.objects.get(name="research").capacity == {"cpu": "1"}
    assert (Federation.load().revision, Event.objects.count()) == (0, events)


def test_objects_that_were_read_can_be_changed_and_asked_about(api):
    queue = api.read("queues/research/") | {"capacity": {}}
    federation = api.read("federation/") | {"capacity": {"cpu": "2"}}
    assert api.post("what-if/", {"queues": [queue], "federation": federation}).json()["released_count"] == 1


def test_a_workload_that_does_not_exist_gets_a_place(api):
    new = {"namespace": "team", "queue": "research", "requests": {"cpu": 1}, "priority": 5}
    [asked] = api.post("what-if/", {"workloads": [new]}).json()["asked"]
    assert (asked["hypothetical"], asked["queue_position"]) == (True, 1)


def test_a_bad_question_names_the_place(api):
    reply = api.post("what-if/", {"queues": [{"name": "research", "capacity": {"memory": "8GB"}}]})
    assert "[0].capacity: memory: '8GB'" in refusal(reply, "queues")
    assert "Did you mean queues?" in refusal(api.post("what-if/", {"queue": []}), "queue")
