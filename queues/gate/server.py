"""The gate's server. Every creation waits for it, so each connection has one thread that reads and answers.

An event loop, or a hand-off to a pool, is slower: see docs/performance.md.
"""

import logging
import signal
import socket
import ssl
import threading
import time
from contextlib import suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Any

from queues.gate.clients import Clients

log = logging.getLogger(__name__)

HANDSHAKE_SECONDS = 10
# Longer than the API server's own idle timeout, so that the gate never closes a connection about to be used.
SILENT_SECONDS = 120
STOP_SECONDS = 3


class Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, host: str, port: int, cert: Path, key: Path) -> None:
        self.address_family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        self._context = _renewing(cert, key)
        self._clients = Clients()
        super().__init__((host, port), BaseRequestHandler)

    def get_request(self) -> tuple[socket.socket, Any]:
        plain, address = self.socket.accept()
        stream = self._context.wrap_socket(plain, server_side=True, do_handshake_on_connect=False)
        self._clients.add(stream)
        return stream, address

    def shutdown_request(self, request: Any) -> None:
        self._clients.remove(request)
        request.close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request.settimeout(HANDSHAKE_SECONDS)
            request.do_handshake()
            request.settimeout(SILENT_SECONDS)
            if connection := self._clients.get(request):
                connection.serve()
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError, ConnectionError, TimeoutError):
            pass  # The client has gone, or says nothing.
        except OSError as error:
            log.warning("A connection from %s failed: %s", client_address[0], error)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("A request from %s was not answered", client_address[0])

    def server_close(self) -> None:
        """Take no more connections, and let the requests under way finish."""
        super().server_close()
        deadline = time.monotonic() + STOP_SECONDS
        for connection in self._clients.all():
            connection.ending = True
        while any(each.is_busy for each in self._clients.all()) and time.monotonic() < deadline:
            time.sleep(0.01)


def serve(host: str, port: int, cert: Path, key: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Server(host, port, cert, key) as server:
        server.serve_forever()


def _renewing(cert: Path, key: Path) -> ssl.SSLContext:
    """A TLS context that reads the certificate for each connection, so that a renewal needs no restart."""
    loaded = cert.read_bytes(), key.read_bytes()
    first = latest = _context(cert, key)
    lock = threading.Lock()

    def choose(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        nonlocal latest, loaded
        try:
            # Connections share a context while the files stay the same, as each takes much memory.
            with lock:
                if (found := (cert.read_bytes(), key.read_bytes())) != loaded:
                    latest, loaded = _context(cert, key), found
        except OSError as error:
            log.warning("Keeping the last certificate, as %s and %s cannot be used: %s", cert, key, error)
        connection.context = latest

    first.sni_callback = choose
    return first


def _context(cert: Path, key: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    return context
