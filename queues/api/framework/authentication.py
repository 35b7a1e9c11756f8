from typing import Any

from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox.auth import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed


class BearerToken(TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> Any:
        # Knox raises an unhandled error on arbitrary bytes, so refuse anything that cannot be a token first.
        if not token.isalnum():
            raise AuthenticationFailed("Invalid token.")
        return super().authenticate_credentials(token)


class BearerTokenScheme(KnoxTokenScheme):
    target_class = "queues.api.framework.authentication.BearerToken"
    name = "token"
