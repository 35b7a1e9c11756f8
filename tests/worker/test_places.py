"""Which Events about places in line are due, from a forecast that the real forecaster made."""

import time

import pytest
from django.utils import timezone

from queues.models import Workload
from queues.models.forecast import Forecaster
from queues.services.forecast import forecaster
from queues.worker.status.places import BATCH, RENEW_SECONDS, Places, Told
from tests import rows

pytestmark = pytest.mark.django_db
HOUR = 3600


def forecast():
    Forecaster.objects.get_or_create(pk=1)
    forecaster.make("", 0, time.thread_time())


def line(count, runtime=HOUR):
    rows.queue("default", capacity={"cpu": "1"})
    rows.running("busy", namespace="other", released_at=timezone.now(), expected_runtime=runtime)
    waiting = (rows.unsaved_workload(f"j{n:03}", expected_runtime=runtime) for n in range(1, count + 1))
    Workload.objects.bulk_create(waiting)
    forecast()


def sent(places, now):
    return {notice.about.name: notice.message for notice in iter(lambda: places.take(now), None)}


def test_each_is_told_its_place_and_start_once():
    line(2)
    places, now = Places(), time.time()
    first, second = sent(places, now).values()
    assert first.startswith("Place 1 in the queue default; expected to start at 20")
    assert " UTC, in about 1h" in first
    assert second.startswith("Place 2 ") and "in about 2h" in second
    forecast()
    assert sent(places, now + 60) == {}


def test_an_event_with_no_time_does_not_name_the_work_in_the_way():
    line(1, runtime=None)
    assert sent(Places(), time.time()) == {
        "j001": "Place 1 in the queue default; no expected start, as the run time of work ahead of it is not known"
    }


def test_when_the_first_goes_only_those_near_the_front_are_told_again():
    line(10, runtime=None)
    places, now = Places(), time.time()
    assert len(sent(places, now)) == 10
    Workload.objects.filter(name="j001").delete()
    forecast()
    assert sent(places, now + 5) == {}
    assert list(sent(places, now + 60)) == ["j002", "j003", "j004"]


def test_work_that_has_left_the_line_since_the_forecast_is_told_nothing():
    line(3)
    Workload.objects.filter(name="j001").update(state="running", reason="")
    Workload.objects.filter(name="j002").update(reason="WorkloadHeld")
    assert list(sent(Places(), time.time())) == ["j003"]


def test_a_long_line_is_told_from_the_front_a_part_at_a_time(django_assert_max_num_queries):
    line(3 * BATCH + 10, runtime=None)
    places, now, names = Places(), time.time(), []
    for look in range(4):
        with django_assert_max_num_queries(5):
            names += sent(places, now + 3 * look)
    assert names == [f"j{n:03}" for n in range(1, 3 * BATCH + 11)]


def test_a_line_that_stands_still_is_not_read_again_until_a_forecast_or_a_renewal(django_assert_num_queries):
    line(3, runtime=None)
    places, now = Places(), time.time()
    assert [len(sent(places, now + seconds)) for seconds in (0, 40)] == [3, 0]
    with django_assert_num_queries(1):
        assert sent(places, now + 80) == {}

    Workload.objects.filter(name="j002").delete()
    forecast()
    assert [list(sent(places, now + seconds)) for seconds in (90, 130)] == [["j003"], []]
    assert list(sent(places, now + RENEW_SECONDS + 1)) == ["j001"]


@pytest.mark.parametrize(
    ("change", "matters"),
    [
        ({}, False),
        ({"place": 76}, False),
        ({"place": 75}, True),
        ({"place": 125}, True),
        ({"place": 1, "at": 10}, False),
        ({"likely": 4.9 * HOUR}, False),
        ({"likely": 5.1 * HOUR}, True),
        ({"likely": 2.9 * HOUR}, True),
        ({"likely": None}, True),
        ({"at": 56 * 60}, True),
        ({"wait": ("uid", "another queue", 0), "at": 1}, True),
    ],
)
def test_what_change_matters(change, matters):
    last = Told(("uid", "queue", 0), place=100, likely=4 * HOUR, at=0)
    assert last._replace(**{"at": 60} | change).matters_after(last) is matters


def test_a_start_that_is_near_must_move_by_five_minutes():
    last = Told(("uid", "queue", 0), place=1, likely=120, at=0)
    assert [last._replace(likely=likely, at=60).matters_after(last) for likely in (400, 420)] == [False, True]
