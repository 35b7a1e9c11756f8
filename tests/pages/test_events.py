from datetime import timedelta

import pytest
from django.utils import timezone

from queues.models import Event, Workload
from tests import rows
from tests.pages.reading import POLL, words

PAGE = "/workloads/team/job-job/"


def texts(client, **query):
    return [event.text for event in client.get("/events/", query).context["page"].rows]


def timeline(client):
    return [event.action for event in client.get(PAGE).context["events"]]


def test_a_burst_of_releases_is_listed_in_release_order_whatever_order_it_was_stored_in(admin):
    start = timezone.now()
    for place in (2, 1, 4, 3):
        at = start + timedelta(microseconds=2 * place)
        Event.objects.create(action="released", queue="default", at=at, text=str(place))
    assert texts(admin) == texts(admin, queue="default") == list("4321")
    assert [event.text for event in admin.get("/").context["releases"]] == list("4321")
    assert [each["text"] for each in admin.get("/api/v1/events/").json()["results"]] == list("4321")


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"who": "worker"}, ["train"]),
        ({"who": "ada"}, ["other"]),
        ({"action": "Released"}, ["train"]),
        ({"workload": "TRAIN"}, ["train"]),
        ({"workload": "team/train"}, ["train"]),
        ({"workload": "team/eval-job"}, []),
        ({"workload": "team/a-job"}, ["other"]),
    ],
)
def test_a_filter_takes_what_the_table_shows(admin, query, found):
    Event.objects.create(action="released", workload="team/train-job", text="train")
    Event.objects.create(action="held", who="ada", workload="team/a-job", text="other")
    Event.objects.create(action="held", who="max", workload="team/a-job-job", text="longer")
    assert texts(admin, **query) == found


def test_the_filters_offer_only_choices_that_the_user_may_see(sign_in):
    client = sign_in("viewer", queues=["mine"], limited=True)
    Event.objects.create(action="released", queue="mine")
    Event.objects.create(action="held", who="ada", queue="mine")
    Event.objects.create(action="moved", who="max", queue="default")
    expected = {"who": ["ada", "worker"], "action": ["held", "released"], "queue": ["mine"]}
    assert client.get("/events/").context["choices"] == expected
    assert client.get("/events/", headers=POLL).context["choices"] == {}


@pytest.mark.parametrize("name", ["after", "before"])
@pytest.mark.parametrize("time", ["9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59"])
def test_a_time_outside_the_calendar_is_refused_beside_its_field(admin, name, time):
    reply = admin.get("/events/", {name: time})
    assert (reply.status_code, list(reply.context["filters"].errors)) == (200, [name])
    assert "Give a date and time" in words(reply)


def test_a_job_made_again_under_its_old_name_has_a_timeline_of_its_own(admin):
    old = rows.workload()
    admin.post(PAGE, {"action": "priority", "priority": "1"})
    Event.objects.create(action="finished", workload=old.key, uid=old.uid)
    Event.objects.create(action="from an older release", workload=old.key)
    old.delete()
    new = rows.workload()
    admin.post(PAGE, {"action": "hold"})
    assert timeline(admin) == ["held"]
    assert admin.get("/api/v1/events/", {"uid": new.uid}).json()["count"] == 1
    assert len(texts(admin, workload=new.key)) == 4
    Workload.objects.all().delete()
    assert timeline(admin) == ["held"]


def test_a_timeline_keeps_its_events_from_before_uids_were_recorded(admin):
    Event.objects.create(action="waiting", workload=rows.workload().key)
    assert timeline(admin) == ["waiting"]
