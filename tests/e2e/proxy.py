"""A proxy in front of the real API server, for injecting faults into the worker's requests."""

import json
import re
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3
import yaml

from queues.karmada.client import PAGE_SIZE
from tests.e2e.stack import eventually


class Fault:
    """`act` is given the exchange. `times` None means until it is lifted. `when` may pass over an exchange."""

    def __init__(self, method, pattern, act, times, when):
        self.method, self.pattern, self.act, self.times = method, re.compile(pattern), act, times
        self.when, self.hits = when, 0

    def lift(self):
        self.times = 0

    def happens(self, times=1):
        eventually(lambda: self.hits >= times)


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        try:
            (self.server.fault_for(self) or Exchange.pass_on)(self)
        except (OSError, urllib3.exceptions.HTTPError):
            self.hang_up()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass

    def forward(self):
        """Send the request to the API server, and return its reply."""
        headers = {name: self.headers[name] for name in ("Accept", "Content-Type") if name in self.headers}
        headers["Authorization"] = self.headers["Authorization"]
        url, stream = self.server.upstream + self.path, "watch=true" in self.path
        return self.server.pool.urlopen(
            self.command, url, body=self.body or None, headers=headers, preload_content=not stream
        )

    def pass_on(self):
        reply = self.forward()
        if "watch=true" not in self.path or reply.status != 200:
            self.answer(reply.status, reply.data)
            return
        self.server.watches.add(self)
        try:
            self.stream(reply.stream(1 << 16))
        finally:
            self.server.watches.discard(self)
            reply.close()

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, status, **headers):
        self.answer(
            status, json.dumps({"kind": "Status", "code": status, "message": "injected"}).encode(), **headers
        )

    def stream(self, chunks):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            self.wait_while_frozen()
            if not self.server.is_muted(self):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wait_while_frozen()
        self.wfile.write(b"0\r\n\r\n")

    def wait_while_frozen(self):
        while (pattern := self.server.frozen) and re.search(pattern, self.path):
            time.sleep(0.05)

    def end_watch(self):
        with suppress(OSError):
            self.wfile.write(b"0\r\n\r\n")
        self.hang_up()

    def hang_up(self):
        self.close_connection = True
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)


class Proxy(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, plane, kubeconfig, folder):
        """`self.kubeconfig` has the credentials of `kubeconfig`, and this proxy's address."""
        super().__init__(("127.0.0.1", 0), Exchange)
        self.upstream = plane.url
        self.pool = urllib3.PoolManager(ca_certs=str(plane.ca_file), retries=False, maxsize=512)
        self.requests, self.watches = [], set()
        # Watches of paths that match this hear nothing.
        self.muted = None
        # Watches of paths that match this hear nothing, not even their end, and stay open.
        self.frozen = None
        self._faults, self._lock = [], threading.Lock()
        config = yaml.safe_load(kubeconfig.read_text())
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self.server_port}"}
        self.kubeconfig = folder / "proxy.kubeconfig"
        self.kubeconfig.write_text(yaml.safe_dump(config))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A worker that is killed resets its connections, which is no error here."""

    def inject(self, method, pattern, act, *, times=1, when=lambda exchange: True):
        self._faults.append(Fault(method, pattern, act, times, when))
        return self._faults[-1]

    def reset(self):
        self._faults, self.requests, self.muted, self.frozen = [], [], None, None

    def end_watches(self, pattern):
        for watch in list(self.watches):
            if re.search(pattern, watch.path):
                watch.end_watch()

    def break_watches(self, pattern):
        for watch in list(self.watches):
            if re.search(pattern, watch.path):
                watch.hang_up()

    def lists(self, path):
        """How many whole lists of a collection have been begun."""
        return self.requests.count(("GET", f"{path}?limit={PAGE_SIZE}"))

    def is_muted(self, exchange):
        return self.muted and re.search(self.muted, exchange.path)

    def fault_for(self, exchange):
        with self._lock:
            for fault in self._faults:
                wanted = fault.times is None or fault.hits < fault.times
                matches = fault.method == exchange.command and fault.pattern.search(exchange.path)
                if wanted and matches and fault.when(exchange):
                    fault.hits += 1
                    return fault.act
        return None


def refuse(status, **headers):
    return lambda exchange: exchange.refuse(status, **headers)


def lose_the_reply(exchange):
    exchange.forward()
    exchange.hang_up()
