import re
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from queues.models import Hold
from queues.services import holds
from tests import rows
from tests.pages.reading import errors, form_values, source, words
from tests.services.support import ADMIN


@pytest.mark.parametrize("page", ["/queues/default/", "/policies/team/spread/", "/federation/"])
def test_a_hold_shows_who_and_why_until_it_is_resumed(admin, page):
    rows.policy()
    held = admin.post(f"{page}hold/", {"why": "upgrade"}, follow=True)
    assert "is held by admin: upgrade" in words(held)
    assert "admin upgrade" in words(admin.get("/holds/"))
    assert "is held" not in words(admin.post(f"{page}hold/", {"resume": ""}, follow=True))
    assert not Hold.objects.exists()


@pytest.mark.parametrize("typed", ["2099-01-31 18:00", "2099-01-31 18:00 UTC", "2099-01-31T20:00+02:00"])
def test_a_hold_ends_at_a_time(admin, typed):
    admin.post("/federation/hold/", {"until": typed})
    assert Hold.objects.get().until == datetime(2099, 1, 31, 18, tzinfo=UTC)


def test_a_hold_ends_after_a_length(admin):
    before = timezone.now()
    admin.post("/federation/hold/", {"until": "1h 30m"})
    assert before <= Hold.objects.get().until - timedelta(minutes=90) <= timezone.now()


@pytest.mark.parametrize("typed", ["soon", "5", "2001-01-01", "9999-12-31T23:59-12:00"])
def test_an_end_that_is_unclear_or_past_is_refused_beside_the_field(admin, typed):
    reply = admin.post("/federation/hold/", {"why": "kept", "until": typed})
    assert errors(reply).keys() == {"until"}
    assert form_values(reply)["why"] == "kept"
    assert not Hold.objects.exists()


@pytest.mark.parametrize("all_kinds", [False, True])
def test_a_policys_page_says_what_a_hold_does_not_cover(admin, all_kinds):
    rows.policy()
    rows.federation_status(gate_all_kinds=all_kinds)
    assert ("does not cover ConfigMaps" in words(admin.get("/policies/team/spread/"))) is not all_kinds


def test_a_policy_held_by_its_annotation_says_how_to_let_it_go(admin):
    rows.policy(namespace="-", held_by_annotation=True, why="staged")
    assert "staged. Remove karmada-queues/hold" in words(admin.get("/policies/-/spread/"))


@pytest.mark.parametrize("address", ["/workloads/bulk/", "/workloads/team/job-job/"])
def test_the_hold_action_keeps_a_hold_that_is_there_and_says_so(sign_in, address):
    job = rows.workload()
    holds.hold(actor=ADMIN, scope="workload", target=job.uid, why="audit")
    manager = sign_in("manager", queues=["default"])
    reply = manager.post(address, {"action": "hold", "until": "15s", "key": job.key}, follow=True)
    assert "already held by ada: audit" in words(reply)
    assert Hold.objects.get().wording == "by ada: audit"


@pytest.mark.parametrize(
    ("page", "scope", "target"),
    [
        ("/queues/default/", "queue", "default"),
        ("/policies/team/spread/", "policy", "team/spread"),
        ("/federation/", "federation", ""),
        ("/workloads/team/job-job/", "workload", "uid"),
    ],
)
def test_the_form_replaces_only_the_hold_that_it_showed(admin, page, scope, target):
    rows.workload(uid="uid")
    typed = form_values(admin.get(f"{page}hold/")) | {"until": "15s"}
    for why in ("audit", "second thoughts"):
        holds.hold(actor=ADMIN, scope=scope, target=target, why=why)
        refused = admin.post(f"{page}hold/", typed)
        assert f"already held by ada: {why}" in words(refused)
        assert Hold.objects.get().until is None
        typed = form_values(refused)
    assert "In place of a hold by ada: second thoughts" in words(
        admin.post(f"{page}hold/", typed, follow=True)
    )
    assert Hold.objects.get().until is not None


def test_changing_why_keeps_the_end_to_the_second(admin):
    end = datetime(2099, 1, 31, 18, 0, 45, tzinfo=UTC)
    holds.hold(actor=ADMIN, scope="federation", until=end)
    admin.post("/federation/hold/", form_values(admin.get("/federation/hold/")) | {"why": "new"})
    assert (Hold.objects.get().why, Hold.objects.get().until) == ("new", end)


def test_djangos_admin_does_not_replace_a_hold_that_changed_after_it_was_opened(admin):
    page = f"/admin/queues/hold/{holds.hold(actor=ADMIN, scope='federation').pk}/change/"
    opened = admin.get(page).context["adminform"].form["opened"].value()
    holds.hold(actor=ADMIN, scope="federation", why="audit")
    assert "Someone else changed this" in words(admin.post(page, {"why": "mine", "opened": opened}))
    assert Hold.objects.get().why == "audit"


@pytest.mark.parametrize("page", ["/holds/", "/workloads/team/job-job/"])
@pytest.mark.parametrize("fate", ["finished", "deleted"])
def test_a_hold_on_a_finished_or_deleted_workload_can_be_lifted(sign_in, page, fate):
    job, manager = rows.workload(state="finished"), sign_in("manager", queues=["default"], limited=True)
    holds.hold(actor=ADMIN, scope="workload", target=job.uid)
    if fate == "deleted":
        job.delete()
    [address] = re.findall(r'action="([^"]*/(?:hold|resume)/)"', source(manager.get(page)))
    manager.post(address, {"resume": ""})
    assert not Hold.objects.exists()
