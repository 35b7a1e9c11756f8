"""A webhook on loopback for the demo's notifications, which prints their titles. Needs Django set up."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from queues.core.names import printable

QUEUE = "q1"


class _Printer(BaseHTTPRequestHandler):
    timeout = 5

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(f"Notification: {printable(message['title'])}", flush=True)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def terminal() -> Iterator[None]:
    from queues.core.notices import Topic
    from queues.services.access import COMMAND_LINE
    from queues.services.notifications import destinations

    with HTTPServer(("127.0.0.1", 0), _Printer) as server:
        threading.Thread(target=server.serve_forever, name="webhook", daemon=True).start()
        values = {
            "queue": QUEUE,
            "name": "the demo's terminal",
            "address": f"http://127.0.0.1:{server.server_port}/",
            "events": list(Topic),
            "long_wait_seconds": "1m",
        }
        try:
            destinations.save(actor=COMMAND_LINE, values=values)
            yield
        finally:
            server.shutdown()
