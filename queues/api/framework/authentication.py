from typing import Any

from django.utils import timezone
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox.auth import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from queues.services import accounts


class BearerToken(TokenAuthentication):
    """Gives the account and its `Token`, which has the limits."""

    def authenticate_credentials(self, token: bytes) -> Any:
        if not (found := accounts.find_token(token.decode("latin-1"))):
            raise AuthenticationFailed("Invalid token.")
        if (lapse := accounts.lapse_after(vars(found)["confirmed"])) and lapse <= timezone.now():
            raise AuthenticationFailed(
                "This token has lapsed, as its account's groups were confirmed too long ago. "
                "Sign in to the pages through single sign-on, and it works again."
            )
        return self.validate_user(found)


class BearerTokenScheme(KnoxTokenScheme):
    target_class = "queues.api.framework.authentication.BearerToken"
    name = "token"
