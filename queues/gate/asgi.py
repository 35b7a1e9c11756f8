"""The gate as an ASGI application."""

import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

import orjson
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Histogram, generate_latest

from queues.core import names
from queues.gate import review

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# A review holds two objects, and the API server takes none over 3 MiB.
MAX_BODY = 7 << 20

REGISTRY = CollectorRegistry()
SECONDS = Histogram(
    "karmada_queues_gate_review_seconds",
    "From a review's headers to its answer.",
    ["outcome"],
    buckets=(0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 1, 5),
    registry=REGISTRY,
)
ANSWERED, REFUSED = SECONDS.labels("answered"), SECONDS.labels("refused")


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["path"] == "/metrics":
        await _reply(send, HTTPStatus.OK, CONTENT_TYPE_PLAIN_0_0_4, generate_latest(REGISTRY))
        return
    started = time.perf_counter()
    status, answer = await _respond(scope, receive)
    body = orjson.dumps(answer if status == HTTPStatus.OK else {"message": answer})
    await _reply(send, status, "application/json", body)
    if scope["method"] == "POST":
        (ANSWERED if status == HTTPStatus.OK else REFUSED).observe(time.perf_counter() - started)


async def _respond(scope: Message, receive: Receive) -> tuple[HTTPStatus, object]:
    path, length = scope["path"], dict(scope["headers"]).get(b"content-length", b"")
    if path in ("/healthz", "/readyz"):
        return HTTPStatus.OK, {"status": "ok"}
    if path not in review.RULES and not path.startswith(names.GATE_PROBE):
        return HTTPStatus.NOT_FOUND, "This is the gate of Karmada Queues, and it has no such path."
    if scope["method"] != "POST":
        return HTTPStatus.METHOD_NOT_ALLOWED, "POST an AdmissionReview."
    if not length.isdigit():
        return HTTPStatus.LENGTH_REQUIRED, "Give a Content-Length."
    if int(length) > MAX_BODY:
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A review is at most {MAX_BODY} bytes."
    try:
        return HTTPStatus.OK, review.answer(path, orjson.loads(await _body(receive)))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        return HTTPStatus.BAD_REQUEST, f"Not an AdmissionReview of a binding: {error!r}"[:500]


async def _body(receive: Receive) -> bytes:
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    return b"".join(part.get("body", b"") for part in parts)


async def _reply(send: Send, status: HTTPStatus, kind: str, body: bytes) -> None:
    headers = [(b"content-type", kind.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status.value, "headers": headers})
    await send({"type": "http.response.body", "body": body})
