"""What the web server runs: the Django application, on threads that no client can keep waiting.

gunicorn's event loop reads each request whole and sends each reply, so a slow client costs only a socket.
Health checks and what-ifs have a thread of their own each, so neither waits for the pages or delays them.
"""

import gc
import sys
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import parse_qs

from a2wsgi import WSGIMiddleware
from a2wsgi.asgi_typing import ASGIApp, Receive, Send
from django.urls import Resolver404, resolve, reverse

from dashboard import wsgi
from queues.services.queues import queue_file

# The largest body that any view takes. One that is larger is cut short, and its view refuses it.
MAX_BODY = queue_file.MAX_BYTES
BODY_IN_MEMORY = 1 << 16
# The names of the routes, of the pages and of the API, that replay the scheduler.
WHAT_IFS = ("what-if", "what-if-preview", "queue-delete-preview")
# A page gives up the interpreter at each row that it reads. By default a what-if would then keep it for 5 ms.
SWITCH_SECONDS = 0.0002


def create(threads: int) -> ASGIApp:
    sys.setswitchinterval(SWITCH_SECONDS)
    # This also imports every view, which would otherwise delay the first request.
    healthz = reverse("healthz")
    # What is loaded by now stays. Searching it for garbage would often cost a page more than drawing it.
    gc.freeze()
    health, what_ifs, pages = _on_threads(1), _on_threads(1), _on_threads(threads)

    async def application(scope: Any, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await pages(scope, receive, send)
        chosen = health if scope["path"] == healthz else what_ifs if _is_what_if(scope) else pages
        with SpooledTemporaryFile(BODY_IN_MEMORY) as body:
            if await _read_whole(receive, body):
                await chosen(scope, _replaying(body), send)
            else:
                await send({"type": "http.response.start", "status": 408, "headers": []})
                await send({"type": "http.response.body", "body": b""})
        return None

    return application


def _on_threads(count: int) -> ASGIApp:
    # With no limit on the queue, a client that does not read its reply keeps no thread.
    application: Any = wsgi.application
    return WSGIMiddleware(application, workers=count, send_queue_size=0)


def _is_what_if(scope: Any) -> bool:
    """The what-if page with an empty form is a page like any other."""
    if scope["method"] != "POST" and parse_qs(scope["query_string"].decode()).keys() <= {"about"}:
        return False
    try:
        return resolve(scope["path"]).url_name in WHAT_IFS
    except Resolver404:
        return False


async def _read_whole(receive: Receive, body: IO[bytes]) -> bool:
    """False if the client went away first, or was silent for gunicorn's timeout."""
    while (message := await receive())["type"] == "http.request":
        body.write(message.get("body", b""))
        if not message.get("more_body") or body.tell() > MAX_BODY:
            body.seek(0)
            return True
    return False


def _replaying(body: IO[bytes]) -> Receive:
    async def receive() -> Any:
        return {"type": "http.request", "body": body.read(), "more_body": False}

    return receive
