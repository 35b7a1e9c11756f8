"""A controller's loop: keys in, one reconcile at a time, and a retry when the API server refuses."""

import heapq
import logging
import threading
import time
from collections.abc import Callable

from queues.karmada.client import ApiError

log = logging.getLogger(__name__)

LONGEST_PAUSE = 1.0


class WorkQueue:
    """One thread, so that keys are handled in the order they came."""

    def __init__(self, name: str, reconcile: Callable[[str], None]) -> None:
        self._reconcile = reconcile
        self._thread = threading.Thread(target=self._run, name=f"stand-in {name}", daemon=True)
        self._changed = threading.Condition()
        self._heap: list[tuple[float, str]] = []
        self._due: dict[str, float] = {}
        self._failures: dict[str, int] = {}
        self._stopped = False

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Returns once the reconcile under way has ended, so nothing is written afterwards."""
        with self._changed:
            self._stopped = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join()

    def add(self, key: str, delay: float = 0) -> None:
        """Queue a key. One that is already queued is not repeated, but keeps the earlier of its two times."""
        due = time.monotonic() + delay
        with self._changed:
            if key not in self._due or due < self._due[key]:
                self._due[key] = due
                heapq.heappush(self._heap, (due, key))
                self._changed.notify()

    def _next(self) -> str | None:
        with self._changed:
            while not self._stopped:
                wait = self._heap[0][0] - time.monotonic() if self._heap else threading.TIMEOUT_MAX
                if wait > 0:
                    self._changed.wait(min(wait, 3600))
                    continue
                due, key = heapq.heappop(self._heap)
                if self._due.get(key) == due:
                    del self._due[key]
                    return key
        return None

    def _run(self) -> None:
        while (key := self._next()) is not None:
            failures = self._failures.pop(key, 0)
            try:
                self._reconcile(key)
            except ApiError as error:
                if not failures and error.status not in (404, 409):
                    log.info("%s will retry %s: %s", self._thread.name, key, error)
                self._failures[key] = failures + 1
                self.add(key, min(0.02 * 2 ** min(failures, 10), LONGEST_PAUSE))
            except Exception as error:  # The CRDs accept any shape. The object's next change brings it back.
                log.warning("%s cannot handle %s: %r", self._thread.name, key, error)
