import threading
from collections.abc import Callable
from functools import wraps

from queues.services import idle, idle_run, schedules_run, sleep_upkeep
from queues.tasks.periodic import every


def _one_thread(task: Callable[[], None]) -> Callable[[], None]:
    """Runs that wait on a server that hangs must not take every thread of the worker."""
    running = threading.Lock()

    @wraps(task)
    def guarded() -> None:
        if running.acquire(blocking=False):
            try:
                task()
            finally:
                running.release()

    return guarded


@every(5)
@_one_thread
def run_schedules() -> None:
    schedules_run.run()


@every(min(idle.INTERVAL.total_seconds(), 5))
@_one_thread
def check_idle_rules() -> None:
    idle_run.run()


@every(5)
@_one_thread
def notice_wakes() -> None:
    sleep_upkeep.notice_wakes()


@every(3600)
def prune_sleeps() -> None:
    sleep_upkeep.prune()
