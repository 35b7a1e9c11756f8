"""Forecasts and what-ifs with time limits, retries and work that cannot run."""

from datetime import timedelta

import pytest
from django.utils import timezone

from queues.models import Workload
from tests import rows
from tests.services.forecast.test_forecaster import refresh, running, seconds_to, seen
from tests.services.forecast.test_what_if import ask

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def one_slot():
    rows.queue("default", capacity={"cpu": "1"})


def limited(seconds, *, ago=0, **values):
    placed = timezone.now() - timedelta(seconds=ago)
    return running(
        ago=ago + 50, placed_at=placed, runtime_left=seconds, **{"stop_method": "in-place", **values}
    )


def backing_off(seconds, **values):
    retry_at = timezone.now() + timedelta(seconds=seconds)
    return rows.workload("retried", reason="Backoff", retry_at=retry_at, **values)


def forecast_of(name):
    refresh()
    return summary(seen()[name].eta)


def summary(eta):
    """Its basis, and the minutes to go."""
    return eta.code, eta.likely and round(seconds_to(eta.likely) / 60)


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        (None, ("time-limit", 40)),
        (36000, ("time-limit", 40)),
        (1850, ("stated", 10)),
        (10, ("time-limit", 40)),
    ],
    ids=["no estimate", "a longer one", "a shorter one", "one that it is far past"],
)
def test_a_job_ends_no_later_than_its_limit(stated, expected):
    limited(3600, ago=1200, expected_runtime=stated)
    rows.workload("next")
    assert forecast_of("next") == expected
    assert seconds_to(seen()["next"].eta.latest) <= 2401


def test_a_job_with_only_a_limit_may_end_much_sooner():
    limited(3600)
    rows.workload("next")
    refresh()
    assert seconds_to(seen()["next"].eta.earliest) < 1200


def test_the_limits_of_waiting_jobs_add_up():
    limited(600)
    rows.workload("first", runtime_left=1200)
    rows.workload("second")
    assert forecast_of("second") == ("time-limit", 30)


def test_the_limit_of_a_job_that_cannot_be_stopped_promises_nothing():
    limited(600, stop_method="")
    rows.workload("next")
    assert forecast_of("next") == ("unknown-runtime", None)


@pytest.mark.parametrize(
    ("flags", "expected"), [("", ("time-limit", 0)), ("StopUnconfirmed", ("unknown-runtime", None))]
)
def test_room_that_is_being_given_back_is_expected_at_once_unless_the_members_are_silent(flags, expected):
    rows.workload(
        "busy", reason="Stopping", stopped="time-limit", charged={"cpu": "1"}, wants={}, flags=flags
    )
    rows.workload("next")
    assert forecast_of("next") == expected


def test_work_in_backoff_is_expected_at_its_retry_and_has_no_position():
    backing_off(300)
    assert forecast_of("retried") == ("retry", 5)
    found = seen()["retried"]
    assert (found.position, found.eta.earliest) == (None, found.eta.likely)


@pytest.mark.parametrize(("retry", "minutes"), [(300, (10, 30)), (900, (40, 10))])
def test_it_keeps_its_first_waiting_time_but_only_once_it_has_rejoined_the_line(retry, minutes):
    running(expected_runtime=600)
    backing_off(retry, expected_runtime=1200)
    rows.workload("later", expected_runtime=1800)
    assert (forecast_of("retried")[1], forecast_of("later")[1]) == minutes
    assert seen()["later"].position == 1


def test_a_forecast_from_before_its_release_is_not_shown_for_its_retry():
    running(expected_runtime=600)
    rows.workload("retried")
    refresh()
    Workload.objects.filter(name="retried").update(reason="Backoff")
    assert (seen()["retried"].position, summary(seen()["retried"].eta)) == (None, ("retry", None))


@pytest.mark.parametrize(
    ("reason", "code", "why"),
    [("NoCluster", "no-cluster", "a cluster"), ("TimeLimit", "out-of-time", "resume it")],
)
def test_work_that_time_will_not_release_has_no_forecast_and_says_why(reason, code, why):
    job = rows.workload(reason=reason)
    assert forecast_of("job") == (code, None)
    assert why in seen()["job"].eta.basis
    assert ask(priorities={job.key: 1}).asked[0].eta.code == code


@pytest.mark.parametrize(
    ("own", "new", "minutes"), [(3600, "10m", 20), (3600, "2h", 240), (1800, "2h", 150), (3600, None, None)]
)
def test_a_what_if_follows_a_queues_new_limit_but_keeps_a_jobs_own(own, new, minutes):
    rows.queue("default", max_runtime_seconds=3600)
    limited(own)
    answer = ask(
        queues=[{"name": "default", "max_runtime_seconds": new}],
        workloads=[{"namespace": "team", "requests": {"cpu": "1"}}] * 2,
    )
    assert summary(answer.asked[1].eta)[1] == minutes


def test_a_what_if_does_not_take_work_in_backoff_for_released():
    job = backing_off(300)
    answer = ask(priorities={job.key: 1})
    assert (answer.released, answer.asked[0].reason, summary(answer.asked[0].eta)) == (
        [],
        "Backoff",
        ("retry", 5),
    )
