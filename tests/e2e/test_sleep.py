"""Sleeping by hand, by a schedule and by an idle rule, with the real worker, beat and Prometheus."""

import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from queues.sandbox import prometheus as sandbox_prometheus
from tests.e2e.stack import clean_environment, eventually

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "scale-to-zero.md"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with sandbox_prometheus.running(tmp_path_factory.mktemp("prometheus")) as url:
        yield url


@pytest.fixture(autouse=True)
def _forget_schedules_and_rules(stack):
    yield
    for route in ("schedules/", "idle-rules/"):
        for row in stack.api.get(route)["results"]:
            stack.api("DELETE", f"{route}{row['id']}/")


def test_sleeping_frees_the_room_and_waking_waits_its_turn(stack, tenant):
    stack.queue("small", capacity={"cpu": "4"}, namespaces=[tenant.name])
    tenant.runs(web := tenant.deployment("web", 3))
    tenant.waits(job := tenant.job("job", 2), "BlockedByServices")
    route = f"workloads/{tenant.name}/{web}"

    stack.api("POST", f"{route}/sleep/")
    tenant.runs(job)
    zero = tenant.shows(web, state="zero")["zero"]
    assert (zero["why"], zero["wakes_to"], zero["has_room"]) == ("person", 3, False)
    assert stack.api.request("POST", f"workloads/{tenant.name}/{job}/sleep/").status == 409

    stack.api("POST", f"{route}/wake/")
    tenant.waits(web, "QueueFull")
    tenant.finish(job)
    tenant.runs(web, placed_replicas=3)


def test_beat_runs_schedules_and_idle_rules_and_notices_other_wakes(stack, tenant, prometheus):
    for name in ("worker", "beat"):
        stack.start(name, KQ_IDLE_CHECK_SECONDS=1)
    nightly, quiet = tenant.deployment("nightly", 2), tenant.deployment("quiet", 3)
    for each in (nightly, quiet):
        tenant.runs(each)
    now, hours = datetime.now(UTC), timedelta(hours=2)
    times = {"sleep": f"{now - hours:%H:%M}", "wake": f"{now + hours:%H:%M}", "start_now": True}
    stack.api("POST", "schedules/", {"scope": "workload", "target": f"{tenant.name}/nightly", **times})
    stack.api("PUT", "prometheus/", {"url": prometheus})
    terms = {"workload": f"{tenant.name}/{quiet}", "query": "vector(0)", "idle_seconds": 1}
    rule = stack.api("POST", "idle-rules/", terms)

    assert tenant.shows(nightly, state="zero")["zero"]["why"] == "schedule"
    assert tenant.shows(quiet, state="zero")["zero"]["why"] == "idle"

    tenant.scale(nightly, 2)
    stack.api("PATCH", f"idle-rules/{rule['id']}/", {"query": "vector(7)"})
    tenant.runs(quiet, replicas=3)
    eventually(lambda: any("someone else" in each["text"] for each in stack.api.get("events/")["results"]))
    tenant.runs(nightly, replicas=2)


def test_the_guides_examples_run(stack, tenant, plane, prometheus, tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL))
    given = {"URL": stack.url, "TOKEN": stack.api.token, "NAMESPACE": tenant.name, "PROMETHEUS": prometheus}
    environment = clean_environment(**given, KUBECONFIG=plane.kubeconfig, HOME=tmp_path, no_proxy="127.0.0.1")

    done = subprocess.run(
        ["bash", "-eu"], input=script, env=environment, capture_output=True, text=True, timeout=60
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert '"why":"person"' in done.stdout
    assert [stack.api.get(route)["count"] for route in ("schedules/", "idle-rules/")] == [1, 1]
    stack.shows("clusters/member4/", ready=True)
