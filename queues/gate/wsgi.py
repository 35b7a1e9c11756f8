"""The gate as a WSGI application."""

import time
from collections.abc import Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Histogram, generate_latest

from queues.core import names
from queues.gate import review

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


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    if environ["PATH_INFO"] == "/metrics":
        start_response("200 OK", [("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)])
        return [generate_latest(REGISTRY)]
    started = time.perf_counter()
    status, reply = _respond(environ)
    body = orjson.dumps(reply if status == HTTPStatus.OK else {"message": reply})
    if environ["REQUEST_METHOD"] == "POST":
        (ANSWERED if status == HTTPStatus.OK else REFUSED).observe(time.perf_counter() - started)
    headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
    start_response(f"{status.value} {status.phrase}", headers)
    return [body]


def _respond(environ: WSGIEnvironment) -> tuple[HTTPStatus, object]:
    path, length = environ["PATH_INFO"], environ.get("CONTENT_LENGTH", "")
    if path in ("/healthz", "/readyz"):
        return HTTPStatus.OK, {"status": "ok"}
    if path not in review.RULES and not path.startswith(names.GATE_PROBE):
        return HTTPStatus.NOT_FOUND, "This is the gate of Karmada Queues, and it has no such path."
    if environ["REQUEST_METHOD"] != "POST":
        return HTTPStatus.METHOD_NOT_ALLOWED, "POST an AdmissionReview."
    if not length.isdigit():
        return HTTPStatus.LENGTH_REQUIRED, "Give a Content-Length."
    if int(length) > MAX_BODY:
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A review is at most {MAX_BODY} bytes."
    try:
        return HTTPStatus.OK, review.answer(path, orjson.loads(environ["wsgi.input"].read(int(length))))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        return HTTPStatus.BAD_REQUEST, f"Not an AdmissionReview of a binding: {error!r}"[:500]
