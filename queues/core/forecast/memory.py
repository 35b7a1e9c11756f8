"""Under the order `usage-share`, a replay's own use becomes the queues' recent use as its time passes."""

import math
from collections.abc import Sequence
from dataclasses import replace

from queues.core.orders import USAGE_SHARE
from queues.core.quota.queues import Queue
from queues.core.scheduler.scheduler import Scheduler
from queues.core.usage import fading


class Memory:
    def __init__(self, scheduler: Scheduler, queues: Sequence[Queue], now: float) -> None:
        self._scheduler, self._queues, self._at = scheduler, queues, now

    def hold_until(self, moment: float) -> None:
        """What is charged now stays charged until then. Like the worker's, the order moves only in steps."""
        federation, seconds = self._scheduler.federation, moment - self._at
        if federation.order != USAGE_SHARE or not fading.step(federation.half_life) <= seconds < math.inf:
            return
        recent = {
            scope.name: fading.after(
                federation.recent.get(scope.name, {}), scope.used, seconds, federation.half_life
            )
            for scope in self._scheduler.quota.root.subtree()
            if scope.parent
        }
        self._scheduler.configure(self._queues, replace(federation, recent=recent))
        self._at = moment
