"""The worker's only source of time, so that a test can replace it."""

import time
from datetime import UTC, datetime


class Clock:
    _last_stamp = 0.0

    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def moment(self) -> datetime:
        return datetime.fromtimestamp(self.now(), UTC)

    def stamp(self) -> float:
        """Like `now`, but never the same twice, so that stamps give an order."""
        self._last_stamp = max(round(self.now(), 6), round(self._last_stamp + 2e-6, 6))
        return self._last_stamp
