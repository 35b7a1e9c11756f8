"""Giving way on a busy machine. `nice` alone does not: Linux shares a core between sessions and containers first."""

import time

# Processor seconds: that a thread may use before it gives way at all, and between two looks at the clock.
GRACE = 3.0
SLICE = 0.05
# The machine is busy if a slice takes this many times as long as it should.
CROWDED = 1.25
PAUSE = 1.0


class Pace:
    """Call it often, from the thread that made it."""

    def __init__(self) -> None:
        self._mark()

    def __call__(self) -> None:
        worked = time.thread_time() - self._worked
        if worked >= SLICE:
            if self._worked >= GRACE and time.monotonic() - self._since > CROWDED * worked:
                time.sleep(PAUSE)
            self._mark()

    def _mark(self) -> None:
        self._worked, self._since = time.thread_time(), time.monotonic()
