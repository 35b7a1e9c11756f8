"""Restarts the child processes of `serve` when they die, and stops them all when it ends."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

log = logging.getLogger(__name__)

STOP_SECONDS = 15
LONGEST_PAUSE = 30.0
# Set in a child's environment: its standard input is a pipe that closes when the supervisor dies.
SUPERVISED = "KQ_SUPERVISED"


class Child:
    def __init__(self, name: str, words: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name, self._words, self._environment = name, words, {**environment, SUPERVISED: "1"}
        self._pause = 0.5
        self._restart_at: float | None = None
        self._start()

    def _start(self) -> None:
        # In a session of its own, so that Ctrl-C reaches only the supervisor, which stops things in order.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dashboard", "run", self.name, *self._words],
            env=self._environment,
            stdin=subprocess.PIPE,
            start_new_session=True,
        )
        self._started, self._restart_at = time.monotonic(), None

    def restart_if_dead(self) -> None:
        now = time.monotonic()
        if self._restart_at is None and self.process.poll() is not None:
            self._pause = 0.5 if now - self._started > LONGEST_PAUSE else min(self._pause * 2, LONGEST_PAUSE)
            self._restart_at = now + self._pause
            log.warning("The %s ended with status %s; starting it again", self.name, self.process.returncode)
            self.kill()
        elif self._restart_at is not None and now >= self._restart_at:
            self._start()

    def kill(self) -> None:
        """Kill the child's whole process group."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


class Supervisor:
    def __init__(self) -> None:
        self.children: list[Child] = []
        self.stopping = threading.Event()

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self.stopping.set())
        return self

    def __exit__(self, *_: object) -> None:
        for child in self.children:
            child.process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for child in self.children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(deadline - time.monotonic(), 0))
            child.kill()

    def watch(self) -> None:
        """Restart dead children until a signal asks us to stop."""
        while not self.stopping.wait(0.25):
            for child in self.children:
                child.restart_if_dead()


def end_with_supervisor() -> None:
    """In a supervised child: stop when the supervisor is gone, even if it was killed."""

    def wait() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if os.environ.pop(SUPERVISED, None):
        threading.Thread(target=wait, daemon=True).start()
