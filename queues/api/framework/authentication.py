from typing import Any

from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox.auth import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed


class BearerToken(TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> Any:
        # Knox decodes the token and looks it up as it is, which fails on arbitrary bytes.
        if not token.isalnum():
            raise AuthenticationFailed("Invalid token.")
        return super().authenticate_credentials(token)


class BearerTokenScheme(KnoxTokenScheme):
    target_class = "queues.api.framework.authentication.BearerToken"
    name = "token"
