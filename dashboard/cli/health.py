"""/healthz for the worker and for beat, over HTTP, so that a probe need not start Python."""

import threading
import time
from collections.abc import Callable
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from queues.worker import STALLED

BEAT_SILENCE = 60

# A check returns what is wrong, or "" if nothing is.
Check = Callable[[], str]


class Quiet(WSGIRequestHandler):
    timeout = 2

    def log_message(self, *_: object) -> None:
        pass


def serve(host: str, port: int, check: Check) -> None:
    def application(_: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        problem = check()
        start_response("503 Service Unavailable" if problem else "200 OK", [("Content-Type", "text/plain")])
        return [f"{problem or 'ok'}\n".encode()]

    server = make_server(host, port, application, handler_class=Quiet)
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()


def worker() -> str:
    """A standby is healthy, and so is a worker whose database or broker is down: a restart would not help."""
    threads = {thread.name for thread in threading.enumerate()}
    if STALLED in threads:
        return "the leader is stuck in a pass, and has given up its lease"
    return "" if "lease" in threads else "the worker is neither leading nor standing by"


def beat() -> Check:
    from celery.signals import after_task_publish

    sent = [float("-inf")]

    def note(**_: object) -> None:
        sent[0] = time.monotonic()

    after_task_publish.connect(note, weak=False)
    return lambda: (
        "" if time.monotonic() - sent[0] < BEAT_SILENCE else "beat has sent the broker nothing lately"
    )
