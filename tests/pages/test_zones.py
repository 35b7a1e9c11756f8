from datetime import UTC, datetime

import pytest

from queues.models import Event, Hold
from tests import rows
from tests.pages.reading import errors, form_values, source, words

NOON = datetime(2030, 7, 1, 12, tzinfo=UTC)
HOLD_PAGE = "/queues/default/hold/"


@pytest.fixture
def berlin(admin):
    admin.cookies["kq_zone"] = "Europe/Berlin"
    return admin


@pytest.mark.parametrize(
    ("zone", "shown"),
    [
        ("Europe/Berlin", "2030-07-01 14:00:00 CEST"),
        ("America/Argentina/Buenos_Aires", "2030-07-01 09:00:00 -03"),
        # As Chromium names India's zone.
        ("Asia/Calcutta", "2030-07-01 17:30:00 IST"),
        *((bad, "2030-07-01 12:00:00 UTC") for bad in ("", "undefined", "Mars/Base", "Europe", "A" * 5000)),
    ],
    ids=lambda text: text[:30],
)
def test_a_time_is_shown_in_the_zone_that_the_browser_names_or_else_in_utc(admin, zone, shown):
    admin.cookies["kq_zone"] = zone
    assert shown in words(admin.get(f"/workloads/{rows.workload(created=NOON).key}/"))


@pytest.mark.parametrize("typed", ["2030-07-01 14:00", "2030-07-01 12:00 UTC", "2030-07-01T08:00-04:00"])
def test_a_hold_ends_at_the_readers_time_and_is_stored_in_utc(berlin, typed):
    assert "(Europe/Berlin)" in words(berlin.get(HOLD_PAGE))
    berlin.post(HOLD_PAGE, {"until": typed})

    assert Hold.objects.get().until == NOON
    assert "until 2030-07-01 12:00 UTC" in Event.objects.get().text
    for page in ("/queues/default/", "/events/", "/holds/", HOLD_PAGE):
        text = words(berlin.get(page))
        assert "2030-07-01 14:00" in text and "12:00 UTC" not in text, page


@pytest.mark.parametrize("until", ["2030-10-27T00:30Z", "2030-10-27T01:30Z", "9999-12-31T23:30Z"])
def test_saving_a_hold_unchanged_keeps_its_end_even_in_a_repeated_hour(berlin, until):
    berlin.post(HOLD_PAGE, {"until": until})
    assert berlin.post(HOLD_PAGE, form_values(berlin.get(HOLD_PAGE))).status_code == 302
    assert Hold.objects.get().until == datetime.fromisoformat(until)


def test_a_time_before_the_calendar_is_refused(berlin):
    assert errors(berlin.post(HOLD_PAGE, {"until": "0001-01-01 00:00"})).keys() == {"until"}
    assert berlin.get("/events/?after=0001-01-01 00:00").context["filters"].errors.keys() == {"after"}


def test_events_are_listed_and_filtered_in_the_readers_zone(berlin):
    Event.objects.create(at=NOON, action="held")
    found = berlin.get("/events/?after=2030-07-01 13:59&before=2030-07-01 14:01")
    assert "When (Europe/Berlin)" in words(found) and "2030-07-01 14:00:00" in words(found)
    assert "Search" in words(found) and "From (Europe/Berlin)" in words(found)
    assert 'title="2030-07-01 12:00:00 UTC"' in source(found)
    assert "No event matches" in words(berlin.get("/events/?before=2030-07-01 13:59"))


def test_the_api_and_the_export_stay_in_utc(berlin):
    key = rows.workload(since=NOON).key
    berlin.get("/workloads/")
    assert berlin.get(f"/api/v1/workloads/{key}/").json()["since"] == "2030-07-01T12:00:00Z"
    assert "2030-07-01T12:00:00+00:00" in source(berlin.get("/workloads.csv"))
