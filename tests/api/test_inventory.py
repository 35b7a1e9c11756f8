from datetime import UTC, datetime

import pytest

from queues.models import Event
from tests import rows
from tests.api.support import refusal


def test_namespaces_show_present_and_peak_use(api):
    rows.namespace(used={"cpu": "2"}, peak={"cpu": "9"}, counts={"running": 2})
    rows.namespace("other")
    assert api.column("namespaces/") == ["other", "team"]
    assert api.read("namespaces/team/") == {
        "name": "team", "managed": True, "passes_scale_ups": False, "used": {"cpu": "2"}, "wanted": {},
        "peak": {"cpu": "9"}, "counts": {"running": 2}, "used_by_pool": {},
    }  # fmt: skip


def test_an_edit_is_an_event_with_who_and_what(api):
    api.patch("queues/default/", {"priority": 5})
    expected = {"who": "ada", "action": "queue changed", "queue": "default", "text": "priority 0 to 5"}
    assert api.read("events/")["results"][0].items() >= expected.items()


@pytest.mark.parametrize(
    ("query", "texts"),
    [
        ({"queue": "research"}, ["second", "first"]),
        ({"queue": "research", "ordering": "at"}, ["first", "second"]),
        ({"who": "max"}, ["second"]),
        ({"action": "released"}, ["first"]),
        ({"workload": "team/job-job"}, ["first"]),
        ({"after": "2020-01-02T00:00:00Z", "before": "2021-01-01T00:00Z"}, ["second"]),
        ({"search": "SECO"}, ["second"]),
    ],
)
def test_events_are_filtered(api, query, texts):
    first = {"action": "released", "workload": "team/job-job", "text": "first"}
    for day, values in enumerate([first, {"who": "max", "action": "held", "text": "second"}], 1):
        Event.objects.create(at=datetime(2020, 1, day, tzinfo=UTC), queue="research", **values)
    assert api.column("events/", "text", **query) == texts


@pytest.mark.parametrize("time", ["yesterday", "9999-12-31T23:59:59-23:00", "2030-01-01T00:00:00"])
def test_a_bad_time_is_refused(api, time):
    assert "with its zone" in refusal(api.get("events/", {"after": time}), "after")
