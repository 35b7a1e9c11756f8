"""The least that a webhook can do: `python -m benchmarks.bare_gate PORT PEM`. It parses nothing, and checks nothing."""

import json
import re
import socket
import ssl
import sys
from contextlib import suppress

from queues.core import names
from queues.gate import review

CREATION = {
    "uid": "%s",
    "operation": "CREATE",
    "object": {"metadata": {}, "spec": {"replicas": 1, "placement": {}}},
}
ANSWER = json.dumps(review.answer(names.GATE_GROWTH, {"request": CREATION})).encode()
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
UID = re.compile(rb'"uid":"([^"]+)"')


def main(port: int, pem: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with context.wrap_socket(socket.create_server(("127.0.0.1", port)), server_side=True) as listener:
        print("Listening", flush=True)
        while True:
            with suppress(OSError), listener.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                _serve(connection)


def _serve(connection: socket.socket) -> None:
    request = b""
    while part := connection.recv(1 << 16):
        request += part
        if request.endswith(b"}\n"):
            answer, request = ANSWER % next(UID.finditer(request))[1], b""
            connection.sendall(HEAD % len(answer) + answer)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
