"""The alerts on sharing, over made-up series in a real Prometheus. conda-forge's build has no promtool."""

import time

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
CPU = {"resource": "cpu"}
# A name, its labels, and its value in each minute.
SERIES = [
    ("entitled_wait_seconds", {"queue": "slow"}, lambda minute: 60 * minute),
    ("entitled_wait_seconds", {"queue": "busy"}, lambda _: 300),
    ("preemptions_total", {"queue": "often"}, lambda minute: minute),
    ("preemptions_total", {"queue": "once"}, lambda minute: 200 * (minute > 5)),
    ("federation_guaranteed", CPU, lambda _: 8),
    ("federation_capacity", CPU, lambda minute: 8 if minute <= 20 else 6),
    ("parent_used", {"queue": "dept", **CPU}, lambda _: 9),
    ("parent_capacity", {"queue": "dept", **CPU}, lambda _: 8),
    ("used", {"queue": "team", **CPU}, lambda _: 9),
    ("capacity", {"queue": "team", **CPU}, lambda minute: 9 if minute < 60 else 8),
]


def metric(name, labels, value, minute):
    point = {
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in labels.items()],
        "timeUnixNano": str((START + 60 * minute) * 10**9),
        "asDouble": value(minute),
    }
    return {"name": f"karmada_queues_{name}", "gauge": {"dataPoints": [point]}}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Its address. The series are sent over OTLP, which takes samples from the past."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    (folder / "prometheus.yml").write_text("{}")
    options = [f"--web.listen-address={address}", "--web.enable-otlp-receiver"]
    server = Child(programs.obtain("prometheus") / "prometheus", options, folder)

    def is_ready():
        server.check()
        try:
            return urllib3.request("GET", f"http://{address}/-/ready", retries=False).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    try:
        eventually(is_ready)
        for minute in range(MINUTES):
            body = {
                "resourceMetrics": [
                    {"scopeMetrics": [{"metrics": [metric(*each, minute) for each in SERIES]}]}
                ]
            }
            reply = urllib3.request("POST", f"http://{address}/api/v1/otlp/v1/metrics", json=body)
            assert reply.status == 200, reply.data
        yield address
    finally:
        server.stop()


def firing(address, alert, minute):
    """The queues or resources for which the rule's expression has held for all of its `for`."""
    rules = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"][0]["rules"]
    [rule] = (each for each in rules if each["alert"] == f"KarmadaQueues{alert}")
    span, end = int(rule["for"][:-1]) * {"m": 1, "h": 60}[rule["for"][-1]], START + 60 * minute
    fields = {"query": rule["expr"], "start": end - 60 * span, "end": end, "step": 60}
    found = urllib3.request("GET", f"http://{address}/api/v1/query_range", fields=fields).json()["data"][
        "result"
    ]
    lasting = (each["metric"] for each in found if len(each["values"]) == span + 1)
    return sorted(labels.get("queue") or labels["resource"] for labels in lasting)


@pytest.mark.parametrize(
    ("alert", "by_minute"),
    [
        ("EntitledWorkWaits", {10: [], 13: ["slow"]}),
        ("FrequentPreemptions", {20: [], 67: [], 90: ["often"]}),
        ("GuaranteesOversold", {20: [], 30: [], 40: ["cpu"]}),
        ("OverCapacity", {35: ["dept"], 100: ["dept", "team"]}),
    ],
)
def test_an_alert_fires_when_it_should_and_not_before(prometheus, alert, by_minute):
    assert {minute: firing(prometheus, alert, minute) for minute in by_minute} == by_minute
