from datetime import timedelta

import pytest
from django.utils import timezone

from queues.models import Event
from tests import rows

JOB = "workloads/team/job-job/"


def test_a_running_job_shows_its_readiness_time_left_and_stop_method(api):
    placed = timezone.now() - timedelta(minutes=10)
    run = {"ready_replicas": 0, "attempts": 2, "stop_method": "in-place"}
    rows.workload(state="running", placed_at=placed, runtime_left=3600, **run)
    job = api.read(JOB)
    assert job.items() >= (run | {"outcome": "", "retry_at": None, "stop_obstacle": ""}).items()
    assert job["time_left_seconds"] == pytest.approx(3000, abs=60)
    assert job["time_limit_at"][:19] == (placed + timedelta(hours=1)).isoformat()[:19]


@pytest.mark.parametrize(
    ("values", "left"),
    [
        ({}, None),
        ({"runtime_left": 500}, 500),
        ({"state": "running", "runtime_left": 5, "placed_at": timezone.now() - timedelta(hours=1)}, 0),
        ({"state": "finished", "runtime_left": 500}, None),
    ],
)
def test_time_runs_out_only_while_a_job_runs(api, values, left):
    rows.workload(**values)
    assert api.read(JOB)["time_left_seconds"] == left


def test_workloads_and_events_are_found_by_outcome(api):
    for outcome in ("succeeded", "failed"):
        rows.workload(outcome, state="finished", outcome=outcome)
    for outcome in ("", "failed", "deleted"):
        Event.objects.create(action="any", outcome=outcome)
    assert [each["name"] for each in api.read("workloads/?outcome=failed")["results"]] == ["failed"]
    assert [each["outcome"] for each in api.read("events/?outcome=deleted")["results"]] == ["deleted"]
