import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client

from dashboard.accounts import users
from queues.models import Event
from queues.services import accounts
from queues.services.access import Actor, actor_for
from tests import rows
from tests.pages.reading import errors, form_values, words

USUAL = {"username": "lead", "role": "manager", "queues": "research", "active": "on"}


def api_status(secret):
    return Client().get("/api/v1/queues/", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_an_admin_makes_a_limited_manager(admin):
    rows.queue()
    admin.post("/users/new/", USUAL | {"limited": "on", "password": "a long enough phrase"})
    user = User.objects.get(username="lead")
    assert actor_for(user) == Actor("lead", "manager", frozenset(["research"]), limited=True)
    assert user.check_password("a long enough phrase")
    assert Event.objects.get(action="access changed").text == "lead: manager; limited to research"
    assert "lead manager research only those queues a password" in words(admin.get("/users/"))


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"username": "ADMIN"}, "username"),
        ({"username": "two words"}, "username"),
        ({"queues": "nowhere"}, "queues"),
        ({"queues": ""}, "queues"),
        ({"role": "admin", "limited": "on"}, "limited"),
        ({"password": "password"}, "password"),
        ({"username": "research-lead", "password": "research-lead"}, "password"),
        ({"password": "a long\tenough phrase"}, "password"),
    ],
)
def test_a_bad_account_is_refused_beside_the_field(admin, typed, field):
    rows.queue()
    assert errors(admin.post("/users/new/", USUAL | typed)).keys() == {field}
    assert User.objects.count() == 1


def test_an_admin_from_the_command_line_can_be_demoted_and_disabled(admin):
    other = accounts.ensure_account("other", admin=True)
    secret, page = accounts.create_token(user=other, name="script"), f"/users/{other.pk}/"
    admin.post(page, form_values(admin.get(page)) | {"role": "viewer"})
    assert actor_for(User.objects.get(pk=other.pk)).role == "viewer"
    admin.post(page, {"role": "viewer"})
    assert api_status(secret) == 401


def test_a_form_opened_before_an_account_was_disabled_does_not_enable_it(admin):
    other = rows.user("other", role="viewer")
    page = f"/users/{other.pk}/"
    opened = form_values(admin.get(page))
    admin.post(page, {"role": "viewer"})

    refused = admin.post(page, opened | {"role": "admin"})

    assert "from (enabled; viewer; no queue) to (disabled; viewer; no queue)" in words(refused)
    assert users.summary(User.objects.get(pk=other.pk)) == "disabled; viewer; no queue"
    admin.post(page, form_values(refused))
    assert users.summary(User.objects.get(pk=other.pk)) == "enabled; admin; no queue"


def test_enabling_an_account_does_not_revive_its_logins(admin):
    other, browser = rows.user("other", role="viewer"), Client()
    browser.force_login(other)
    assert browser.get("/tokens/").status_code == 200

    admin.post(f"/users/{other.pk}/", {"role": "viewer"})
    admin.post(f"/users/{other.pk}/", {"role": "viewer", "active": "on"})

    assert User.objects.get(pk=other.pk).is_active
    assert (browser.get("/tokens/").status_code, admin.get("/tokens/").status_code) == (302, 200)


def test_an_admin_cannot_lock_themselves_out(admin):
    page = f"/users/{User.objects.get().pk}/"
    assert errors(admin.post(page, {"role": "viewer", "active": "on"})).keys() == {"role"}
    assert errors(admin.post(page, {"role": "admin"})).keys() == {"active"}


def test_a_token_is_shown_once_and_works_until_it_is_revoked(sign_in):
    viewer = sign_in("viewer")
    made = viewer.post("/tokens/", {"name": "script", "days": "1"}, follow=True)
    secret = made.context["secret"]
    assert (secret in words(made), secret in words(viewer.get("/tokens/"))) == (True, False)
    assert api_status(secret) == 200
    viewer.post("/tokens/", {"revoke": made.context["page"].rows[0].token_key})
    assert api_status(secret) == 401


def test_the_page_that_shows_a_new_token_can_be_reloaded_and_the_database_never_has_it(admin):
    assert admin.post("/tokens/", {"name": "script"}).status_code == 302
    stored = str([session.get_decoded() for session in Session.objects.all()])
    first, again = (admin.get("/tokens/").context for _ in range(2))
    assert (api_status(first["secret"]), first["secret"] in stored) == (200, False)
    assert (again["secret"], len(again["page"].rows)) == ("", 1)


def test_a_new_token_is_not_shown_to_the_next_user_of_the_browser(sign_in):
    sign_in("admin").post("/tokens/", {"name": "script"})
    assert sign_in("viewer").get("/tokens/").context["secret"] == ""


def test_no_one_sees_or_revokes_anothers_token(admin):
    other = rows.user("other")
    secret = accounts.create_token(user=other, name="theirs")
    reply = admin.post("/tokens/", {"revoke": accounts.tokens_of(other).get().token_key}, follow=True)
    assert "theirs" not in words(reply)
    assert api_status(secret) == 200
