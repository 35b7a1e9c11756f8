"""The alerts on sharing, over made-up series in a real Prometheus. conda-forge's build has no promtool."""

import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import urllib3
import yaml

from queues.sandbox import programs
from queues.sandbox.child import Child
from queues.sandbox.controlplane import free_port
from tests.e2e.stack import eventually
from tests.production.support import CHART

pytestmark = pytest.mark.server

MINUTES = 120
START = int(time.time()) - 60 * MINUTES
# Each one's value, by the minute.
SERIES = {
    'entitled_wait_seconds{queue="slow"}': lambda minute: 60 * minute,
    'entitled_wait_seconds{queue="busy"}': lambda _: 300,
    'preemptions_total{queue="often"}': lambda minute: minute,
    'preemptions_total{queue="once"}': lambda minute: 200 * (minute > 5),
    'federation_guaranteed{resource="cpu"}': lambda _: 8,
    'federation_capacity{resource="cpu"}': lambda minute: 8 if minute <= 20 else 6,
    'destination_failing{queue="down",destination="chat"}': lambda minute: int(minute > 10),
    'destination_failing{queue="blip",destination="chat"}': lambda minute: int(10 < minute < 30),
    'parent_used{queue="dept",resource="cpu"}': lambda _: 9,
    'parent_capacity{queue="dept",resource="cpu"}': lambda _: 8,
    'used{queue="team",resource="cpu"}': lambda _: 9,
    'capacity{queue="team",resource="cpu"}': lambda minute: 9 if minute < 60 else 8,
    'used_by_pool{queue="ml",pool="h100",resource="cpu"}': lambda _: 3,
    'capacity_by_pool{queue="ml",pool="h100",resource="cpu"}': lambda minute: 3 if minute < 60 else 2,
    'pool_clusters{pool="h100"}': lambda minute: int(minute < 60),
    'federation_guaranteed_by_pool{pool="h100",resource="cpu"}': lambda _: 2,
    'federation_capacity_by_pool{pool="h100",resource="cpu"}': lambda minute: 2 if minute < 60 else 0,
}


class History(BaseHTTPRequestHandler):
    """Every sample with its time, the oldest first. Only an empty Prometheus takes samples that old."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        for minute in range(MINUTES):
            for series, value in SERIES.items():
                line = f"karmada_queues_{series} {value(minute)} {(START + 60 * minute) * 1000}\n"
                self.wfile.write(line.encode())


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Its address, once it has scraped the history."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    source = HTTPServer(("127.0.0.1", 0), History)
    Thread(target=source.serve_forever, daemon=True).start()
    targets = [{"targets": [f"127.0.0.1:{source.server_port}"]}]
    job = {"job_name": "history", "scrape_interval": "5s", "static_configs": targets}
    (folder / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
    server = Child(programs.obtain("prometheus") / "prometheus", [f"--web.listen-address={address}"], folder)

    def has_scraped():
        server.check()
        with suppress(urllib3.exceptions.HTTPError):
            reply = urllib3.request("GET", f"http://{address}/api/v1/query?query=up", retries=False)
            return reply.status == 200 and bool(reply.json()["data"]["result"])
        return False

    try:
        eventually(has_scraped)
        yield address
    finally:
        server.stop()
        source.shutdown()
        source.server_close()


def firing(address, alert, minute):
    """The queues, pools or resources for which the rule's expression has held for all of its `for`."""
    rules = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"][0]["rules"]
    [rule] = (each for each in rules if each["alert"] == f"KarmadaQueues{alert}")
    span, end = int(rule["for"][:-1]) * {"m": 1, "h": 60}[rule["for"][-1]], START + 60 * minute
    fields = {"query": rule["expr"], "start": end - 60 * span, "end": end, "step": 60}
    found = urllib3.request("GET", f"http://{address}/api/v1/query_range", fields=fields).json()["data"][
        "result"
    ]
    lasting = (each["metric"] for each in found if len(each["values"]) == span + 1)
    return sorted(labels.get("queue") or labels.get("pool") or labels["resource"] for labels in lasting)


@pytest.mark.parametrize(
    ("alert", "by_minute"),
    [
        ("EntitledWorkWaits", {10: [], 13: ["slow"]}),
        ("FrequentPreemptions", {20: [], 67: [], 90: ["often"]}),
        ("GuaranteesOversold", {20: [], 30: [], 40: ["cpu"], 100: ["cpu", "h100"]}),
        ("OverCapacityInPool", {80: [], 100: ["ml"]}),
        ("PoolHasNoCluster", {80: [], 100: ["h100"]}),
        ("NotificationsFail", {35: [], 45: ["down"]}),
        ("OverCapacity", {35: ["dept"], 100: ["dept", "team"]}),
    ],
)
def test_an_alert_fires_when_it_should_and_not_before(prometheus, alert, by_minute):
    assert {minute: firing(prometheus, alert, minute) for minute in by_minute} == by_minute
