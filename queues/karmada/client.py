"""A small JSON client for Karmada's API server, using the Kubernetes library only to connect and sign in.

The library's generated API classes take seconds and over 100 MB to import, and we need none of them.
"""

import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3
from kubernetes.client.configuration import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from queues.core.errors import UserError

Json = dict[str, Any]

# Parsing a page takes some twenty times its size in memory, which the process then keeps.
PAGE_SIZE = 250
WATCH_SECONDS = 60
# A watch that has said nothing for this long beyond its own length is dead, as the server would have ended it.
WATCH_SLACK = 3
MOST_WATCHES = 64
CREDENTIALS_SECONDS = 10

JSON = "application/json"
METADATA = f"{JSON};g=meta.k8s.io;v=v1;as=PartialObjectMetadata"


class ApiError(Exception):
    """A request that failed. `status` is 0 when no answer came."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(f"{message} (HTTP {status})" if status else message)
        self.status = status
        self.retry_after = retry_after

    @property
    def outcome_unknown(self) -> bool:
        """Whether the server may have applied the write, or may still apply it, despite this error."""
        return self.status == 0 or self.status >= 500


class Silence(ApiError):
    """The connection is open, but nothing came through it in time."""


class Client:
    """One API server. Safe to share between threads."""

    def __init__(self, kubeconfig: str | Path | None, *, connections: int = 32) -> None:
        if not kubeconfig:
            raise UserError("No kubeconfig for Karmada: pass --kubeconfig, or set KUBECONFIG.")
        self._kubeconfig = str(kubeconfig)
        self._connections = connections
        self._connect()

    def _connect(self) -> None:
        if not any(Path(part).expanduser().is_file() for part in self._kubeconfig.split(os.pathsep)):
            raise UserError(f"The kubeconfig {self._kubeconfig} does not exist.")
        settings = Configuration()
        settings.connection_pool_maxsize = self._connections
        try:
            _load(self._kubeconfig, settings)
        except Exception as error:  # The library raises YAML, key, type and OS errors as well as its own.
            cause = " ".join(str(error).split())
            raise UserError(f"The kubeconfig {self._kubeconfig} cannot be used: {cause}") from error
        self._settings = settings
        self._credentials: tuple[float, dict[str, str]] = float("-inf"), {}
        self._pool = RESTClientObject(settings).pool_manager
        # Watches have a pool of their own. Each keeps a connection, and they would overflow the shared one.
        settings.connection_pool_maxsize = MOST_WATCHES
        self._watch_pool = RESTClientObject(settings).pool_manager

    @property
    def server(self) -> str:
        return str(self._settings.host).rstrip("/")

    def get(self, path: str, *, timeout: float = 30, **query: object) -> Json:
        return self.request("GET", path, query=query, timeout=timeout)

    def find(self, path: str, *, timeout: float = 30) -> Json | None:
        """The object, or None if there is none."""
        try:
            return self.get(path, timeout=timeout)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def create(self, path: str, body: Json, **query: object) -> Json:
        return self.request("POST", path, body=body, query=query)

    def patch(self, path: str, body: Json, *, timeout: float = 30, **query: object) -> Json:
        """A merge patch."""
        kind = "application/merge-patch+json"
        return self.request("PATCH", path, body=body, query=query, content_type=kind, timeout=timeout)

    def delete(self, path: str, **query: object) -> bool:
        """Delete the object. Returns False if it did not exist."""
        try:
            self.request("DELETE", path, query=query)
        except ApiError as error:
            if error.status == 404:
                return False
            raise
        return True

    def pages(self, path: str, *, metadata_only: bool = False, **query: object) -> Iterator[Json]:
        """A consistent list, page by page. Every page carries the list's `resourceVersion`."""
        token, accept = "", f"{METADATA}List" if metadata_only else JSON
        while True:
            query |= {"limit": PAGE_SIZE, "continue": token}
            page = self.request("GET", path, query=query, accept=accept)
            page["items"] = page.get("items") or []
            yield page
            if not (token := page["metadata"].get("continue")):
                return

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        for page in self.pages(path, **query):
            yield from page["items"]

    def current_version(self, path: str, *, metadata_only: bool = False, **query: object) -> int:
        """The resourceVersion that a list would have now."""
        page = self.request("GET", path, query={**query, "limit": 1}, accept=f"{METADATA}List", timeout=5)
        return int(page["metadata"]["resourceVersion"])

    def watch(
        self,
        path: str,
        version: str,
        *,
        seconds: int = WATCH_SECONDS,
        metadata_only: bool = False,
        **query: object,
    ) -> Iterator[tuple[str, Json]]:
        """Events after `version`, bookmarks included, until the server ends the watch after `seconds`."""
        query |= {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
        }
        # Only the server obeys timeoutSeconds, so a read timeout is needed to notice a dead connection.
        headers = {"Accept": METADATA if metadata_only else JSON}
        reply = self._send("GET", path, query, None, headers, seconds + WATCH_SLACK, stream=True)
        try:
            rest = b""
            for chunk in reply.stream(1 << 16):
                *lines, rest = (rest + chunk).split(b"\n")
                for line in filter(None, lines):
                    event = orjson.loads(line)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
                    yield event["type"], event["object"]
        except urllib3.exceptions.ReadTimeoutError as error:
            # Whatever swallowed this connection may have swallowed the idle ones too.
            self._pool.clear()
            self._watch_pool.clear()
            raise Silence(0, f"the watch of {path} at {self.server} has gone silent") from error
        except (urllib3.exceptions.HTTPError, orjson.JSONDecodeError) as error:
            raise self._unreachable(error) from error
        finally:
            reply.close()
            reply.release_conn()

    def request(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        query: Mapping[str, object] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = 30,
    ) -> Json:
        data = None if body is None else orjson.dumps(body)
        reply = self._send(
            method, path, query or {}, data, {"Accept": accept, "Content-Type": content_type}, timeout
        )
        try:
            answer: Json = orjson.loads(reply.data)
        except orjson.JSONDecodeError as error:
            raise ApiError(0, f"{self.server} did not answer {path} with JSON") from error
        return answer

    def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, object],
        body: bytes | None,
        headers: dict[str, str],
        timeout: float,
        *,
        stream: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        headers["User-Agent"] = "karmada-queues"
        headers |= self._authorization()
        if given := {name: value for name, value in query.items() if value}:
            path = f"{path}?{urlencode(given)}"
        pool = self._watch_pool if stream else self._pool
        try:
            reply = pool.urlopen(
                method,
                self.server + path,
                body=body,
                headers=headers,
                retries=False,
                preload_content=not stream,
                timeout=urllib3.Timeout(connect=min(timeout, 5), read=timeout),
            )
            if reply.status < 300:
                return reply
            refusal = _refusal(reply)
        except urllib3.exceptions.HTTPError as error:
            raise self._unreachable(error) from error
        if refusal.status == 401:
            self._reload_credentials()
        raise refusal

    def _authorization(self) -> dict[str, str]:
        """Cached briefly: the library's lookup, which also renews an expiring token, is slow."""
        asked, header = self._credentials
        if time.monotonic() - asked > CREDENTIALS_SECONDS:
            token = self._settings.auth_settings().get("BearerToken")
            header = {"Authorization": str(token["value"])} if token else {}
            self._credentials = time.monotonic(), header
        return header

    def _reload_credentials(self) -> None:
        """Tokens rotate. If loading fails, the old credentials stay, and their next 401 tries again."""
        try:
            self._connect()
        except UserError as error:
            raise ApiError(401, str(error)) from error

    def _unreachable(self, error: Exception) -> ApiError:
        cause = error.__cause__ or error
        kind = Silence if isinstance(error, urllib3.exceptions.ReadTimeoutError) else ApiError
        return kind(0, f"cannot reach Karmada at {self.server}: {cause}")


def _load(kubeconfig: str, settings: Configuration) -> None:
    """Raises if the user's credentials cannot be obtained, where the library would go on anonymously.

    Anonymous requests get 403 rather than 401, so nothing would ever load the kubeconfig again.
    """
    if (merged := KubeConfigMerger(kubeconfig).config) is None:
        raise ValueError("it is empty")
    loader = KubeConfigLoader(merged, config_base_path=None)
    loader.load_and_set(settings)
    if not (settings.api_key or settings.cert_file):
        for source in ("exec", "tokenFile", "auth-provider"):
            if source in (loader._user or ()):
                raise ValueError(f"its user's {source} gave no credentials")


def _refusal(reply: urllib3.BaseHTTPResponse) -> ApiError:
    try:
        message = str(orjson.loads(reply.data)["message"])
    except (orjson.JSONDecodeError, KeyError, TypeError):  # A proxy answered, or no such API is served.
        message = reply.data.decode(errors="replace")
    pause = reply.headers.get("Retry-After", "")
    return ApiError(reply.status, " ".join(message.split())[:1000], float(pause) if pause.isdigit() else 0)
