"""Time limits, readiness, retries and outcomes on the pages."""

from datetime import timedelta

import pytest
from django.utils import timezone

from queues.core.admission.accounting import Account
from queues.models import Event, Queue, Workload
from queues.models.observed import SCALE_UP_HELD
from queues.worker.status.totals import Share, Totals
from tests import rows
from tests.pages.reading import errors, form_values, words

PAGE, EDIT = "/workloads/team/job-job/", "/queues/default/edit/"
EVERYWHERE = [PAGE, "/workloads/", "/queues/default/"]


def later(**length):
    return timezone.now() + timedelta(**length)


def test_the_queue_form_takes_durations_and_shows_them_again_unrounded(admin):
    typed = {"start_timeout_seconds": "90", "max_attempts": "2", "max_runtime_seconds": "25h 30m"}
    reply = admin.post(EDIT, form_values(admin.get(EDIT)) | typed, follow=True)
    assert "1m30s to start, in 2 attempts · time limit 1d1h30m" in words(reply)
    assert Queue.objects.values_list(*typed).get() == (90, 2, 91800)

    shown = form_values(admin.get(EDIT))
    assert [shown[name] for name in typed] == ["1m30s", "2", "1d1h30m"]
    admin.post(EDIT, shown | {"start_timeout_seconds": ""})
    assert Queue.objects.values_list(*typed).get() == (None, 2, 91800)


def test_a_bad_duration_or_count_is_named_beside_its_field(admin):
    reply = admin.post(
        EDIT, form_values(admin.get(EDIT)) | {"max_runtime_seconds": "1:30", "max_attempts": "0"}
    )
    assert errors(reply).keys() == {"max_runtime_seconds", "max_attempts"}
    assert "'1:30' is not a duration" in words(reply)


@pytest.mark.parametrize("address", EVERYWHERE)
def test_running_work_shows_ready_against_wanted_and_its_time_left(admin, address):
    run = {"placed_at": later(minutes=-20), "runtime_left": 3630}
    rows.workload(
        state="running", replicas=3, placed_replicas=3, demand={"pods": "3"}, ready_replicas=2, **run
    )
    text = words(admin.get(address))
    assert "2 / 3" in text
    assert ("40m until its time limit" if address == PAGE else "40m left") in text


def test_a_duplicated_workload_wants_its_count_on_each_cluster(admin):
    rows.workload(state="running", replicas=2, placed_replicas=4, demand={"pods": "4"}, ready_replicas=3)
    assert "3 / 4 ready" in words(admin.get(PAGE))


@pytest.mark.parametrize("address", EVERYWHERE)
def test_work_that_gave_way_shows_its_attempts_and_next_retry(admin, address):
    rows.workload(reason="Backoff", attempts=2, retry_at=later(seconds=270), stopped="not-started")
    text = words(admin.get(address))
    expected = (
        ["4m until the next retry", "Attempts 2"]
        if address == PAGE
        else ["started 2 times, next retry in 4m"]
    )
    assert [each for each in expected if each not in text] == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"stop_method": "in-place"}, "If stopped in place"),
        ({"stop_method": "suspend"}, "If stopped by its own suspend field"),
        ({"stop_method": "remove"}, "If stopped by removal"),
        ({"stop_obstacle": "its <volumes> would go"}, "Cannot be stopped its <volumes> would go"),
    ],
)
def test_the_page_says_how_it_would_be_stopped_or_why_it_cannot_be(admin, values, expected):
    rows.workload(state="running", **values)
    assert expected in words(admin.get(PAGE))


def test_an_outcome_is_shown_with_the_workload_and_its_last_event(admin):
    job = rows.workload(state="finished", outcome="failed")
    Event.objects.create(action="finished", outcome="failed", queue="default", workload=job.key, uid=job.uid)
    assert "job finished failed" in words(admin.get(PAGE))
    assert "Finished failed" in words(admin.get(PAGE))
    assert "finished failed" in words(admin.get("/events/"))
    assert "default failed" in words(admin.get("/workloads/"))


@pytest.mark.parametrize(
    ("reason", "stopped", "counted"),
    [
        ("Backoff", "", True),
        ("NoCluster", "", True),
        ("QueueFull", "sleep", True),
        ("Stopping", "sleep", False),
        ("TimeLimit", "time-limit", False),
        ("QueueFull", "requeue", False),
    ],
)
def test_placed_work_that_waits_is_a_held_scale_up_only_if_its_pods_go_on(reason, stopped, counted):
    job, totals = rows.workload(reason=reason, stopped=stopped, placed_replicas=2), Totals()
    totals.count(job.key, Share.of(Workload.objects.values().get(), Account()))
    assert (
        Workload.objects.filter(SCALE_UP_HELD).count() == totals.federation.counts["HeldScaleUp"] == counted
    )
