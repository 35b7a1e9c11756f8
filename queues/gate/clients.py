"""A cap on the gate's connections, which makes room for a new one and never refuses it.

The gate cannot tell the API server by its address or a certificate, only by what it does: it asks for reviews.
So connections that have had a review answered, and those that have not, can each count on half of the places.
"""

import socket
import threading
from contextlib import suppress

from queues.gate import routes
from queues.gate.connection import Connection

MAX_CONNECTIONS = 400


class Clients:
    def __init__(self) -> None:
        # Oldest first.
        self._open: dict[socket.socket, Connection] = {}
        self._lock = threading.Lock()

    def add(self, stream: socket.socket) -> None:
        with self._lock:
            if len(self._open) >= MAX_CONNECTIONS:
                self._drop(self._least_needed())
            self._open[stream] = Connection(stream)

    def get(self, stream: socket.socket) -> Connection | None:
        """None if it has been dropped."""
        return self._open.get(stream)

    def remove(self, stream: socket.socket) -> None:
        """Call it before closing the stream, whose file descriptor may then be given to another."""
        with self._lock:
            self._open.pop(stream, None)

    def all(self) -> list[Connection]:
        with self._lock:
            return list(self._open.values())

    def _least_needed(self) -> socket.socket:
        reviewed = {stream: each.reviewed_at for stream, each in self._open.items() if each.reviewed_at}
        if len(reviewed) > MAX_CONNECTIONS // 2:
            return min(reviewed, key=reviewed.__getitem__)
        return next(stream for stream in self._open if stream not in reviewed)

    def _drop(self, stream: socket.socket) -> None:
        """This wakes the stream's thread, which closes it."""
        del self._open[stream]
        routes.DROPPED.inc()
        # SSLSocket's own method would discard the TLS state that the thread is using.
        with suppress(OSError):
            socket.socket.shutdown(stream, socket.SHUT_RDWR)
