import logging
import threading
from collections.abc import Callable
from typing import Any

from celery import shared_task

log = logging.getLogger(__name__)

Work = Callable[[], None]

SCHEDULE: dict[str, dict[str, Any]] = {}
TICK = 3

_on_tick: list[tuple[Work, threading.Lock]] = []


def every(seconds: float, name: str) -> Callable[[Work], Work]:
    """Make a function a task that beat schedules. Two runs at once, or a missed run, must be harmless.

    `name` must never change: during an upgrade, beat and the workers may be of different versions.
    """

    def register(function: Work) -> Work:
        # A request that no worker took in time is dropped, so that none pile up during an outage.
        SCHEDULE[name] = {"task": name, "schedule": seconds, "options": {"expires": max(seconds, 10)}}
        return shared_task(name=name, ignore_result=True)(function)

    return register


def each_tick(function: Work) -> Work:
    """Run a function every `TICK` seconds. These are mostly idle, so they share one task to save broker messages."""
    _on_tick.append((function, threading.Lock()))
    return function


@every(TICK, "queues.tasks.periodic.tick")
def tick() -> None:
    """Run each `each_tick` function. A failure does not stop the others, and one that is still running is skipped."""
    for function, running in _on_tick:
        if running.acquire(blocking=False):
            try:
                function()
            except Exception:
                log.exception("The periodic task %s.%s failed", function.__module__, function.__name__)
            finally:
                running.release()
