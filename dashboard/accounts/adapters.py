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

# With a space, which no account's name has.
PROVIDER = Actor("single sign-on", Role.ADMIN)


class Accounts(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """That one has signed in or out is plain from the page."""

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        """allauth's own includes the Host header, so each port written there would get five more tries."""
        return credentials.get("username", "").upper().casefold()

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        return problem(request, 403, "This account is disabled", "An admin can enable it on the Users page.")


class Provider(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return True

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.state.get("process", "login") != "login":
            raise _refusal(request, "An identity cannot be joined to another account.")
        # An address that another account has would lead to a sign-up form.
        sociallogin.email_addresses = []
        grant = _grant(sociallogin)
        if sociallogin.is_existing:
            # Even when refused, so that the account's API tokens lose what it has lost.
            users.set_grant(actor=PROVIDER, user=sociallogin.user, grant=grant or groups.NOTHING)
        if grant is None:
            claim = settings.OIDC_GROUPS_CLAIM
            raise _refusal(
                request, f"None of the groups in your {claim!r} claim has a role in KQ_OIDC_ROLES."
            )

    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> User:
        """A name that is taken gets a suffix: it never leads into the account that has it."""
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
