"""When each open page should ask again, so that all of them together take a small share of a core."""

import threading
import time

# The answer to a poll gives the seconds until the next in this header.
PAUSE = "KQ-Pause"
SHARE = 0.05
LEAST_PAUSE, MOST_PAUSE = 3, 10


class Timetable:
    """A poll books the next free turn for its successor. A turn lasts as long as the poll needs at `SHARE`."""

    def __init__(self) -> None:
        self._free, self._lock = 0.0, threading.Lock()

    def pause_after(self, processor_seconds: float) -> float:
        with self._lock:
            now = time.monotonic()
            pause = min(max(self._free - now, LEAST_PAUSE), MOST_PAUSE)
            self._free = now + pause + processor_seconds / SHARE
        return pause
