import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from queues import certificates
from queues.kubectl import saved_login
from tests.kubectl.conftest import refusal, run


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.tokens.append(self.headers["Authorization"].removeprefix("Bearer "))
        status, headers, body = (
            self.server.replies.pop(0) if self.server.replies else (200, {}, '{"results": []}')
        )
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def stub(home, monkeypatch):
    """A server behind TLS that notes the tokens that it is sent, and gives the `replies` first."""
    authority, certificate, key = certificates.for_loopback()
    (home / "ca.pem").write_bytes(authority)
    (home / "server.pem").write_bytes(certificate + key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(home / "server.pem")
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.tokens, server.replies, server.url = [], [], f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("KQ_URL", server.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(home / "ca.pem"))
        yield server
        server.shutdown()


def add_user(home, monkeypatch, user):
    """In a second file, which is merged with the first."""
    (home / "users").write_text(yaml.safe_dump({"users": [{"name": "me", "user": user}]}))
    monkeypatch.setenv("KUBECONFIG", f"{home / 'missing'}:{home / 'config'}:{home / 'users'}")


def test_a_login_is_checked_saved_for_its_owner_and_forgotten(live_server, token):
    assert "no server is known" in refusal("get queues")
    assert "refused the token" in refusal(f"login {live_server.url}", "wrong\n")
    assert not saved_login.path().exists()

    assert token not in run(f"login {live_server.url}/api/v1/", f" {token}\r\n").output
    assert saved_login.path().stat().st_mode & 0o777 == 0o600
    assert run("get queues -o name").stdout == "queue/default\n"

    run("logout")
    assert "no server is known" in refusal("get queues")


def test_a_saved_token_goes_to_no_other_server(stub):
    saved_login.save(saved_login.Login("https://127.0.0.1:1", "secret"))
    assert f"no token for {stub.url}" in refusal("get queues")
    assert stub.tokens == []


def test_a_kubeconfigs_token_is_sent_only_when_told_and_is_never_saved(stub, home, monkeypatch):
    add_user(home, monkeypatch, {"token": "karmada-token"})
    assert "no token for" in refusal("get queues")
    assert stub.tokens == []

    run("get queues --kube-token")
    run("login --kube-token")
    # The login names the context that it was made with, so another context's token stays here.
    run("get workloads --context play")
    assert stub.tokens == ["karmada-token"] * 3
    assert "karmada-token" not in saved_login.path().read_text()


def test_a_token_may_come_from_a_file_or_a_credential_plugin(stub, home, monkeypatch):
    (home / "token").write_text("from-a-file\n")
    script = "import json, os; print(json.dumps({'status': {'token': os.environ['WHO']}}))"
    plugin = {
        "command": sys.executable,
        "args": ["-c", script],
        "env": [{"name": "WHO", "value": "from-a-plugin"}],
    }
    for user in ({"tokenFile": "token"}, {"exec": plugin}):
        add_user(home, monkeypatch, user)
        run("get queues --kube-token")
    assert stub.tokens == ["from-a-file", "from-a-plugin"]

    add_user(home, monkeypatch, {"client-certificate-data": "abc"})
    assert "a client certificate cannot be used" in refusal("get queues --kube-token")


def test_a_token_that_expires_is_read_again_and_an_outage_is_waited_out(stub, home, monkeypatch, meanwhile):
    add_user(home, monkeypatch, {"token": "old"})
    stub.replies += [(503, {}, "down"), (401, {}, "{}")]
    meanwhile.append(lambda: add_user(home, monkeypatch, {"token": "new"}))
    assert "was not found" in refusal("wait job/a --for running --timeout 1s --kube-token", status=3)
    assert stub.tokens == ["old", "old", "new"]


def test_a_kubeconfigs_token_is_not_sent_in_the_clear(home, monkeypatch):
    monkeypatch.setattr("queues.kubectl.session.is_local", lambda url: False)
    monkeypatch.setenv("KQ_URL", "http://127.0.0.1:1")
    assert "only over HTTPS" in refusal("get queues --kube-token")


def test_a_server_must_be_trusted(stub, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "is not trusted" in refusal("login", "abc\n")
    run("login --certificate-authority ca.pem", "abc\n")
    run("get queues")
    assert stub.tokens == ["abc", "abc"]


def test_what_is_not_the_api_is_named_and_no_redirect_is_followed(stub, monkeypatch):
    monkeypatch.setenv("KQ_TOKEN", "abc")
    stub.replies += [
        (302, {"Location": f"{stub.url}/elsewhere"}, ""),
        (200, {}, "<html>"),
        (404, {}, "<html>"),
    ]
    assert f"redirects to {stub.url}/elsewhere" in refusal("get queues")
    assert "is not Karmada Queues" in refusal("get queues")
    assert "answered HTTP 404" in refusal("get queue default")
    assert len(stub.tokens) == 3


def test_bad_settings_are_named_without_showing_a_secret(stub, home, monkeypatch):
    monkeypatch.setenv("KQ_TOKEN", "abc")
    assert 'no context named "nope"' in refusal("get wl --context nope")
    assert "cannot be read" in refusal("get wl --kubeconfig absent")
    (home / "config").write_text("users:\n- token: secret: [\n")
    assert refusal("get wl").endswith("is not YAML at line 2\n")
    monkeypatch.setenv("KQ_TOKEN", "sec ret")
    assert "has a space" in refusal("get queues")
    monkeypatch.setenv("KQ_URL", "127.0.0.1:1")
    assert "must be like https://" in refusal("get queues")


def test_it_imports_nothing_of_the_server():
    script = "import json, sys, queues.kubectl.main; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )
    assert not {"django", "kubernetes", "celery", "queues.core.sizing"}.intersection(loaded)
