"""The client, against a small server that knows one token."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from queues.core.errors import UserError
from queues.karmada.client import ApiError, Client

EXEC_API = "client.authentication.k8s.io/v1"
# Fails while the file is empty.
PLUGIN = f"""
import json, sys
token = open(sys.argv[1]).read() or sys.exit("no token today")
print(json.dumps({{"apiVersion": "{EXEC_API}", "kind": "ExecCredential", "status": {{"token": token}}}}))
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """As Kubernetes answers: 401 for a wrong token, and 403 for none."""
        given = self.headers["Authorization"]
        self.send_response(200 if given == f"Bearer {self.server.token}" else 401 if given else 403)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        line = json.dumps({"type": "ADDED", "object": {}}).encode() + b"\n"
        self.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(line), line))

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.token = "first"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def token(tmp_path):
    (path := tmp_path / "token").write_text("first")
    return path


@pytest.fixture(params=["exec", "tokenFile"])
def kubeconfig(request, server, token, tmp_path):
    plugin = {"apiVersion": EXEC_API, "command": sys.executable, "args": ["-c", PLUGIN, str(token)]}
    config = {
        "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        "users": [{"name": "u", "user": {request.param: plugin if request.param == "exec" else str(token)}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "c",
    }
    (path := tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    return path


def status(client):
    try:
        client.get("/")
    except ApiError as error:
        return error.status
    return 200


def test_credentials_that_fail_on_a_reload_are_asked_for_again(server, kubeconfig, token):
    client = Client(kubeconfig)
    assert status(client) == 200

    server.token = "second"
    token.write_text("")
    assert [status(client), status(client)] == [401, 401]

    token.write_text("second")
    assert [status(client), status(client)] == [401, 200]


def test_credentials_that_fail_at_the_start_are_an_error_and_not_anonymity(kubeconfig, token):
    token.write_text("")

    with pytest.raises(UserError, match="gave no credentials"):
        Client(kubeconfig)


def test_more_watches_than_connections_do_not_overflow_the_pool(kubeconfig, caplog):
    client = Client(kubeconfig, connections=1)
    watches = [client.watch("/", "1") for _ in range(3)]

    assert [next(watch) for watch in watches] == [("ADDED", {})] * 3
    assert [list(watch) for watch in watches] == [[]] * 3
    assert caplog.messages == []
