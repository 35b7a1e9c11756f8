"""How django-allauth behaves here: no sign-up, no email, and a provider's groups decide the role."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from dashboard.accounts import groups, users
from dashboard.pages.frame import problem
from queues.core.names import printable
from queues.models import Role
from queues.services.access import Actor

# Who events name for a role that the provider set. The space keeps it apart from any account's name.
PROVIDER = Actor("single sign-on", Role.ADMIN)


class Accounts(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """Drop allauth's "signed in" and "signed out" messages, which the page already makes obvious."""

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        """Count by name alone. allauth's key includes the Host header, which a client can vary for more tries."""
        return credentials.get("username", "").upper().casefold()

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        return problem(request, 403, "This account is disabled", "An admin can enable it on the Users page.")


class Provider(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return True

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.state.get("process", "login") != "login":
            raise _refusal(request, "An identity cannot be joined to another account.")
        # Ignore email addresses: if another account had the same one, allauth would show a sign-up form.
        sociallogin.email_addresses = []
        grant = _grant(sociallogin)
        if sociallogin.is_existing:
            # Update the role even if sign-in is then refused, so that the account's API tokens lose it too.
            users.set_grant(actor=PROVIDER, user=sociallogin.user, grant=grant or groups.NOTHING)
        if grant is None:
            claim = settings.OIDC_GROUPS_CLAIM
            raise _refusal(
                request, f"None of the groups in your {claim!r} claim has a role in KQ_OIDC_ROLES."
            )

    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> User:
        """Name the new account. A name that is taken gets a suffix, so the existing account is never joined."""
        user: User = sociallogin.user
        given = data.get("username") or data.get("email") or sociallogin.account.uid
        user.username = Accounts(request).generate_unique_username([printable(given, 140), "user"])
        return user

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: None = None) -> User:
        user: User = super().save_user(request, sociallogin, form)
        users.set_grant(actor=PROVIDER, user=user, grant=_grant(sociallogin) or groups.NOTHING)
        return user

    def on_authentication_error(self, request: HttpRequest, provider: object, **_: Any) -> None:
        raise _refusal(request, "The provider did not confirm who you are, or the attempt took too long.")


def _grant(sociallogin: SocialLogin) -> groups.Grant | None:
    data = sociallogin.account.extra_data
    claimed = {**data.get("id_token", {}), **data.get("userinfo", {})}.get(settings.OIDC_GROUPS_CLAIM, [])
    return groups.grant(settings.OIDC_ROLES, claimed if isinstance(claimed, list) else [claimed])


def _refusal(request: HttpRequest, text: str) -> Exception:
    refusal: Exception = ImmediateHttpResponse(problem(request, 403, "You were not signed in", text))
    return refusal
