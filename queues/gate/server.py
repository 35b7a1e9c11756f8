"""The gate's server. Every creation waits for it, so each connection has one thread that reads and answers.

An event loop, or a hand-off to a pool, is slower: see docs/performance.md.
"""

import logging
import signal
import socket
import ssl
import time
from contextlib import suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Any

from queues.gate.connection import Connection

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
        self._connections: set[Connection] = set()
        super().__init__((host, port), BaseRequestHandler)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request.settimeout(HANDSHAKE_SECONDS)
            with self._context.wrap_socket(request, server_side=True) as stream:
                stream.settimeout(SILENT_SECONDS)
                self._connections.add(connection := Connection(stream))
                try:
                    connection.serve()
                finally:
                    self._connections.discard(connection)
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
        for connection in self._connections.copy():
            connection.ending = True
        while any(each.is_busy for each in self._connections.copy()) and time.monotonic() < deadline:
            time.sleep(0.01)


def serve(host: str, port: int, cert: Path, key: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Server(host, port, cert, key) as server:
        server.serve_forever()


def _renewing(cert: Path, key: Path) -> ssl.SSLContext:
    """A TLS context that reloads the certificate for each connection, so that a renewal needs no restart."""
    first = latest = _context(cert, key)

    def choose(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        nonlocal latest
        try:
            latest = _context(cert, key)
        except OSError as error:
            log.warning("Keeping the last certificate, as %s and %s cannot be used: %s", cert, key, error)
        connection.context = latest

    first.sni_callback = choose
    return first


def _context(cert: Path, key: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    return context
