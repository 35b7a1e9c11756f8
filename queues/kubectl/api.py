"""Requests to the REST API."""

import json
import re
import ssl
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

from queues.kubectl.errors import Failure, NotFound, Unreachable

Json = dict[str, Any]

PAGE_SIZE = 1000
TIMEOUT = 30.0


def base_url(given: str) -> str:
    """People also paste the address with /api/v1/ at its end."""
    url = given.strip().rstrip("/").removesuffix("/api/v1")
    if not re.fullmatch(r"https?://([-\w.]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[-\w.~/]*)?", url, re.ASCII | re.I):
        raise Failure("the server's address must be like https://queues.example.com, with no user or query")
    return url


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would hand the token to whoever it names."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Api:
    def __init__(self, url: str, token: Callable[[], str], certificate_authority: str = "") -> None:
        """`token` is asked again after a 401, as a kubeconfig's token may expire during a long wait."""
        self.url, self.timeout = url, TIMEOUT
        self._read_token, self._token = token, ""
        handlers: list[urllib.request.BaseHandler] = [_NoRedirects()]
        if is_local(url):
            handlers.append(urllib.request.ProxyHandler({}))
        if url.lower().startswith("https:"):
            handlers.append(urllib.request.HTTPSHandler(context=_trusting(certificate_authority)))
        self._opener = urllib.request.build_opener(*handlers)

    def get(self, path: str, **query: object) -> Json:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return self._request(f"{path}?{urlencode(given)}" if given else path)

    def post(self, path: str, body: Json) -> Json:
        return self._request(path, json.dumps(body, separators=(",", ":")).encode())

    def every(self, path: str, **query: object) -> Json:
        """A list's reply, with all of its pages in `results`."""
        whole = reply = self.get(path, page_size=PAGE_SIZE, **query)
        page = 1
        while reply.get("next"):
            page += 1
            try:
                reply = self.get(path, page_size=PAGE_SIZE, page=page, **query)
            except NotFound:
                # The list has shrunk meanwhile.
                break
            whole["results"] += reply["results"]
        return whole | {"next": None}

    def _request(self, path: str, body: bytes | None = None) -> Json:
        is_fresh = not self._token
        if is_fresh:
            self._token = _checked(self._read_token())
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/api/v1/{path}", body, headers)
        try:
            with self._opener.open(request, timeout=self.timeout) as reply:
                found = _object(reply.read())
        except HTTPError as error:
            with error:
                if error.code == 401 and not is_fresh:
                    self._token = ""
                    return self._request(path, body)
                raise self._refusal(error) from None
        except (OSError, HTTPException, ValueError, OverflowError) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                advice = "Name its authority with login --certificate-authority, or with SSL_CERT_FILE"
                raise Failure(f"{self.url} is not trusted: {cause.verify_message}. {advice}") from None
            raise Unreachable(f"{self.url} did not answer: {cause}") from None
        if found is None:
            raise Failure(f"{self.url} is not Karmada Queues: its answer is not the API's JSON")
        return found

    def _refusal(self, error: HTTPError) -> Failure:
        if moved := error.headers.get("Location"):
            return Failure(f"{self.url} redirects to {moved.partition('?')[0]}. Give the API's own address")
        try:
            found = _object(error.read())
        except (OSError, HTTPException):
            found = None
        text = _causes(found) if found else f"{self.url} answered HTTP {error.code}, and not as the API does"
        if error.code == 401:
            return Failure(f"{self.url} refused the token: {text}")
        if error.code == 429 or error.code >= 500:
            return Unreachable(text)
        return NotFound(text) if found and error.code == 404 else Failure(text)


def _trusting(certificate_authority: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=certificate_authority or None)
    except OSError as error:
        raise Failure(f"{certificate_authority} is not a readable file of PEM certificates") from error


def _checked(token: str) -> str:
    token = token.strip().removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]+", token):
        raise Failure("the token is empty, or has a space or a character that no token has")
    return token


def _object(raw: bytes) -> Json | None:
    try:
        found = json.loads(raw)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def _causes(reply: Json) -> str:
    """A 400 gives causes by field, and every other status has `detail`."""
    by_field = (f"{name}: {' '.join(map(str, c)) if isinstance(c, list) else c}" for name, c in reply.items())
    return str(reply.get("detail") or " ".join(by_field))
