"""The real web server, with clients that are slow, and what-ifs that are."""

import asyncio
import socket
import threading
from contextlib import ExitStack

import pytest
import urllib3

from dashboard import asgi, wsgi
from tests.e2e.stack import Stack

STALLS = {
    "before a request": "",
    "in the headers": "GET / HTTP/1.1\r\nHost: loc",
    "in the body": "POST /api/v1/queues/ HTTP/1.1\r\n{headers}Content-Length: 99\r\n\r\n{{",
    "in a chunk": "POST /api/v1/queues/ HTTP/1.1\r\n{headers}Transfer-Encoding: chunked\r\n\r\nff\r\n{{",
    "after the last reply": "GET /readyz HTTP/1.1\r\n{headers}Connection: close\r\n\r\n",
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("web"), "") as stack:
        stack.start("web")
        yield stack


def send(stack, text):
    headers = (
        f"Host: localhost\r\nAuthorization: Bearer {stack.api.token}\r\nContent-Type: application/json\r\n"
    )
    stream = socket.create_connection(("127.0.0.1", stack.ports["web"]), timeout=60)
    stream.sendall(text.format(headers=headers).encode())
    return stream


@pytest.mark.parametrize("where", STALLS)
def test_clients_that_stall_keep_nobody_waiting(stack, where):
    with ExitStack() as streams:
        for _ in range(100):
            streams.enter_context(send(stack, STALLS[where]))

        for path in ("/healthz", "/accounts/login/", "/static/admin/css/base.css"):
            assert urllib3.request("GET", stack.url + path, retries=2, timeout=20).status == 200
        assert stack.api.get("queues/default/")["name"] == "default"


def test_a_body_that_is_cut_short_changes_nothing(stack):
    head = "POST /api/v1/queues/ HTTP/1.1\r\n{headers}Content-Length: 99\r\n\r\n"
    with send(stack, head + '{{"name": "cut"}}') as stream:
        stream.shutdown(socket.SHUT_WR)
        assert b" 201 " not in stream.recv(100)

    assert stack.api.request("GET", "queues/cut/").status == 404
    assert "Traceback" not in stack.log("web")


def test_a_file_of_the_largest_size_arrives_whole_and_a_larger_one_is_refused(stack):
    def apply(size):
        raw = b"\nqueues: [{name: last}]".rjust(size, b"#")
        headers = {"Authorization": f"Bearer {stack.api.token}", "Content-Type": "application/yaml"}
        return urllib3.request("POST", f"{stack.url}/api/v1/setup/", body=raw, headers=headers, timeout=60)

    assert b"at most 8 MiB" in apply(asgi.MAX_BODY + 1).data
    assert apply(asgi.MAX_BODY).json()["changes"][0]["name"] == "last"


@pytest.mark.parametrize("address", ["/queues/?search=zürich", "/%ff%00/?%ff=%ff", "/%ff/"])
def test_an_odd_address_is_no_fault_of_the_server(stack, address):
    with send(stack, f"GET {address} HTTP/1.1\r\n{{headers}}\r\n") as stream:
        assert stream.recv(100).startswith((b"HTTP/1.1 400 ", b"HTTP/1.1 404 "))


async def ask(application, method, address):
    path, _, query = address.partition("?")
    scope = {"type": "http", "http_version": "1.1", "method": method, "path": path}
    sent = asyncio.Queue()

    async def receive():
        return {"type": "http.request"}

    await application(scope | {"query_string": query.encode()}, receive, sent.put)
    return (await sent.get())["status"]


@pytest.mark.parametrize(
    ("method", "slow", "others"),
    [
        ("POST", "/api/v1/what-if/", ["/healthz", "/", "/what-if/?about=queue"]),
        ("GET", "/what-if/?about=queue&name=a", ["/healthz", "/queues/?search=a", "/what-if/"]),
        ("POST", "/what-if/preview/", ["/healthz", "/absent/?a=b"]),
        ("POST", "/queues/a/delete/preview/", ["/healthz", "/"]),
        ("GET", "/workloads/", ["/healthz"]),
    ],
)
def test_twenty_slow_requests_leave_threads_for_the_others_and_are_all_answered(
    monkeypatch, method, slow, others
):
    may_end = threading.Event()

    def view(environ, start_response):
        if f"{environ['PATH_INFO']}?{environ['QUERY_STRING']}".rstrip("?") == slow:
            may_end.wait()
        start_response("200 OK", [])
        return []

    async def answers():
        application = asgi.create(8)
        waiting = [asyncio.create_task(ask(application, method, slow)) for _ in range(20)]
        try:
            quick = [await asyncio.wait_for(ask(application, "GET", each), 30) for each in others]
        finally:
            may_end.set()
        return [*quick, *await asyncio.gather(*waiting)]

    monkeypatch.setattr(wsgi, "application", view)
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    assert asyncio.run(answers()) == [200] * (len(others) + 20)
