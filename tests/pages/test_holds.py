from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from queues.models import Hold
from tests import rows
from tests.pages.reading import errors, form_values, words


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
