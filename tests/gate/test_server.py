"""The gate's real process, over TLS."""

import socket
import ssl

import pytest
import urllib3

from queues import certificates
from queues.core import names
from queues.gate.asgi import MAX_BODY
from tests.builders import new_binding
from tests.e2e.stack import Stack


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("gate"), "") as stack:
        stack.start("gate")
        yield stack


def connect(stack):
    return urllib3.PoolManager(ca_certs=str(stack.folder / "data" / "ca.pem"), retries=False, timeout=10)


def names_served(stack):
    context = ssl.create_default_context(cafile=stack.folder / "data" / "ca.pem")
    plain = socket.create_connection(("127.0.0.1", stack.ports["gate"]), timeout=10)
    with context.wrap_socket(plain, server_hostname="127.0.0.1") as connection:
        return {name for _, name in connection.getpeercert()["subjectAltName"]}


def test_a_review_as_large_as_the_api_server_takes_is_answered_and_counted(stack):
    binding = new_binding() | {"status": {"filler": "x" * (MAX_BODY // 2)}}
    review = {"request": {"uid": "1", "operation": "CREATE", "object": binding}}

    with connect(stack) as pool:
        reply = pool.request("POST", f"{stack.gate_url}{names.GATE_GROWTH}?timeout=5s", json=review)
        metrics = pool.request("GET", f"{stack.gate_url}/metrics").data.decode()

    assert reply.json()["response"]["patchType"] == "JSONPatch"
    assert 'karmada_queues_gate_review_seconds_count{outcome="answered"} 1.0' in metrics


def test_clients_that_say_nothing_keep_no_review_waiting(stack):
    silent = [socket.create_connection(("127.0.0.1", stack.ports["gate"])) for _ in range(100)]

    with connect(stack) as pool:
        status = pool.request("GET", f"{stack.gate_url}/readyz").status

    for each in silent:
        each.close()
    assert status == 200


def test_a_renewed_certificate_is_served_at_once_and_a_broken_one_is_passed_over(stack):
    assert "gate.example" not in names_served(stack)

    path = certificates.ensure_gate(stack.folder / "data", ["gate.example"])
    assert "gate.example" in names_served(stack)

    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert "gate.example" in names_served(stack)
    assert "Keeping the last certificate" in stack.log("gate")
    path.write_bytes(whole)
