"""Slows a long forecast down on a busy machine. `nice` would not: it has no effect across sessions or containers."""

import time

# In processor seconds: a thread never pauses within its first GRACE, and checks the clock after each SLICE.
GRACE = 3.0
SLICE = 0.05
# The machine is busy if a slice takes this many times as long as it should.
CROWDED = 1.25
PAUSE = 1.0


class Pace:
    """Call it often, from the thread that made it. It sleeps if that thread has had to wait for a core."""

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
