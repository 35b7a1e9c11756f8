from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from queues.models.tokens import Token
from queues.services import accounts
from tests import rows
from tests.api.support import Api, detail


def test_a_request_without_a_token_is_told_how_to_get_one():
    reply = Api().get("queues/")
    assert "karmada-queues token" in detail(reply, 401)
    assert reply["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize("header", ["Bearer", "Bearer a b", "Bearer abc", "Bearer \xff\0", "Basic YTpi"])
def test_a_bad_token_is_a_401(header):
    assert detail(Api().get("queues/", headers={"Authorization": header}), 401)


def test_the_start_of_a_token_is_not_enough(api):
    guess = Token.objects.get().token_key.ljust(64, "0")
    assert detail(api.get("queues/", headers={"Authorization": f"Bearer {guess}"}), 401) == "Invalid token."


def test_a_revoked_token_stops_working(api):
    token = Token.objects.get()
    accounts.revoke_token(user=token.user, token_key=token.token_key)
    assert detail(api.get("queues/"), 401)


def test_an_expired_token_stops_working(api):
    Token.objects.update(expiry=timezone.now() - timedelta(seconds=1))
    assert detail(api.get("queues/"), 401)


def test_a_disabled_accounts_token_stops_working(api):
    User.objects.update(is_active=False)
    assert detail(api.get("queues/"), 401)


def test_a_signed_in_browser_reads_but_writes_only_with_the_csrf_token():
    browser = Api(enforce_csrf_checks=True)
    browser.force_login(rows.user(role="admin"))
    assert browser.column("queues/") == ["default"]
    assert "CSRF" in detail(browser.post("federation/hold/"), 403)
    token = browser.get("docs/").context["csrf_token"]
    assert browser.post("federation/hold/", headers={"X-CSRFToken": str(token)}).status_code == 200
