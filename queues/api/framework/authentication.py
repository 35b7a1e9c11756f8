"""Whose a bearer token is: one of our accounts', or with KQ_KUBERNETES_AUTH a tenant's in Karmada."""

import re
from contextlib import suppress
from typing import Any

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.core.exceptions import PermissionDenied
from django.utils import timezone
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox.auth import TokenAuthentication
from rest_framework.authentication import get_authorization_header
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.request import Request

from queues.services import accounts
from queues.services.tenants import answers
from queues.services.tenants.tenant import Tenant

MAX_TOKEN = 16_384
# Each token that we do not know costs Karmada a review. So each process lets an address fail this often in a minute.
MAX_REFUSALS = 60

refusals = LocMemCache(__name__, {"TIMEOUT": 60, "OPTIONS": {"MAX_ENTRIES": 10_000}})


class UnknownToken(AuthenticationFailed):
    default_detail = "Invalid token."


class AccountToken(TokenAuthentication):
    """Gives the account and its `Token`, which has the limits."""

    def authenticate_credentials(self, token: bytes) -> Any:
        if not (found := accounts.find_token(token.decode("latin-1"))):
            raise UnknownToken
        if (lapse := accounts.lapse_after(vars(found)["confirmed"])) and lapse <= timezone.now():
            raise AuthenticationFailed(
                "This token has lapsed, as its account's groups were confirmed too long ago. "
                "Sign in to the pages through single sign-on, and it works again."
            )
        return self.validate_user(found)


class BearerToken(AccountToken):
    """As `AccountToken`, or else gives a `Tenant` as the user."""

    def authenticate(self, request: Request) -> Any:
        try:
            return super().authenticate(request)
        except UnknownToken:
            token = get_authorization_header(request).split()[1].decode("latin-1")
            if settings.KUBERNETES_AUTH and re.fullmatch(rf"[!-~]{{1,{MAX_TOKEN}}}", token):
                return _tenant(token, _address(request)), None
            if token.count(".") == 2 and not settings.KUBERNETES_AUTH:
                raise UnknownToken(
                    "Invalid token. Kubernetes tokens need KQ_KUBERNETES_AUTH, which is off."
                ) from None
            raise


def _tenant(token: str, address: str) -> Tenant:
    is_new = not answers.is_remembered(token)
    if is_new and refusals.get(address, 0) >= MAX_REFUSALS:
        raise Throttled(60, "Too many tokens from this address were refused.")
    if identity := answers.identity_of(token):
        return Tenant(identity)
    if is_new and not refusals.add(address, 1):
        with suppress(ValueError):  # The minute has just ended.
            refusals.incr(address)
    audience = " or ".join(settings.KUBERNETES_AUDIENCE)
    advice = f" A Kubernetes token must be for the audience {audience}." if audience else ""
    raise UnknownToken(f"Invalid token. Neither Karmada Queues nor Karmada takes it.{advice}")


def _address(request: Request) -> str:
    """As the limits on sign-in find it. A request that came round the proxy has no forwarded address."""
    try:
        return str(get_adapter().get_client_ip(request))
    except PermissionDenied:
        return str(request.META.get("REMOTE_ADDR", ""))


class BearerTokenScheme(KnoxTokenScheme):
    target_class = "queues.api.framework.authentication.BearerToken"
    name = "token"
