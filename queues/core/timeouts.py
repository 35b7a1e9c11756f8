"""Calling code that may never return, such as a plugin's. It runs in a thread that can be left behind."""

import ctypes
import math
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

# The wait is counted in steps, so that time in which the whole process was frozen counts as one step.
STEP = 0.1


class Hung(Exception):
    """The call did not return in time."""


class _Runner(threading.Thread):
    """A daemon, as the threads of the standard library's pools would keep the process from ending."""

    def __init__(self) -> None:
        super().__init__(name="plugin", daemon=True)
        self.calls: SimpleQueue[Callable[[], Any] | None] = SimpleQueue()
        self.answers: SimpleQueue[tuple[Any, Exception | None]] = SimpleQueue()
        self.start()

    def run(self) -> None:
        while call := self.calls.get():
            try:
                self.answers.put((call(), None))
            except BaseException as error:
                self.answers.put((None, error if isinstance(error, Exception) else RuntimeError(repr(error))))

    def abandon(self) -> None:
        """Raise SystemExit in it, or a plugin that loops would slow every other thread for good."""
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(self.ident or 0), ctypes.py_object(SystemExit)
        )
        self.calls.put(None)


_idle: list[_Runner] = []
os.register_at_fork(after_in_child=_idle.clear)


def call_within(seconds: float, call: Callable[[], T]) -> T:
    try:
        runner = _idle.pop()
    except IndexError:
        runner = _Runner()
    runner.calls.put(call)
    for _ in range(math.ceil(seconds / STEP)):
        with suppress(Empty):
            answer: tuple[T, Exception | None] = runner.answers.get(timeout=STEP)
            break
    else:
        runner.abandon()
        raise Hung(f"it did not return within {seconds:g} s")
    _idle.append(runner)
    if answer[1]:
        raise answer[1]
    return answer[0]
