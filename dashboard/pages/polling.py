"""When each open page should ask again, so that all of them together leave the database and the cores to the worker."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# The answer to a poll gives the seconds until the next in this header.
PAUSE = "KQ-Pause"
LEAST_PAUSE, MOST_PAUSE = 3, 15
# Of one process's time. Waiting for the database or for a core counts, so polls thin out when either is busy.
SHARE = 0.15


class Pace:
    """One pause for all pages. Each asks once in that time, so the share of it that answering took gives the next."""

    def __init__(self) -> None:
        self.pause: float = LEAST_PAUSE
        self._lock, self._under_way = threading.Lock(), 0
        # Of the time from `_since` to `_counted`: the seconds in which some poll was being answered.
        self._busy = 0.0
        self._since = self._counted = time.monotonic()

    @contextmanager
    def answering(self) -> Iterator[None]:
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, more: int) -> None:
        with self._lock:
            now = time.monotonic()
            self._busy += now - self._counted if self._under_way else 0
            self._counted, self._under_way = now, self._under_way + more
            if (elapsed := now - self._since) > self.pause:
                self.pause = min(max(self.pause * self._busy / elapsed / SHARE, LEAST_PAUSE), MOST_PAUSE)
                self._since, self._busy = now, 0
