"""Asking the API again and again, through its restarts."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from queues.kubectl.errors import Unreachable, say

Reply = TypeVar("Reply")

PAUSE = 1.0
# A slow answer is followed by a pause this many times as long, to spare a busy server.
REST = 4
LONGEST_PAUSE = 15.0


def replies(ask: Callable[[], Reply], seconds: float = float("inf")) -> Iterator[Reply]:
    """Asks at once, and for the last time when the seconds are up. An outage is reported once."""
    deadline, is_down = time.monotonic() + seconds, False
    while True:
        began = time.monotonic()
        try:
            reply = ask()
        except Unreachable as error:
            if time.monotonic() >= deadline:
                raise
            if not is_down:
                say(f"Warning: {error.message}. Trying again.")
            is_down = True
        else:
            is_down = False
            yield reply
        if (now := time.monotonic()) >= deadline:
            return
        time.sleep(min(max(PAUSE, REST * (now - began)), LONGEST_PAUSE, deadline - now))
