"""A local copy of one collection, kept current by listing and watching."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from queues.clock import Clock
from queues.core.names import CLUSTER_SCOPE, key_of
from queues.karmada.client import ApiError, Client, Json

log = logging.getLogger(__name__)
T = TypeVar("T")

LONGEST_PAUSE = 5.0


@dataclass(frozen=True, slots=True)
class Listed(Generic[T]):
    """The whole collection, no older than the resourceVersion `version` or the monotonic time `started`."""

    collection: str
    items: dict[str, T]
    version: int
    started: float


@dataclass(frozen=True, slots=True)
class Changed(Generic[T]):
    """One object. `item` is None when it was deleted."""

    collection: str
    key: str
    uid: str
    version: int
    item: T | None


@dataclass(frozen=True, slots=True)
class Health:
    """The watch broke (`error` is set), or works again."""

    collection: str
    error: ApiError | None


Message = Listed[Any] | Changed[Any] | Health


def key_of_object(raw: Json) -> str:
    return key_of(raw["metadata"].get("namespace") or CLUSTER_SCOPE, raw["metadata"]["name"])


class Reflector(Generic[T]):
    """Calls `on_update` with a `Listed`, then a `Changed` for each event. No message is older than the last.

    An object that `read` turns into None counts as absent.
    """

    def __init__(
        self,
        client: Client,
        name: str,
        path: str,
        read: Callable[[Json], T | None],
        on_update: Callable[[Message], None],
        clock: Clock | None = None,
        **query: Any,
    ) -> None:
        self.name, self._clock = name, clock or Clock()
        self._client, self._path, self._read, self._on_update = client, path, read, on_update
        self._query = query
        self._stopped, self._resync_wanted = threading.Event(), threading.Event()
        self._one_list_at_a_time, self._lock = threading.Lock(), threading.Lock()
        self._items: dict[str, T] = {}
        # The version and the start of the last list. None before the first.
        self._listed: tuple[int, float] | None = None
        self._events_during_list: list[Changed[T]] | None = None
        # Where the watch resumes. Empty when only a new list can show that we are up to date.
        self._watch_version = ""
        self._error: ApiError | None = None

    def start(self) -> None:
        for work in (self.list_and_watch, self._wait_and_resync):
            threading.Thread(target=self._repeat, args=[work], name=f"watch {self.name}", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._resync_wanted.set()

    def resync(self) -> None:
        """Ask for a new list. It is read beside the watch, so events keep coming meanwhile."""
        self._resync_wanted.set()

    def replay(self) -> None:
        """Tell a new listener what the earlier messages added up to."""
        with self._lock:
            if self._listed:
                self._on_update(Listed(self.name, self._items.copy(), *self._listed))
            if self._error:
                self._on_update(Health(self.name, self._error))

    def list_and_watch(self) -> None:
        """Follow the collection until the server ends the watch."""
        try:
            if not self._watch_version:
                self._watch_version = self._list()
                self._report(None)
            for kind, raw in self._client.watch(self._path, self._watch_version, **self._query):
                if self._stopped.is_set():
                    return
                self._watch_version = raw["metadata"]["resourceVersion"]
                if kind != "BOOKMARK":
                    self._take_event(raw, None if kind == "DELETED" else self._read(raw))
        except Exception as error:  # Whatever broke, the listener must learn that its view is stale.
            self._watch_version = ""
            self._report(
                error if isinstance(error, ApiError) else ApiError(0, f"the watch failed: {error!r}")
            )
            raise

    def resync_if_wanted(self) -> None:
        if self._resync_wanted.is_set() and not self._stopped.is_set():
            self._resync_wanted.clear()
            try:
                self._list()
            except Exception:
                self._resync_wanted.set()
                raise

    def _wait_and_resync(self) -> None:
        self._resync_wanted.wait()
        self.resync_if_wanted()

    def _repeat(self, work: Callable[[], None]) -> None:
        failures = 0
        while not self._stopped.is_set():
            try:
                work()
                failures = 0
            except Exception as error:
                failures += 1
                expected = isinstance(error, ApiError)
                if failures == 1 and not self._stopped.is_set():
                    # 410 only says that the watch's version is too old, which is routine.
                    level = logging.INFO if getattr(error, "status", 0) == 410 else logging.WARNING
                    log.log(level, "%s: %s", self.name, error, exc_info=not expected)
                pause = min(0.05 * 2 ** min(failures, 10), LONGEST_PAUSE)
                self._stopped.wait(max(pause, getattr(error, "retry_after", 0)))

    def _list(self) -> str:
        with self._one_list_at_a_time:
            started, items, version = self._clock.monotonic(), {}, "0"
            events = self._events_during_list = []
            try:
                for page in self._client.pages(self._path, **self._query):
                    version = page["metadata"]["resourceVersion"]
                    read = ((key_of_object(raw), self._read(raw)) for raw in page["items"])
                    items.update({key: item for key, item in read if item is not None})
                with self._lock:
                    self._items, self._listed = items, (int(version), started)
                    for event in events:
                        self._store(event)
                    self._on_update(Listed(self.name, items.copy(), *self._listed))
            finally:
                self._events_during_list = None
            return version

    def _take_event(self, raw: Json, item: T | None) -> None:
        meta = raw["metadata"]
        event = Changed(self.name, key_of_object(raw), meta["uid"], int(meta["resourceVersion"]), item)
        with self._lock:
            if (events := self._events_during_list) is not None:
                events.append(event)
            if self._store(event):
                self._on_update(event)

    def _store(self, event: Changed[T]) -> bool:
        """False for an event that the last list has overtaken, such as the deletion of a name that is back."""
        if self._listed and event.version <= self._listed[0]:
            return False
        if event.item is None:
            self._items.pop(event.key, None)
        else:
            self._items[event.key] = event.item
        return True

    def _report(self, error: ApiError | None) -> None:
        with self._lock:
            before, self._error = self._error, error
            if error or before:
                self._on_update(Health(self.name, error))
