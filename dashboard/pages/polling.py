"""When each open page should ask again, so that all of them together leave the database and the cores to the worker."""

import threading
import time

# The answer to a poll gives the seconds until the next in this header.
PAUSE = "KQ-Pause"
LEAST_PAUSE, MOST_PAUSE = 3, 15
# Of one process's time. Waiting for the database or for a core counts, so polls thin out when either is busy.
SHARE = 0.15


class Timetable:
    """Each poll books the next free turn for its successor, as long as its own answer needs at `SHARE`."""

    def __init__(self) -> None:
        self._free, self._lock = 0.0, threading.Lock()

    def pause_after(self, seconds: float) -> float:
        with self._lock:
            now = time.monotonic()
            pause = min(max(self._free - now, LEAST_PAUSE), MOST_PAUSE)
            self._free = now + pause + seconds / SHARE
        return pause
