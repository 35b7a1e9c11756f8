"""Against a real OpenID Connect provider on loopback."""

from datetime import timedelta

import pytest
import requests
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils import timezone
from oidc_provider_mock import run_server_in_thread

from dashboard.accounts import groups
from queues.core.errors import UserError
from queues.sandbox.controlplane import free_port
from queues.services.access import Actor, actor_for
from tests import rows
from tests.api.support import client_for, detail
from tests.pages.reading import source, words

ROLES = "platform=admin; cn=leads,ou=ml=manager:research; ml=viewer:research, later; staff=viewer"
START = "/accounts/oidc/login/"


def configured(issuer):
    app = {"provider_id": "oidc", "name": "Example", "client_id": "queues", "secret": "s"}
    return {
        "openid_connect": {"APPS": [{**app, "settings": {"server_url": issuer, "oauth_pkce_enabled": True}}]}
    }


@pytest.fixture(scope="module")
def issuer():
    with run_server_in_thread() as server:
        yield f"http://localhost:{server.server_port}"


@pytest.fixture
def sign_on(client, settings, issuer):
    settings.SOCIALACCOUNT_PROVIDERS, settings.OIDC_ROLES = configured(issuer), groups.parse(ROLES)
    rows.queue("research")

    def through_provider(claimed, *, start=START, answer=None):
        claims = {"preferred_username": "someone", "email": "someone@example.com", "groups": claimed}
        requests.put(f"{issuer}/users/id-1", json=claims, timeout=10).raise_for_status()
        consent = requests.post(
            client.get(start).url, answer or {"sub": "id-1"}, allow_redirects=False, timeout=10
        )
        return client.get(consent.headers["Location"], follow=True)

    return through_provider


@pytest.mark.parametrize(
    ("claimed", "role", "queues", "limited"),
    [
        (["platform", "ml"], "admin", [], False),
        (["cn=leads,ou=ml"], "manager", ["research"], True),
        (["cn=leads,ou=ml", "staff"], "manager", ["research"], False),
        (["ml"], "viewer", ["research"], True),
        ("staff", "viewer", [], False),
    ],
)
def test_groups_decide_the_role(sign_on, claimed, role, queues, limited):
    assert sign_on(claimed).context["actor"] == Actor("someone", role, frozenset(queues), limited)


def test_the_sign_in_page_offers_the_provider(client, sign_on):
    assert f'href="{START}?next=%2Fevents%2F">Sign in with Example' in source(
        client.get("/events/", follow=True)
    )


def test_someone_in_no_mapped_group_gets_no_account(sign_on):
    assert "has a role in KQ_OIDC_ROLES" in words(sign_on(["sales"]))
    assert not User.objects.exists()


def test_a_role_follows_the_groups_at_each_sign_in(client, sign_on):
    sign_on(["platform"])
    assert sign_on(["staff"]).context["actor"].role == "viewer"
    client.logout()
    assert sign_on([]).status_code == 403
    assert actor_for(User.objects.get()) == Actor("someone", limited=True)


def test_tokens_lapse_until_the_groups_are_confirmed_again(client, sign_on, settings):
    sign_on(["staff"])
    api, local = client_for(User.objects.get()), client_for(rows.user("pipeline"))
    SocialAccount.objects.update(last_login=timezone.now() - timedelta(days=29))
    assert api.get("queues/").status_code == 200
    assert "Your tokens work until" in words(client.get(reverse("tokens")))

    SocialAccount.objects.update(last_login=timezone.now() - timedelta(days=30))
    assert "Sign in to the pages" in detail(api.get("queues/"), 401)
    assert (api.get("/metrics").status_code, local.get("queues/").status_code) == (401, 200)
    assert "Your tokens have lapsed" in words(client.get(reverse("tokens")))
    settings.OIDC_TOKEN_DAYS = 0
    assert api.get("queues/").status_code == 200

    settings.OIDC_TOKEN_DAYS = 30
    assert api.get("queues/").status_code == 401
    sign_on(["ml"])
    assert api.column("queues/") == ["research"]


def test_an_identity_never_takes_over_a_local_account_of_its_name_or_address(sign_on):
    User.objects.create_superuser("someone", "someone@example.com")
    actor = sign_on(["ml"]).context["actor"]
    assert (actor.name != "someone", actor.role) == (True, "viewer")


def test_an_identity_cannot_be_joined_to_the_account_that_is_signed_in(admin, sign_on):
    assert "cannot be joined" in words(sign_on(["staff"], start=f"{START}?process=connect"))


def test_a_refusal_by_the_provider_is_explained(sign_on):
    assert "You were not signed in" in words(sign_on(["staff"], answer={"action": "deny"}))


def test_a_provider_that_is_down_is_explained(client, settings):
    settings.SOCIALACCOUNT_PROVIDERS = configured(f"http://127.0.0.1:{free_port()}")
    assert "The sign-in provider did not answer" in words(client.get(START))


@pytest.mark.parametrize("text", ["ml", "=admin", "ml=boss", "ml=manager", "ml=viewer:", "ml=admin:research"])
def test_a_bad_mapping_names_the_setting(text):
    with pytest.raises(UserError, match="KQ_OIDC_ROLES"):
        groups.parse(text)


def test_viewing_one_queue_never_widens_managing_another():
    rules = groups.parse("leads=manager:a; *=viewer:b")
    assert groups.grant(rules, ["leads"]) == ("manager", {"a"}, True)
    assert groups.grant(rules, []) == ("viewer", {"b"}, True)
