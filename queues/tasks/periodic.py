from collections.abc import Callable
from typing import Any

from celery import shared_task

SCHEDULE: dict[str, dict[str, Any]] = {}


def every(seconds: float) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Make a function a task that beat asks for. It must be safe to run twice at once, and to miss."""

    def register(function: Callable[[], None]) -> Callable[[], None]:
        name = f"{function.__module__}.{function.__name__}"
        # A request that no worker took in time is dropped, so that none pile up during an outage.
        SCHEDULE[name] = {"task": name, "schedule": seconds, "options": {"expires": max(seconds, 10)}}
        return shared_task(name=name, ignore_result=True)(function)

    return register
