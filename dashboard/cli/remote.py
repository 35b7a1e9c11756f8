"""The REST API at KQ_URL, for commands that run where the database is not."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import urllib3
from urllib3 import exceptions

from queues.config import Environment
from queues.core.errors import UserError
from queues.core.names import printable

HELP = "With KQ_URL and KQ_TOKEN set, it goes through that server's API and touches no local data."
TIMEOUT = urllib3.Timeout(connect=10, read=300)


class Refused(UserError):
    """The server answered that it did nothing. `causes` are those of a 400, by field."""

    def __init__(self, text: str, causes: Mapping[str, list[str]] | None = None) -> None:
        super().__init__(text)
        self.causes = causes or {}


class InDoubt(UserError):
    """The request may have been carried out."""


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    token: str = field(repr=False)

    def ask(
        self, method: str, route: str, query: Mapping[str, Any] | None = None, body: bytes | None = None
    ) -> Any:
        given = urlencode({name: value for name, value in (query or {}).items() if value})
        try:
            # A redirect is not followed, so the token goes to KQ_URL alone.
            reply = urllib3.request(
                method,
                f"{self.url}/api/v1/{route}{given and f'?{given}'}",
                body=body,
                headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/yaml"},
                timeout=TIMEOUT,
                retries=False,
                redirect=False,
            )
        except exceptions.ConnectTimeoutError as error:
            raise UserError(
                f"{self.url} cannot be reached: {error.__cause__ or 'it did not answer'}."
            ) from error
        except exceptions.SSLError as error:
            raise UserError(
                f"TLS with {self.url} failed: {error}. For a private CA, set SSL_CERT_FILE."
            ) from error
        except exceptions.HTTPError as error:
            raise InDoubt(f"{self.url} gave no whole answer: {error}.") from error
        return self._read(reply)

    def _read(self, reply: urllib3.BaseHTTPResponse) -> Any:
        if target := reply.get_redirect_location():
            raise UserError(f"{self.url} redirects to {printable(target)}. Correct KQ_URL.")
        try:
            answer = reply.json()
        except ValueError:
            answer = None
        if isinstance(answer, dict):
            if reply.status == 200:
                return answer
            if reply.status == 400 and all(isinstance(causes, list) for causes in answer.values()):
                raise Refused(" ".join(str(cause) for causes in answer.values() for cause in causes), answer)
            if reply.status == 404:
                raise Refused(f"{self.url} has no such route. Is the server older than this command?")
            if "detail" in answer:
                prefix = "KQ_TOKEN was refused: " if reply.status == 401 else ""
                raise Refused(prefix + printable(answer["detail"], 2000))
        advice = {400: " Is its host in KQ_ALLOWED_HOSTS?", 413: " A proxy limits the size of a request."}
        failure = InDoubt if reply.status >= 500 else UserError
        raise failure(
            f"{self.url} did not answer as Karmada Queues does (HTTP {reply.status}).{advice.get(reply.status, '')}"
        )


def configured() -> Server | None:
    """None if neither is set. One alone is refused: a pipeline would otherwise apply its file to a new database."""
    url, token = Environment().text("KQ_URL"), Environment().text("KQ_TOKEN")
    if not (url or token):
        return None
    if not (url and token):
        given, missing = ("KQ_URL", "KQ_TOKEN") if url else ("KQ_TOKEN", "KQ_URL")
        raise UserError(
            f"{given} is set and {missing} is not. Set both for the API, or neither for the database."
        )
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", url, re.IGNORECASE):
        raise UserError("KQ_URL is not an address such as https://queues.example.com.")
    if not re.fullmatch(r"[!-~]+", token):
        raise UserError("KQ_TOKEN is not a token: it has a space, or a character that no token has.")
    return Server(url.rstrip("/").removesuffix("/api/v1"), token)
