from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from queues.services import accounts
from queues.services.access import actor_for
from tests import rows
from tests.services.support import refused, trail

pytestmark = pytest.mark.django_db


def test_a_new_account_is_a_viewer_with_no_password():
    user = accounts.ensure_account("ada", admin=False)
    assert (actor_for(user).role, user.has_usable_password(), user.is_staff) == ("viewer", False, False)


def test_an_account_is_promoted_and_never_demoted_in_whatever_case_it_is_named():
    for name, admin in [("Ada", False), ("ada", True), (" ADA ", False)]:
        accounts.ensure_account(name, admin=admin)
    assert list(User.objects.values_list("username", "is_superuser", "is_staff")) == [("Ada", True, True)]


@pytest.mark.parametrize("name", ["", "two words", "a" * 151, "a\0b", "\udcff"])
def test_a_bad_name_makes_no_account(name):
    with refused(ValidationError, "1 to 150 letters"):
        accounts.ensure_account(name, admin=True)


def test_a_disabled_account_is_not_brought_back():
    User.objects.create(username="ada", is_active=False)
    with refused(ValidationError, "disabled"):
        accounts.ensure_account("ada", admin=True)


def test_a_weak_password_leaves_no_account():
    with pytest.raises(ValidationError, match="too common"):
        accounts.set_password("ada", "password", admin=True)
    assert not User.objects.exists()


def test_tokens_are_named_and_their_secret_is_stored_nowhere():
    user = rows.user()
    secret = accounts.create_token(user=user, name=" ci  bot ", days="30")
    accounts.create_token(user=user, name="laptop")
    laptop, bot = accounts.tokens_of(user)
    assert (laptop.name, laptop.expiry, bot.name) == ("laptop", None, "ci bot")
    assert abs(bot.expiry - bot.created - timedelta(days=30)) < timedelta(minutes=1)
    assert secret.startswith(bot.token_key)
    assert secret not in str([trail(), list(accounts.tokens_of(user).values())])


def test_only_its_owner_sees_or_revokes_a_token():
    owner, other = rows.user("owner"), rows.user("other", role="admin")
    accounts.create_token(user=owner, name="mine")
    key = accounts.tokens_of(owner).get().token_key
    assert not accounts.tokens_of(other)
    assert [accounts.revoke_token(user=user, token_key=key) for user in (other, owner, owner)] == [
        False,
        True,
        False,
    ]
    assert [action for _, action, _, _ in trail()] == ["token created", "token revoked"]


@pytest.mark.parametrize(("values", "field"), [({"name": " "}, "name"), ({"name": "a", "days": 0}, "days")])
def test_a_bad_token_is_not_made(values, field):
    with refused(ValidationError, f"'{field}'"):
        accounts.create_token(user=rows.user(), **values)


def test_an_accounts_tokens_are_limited(monkeypatch):
    monkeypatch.setattr(accounts, "MAX_TOKENS", 1)
    user = rows.user()
    accounts.create_token(user=user, name="first")
    with refused(ValidationError, "at most 1 tokens"):
        accounts.create_token(user=user, name="second")
