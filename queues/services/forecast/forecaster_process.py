"""One large forecast, in a process of its own so that the leader loses neither memory nor Python's lock."""

import gc
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import django

from queues.services.forecast.pacing import Pace


def main(fingerprint: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # On Linux only this one thread gives way. The writes stay in the main thread, since a writer that is
    # starved while it has SQLite's lock would stall the leader.
    with ThreadPoolExecutor(1, initializer=os.nice, initargs=(19,)) as humble:
        humble.submit(django.setup).result()
        from queues.services.forecast import forecaster

        # Nearly all that it makes is kept to the end, so frequent collections would find nothing.
        gc.freeze()
        gc.set_threshold(50_000)
        making = humble.submit(lambda: forecaster.make(pace=Pace()))
        forecaster.extend_claim()
        while wait([making], timeout=forecaster.CLAIM_SECONDS / 4).not_done:
            forecaster.extend_claim()
    forecaster.store(making.result())
    forecaster.finish(fingerprint, making.result(), time.process_time())


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
