"""Reading and writing the sandbox's etcd directly, through its JSON gateway."""

import os
import socket
from base64 import b64decode, b64encode
from http.client import HTTPConnection
from pathlib import Path

import orjson

from queues.karmada.client import Json
from queues.sandbox.controlplane import ETCD

# etcd's limit on the operations in one transaction.
BATCH = 128


class Etcd(HTTPConnection):
    def __init__(self, folder: Path) -> None:
        super().__init__("localhost")
        self._folder = folder

    def connect(self) -> None:
        # A socket's path has a short limit, so it is named through a descriptor of its folder.
        folder = os.open(self._folder, os.O_PATH)
        try:
            self.sock = socket.socket(socket.AF_UNIX)
            self.sock.connect(f"/proc/self/fd/{folder}/{ETCD.removeprefix('unix://')}")
        finally:
            os.close(folder)

    def take(self, key: str) -> bytes:
        """Delete a key, and return its value."""
        reply = self._call("deleterange", {"key": _text(key.encode()), "prev_kv": True})
        return b64decode(reply["prev_kvs"][0]["value"])

    def put(self, values: dict[str, bytes]) -> str:
        """Store up to `BATCH` values, and return their revision."""
        puts = [{"request_put": {"key": _text(k.encode()), "value": _text(v)}} for k, v in values.items()]
        return str(self._call("txn", {"success": puts})["header"]["revision"])

    def _call(self, method: str, body: Json) -> Json:
        self.request("POST", f"/v3/kv/{method}", orjson.dumps(body))
        reply = self.getresponse()
        if reply.status != 200:
            raise SystemExit(f"etcd answered {reply.status}: {reply.read()[:300]!r}")
        answer: Json = orjson.loads(reply.read())
        return answer


def _text(raw: bytes) -> str:
    return b64encode(raw).decode()
