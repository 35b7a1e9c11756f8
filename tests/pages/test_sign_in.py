import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.utils import timezone

from queues.services import accounts
from queues.tasks import logins
from tests import rows
from tests.pages.reading import words

LOGIN, PASSWORD = "/accounts/login/", "a long enough phrase"


def attempt(client, password=PASSWORD, name="viewer", **meta):
    return client.post(LOGIN, {"login": name, "password": password}, **meta)


def test_with_no_password_anywhere_the_page_says_how_to_make_one(client):
    accounts.ensure_account("robot", admin=True)
    assert "karmada-queues password NAME --admin" in words(client.get(LOGIN))
    rows.user(password=PASSWORD)
    assert "karmada-queues password" not in words(client.get(LOGIN))


def test_signing_in_leads_to_the_page_asked_for_and_signing_out_ends_it(client):
    rows.user(password=PASSWORD)
    form = client.get("/events/?who=me").url
    assert client.post(form, {"login": "Viewer", "password": PASSWORD}).url == "/events/?who=me"
    client.post("/accounts/logout/")
    assert client.get("/").status_code == 302


def test_five_wrong_passwords_lock_the_name_for_every_process(client):
    rows.user(password=PASSWORD)
    for n in range(5):
        assert "not correct" in words(attempt(Client(), "wrong", REMOTE_ADDR=f"127.0.0.{n + 1}"))
    assert "Too many failed login attempts" in words(attempt(client))
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM dashboard_cache")
        assert cursor.fetchone()[0] > 0


def test_the_lock_holds_under_each_of_the_servers_host_names(client, settings):
    settings.ALLOWED_HOSTS = ["localhost"]
    rows.user(password=PASSWORD)
    for port in range(5):
        attempt(client, "wrong", HTTP_HOST=f"localhost:{8000 + port}")
    assert "Too many failed login attempts" in words(attempt(client, HTTP_HOST="localhost"))


def test_a_disabled_account_cannot_sign_in(client):
    rows.user(password=PASSWORD)
    User.objects.update(is_active=False)
    assert "This account is disabled" in words(attempt(client))
    assert client.get("/").status_code == 302


@pytest.mark.parametrize("path", ["/accounts/signup/", "/accounts/password/reset/", "/accounts/oidc/login/"])
def test_there_is_no_other_way_in(client, path):
    assert client.get(path).status_code == 404


def test_a_post_without_its_token_changes_nothing():
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(rows.user(role="admin"))
    reply = browser.post("/federation/hold/")
    assert (reply.status_code, "Nothing was changed" in words(reply)) == (403, True)


def test_pages_allow_no_inline_or_foreign_code(admin):
    policy = admin.get("/")["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_a_user_changes_their_password_and_stays_signed_in(client):
    client.force_login(rows.user(password=PASSWORD))
    new = "another fine phrase"
    client.post("/accounts/password/", {"old_password": PASSWORD, "new_password1": new, "new_password2": new})
    assert client.get("/").status_code == 200
    assert User.objects.get().check_password(new)


def test_ended_logins_are_forgotten(admin):
    Session.objects.create(session_key="ended", expire_date=timezone.now())
    logins.forget_ended_logins()
    assert [each.session_key for each in Session.objects.all()] == [admin.session.session_key]
