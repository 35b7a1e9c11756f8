"""The gate's real process, over TLS."""

import json
import re
import socket
import ssl
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from random import Random
from types import SimpleNamespace

import pytest
import urllib3

from queues import certificates
from queues.core import names
from queues.gate import clients, routes, server
from queues.gate.connection import MAX_REQUEST, Connection
from tests.builders import new_binding
from tests.e2e.stack import Stack, eventually


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("gate"), "") as stack:
        stack.start("gate")
        yield stack


def connect(stack):
    return urllib3.PoolManager(ca_certs=str(stack.folder / "data" / "ca.pem"), retries=False, timeout=10)


def stream_to(stack):
    context = ssl.create_default_context(cafile=stack.folder / "data" / "ca.pem")
    plain = socket.create_connection(("127.0.0.1", stack.ports["gate"]), timeout=10)
    return context.wrap_socket(plain, server_hostname="127.0.0.1")


def posted(uid, *headers):
    body = json.dumps({"request": {"uid": uid, "operation": "CREATE", "object": new_binding()}})
    lines = [f"POST {names.GATE_GROWTH} HTTP/1.1", f"Content-Length: {len(body)}", *headers, "", body]
    return "\r\n".join(lines).encode()


def until_closed(stream):
    with stream.makefile("rb") as rest:
        return rest.read().decode()


def names_served(stack):
    with stream_to(stack) as connection:
        return {name for _, name in connection.getpeercert()["subjectAltName"]}


def test_a_review_as_large_as_the_api_server_takes_is_answered_and_counted(stack):
    binding = new_binding() | {"status": {"filler": "x" * (MAX_REQUEST // 2)}}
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


@pytest.mark.parametrize("seed", range(5))
def test_requests_are_answered_in_order_however_they_are_cut(stack, seed):
    sent = posted("a") + posted("b") + posted("c", "Connection: close")
    cuts = sorted(Random(seed).sample(range(1, len(sent)), [0, 1, 5, 50, len(sent) - 1][seed]))

    with stream_to(stack) as stream:
        for start, end in pairwise([0, *cuts, len(sent)]):
            stream.sendall(sent[start:end])
        assert re.findall(r'"uid":"(.)"', until_closed(stream)) == ["a", "b", "c"]


def test_each_of_many_connections_gets_its_own_answers(stack):
    def answered(number):
        uids = [f"{number}-{each}" for each in range(20)]
        with stream_to(stack) as stream:
            stream.sendall(b"".join(map(posted, uids)) + b"GET /readyz HTTP/1.0\r\n\r\n")
            return re.findall(r'"uid":"(.+?)"', until_closed(stream)) == uids

    with ThreadPoolExecutor(50) as pool:
        assert all(pool.map(answered, range(50)))


def test_the_limit_is_on_each_request_and_one_may_come_in_chunks(stack):
    review = {"request": {"uid": "1", "operation": "CREATE", "object": new_binding()}}
    parts = [json.dumps(review).encode(), b" " * (MAX_REQUEST // 2)]

    with connect(stack) as pool:
        replies = [pool.request("POST", stack.gate_url + names.GATE_GROWTH, body=iter(parts)) for _ in "abc"]

    assert [reply.json()["response"]["uid"] for reply in replies] == ["1"] * 3


@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [
        (b"not http\r\n\r\n", 400, "Not HTTP/1.1"),
        (b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400, "Content-Length"),
        (b"POST / HTTP/1.1\r\nContent-Length: \r\n\r\n", 400, "Content-Length"),
        (b"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", 400, "Content-Length"),
        (b"POST / HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n".ljust(MAX_REQUEST + 1), 413, "at most"),
        (b"GET /".ljust(MAX_REQUEST + 1, b"a"), 413, "at most"),
        (
            b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffff\r\n".ljust(MAX_REQUEST + 1),
            413,
            "at most",
        ),
    ],
    ids=lambda value: str(value)[:50],
)
def test_bad_http_is_refused_once_with_the_cause_and_the_connection_is_closed(stack, sent, status, cause):
    with stream_to(stack) as stream:
        stream.sendall(sent)
        head, body = until_closed(stream).split("\r\n\r\n")

    assert head.startswith(f"HTTP/1.1 {status} ")
    assert cause in json.loads(body)["message"]


def test_a_client_that_is_still_sending_too_much_gets_the_cause(stack):
    with connect(stack) as pool:
        reply = pool.request("POST", stack.gate_url + names.GATE_GROWTH, body=b" " * (4 * MAX_REQUEST))

    assert (reply.status, "at most" in reply.json()["message"]) == (413, True)


def test_an_offer_of_another_protocol_gets_one_plain_answer(stack):
    with stream_to(stack) as stream:
        stream.sendall(b"GET /readyz HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n")
        assert re.findall(r"HTTP/1.1 (\d+)", until_closed(stream)) == ["200"]


def test_an_abandoned_request_is_freed_without_the_garbage_collector():
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.sendall(posted("a")[:-1])
    with ours:
        connection = Connection(ours)
        connection.serve()

    kept = weakref.ref(connection)
    del connection
    assert kept() is None


def test_head_gets_no_body(stack):
    with stream_to(stack) as stream:
        stream.sendall(b"HEAD /readyz HTTP/1.1\r\nConnection: close\r\n\r\n")
        head, body = until_closed(stream).split("\r\n\r\n")

    assert (head.splitlines()[0], body) == ("HTTP/1.1 200 OK", "")


def test_a_client_that_distrusts_the_certificate_is_logged_and_one_that_hangs_up_is_not(stack):
    before, address = len(stack.log("gate")), ("127.0.0.1", stack.ports["gate"])
    socket.create_connection(address).close()
    with stream_to(stack) as stream:
        stream.sendall(posted("a")[:-1])
    with pytest.raises(ssl.SSLCertVerificationError):
        ssl.create_default_context().wrap_socket(socket.create_connection(address), server_hostname="gate")

    [line] = eventually(lambda: stack.log("gate")[before:].splitlines())
    assert "unknown ca" in line


def test_a_stopping_gate_finishes_the_review_under_way(tmp_path):
    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", stack.ports["gate"])) != 0

    with Stack(tmp_path, "") as stack:
        stack.start("gate")
        with stream_to(stack), stream_to(stack) as stream:
            stream.sendall(b"HEAD /readyz HTTP/1.1\r\n\r\n" + posted("a")[:-1])
            stream.recv()
            stack.processes["gate"].terminate()
            eventually(refuses_connections)
            stream.sendall(b"}")
            reply = until_closed(stream)
            assert stack.processes["gate"].wait(10) == 0

    assert "Connection: close" in reply
    assert '"uid":"a"' in reply


@pytest.fixture
def impatient(tmp_path, monkeypatch):
    """A gate in this process, in the place of a stack's."""
    monkeypatch.setattr(server, "HANDSHAKE_SECONDS", 1)
    monkeypatch.setattr(server, "SILENT_SECONDS", 0.5)
    pem = certificates.ensure_gate(tmp_path / "data", [])
    with server.Server("127.0.0.1", 0, pem, pem) as gate:
        threading.Thread(target=gate.serve_forever).start()
        yield SimpleNamespace(folder=tmp_path, ports={"gate": gate.server_address[1]})
        gate.shutdown()


def test_silent_clients_are_dropped(impatient):
    plain = socket.create_connection(("127.0.0.1", impatient.ports["gate"]), timeout=10)
    with plain, stream_to(impatient) as stream:
        stream.sendall(posted("a")[:-1])
        assert (plain.recv(1), until_closed(stream)) == (b"", "")


def test_a_fault_of_ours_is_logged_and_allows_nothing(impatient, monkeypatch, caplog):
    monkeypatch.setattr(routes, "respond", lambda *_: 1 / 0)

    with stream_to(impatient) as stream:
        stream.sendall(posted("a"))
        assert until_closed(stream) == ""

    eventually(lambda: "ZeroDivisionError" in caplog.text)


@pytest.fixture
def crowded(impatient, monkeypatch):
    """A gate with six places, and a way to open connections to it that last until the test ends."""
    monkeypatch.setattr(clients, "MAX_CONNECTIONS", 6)
    monkeypatch.setattr(server, "HANDSHAKE_SECONDS", 60)
    monkeypatch.setattr(server, "SILENT_SECONDS", 60)

    def join(*, tls=True):
        address = ("127.0.0.1", impatient.ports["gate"])
        return streams.enter_context(stream_to(impatient) if tls else socket.create_connection(address, 10))

    with ExitStack() as streams:
        yield join


def is_answered(stream):
    stream.sendall(posted("a"))
    return b'"uid":"a"' in stream.recv(1 << 16)


@pytest.mark.parametrize("tls", [True, False])
def test_idle_connections_make_room_oldest_first_and_the_api_server_keeps_its_own(crowded, tls):
    api_server, before = crowded(), routes.DROPPED.collect()[0].samples[0].value
    assert is_answered(api_server)

    idle = [crowded(tls=tls) for _ in range(20)]

    assert is_answered(crowded())
    assert is_answered(api_server)
    assert [each.recv(1) for each in idle[:16]] == [b""] * 16
    assert routes.DROPPED.collect()[0].samples[0].value - before == 16


def test_connections_that_once_had_a_review_cannot_keep_new_ones_out(crowded):
    earlier = [crowded() for _ in range(6)]
    assert all(map(is_answered, [*earlier, earlier[0]]))

    new = [crowded() for _ in range(3)]

    assert all(map(is_answered, [*new, earlier[0], *earlier[4:]]))
    assert [each.recv(1) for each in earlier[1:4]] == [b""] * 3


def test_a_connection_that_has_closed_takes_no_place(crowded):
    first = crowded()
    for _ in range(10):
        passing = crowded()
        passing.sendall(posted("a", "Connection: close"))
        until_closed(passing)

    assert is_answered(first)
