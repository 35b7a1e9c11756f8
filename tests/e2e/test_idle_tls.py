"""Idle rules on a real Prometheus behind TLS and a token. Prometheus checks no token itself, so a proxy does."""

import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3

from queues import certificates
from queues.sandbox import prometheus
from queues.services.zero import idle_prometheus
from tests.e2e.stack import eventually
from tests.receivers import serving

pytestmark = pytest.mark.server

TOKEN = "first.t0ken"


class Guard(BaseHTTPRequestHandler):
    """It answers as kube-rbac-proxy does, and serves Prometheus below a path."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        query = self.rfile.read(int(self.headers["Content-Length"]))
        status, body = 401, b"Unauthorized\n"
        if self.headers["Authorization"] == f"Bearer {self.server.token}":
            url = self.server.upstream + self.path.removeprefix("/prometheus")
            headers = {"Content-Type": self.headers["Content-Type"]}
            reply = urllib3.request("POST", url, body=query, headers=headers)
            status, body = reply.status, reply.data
        elif self.headers["Authorization"] == "Bearer powerless":
            status, body = 403, b"Forbidden (user=powerless, verb=create)\n"
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    with prometheus.running(tmp_path_factory.mktemp("prometheus")) as url:
        yield url


@pytest.fixture
def guard(request, upstream, tmp_path, monkeypatch):
    """Its parameter is the host that its certificate is for."""
    monkeypatch.setattr(certificates, "LOOPBACK", [getattr(request, "param", "127.0.0.1")])
    server = ThreadingHTTPServer(("127.0.0.1", 0), Guard)
    authority, certificate, key = certificates.for_loopback()
    server.ca_file, server.token_file = tmp_path / "ca.pem", tmp_path / "token"
    server.ca_file.write_bytes(authority)
    server.token_file.write_text(f"{TOKEN}\n")
    (own := tmp_path / "server.pem").write_bytes(key + certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(own)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.upstream, server.token = upstream, TOKEN
    server.url = f"https://127.0.0.1:{server.server_port}/prometheus"
    with serving(server):
        yield server


def test_a_rule_sleeps_and_wakes_its_workload_and_follows_a_token_that_rotates(stack, tenant, guard):
    assert "KQ_PROMETHEUS_CA" in str(stack.api.request("PUT", "prometheus/", {"url": guard.url}).json())
    settings = {"KQ_PROMETHEUS_CA": guard.ca_file, "KQ_PROMETHEUS_TOKEN_FILE": guard.token_file}
    for name in ("web", "worker", "beat"):
        stack.start(name, KQ_IDLE_CHECK_SECONDS=1, **settings)
    tenant.runs(web := tenant.deployment("web", 2))
    stack.api("PUT", "prometheus/", {"url": guard.url})
    terms = {"workload": f"{tenant.name}/{web}", "query": "vector(0)", "idle_seconds": 1}
    path = f"idle-rules/{stack.api('POST', 'idle-rules/', terms)['id']}/"
    try:
        assert tenant.shows(web, state="zero")["zero"]["why"] == "idle"

        guard.token = "second.t0ken"
        assert "refused the token" in stack.shows(path, state="error")["problem"]
        guard.token_file.write_text(guard.token)
        stack.shows(path, state="idle")

        stack.api("PATCH", path, {"query": "vector(7)"})
        tenant.runs(web, replicas=2)
        eventually(lambda: stack.api.get(path)["value"] == 7)
        assert "t0ken" not in stack.logs() + str(stack.api.get("events/"))
    finally:
        stack.api("DELETE", path)
        stack.api("PUT", "prometheus/", {"url": ""})


@pytest.fixture
def ask(guard, monkeypatch):
    monkeypatch.setattr(idle_prometheus, "CA", guard.ca_file)
    monkeypatch.setattr(idle_prometheus, "TOKEN_FILE", guard.token_file)
    return lambda: idle_prometheus.read(guard.url, "vector(3)")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [f" {TOKEN}\r\n\r\n", f"Bearer {TOKEN}"])
def test_a_token_is_read_however_its_file_was_saved(guard, ask, text, encoding):
    guard.token_file.write_bytes(text.encode(encoding))
    assert ask() == 3


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("token_file", b"stale", r"refused the token .*HTTP 401"),
        ("token_file", b"powerless", r"refused the token .*HTTP 403"),
        ("token_file", b"\n", "KQ_PROMETHEUS_TOKEN_FILE .*one line"),
        ("token_file", b"one\n two", "KQ_PROMETHEUS_TOKEN_FILE .*one line"),
        ("token_file", None, "KQ_PROMETHEUS_TOKEN_FILE names cannot be read"),
        ("ca_file", certificates.for_loopback()[0], "not signed by the CA in KQ_PROMETHEUS_CA"),
        ("ca_file", b"not a certificate", "KQ_PROMETHEUS_CA names cannot be read"),
        ("ca_file", None, "KQ_PROMETHEUS_CA names cannot be read"),
    ],
    ids=["stale", "powerless", "empty", "two lines", "no token file", "another CA", "not a CA", "no CA file"],
)
def test_a_wrong_file_is_named(guard, ask, file, content, cause):
    path = getattr(guard, file)
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(idle_prometheus.NoAnswer, match=cause):
        ask()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("TOKEN_FILE", "wants a token .*KQ_PROMETHEUS_TOKEN_FILE"), ("CA", "private CA, set KQ_PROMETHEUS_CA")],
)
def test_a_missing_setting_is_named(ask, monkeypatch, setting, cause):
    monkeypatch.setattr(idle_prometheus, setting, None)
    with pytest.raises(idle_prometheus.NoAnswer, match=cause):
        ask()


@pytest.mark.parametrize("guard", ["prometheus.example.com"], indirect=True)
def test_a_certificate_for_another_host_is_refused(ask):
    with pytest.raises(idle_prometheus.NoAnswer, match="for another host"):
        ask()


def test_https_to_a_prometheus_without_tls_is_not_blamed_on_the_ca(guard, ask, upstream):
    guard.url = upstream.replace("http", "https")
    with pytest.raises(idle_prometheus.NoAnswer, match="serves https"):
        ask()
