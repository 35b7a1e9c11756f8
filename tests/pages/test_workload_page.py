import re
from dataclasses import replace

import pytest
from django.utils import timezone

from queues.models import Event, Override
from queues.services.forecast import forecaster
from tests import rows
from tests.pages.reading import errors, form_values, source, words

PAGE = "/workloads/team/job-job/"


def full_queue():
    rows.queue("default", capacity={"cpu": "1"})
    rows.queue_status(used={"cpu": "1"})
    rows.workload("first", state="running", expected_runtime=7200, released_at=timezone.now())
    return rows.workload()


def test_reason_place_and_forecast_are_shown_together(admin):
    full_queue()
    forecaster.refresh()
    text = words(admin.get(PAGE))
    assert "needs 1 cpu; default has 0 of 1 free" in text
    assert "1 place in its queue" in text
    assert re.search(r"in [12]h.* expected release From the stated run times", text)


def test_a_full_queue_lets_a_workload_go_only_by_force(admin):
    full_queue()
    assert "only with force" in words(admin.post(PAGE, {"action": "release"}))
    reply = admin.post(PAGE, {"action": "release", "force": "on"}, follow=True)
    assert "Release forced by admin" in words(reply)
    assert Override.objects.get().force


def test_a_manager_is_not_offered_force_and_cannot_use_it(sign_in):
    full_queue()
    manager = sign_in("manager", queues=["default"])
    assert "Force" not in words(manager.get(PAGE))
    assert manager.post(PAGE, {"action": "release", "force": "on"}).status_code == 403
    assert not Override.objects.exists()


def test_a_bad_value_is_shown_in_its_open_form(admin):
    rows.workload()
    reply = admin.post(PAGE, {"action": "move", "queue": "nowhere"})
    assert errors(reply) == {"queue": "There is no queue named nowhere."}
    assert form_values(reply)["queue"] == "nowhere"
    assert 'id="action-move" open' in source(reply)


def test_a_name_of_240_characters_works(admin):
    key = rows.workload("x" * 240).key
    assert f'href="/workloads/{key}/"' in source(admin.get("/workloads/"))
    assert admin.get(f"/workloads/{key}/").status_code == 200


@pytest.mark.parametrize("flags", ["EditHeld", ""])
def test_the_timeline_shows_an_edit_while_it_is_held(admin, flags):
    rows.workload(flags=flags, wants={"cpu": "8"})
    shown = "All events Edit held the members keep the version before it, until it is given 8 cpu"
    assert (shown in " ".join(words(admin.get(PAGE)).split())) == bool(flags)


@pytest.mark.parametrize(("reason", "offered"), [("QueueFull", True), ("OwnerSuspended", False)])
def test_no_release_is_offered_for_what_its_owner_has_suspended(admin, reason, offered):
    rows.workload(reason=reason)
    assert ("Release now" in words(admin.get(PAGE))) == offered


def test_a_workload_that_is_gone_still_has_its_timeline(admin):
    Event.objects.create(action="finished", workload="team/job-job")
    reply = admin.get(PAGE)
    assert (reply.status_code, "Finished" in words(reply)) == (404, True)


def test_the_binding_says_so_when_karmada_cannot_be_asked(admin, settings, tmp_path):
    settings.KQ = replace(settings.KQ, kubeconfig=str(tmp_path / "missing"))
    rows.workload()
    assert admin.get(PAGE).status_code == 200
    assert "The binding could not be read" in words(admin.get(f"{PAGE}binding/"))


def test_a_request_to_release_shows_until_it_is_cancelled(admin):
    def shown():
        pages = (PAGE, "/workloads/", "/queues/default/")
        return [bool(re.search("release (was )?asked", words(admin.get(page)))) for page in pages]

    rows.workload(reason="RoomSaved")
    admin.post(PAGE, {"action": "release"})
    assert shown() == [True] * 3
    assert "waits for its turn again" in words(admin.post(PAGE, {"action": "cancel-release"}, follow=True))
    assert shown() == [False] * 3


def test_a_priority_that_cannot_help_is_shown_as_a_warning(admin):
    rows.queue("default", order="fifo")
    rows.workload()
    reply = admin.post(PAGE, {"action": "priority", "priority": "9"}, follow=True)
    assert re.search('notice warn"[^>]*>Its priority is changed. The order of default is fifo', source(reply))


def test_it_says_what_would_help(admin):
    key = rows.workload(reason="OwnerSuspended").key
    assert "Set its own suspend field to false." in words(admin.get(f"/workloads/{key}/"))
