import time
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from queues.models import AdmissionRecord, Federation, Lease, Role, Run, Workload
from queues.models.forecast import Forecaster, Prospect
from queues.services.access import COMMAND_LINE, Actor
from queues.services.forecast import forecaster
from queues.services.forecast.outlook import line, outlooks
from queues.services.queues import definitions
from tests import rows

pytestmark = pytest.mark.django_db

TENANT = Actor("tenant", Role.VIEWER, frozenset({"Q3"}), limited=True)


def refresh():
    """As if the rest since the last time were over."""
    Forecaster.objects.update(not_before=0)
    forecaster.refresh()


def seen(actor=COMMAND_LINE):
    found = outlooks(actor, Workload.objects.all())
    return {key.removeprefix("team/").removesuffix("-job"): outlook for key, outlook in found.items()}


def in_order():
    found = seen()
    return sorted((name for name in found if found[name].position), key=lambda name: found[name].position)


def seconds_to(moment):
    return (moment - timezone.now()).total_seconds()


def running(name="busy", *, ago=0, **values):
    began = timezone.now() - timedelta(seconds=ago)
    return rows.workload(name, state="running", released_at=began, **values)


@pytest.fixture
def one_slot():
    rows.queue("default", capacity={"cpu": "1"})


@pytest.fixture
def six_waiting():
    Federation.objects.update(capacity={"cpu": "1"})
    for queue, priority, names in (("Q1", 100, "a1 a2 a3"), ("Q2", 80, "b1"), ("Q3", 20, "c1 c2")):
        rows.queue(queue, priority=priority)
        for name in names.split():
            rows.workload(name, queue=queue, reason="FederationFull")
    running(queue="Q2")


def test_positions_follow_the_release_order_even_with_no_run_times(six_waiting):
    refresh()
    assert in_order() == ["a1", "b1", "c1", "a2", "c2", "a3"]
    assert (seen()["c2"].position, seen()["c2"].queue_position) == (5, 2)


def test_positions_carry_on_the_stored_round(six_waiting):
    Lease.objects.update(round=4, served=["Q1"])
    refresh()
    assert in_order() == ["b1", "c1", "a1", "c2", "a2", "a3"]


def test_positions_honour_a_stored_turn(six_waiting):
    Lease.objects.update(round=4)
    AdmissionRecord.objects.create(
        uid=Workload.objects.get(name="c1").binding_uid, turn_since=0, turn_round=2
    )
    refresh()
    assert in_order()[0] == "c1"


def test_the_eta_adds_up_the_stated_run_times_ahead(one_slot):
    began = running(ago=600, expected_runtime=3600).released_at
    rows.workload("first", expected_runtime=1800)
    rows.workload("second")
    refresh()
    first, second = seen()["first"].eta, seen()["second"].eta
    assert (first.likely - began).total_seconds() == pytest.approx(3600, abs=1)
    assert (second.likely - began).total_seconds() == pytest.approx(5400, abs=1)
    assert seconds_to(second.earliest) < 4800 < seconds_to(second.latest)
    assert second.basis == "From the stated run times of the work ahead of it."


def test_without_a_stated_time_it_uses_like_jobs_of_the_same_queue(one_slot):
    for queue, like, seconds in (("default", "etl", 500), ("other", "etl", 9), ("default", "train", 9)):
        for _ in range(10):
            Run.objects.create(
                queue=queue, job_family=f"team/Job/{like}", seconds=seconds, ended=timezone.now()
            )
    began = running("etl-x7k2p").released_at
    rows.workload("next")
    refresh()
    assert (seen()["next"].eta.likely - began).total_seconds() == pytest.approx(500, abs=1)
    assert seen()["next"].eta.code == "history"


def test_work_of_unknown_run_time_is_named_and_no_time_is_guessed(one_slot):
    running("mystery")
    rows.workload("next", expected_runtime=60)
    refresh()
    eta = seen()["next"].eta
    assert (eta.earliest, eta.likely, eta.latest) == (None, None, None)
    assert "held by team/mystery-job, which has no known run time" in eta.basis


def test_what_a_held_scale_up_has_placed_is_named_as_work_with_no_end(one_slot):
    rows.workload("grower", reason="WorkloadHeld", charged=rows.ONE_POD, expected_runtime=60)
    rows.workload("next", reason="BlockedByServices")
    refresh()
    assert seen()["next"].position is None
    assert "work with no end, such as team/grower-job" in seen()["next"].eta.basis


def test_a_limited_actor_learns_no_name_from_another_queue(six_waiting):
    refresh()
    assert "team/busy-job" in seen()["c1"].eta.basis
    assert set(seen(TENANT)) == {"c1", "c2"}
    assert "busy" not in repr(seen(TENANT))
    assert "a workload in another queue" in seen(TENANT)["c1"].eta.basis
    assert (seen(TENANT)["c2"].position, seen(TENANT)["c2"].queue_position) == (None, 2)
    assert not line(TENANT, "Q1").exists()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"since": timezone.now() - timedelta(days=1)}, "not-yet"),
        ({"queue": "Q2", "home": "Q2"}, "not-yet"),
        ({"reason": "WorkloadHeld"}, "not-in-line"),
    ],
)
def test_an_outlook_from_an_earlier_wait_is_not_shown(six_waiting, change, code):
    refresh()
    Workload.objects.filter(name="a1").update(**change)
    assert (seen()["a1"].position, seen()["a1"].eta.code) == (None, code)
    assert line(COMMAND_LINE, change.get("queue", "Q1")).last().name == "a1"


def test_a_line_is_in_release_order_with_the_unplaced_last():
    rows.queue("default", capacity={"cpu": "4"}, order="smallest")
    running(charged={"cpu": "4"})
    rows.workload("gated", reason="Gated")
    for name, cpu in (("large", "3"), ("small", "1"), ("medium", "2")):
        rows.workload(name, wants={"cpu": cpu})
    refresh()
    rows.workload("late")
    assert [each.name for each in line(COMMAND_LINE, "default")] == [
        "small",
        "medium",
        "large",
        "gated",
        "late",
    ]


def test_an_order_that_failed_in_the_leader_is_replayed_as_the_default(six_waiting):
    Federation.objects.update(order="strict-priority")
    rows.federation_status(plugin_faults={"strict-priority": "RuntimeError"})
    refresh()
    assert in_order()[:3] == ["a1", "b1", "c1"]


def test_outlooks_take_a_fixed_number_of_queries(six_waiting, django_assert_max_num_queries):
    refresh()
    workloads = list(Workload.objects.all())
    with django_assert_max_num_queries(2):
        assert len(outlooks(TENANT, workloads)) == 2
    with django_assert_max_num_queries(1):
        assert len(outlooks(COMMAND_LINE, workloads)) == 6


def test_nothing_is_written_when_nothing_changed(six_waiting):
    refresh()
    Forecaster.objects.update(not_before=0)
    with CaptureQueriesContext(connection) as queries:
        forecaster.refresh()
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_an_edit_is_noticed_once_the_rest_is_over(six_waiting):
    refresh()
    definitions.update(actor=COMMAND_LINE, name="Q3", values={"priority": 500})
    Forecaster.objects.update(not_before=time.time() + 60)
    forecaster.refresh()
    assert in_order()[0] == "a1"
    refresh()
    assert in_order()[0] == "c1"


def test_a_job_that_overruns_is_noticed_though_no_row_changed(one_slot, monkeypatch):
    running(expected_runtime=60)
    rows.workload("next")
    refresh()
    assert seen()["next"].eta.code == "stated"
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    refresh()
    assert seen()["next"].eta.code == "unknown-runtime"


def test_positions_are_stored_even_with_no_time_left_for_ranges(one_slot, monkeypatch):
    monkeypatch.setattr(forecaster, "SECONDS_FOR_RANGES_IN_PROCESS", -1)
    running(expected_runtime=600)
    rows.workload("next")
    refresh()
    eta = seen()["next"].eta
    assert seconds_to(eta.likely) == pytest.approx(600, abs=30)
    assert eta.earliest < eta.likely < eta.latest


def test_prospects_go_when_their_workloads_do(six_waiting):
    refresh()
    Workload.objects.filter(queue="Q1").delete()
    rows.federation_status(row_changes=1)
    refresh()
    assert Prospect.objects.count() == 3
    Workload.objects.update(state="finished")
    rows.federation_status(row_changes=2)
    refresh()
    assert not Prospect.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_large_replay_runs_in_another_process(six_waiting, monkeypatch):
    settings = connection.settings_dict
    server = f"postgresql://{settings['USER']}:{settings['PASSWORD']}@{settings['HOST']}:{settings['PORT']}"
    monkeypatch.setenv(
        "KQ_DATABASE_URL", f"{'sqlite://' if connection.vendor == 'sqlite' else server}/{settings['NAME']}"
    )
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "dashboard.settings")
    monkeypatch.setattr(forecaster, "make", None)
    many = [rows.unsaved_workload(f"d{number:04}", queue="Q3") for number in range(1200)]
    Workload.objects.bulk_create(many)
    refresh()
    # As if it had been slow to start, and its claim had lapsed.
    refresh()
    (child,) = forecaster._children
    assert Forecaster.objects.get().not_before > time.time(), "another worker could start a second forecast"
    assert child.wait() == 0
    assert in_order()[:6] == ["a1", "b1", "c1", "a2", "c2", "a3"]
    assert in_order()[6:] == [each.name for each in many]
