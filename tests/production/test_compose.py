"""The production layout, whole: PostgreSQL, Valkey, two workers, no shared folder, and a Prometheus."""

import json
import re
import socket
import ssl
from contextlib import ExitStack

import psycopg
import pytest
import urllib3
import yaml

from queues.karmada import paths, registration
from queues.sandbox import manifests, members, programs
from queues.sandbox.child import Child
from queues.sandbox.controlplane import free_port
from queues.sandbox.standin import StandIn
from tests.cluster import least_privilege
from tests.e2e.stack import Api, eventually
from tests.e2e.tenant import CPU
from tests.production.compose import REQUIRED, Compose, configuration
from tests.production.support import CHART
from tests.servers import Postgres, Valkey

SERVICES = ("web", "gate", "worker 1", "worker 2", "beat")


@pytest.fixture(scope="module")
def compose(plane, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    with ExitStack() as parts:
        postgres, valkey = parts.enter_context(Postgres(folder)), parts.enter_context(Valkey(folder))
        members.join(plane.client, "member1", allocatable=None)
        parts.enter_context(StandIn(plane.client, default_runtime=None))
        compose = parts.enter_context(Compose(folder, least_privilege(plane), postgres, valkey))
        compose.run("migrate")
        for name in SERVICES:
            compose.start(name)
        for name in SERVICES:
            compose.wait_for(name)
        # From a folder of its own, as in the chart's hook.
        compose.ports["gate hook"] = compose.ports["gate"]
        url = f"https://127.0.0.1:{compose.ports['gate']}"
        compose.run("gate hook", "install", f"--gate-url={url}", "--job-readiness")
        token = compose.run("web", "token", "ada", "--admin").strip()
        compose.api, compose.postgres = Api(f"http://127.0.0.1:{compose.ports['web']}", token), postgres
        yield compose


def lease(compose):
    """The holder's process id, and when its lease was to end."""
    with psycopg.connect(compose.postgres.url_of("queues")) as connection:
        holder, expires, now = connection.execute(
            "SELECT holder, expires, now() FROM queues_lease"
        ).fetchone()
    return int(holder.rpartition(":")[2] or 0), expires, now


@pytest.mark.parametrize("name", REQUIRED)
def test_no_secret_has_a_default(name):
    done = configuration(REQUIRED | {name: ""}, check=False)

    assert done.returncode != 0 and name in done.stderr


def test_doctor_finds_every_link_whole(compose):
    levels = [line.split()[0] for line in compose.run("web", "doctor").splitlines()[:-2]]

    assert levels == ["ok"] * 17


def test_the_gates_certificate_has_its_given_name_and_the_ca_that_another_folder_registered(compose, plane):
    bundle = registration.read_address(plane.client.get(registration.PATH)).ca_bundle
    context = ssl.create_default_context(cadata=bundle.decode())

    with (
        socket.create_connection(("127.0.0.1", compose.ports["gate"])) as plain,
        context.wrap_socket(plain, server_hostname="gate.example") as secured,
    ):
        assert ("DNS", "gate.example") in secured.getpeercert()["subjectAltName"]


@pytest.fixture
def prometheus(compose, tmp_path):
    def job(name, **how):
        return {
            "job_name": name,
            "static_configs": [{"targets": [f"127.0.0.1:{compose.ports[name]}"]}],
            **how,
        }

    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(CHART / "files/alerts.yaml")],
        "scrape_configs": [
            job("web", authorization={"credentials": compose.api.token}),
            job("gate", scheme="https", tls_config={"insecure_skip_verify": True}),
        ],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(settings))
    address = f"127.0.0.1:{free_port()}"
    server = Child(
        programs.obtain("prometheus") / "prometheus", [f"--web.listen-address={address}"], tmp_path
    )

    def get(path, **fields):
        server.check()
        reply = urllib3.request("GET", f"http://{address}/api/v1/{path}", fields=fields, retries=False)
        assert reply.status == 200, reply.data
        return reply.json()["data"]

    yield get
    server.stop()


def test_prometheus_fills_every_panel_and_alerts_on_a_held_scale_up_alone(compose, plane, prometheus, hook):
    compose.api("POST", "destinations/", {"queue": "default", "name": "chat", "address": hook.address})
    compose.api("PATCH", "queues/default/", {"capacity": {"cpu": "2"}})
    members.join(plane.client, "member1", allocatable={"cpu": "64", "pods": "110"})
    compose.api("POST", "pools/", {"name": "all", "selector": "!gpu"})
    compose.api("PATCH", "federation/", {"capacity": {"cpu": "9", "cpu@all": "9"}})
    compose.api("POST", "queues/", {"name": "dept", "capacity": {"cpu": "2", "cpu@all": "2"}})
    in_pool = {"capacity": {"cpu@all": "2"}, "guarantee": {"cpu": "1", "cpu@all": "1"}}
    compose.api("POST", "queues/", {"name": "team", "parent": "dept", **in_pool})
    deployments = paths.collection("apps/v1", "deployments", "default")
    for name in ("shop", "blog"):
        plane.client.create(deployments, manifests.deployment(name, 1, CPU))
    eventually(lambda: compose.api.get("workloads/?state=running")["count"] == 2)
    # A forced release is flagged, which gives the metric of flags a series.
    plane.client.create(deployments, manifests.deployment("wiki", 1, CPU))
    eventually(lambda: compose.api.get("workloads/?reason=BlockedByServices")["count"] == 1)
    compose.api("POST", "workloads/default/wiki-deployment/release/", {"force": True})
    eventually(lambda: compose.api.get("workloads/?state=running")["count"] == 3)
    compose.api("PATCH", "queues/default/", {"capacity": {"cpu": "3"}})
    plane.client.patch(f"{deployments}/shop", {"spec": {"replicas": 2}})
    dashboard, rules = ((CHART / "files" / name).read_text() for name in ("dashboard.json", "alerts.yaml"))

    def alerts():
        return [alert["labels"]["alertname"] for alert in prometheus("alerts")["alerts"]]

    eventually(lambda: alerts() == ["KarmadaQueuesScaleUpHeld"])
    assert set(re.findall(r"karmada_queues_\w+", dashboard + rules)) <= set(
        prometheus("label/__name__/values")
    )
    assert {rule["health"] for rule in prometheus("rules")["groups"][0]["rules"]} == {"ok"}
    for panel in json.loads(dashboard)["panels"]:
        query = panel["targets"][0]["expr"].replace("$queue", ".*")
        eventually(lambda query=query: prometheus("query", query=query)["result"])


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_a_standby_takes_over_at_once_after_a_stop_and_within_15_seconds_of_a_kill(compose, how):
    names = {compose.processes[name].pid: name for name in ("worker 1", "worker 2")}
    old, expires, stopped = lease(compose)

    getattr(compose.processes[names[old]], how)()

    eventually(lambda: lease(compose)[0] not in (old, 0))
    taken = lease(compose)[2]
    assert (
        taken < expires if how == "terminate" else expires < taken and (taken - stopped).total_seconds() < 15
    )
    compose.processes[names[old]].communicate()
    assert not compose.is_healthy(names[old])
    compose.start(names[old])
    compose.wait_for(names[old])


def test_without_the_database_web_is_unready_the_rest_stay_up_and_every_log_line_is_json(compose):
    def records(name):
        return [json.loads(line) for line in (compose.folder / f"{name}.log").read_text().splitlines()]

    compose.postgres.stop()

    assert [name for name in SERVICES if not compose.is_healthy(name)] == ["web"]
    assert compose.api.request("GET", "queues/").status >= 500
    with socket.create_connection(("127.0.0.1", compose.ports["gate"])) as plain:
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
    eventually(lambda: all(records(name) for name in SERVICES if name != "beat"))
    assert all(
        {"time", "level", "logger", "message"} <= set(each) for name in SERVICES for each in records(name)
    )
    compose.postgres.start()
    compose.wait_for("web")
