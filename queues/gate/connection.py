"""The requests on one connection. llhttp parses them, and calls the `on_` methods."""

import socket
import time
from http import HTTPStatus

import httptools

from queues.gate import routes
from queues.gate.routes import Reply

# A review holds the old and the new object, and the API server accepts no object over 3 MiB.
MAX_REQUEST = 7 << 20
TOO_LARGE = routes.refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request is at most {MAX_REQUEST} bytes.")
LINGER_SECONDS = 2
# All that one TLS record holds. Each connection that waits has a buffer of this size.
READ_BYTES = 1 << 14
HEAD = "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %d\r\nConnection: %s\r\n\r\n"


class Connection:
    def __init__(self, stream: socket.socket) -> None:
        self._stream = stream
        # The server sets this when it shuts down, to close the connection after the next reply.
        self.ending = False
        self.is_busy = False
        # When the last review that was answered began. Zero before the first.
        self.reviewed_at = 0.0
        self._open, self._received = True, 0
        self._began, self._address, self._body = 0.0, bytearray(), bytearray()

    def serve(self) -> None:
        self._parser = httptools.HttpRequestParser(self)
        try:
            while self._open and (data := self._stream.recv(READ_BYTES)):
                self._received += len(data)
                if self._received > MAX_REQUEST:
                    self._refuse(TOO_LARGE)
                else:
                    self._parser.feed_data(data)
        except httptools.HttpParserCallbackError as error:
            raise error.__context__ or error from None
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._refuse(routes.refusal(HTTPStatus.BAD_REQUEST, f"Not HTTP/1.1: {error}"))
        finally:
            # The parser refers back to this object. The cycle would keep a partial body until the next collection.
            del self._parser

    def on_message_begin(self) -> None:
        self.is_busy, self._began = True, time.perf_counter()

    def on_url(self, part: bytes) -> None:
        self._address += part

    def on_body(self, part: bytes) -> None:
        self._body += part

    def on_message_complete(self) -> None:
        path = self._address.partition(b"?")[0].decode(errors="replace")
        reply = routes.respond(method := self._parser.get_method().decode(), path, self._body)
        if method == "POST" and reply.status == HTTPStatus.OK:
            self.reviewed_at = self._began
        last = self.ending or self._parser.should_upgrade() or not self._parser.should_keep_alive()
        self._reply(reply, last=last)
        self.is_busy, self._received, self._address, self._body = False, 0, bytearray(), bytearray()

    def _refuse(self, reply: Reply) -> None:
        self._reply(reply, last=True)
        # Read on for a while: closing with unread bytes resets the connection, and the client loses the reply.
        deadline = time.monotonic() + LINGER_SECONDS
        self._stream.settimeout(LINGER_SECONDS / 4)
        while time.monotonic() < deadline and self._stream.recv(READ_BYTES):
            pass

    def _reply(self, reply: Reply, *, last: bool) -> None:
        if not self._open:
            return
        self._open = not last
        (body, status, kind), method = reply, self._parser.get_method()
        head = HEAD % (status, status.phrase, kind, len(body), "close" if last else "keep-alive")
        # Headers and body go in one write, because two packets would wake the API server twice.
        self._stream.sendall(head.encode() + (b"" if method == b"HEAD" else body))
        if method == b"POST":
            routes.count(reply, time.perf_counter() - self._began)
