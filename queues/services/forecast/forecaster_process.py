"""The child process in which `forecaster` makes one large forecast."""

import os
import signal
import sys
import threading

import django

from queues.services.forecast.pacing import Pace


def _end_with_parent() -> None:
    """Standard input is a pipe from the parent, which never writes to it. It closes when the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    django.setup()
    from queues.services.forecast import forecaster

    forecaster.make(sys.argv[1], forecaster.SECONDS_FOR_RANGES, began=0, pace=Pace())
