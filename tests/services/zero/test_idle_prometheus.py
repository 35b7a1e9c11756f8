"""Replies that a healthy Prometheus does not give, from a server that injects them."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from queues.models.zero import IdleRule, Prometheus
from queues.services.zero import idle, idle_prometheus, idle_run
from tests import rows
from tests.services.support import ADMIN, refused

ZERO = b'"status": "success", "data": {"resultType": "scalar", "result": [1, "0"]}'


class Replier(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.heard.append(self.headers["Authorization"])
        status, body = self.server.reply
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Replier) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (307, b"", "redirects"),
        (200, b"<html>", "did not answer as Prometheus does"),
        (200, b'{"warnings": ["partial"], %s}' % ZERO, "warns: partial"),
        (200, b" " * (idle_prometheus.MAX_REPLY + 1), "over 256 KiB"),
    ],
    ids=["redirect", "page", "warning", "huge"],
)
def test_an_unsound_reply_is_no_reading(server, status, body, cause):
    server.reply = status, body
    with pytest.raises(idle_prometheus.NoReading, match=cause):
        idle_prometheus.read(server.url, "up")
    assert len(server.heard) == 1


INFO = 'PromQL info: metric might not be a counter, name does not end in _total/_sum/_count/_bucket: "hits"'
STORE_DOWN = "failed to receive any data in 30s from Addr: store:10901: context deadline exceeded"


@pytest.mark.parametrize(
    ("warnings", "value", "action", "problem"),
    [
        ([INFO], 5, "wake", ""),
        ([INFO], 0, "sleep", ""),
        (["PromQL warning: quantile value should be between 0 and 1, got 2"], 0, "sleep", ""),
        ([f"remote query warning (query:10901): {INFO}"], 0, "sleep", ""),
        ([INFO, STORE_DOWN], 5, "wake", f"Prometheus warns: {STORE_DOWN}"),
        ([INFO, STORE_DOWN], 0, "", f"Prometheus warns: {STORE_DOWN}"),
        ([STORE_DOWN], None, "", f"Prometheus warns: {STORE_DOWN}"),
    ],
    ids=["info-busy", "info-idle", "remark", "relayed", "partial-busy", "partial-idle", "partial-empty"],
)
def test_only_partial_data_stops_a_sleep_and_no_warning_stops_a_wake(
    db, server, monkeypatch, warnings, value, action, problem
):
    data = {"resultType": "vector", "result": [] if value is None else [{"value": [1, str(value)]}]}
    server.reply = 200, json.dumps({"status": "success", "data": data, "warnings": warnings}).encode()
    Prometheus.objects.create(url=server.url)
    IdleRule.objects.create(workload=rows.workload().key, idle_since=timezone.now() - timedelta(hours=1))
    monkeypatch.setattr(idle_run, "_act", lambda *_: None)

    idle_run.run()

    assert IdleRule.objects.values_list("done", "problem").get() == (action, problem)


def test_the_token_is_read_from_its_file(server, tmp_path, monkeypatch):
    (token := tmp_path / "token").write_text("made-up\n")
    monkeypatch.setattr(idle_prometheus, "TOKEN_FILE", token)
    server.reply = 200, b"{%s}" % ZERO

    assert (idle_prometheus.read(server.url, "up"), server.heard) == (0, ["Bearer made-up"])


@pytest.mark.parametrize(
    ("form", "cause"),
    [("ftp://{}", "http or https"), ("http://a:b@{}", "password"), ("http://{}/?a=b", "no query")],
)
def test_a_bad_address_is_refused_unasked(db, server, form, cause):
    with refused(ValidationError, cause):
        idle.set_address(actor=ADMIN, url=form.format(f"127.0.0.1:{server.server_port}"))
    assert not server.heard
