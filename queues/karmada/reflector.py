"""A local copy of one collection, kept current by listing and watching."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from queues.clock import Clock
from queues.core.names import CLUSTER_SCOPE, key_of
from queues.karmada.client import WATCH_SECONDS, ApiError, Client, Json, Silence

log = logging.getLogger(__name__)
T = TypeVar("T")

LONGEST_PAUSE = 5.0
# A watch that breaks is resumed for this long before the listener is told. Until then it merely lags.
GRACE = 2.0
# The length of a resumed watch. Its end shows that the connection works, and that what was missed has come.
RESUMED_SECONDS = 1
# How often an unbroken watch checks that the server has not been restored to lower versions.
CHECK_SECONDS = 60.0
# The status of a watch whose version is too old to resume from.
GONE = 410


@dataclass(frozen=True, slots=True)
class Listed(Generic[T]):
    """The whole collection, no older than the resourceVersion `version` or the monotonic time `started`."""

    collection: str
    items: dict[str, T]
    version: int
    started: float
    # The version of the last change that it shows. Unlike `version`, every watch of the collection gets to it.
    newest: int = 0
    # The server was restored, so what came before is void even if its versions are higher.
    restored: bool = False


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
    """The watch is broken (`error` is set), or works again. With `GONE`, nothing is wrong but a list is under way."""

    collection: str
    error: ApiError | None


Message = Listed[Any] | Changed[Any] | Health


def key_of_object(raw: Json) -> str:
    return key_of(raw["metadata"].get("namespace") or CLUSTER_SCOPE, raw["metadata"]["name"])


class Reflector(Generic[T]):
    """Calls `on_update` with a `Listed`, then a `Changed` for each event. No message is older than the last.

    An object that `read` turns into None counts as absent. The server is asked to end each watch after `seconds`,
    which is the only sign of life that it promises, and so sets how soon a silent one is noticed.
    """

    def __init__(
        self,
        client: Client,
        name: str,
        path: str,
        read: Callable[[Json], T | None],
        on_update: Callable[[Message], None],
        clock: Clock | None = None,
        *,
        seconds: int = WATCH_SECONDS,
        **query: Any,
    ) -> None:
        self.name, self._clock = name, clock or Clock()
        self._client, self._path, self._read, self._on_update = client, path, read, on_update
        self._query, self._seconds = query, seconds
        self._stopped, self._resync_wanted = threading.Event(), threading.Event()
        self._one_list_at_a_time, self._lock = threading.Lock(), threading.Lock()
        self._items: dict[str, T] = {}
        # The version and the start of the last list. None before the first.
        self._listed: tuple[int, float] | None = None
        self._events_during_list: list[Changed[T]] | None = None
        # Where the watch resumes. Empty when only a new list can show that we are up to date.
        self._watch_version = ""
        self._newest = 0
        self._restored = False
        self._check_due = 0.0
        # When the watch broke. None once it has been seen to work again.
        self._broke: float | None = None
        self._error: ApiError | None = None

    @property
    def version(self) -> int:
        """The highest that the listener has been told of since the last list. 0 before the first."""
        return max(self._listed[0], self._newest) if self._listed else 0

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
                self._on_update(Listed(self.name, self._items.copy(), *self._listed, self._newest))
            if self._error:
                self._on_update(Health(self.name, self._error))

    def list_and_watch(self) -> None:
        """Follow the collection until the server ends the watch. It lists only if it cannot resume."""
        try:
            if self._restored or not self._watch_version:
                self._watch_version = ""
                self._watch_version = self._list()
                self._restored, self._check_due = False, self._clock.monotonic() + CHECK_SECONDS
                self._works()
            self._watch()
        except ApiError as error:
            self._on_failure(error)
            raise
        except Exception as error:  # An event may have been lost, so only a list can mend the view.
            self._watch_version = ""
            self._report(ApiError(0, f"the watch failed: {error!r}"))
            raise

    def resync_if_wanted(self) -> None:
        if self._resync_wanted.is_set() and not self._stopped.is_set():
            self._resync_wanted.clear()
            try:
                self._list()
            except Exception:
                self._resync_wanted.set()
                raise

    def _watch(self) -> None:
        resumed, began = self._broke is not None, self._clock.monotonic()
        present = self._check_version() if resumed or began >= self._check_due else 0
        seconds = RESUMED_SECONDS if resumed else self._seconds
        for kind, raw in self._client.watch(self._path, self._watch_version, seconds=seconds, **self._query):
            if self._stopped.is_set():
                return
            self._watch_version = raw["metadata"]["resourceVersion"]
            if kind != "BOOKMARK":
                self._take_event(raw, None if kind == "DELETED" else self._read(raw))
            if self._broke is not None and int(self._watch_version) >= present:
                self._works()
        self._works()
        # A server that shuts down, as for a restore, ends its watches early.
        if self._clock.monotonic() - began < seconds:
            self._check_due = 0

    def _check_version(self) -> int:
        """A server accepts a watch from a version that it has yet to reach, and says nothing until it has."""
        present = self._client.current_version(self._path, **self._query)
        if present < int(self._watch_version):
            self._restored = True
            raise ApiError(
                0, f"Karmada is back at version {present} from {self._watch_version}, as after a restore"
            )
        self._check_due = self._clock.monotonic() + CHECK_SECONDS
        return present

    def _works(self) -> None:
        self._broke = None
        self._report(None)

    def _on_failure(self, error: ApiError) -> None:
        now = self._clock.monotonic()
        self._broke = now if self._broke is None else self._broke
        if self._restored or not self._watch_version:
            # A list's own 410 says that it took too long, and is a failure like any other.
            self._report(ApiError(0, str(error)) if error.status == GONE else error)
        elif error.status == GONE:
            self._watch_version = ""
            self._report(self._error or error)
        elif isinstance(error, Silence) or error.status in (403, 404) or now - self._broke >= GRACE:
            self._report(error)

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
                    level = logging.INFO if getattr(error, "status", 0) == GONE else logging.WARNING
                    log.log(level, "%s: %s", self.name, error, exc_info=not expected)
                pause = min(0.05 * 2 ** min(failures, 10), LONGEST_PAUSE)
                self._stopped.wait(max(pause, getattr(error, "retry_after", 0)))

    def _list(self) -> str:
        with self._one_list_at_a_time:
            started, items, version, newest = self._clock.monotonic(), {}, "0", 0
            events = self._events_during_list = []
            watched_to = int(self._watch_version or 0)
            try:
                for page in self._client.pages(self._path, **self._query):
                    version = page["metadata"]["resourceVersion"]
                    for raw in page["items"]:
                        newest = max(newest, int(raw["metadata"]["resourceVersion"]))
                        if (item := self._read(raw)) is not None:
                            # Most are unchanged since the last list, and are not to be in memory twice.
                            known = self._items.get(key := key_of_object(raw))
                            items[key] = known if known is not None and known == item else item
                with self._lock:
                    self._restored |= int(version) < watched_to
                    self._items, self._listed, self._newest = items, (int(version), started), newest
                    for event in events:
                        self._store(event)
                    self._on_update(
                        Listed(self.name, items.copy(), *self._listed, self._newest, self._restored)
                    )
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
        self._newest = max(self._newest, event.version)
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
