"""List and watch one collection, for as long as the process wants it."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from queues.core.names import CLUSTER_SCOPE, key_of
from queues.karmada.client import ApiError, Client, Json

log = logging.getLogger(__name__)
T = TypeVar("T")

LONGEST_PAUSE = 5.0


@dataclass(frozen=True, slots=True)
class Listed(Generic[T]):
    """The whole collection, as it was at some time after `started` (monotonic).

    It says nothing about the keys in `skipped`: the watch reported those while the list was being read.
    """

    feed: str
    items: dict[str, T]
    started: float
    skipped: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Changed(Generic[T]):
    """One object. `item` is None when it was deleted."""

    feed: str
    key: str
    item: T | None


@dataclass(frozen=True, slots=True)
class Health:
    """The feed broke (`error` is set), or is whole again."""

    feed: str
    error: ApiError | None


Message = Listed[Any] | Changed[Any] | Health


def key_of_object(raw: Json) -> str:
    return key_of(raw["metadata"].get("namespace") or CLUSTER_SCOPE, raw["metadata"]["name"])


class Reflector(Generic[T]):
    """Posts a `Listed`, then a `Changed` per event, from a thread of its own. `read` must not raise."""

    def __init__(
        self,
        client: Client,
        name: str,
        path: str,
        read: Callable[[Json], T],
        post: Callable[[Message], None],
        **query: Any,
    ) -> None:
        self.name = name
        self._client, self._path, self._read, self._post, self._query = client, path, read, post, query
        self._stopped = threading.Event()
        self._resync_wanted = threading.Event()
        self._listing = threading.Lock()
        self._posting = threading.Lock()
        self._seen_while_listing: set[str] | None = None
        self._broken = False

    def start(self) -> None:
        for work in (self._follow, self._resync_on_request):
            threading.Thread(target=work, name=f"feed {self.name}", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._resync_wanted.set()

    def resync(self) -> None:
        """List again beside the watch, so that events keep coming meanwhile."""
        self._resync_wanted.set()

    def _follow(self) -> None:
        version, failures = "", 0
        while not self._stopped.is_set():
            try:
                if not version:
                    version = self._list()
                    self._report(None)
                version = self._watch(version)
                failures = 0
            except ApiError as error:
                # Only a list proves that we are up to date again, whatever broke the watch.
                version, failures = "", failures + 1
                self._report(error)
                pause = min(0.05 * 2 ** min(failures, 10), LONGEST_PAUSE)
                self._stopped.wait(max(pause, error.retry_after))

    def _resync_on_request(self) -> None:
        while self._resync_wanted.wait() and not self._stopped.is_set():
            self._resync_wanted.clear()
            try:
                self._list()
            except ApiError as error:
                log.warning("Could not list %s again: %s", self.name, error)

    def _list(self) -> str:
        with self._listing:
            started, items, version = time.monotonic(), {}, ""
            seen = self._seen_while_listing = set()
            try:
                for page in self._client.pages(self._path, **self._query):
                    version = page["metadata"]["resourceVersion"]
                    items.update({key_of_object(raw): self._read(raw) for raw in page["items"]})
                with self._posting:
                    for key in seen:
                        items.pop(key, None)
                    self._send(Listed(self.name, items, started, frozenset(seen)))
            finally:
                self._seen_while_listing = None
            return version

    def _watch(self, version: str) -> str:
        for kind, raw in self._client.watch(self._path, version, **self._query):
            if self._stopped.is_set():
                break
            version = raw["metadata"]["resourceVersion"]
            if kind == "BOOKMARK":
                continue
            key = key_of_object(raw)
            change = Changed(self.name, key, None if kind == "DELETED" else self._read(raw))
            with self._posting:
                if (seen := self._seen_while_listing) is not None:
                    seen.add(key)
                self._send(change)
        return version

    def _report(self, error: ApiError | None) -> None:
        if error and not self._broken and not self._stopped.is_set():
            log.log(logging.INFO if error.status == 410 else logging.WARNING, "%s: %s", self.name, error)
        if error or self._broken:
            self._send(Health(self.name, error))
        self._broken = error is not None

    def _send(self, message: Message) -> None:
        if not self._stopped.is_set():
            self._post(message)
