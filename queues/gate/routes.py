"""What the gate answers at each path."""

from http import HTTPStatus
from typing import NamedTuple

import orjson
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Histogram, generate_latest

from queues.core import names
from queues.gate import review

REGISTRY = CollectorRegistry()
SECONDS = Histogram(
    "karmada_queues_gate_review_seconds",
    "From a review's first bytes to its answer.",
    ["outcome"],
    buckets=(0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 1, 5),
    registry=REGISTRY,
)
ANSWERED, REFUSED = SECONDS.labels("answered"), SECONDS.labels("refused")
DROPPED = Counter(
    "karmada_queues_gate_connections_dropped",
    "Connections closed to make room for another.",
    registry=REGISTRY,
)


class Reply(NamedTuple):
    body: bytes
    status: HTTPStatus = HTTPStatus.OK
    kind: str = "application/json"


def refusal(status: HTTPStatus, cause: str) -> Reply:
    return Reply(orjson.dumps({"message": cause[:500]}), status)


def respond(method: str, path: str, body: bytes | bytearray) -> Reply:
    if path == "/metrics":
        return Reply(generate_latest(REGISTRY), kind=CONTENT_TYPE_PLAIN_0_0_4)
    if path in ("/healthz", "/readyz"):
        return Reply(b'{"status":"ok"}')
    if path not in review.RULES and not path.startswith(names.GATE_PROBE):
        return refusal(HTTPStatus.NOT_FOUND, "This is the gate of Karmada Queues, and it has no such path.")
    if method != "POST":
        return refusal(HTTPStatus.METHOD_NOT_ALLOWED, "POST an AdmissionReview.")
    try:
        return Reply(orjson.dumps(review.answer(path, orjson.loads(body))))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        return refusal(HTTPStatus.BAD_REQUEST, f"Not an AdmissionReview of a binding: {error!r}")


def count(reply: Reply, seconds: float) -> None:
    (ANSWERED if reply.status == HTTPStatus.OK else REFUSED).observe(seconds)
