from datetime import datetime, timedelta
from itertools import islice

import pytest

from queues.core.zero.schedule import Timetable, to_cron, zone_named

at = datetime.fromisoformat


@pytest.mark.parametrize(
    ("text", "cron"),
    [
        ("Mon-Fri 20:00", "0 20 * * 1,2,3,4,5"),
        ("saturday, sun 7:05", "5 7 * * 6,7"),
        ("Fri - Mon 00:00", "0 0 * * 1,5,6,7"),
        ("07:30", "30 7 * * 1,2,3,4,5,6,7"),
        ("*/5 8-18 * * *", "*/5 8-18 * * *"),
    ],
)
def test_times_are_read_as_people_write_them(text, cron):
    assert to_cron(text) == cron


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("25:00", "not a time of day"),
        ("Fry 8:00", "'fry'"),
        ("0 0 30 2 *", "day-of-month"),
        ("8pm", "Give days"),
    ],
)
def test_a_bad_time_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        to_cron(text)


def test_a_zone_is_spelt_or_suggested():
    assert zone_named("america/new york") == "America/New_York"
    with pytest.raises(ValueError, match="Did you mean Europe/Berlin"):
        zone_named("Berlin")


@pytest.mark.parametrize(("friday", "hours"), [("2026-03-27T19:00Z", 58), ("2026-10-23T18:00Z", 60)])
def test_it_sleeps_through_a_weekend_in_which_the_clocks_change(friday, hours):
    weekend = Timetable("Fri 20:00", "Mon 07:00", "Europe/Berlin")

    states = [weekend.latest(at(friday) + timedelta(hours=n)).action for n in range(-1, hours + 1)]

    assert states == ["wake", *["sleep"] * hours, "wake"]


@pytest.mark.parametrize(
    ("start", "expected"),
    [("2026-03-28T23:00Z", "2026-03-29T01:00Z"), ("2026-10-25T01:10Z", "2026-10-26T01:30Z")],
    ids=["skipped", "repeated"],
)
def test_a_time_that_the_clocks_skip_or_repeat_comes_once(start, expected):
    changes = islice(Timetable("02:30", "12:00", "Europe/Berlin").after(at(start)), 2)

    assert [change.at for change in changes if change.action == "sleep"] == [at(expected)]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("CEST", "Did you mean Europe/Berlin?"),
        ("pdt", "Did you mean America/Los_Angeles?"),
        ("CST", "Did you mean America/Chicago or Asia/Shanghai?"),
        ("Europe/Berln", "Did you mean Europe/Berlin?"),
        ("GMT+2", "Name one such as Europe/Berlin or UTC."),
        ("WEST1", "Name one such as Europe/Berlin or UTC."),
    ],
)
def test_a_suggested_zone_keeps_the_time_that_was_meant(text, advice):
    with pytest.raises(ValueError, match="no time zone") as refusal:
        zone_named(text)
    assert str(refusal.value).endswith(advice)
