"""A webhook and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, TCPServer

import pytest

SECRET = "s3cr3t-T0KEN"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.paths.append(self.path)
        self.server.before_reply()
        if self.server.status == 200:
            self.server.messages.append(body)
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.flush_headers()
        # As some services do, it quotes the request in its reply.
        self.wfile.write(self.server.extra_header + b"\r\n" + self.path.encode())

    def log_message(self, *_):
        pass


class Mail(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb, reply = line[:4].upper(), b"250 ok"
            if verb == b"RCPT" and self.server.status != 200:
                reply = b"550 no such user"
            elif verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(email.message_from_bytes(text, policy=email.policy.default))
            self.wfile.write(reply + b"\r\n")


@contextmanager
def serving(server):
    server.messages, server.paths, server.status = [], [], 200
    server.extra_header, server.before_reply = b"", lambda: None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hook():
    """Set its `status` to have it refuse."""
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Hook)) as server:
        server.address = f"http://127.0.0.1:{server.server_port}/hooks/{SECRET}"
        yield server


@pytest.fixture
def mail():
    with serving(TCPServer(("127.0.0.1", 0), Mail)) as server:
        port = server.server_address[1]
        server.address = f"mailto://127.0.0.1:{port}?from=queues@example.com&to={SECRET}@example.com"
        yield server
