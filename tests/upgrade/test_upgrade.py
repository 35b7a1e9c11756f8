"""An upgrade from the previous release, and a rollback to it, as an operator would do them."""

import subprocess
import threading
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import requests

from queues import config
from queues.core.admission.context import GateSetup
from queues.karmada import installation, registration
from queues.sandbox import members, prometheus
from queues.sandbox.standin import StandIn
from tests.cluster import ROOT, least_privilege
from tests.e2e.proxy import Proxy
from tests.e2e.stack import CHECKOUT, Api, Program, Stack, eventually
from tests.e2e.tenant import ReleaseLog, Tenant
from tests.installing import install
from tests.servers import Postgres

PREVIOUS = "e9a0add"
PASSWORD = "a long enough password"
GPU = {"nvidia.com/gpu": "1"}
FAR_AHEAD = "2999-01-01T00:00:00Z"
SETUP = ("holds/", "policies/", "kinds/", "schedules/", "idle-rules/", "prometheus/")
STATUS = ("queues/", "federation/", "workloads/", "events/")
# Fields that are worded, or read from the clock, for each request.
NOT_STORED = {"message", "eta", "synced_at", "sync_error", "worker_leading", "upcoming"}


@pytest.fixture(scope="module")
def previous(tmp_path_factory):
    folder = tmp_path_factory.mktemp("previous")
    archive = folder / "source.tar"
    done = subprocess.run(
        ["git", "archive", "--prefix=source/", f"--output={archive}", PREVIOUS],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, (
        f"This test needs commit {PREVIOUS}; try git fetch --unshallow. {done.stderr}"
    )
    # It runs outside the checkout, because Celery imports from the working directory first.
    return Program([install(archive, folder / "venv")], folder)


@pytest.fixture(params=["sqlite", "postgresql"])
def world(request, plane, previous, tmp_path):
    with ExitStack() as parts:
        enter, settings = parts.enter_context, {"PYTHONPATH": ""}
        if request.param == "postgresql":
            settings["KQ_DATABASE_URL"] = enter(Postgres(tmp_path)).url
        members.join(plane.client, "member1", allocatable=None)
        standin, kubeconfig = enter(StandIn(plane.client, default_runtime=None)), least_privilege(plane)
        proxy = enter(Proxy(plane, kubeconfig, tmp_path))
        tenant = Tenant(plane.client, standin, None, request.param)
        parts.callback(tenant.clear)
        parts.callback(plane.client.delete, registration.PATH)
        stack = tenant.stack = enter(Stack(tmp_path / "stack", kubeconfig, program=previous, **settings))
        parts.callback(lambda: print(stack.logs()))
        yield SimpleNamespace(
            stack=stack, tenant=tenant, proxy=proxy, releases=enter(ReleaseLog(plane.client))
        )


def test_an_upgrade_and_a_rollback_keep_everything_and_release_nothing_twice(world, previous):
    stack, tenant, releases = world.stack, world.tenant, world.releases
    start(stack, KUBECONFIG=world.proxy.kubeconfig)
    store_setup(stack, tenant)
    tokens = store_accounts(stack)
    store_work(stack, tenant)
    die_during_a_release(world)
    stored, bindings = read(stack, *SETUP, *STATUS), tenant.bindings()
    released = list(releases.names)

    # What the migrated database holds, before any new worker could mend it.
    replace(stack, CHECKOUT)
    stack.command("migrate")
    stack.start("web")
    assert_kept(read(stack, *SETUP, *STATUS), stored)
    assert_accounts_work(stack, tokens)

    # The new worker finds the release that the old one never heard of, and leaves all else as it was.
    start(stack)
    tenant.runs("a1-job", charged=GPU | {"pods": "1"})
    assert_settled(world, stored, bindings)
    assert releases.names == released
    assert installation.registered(tenant.client) == config.load({}).gate

    # Q1 has had its turn in this round, so a2 must not be next.
    tenant.finish("a1-job")
    tenant.runs("b1-job")
    tenant.finish("b1-job")
    tenant.runs("c1-job")

    # The rollback: the old processes read and write the migrated database.
    replace(stack, previous)
    start(stack)
    # Its `install` has removed the webhooks that hold edits, which its worker could not lift.
    assert installation.registered(tenant.client) == GateSetup()
    assert_kept(read(stack, *SETUP), {route: stored[route] for route in SETUP})
    assert_accounts_work(stack, tokens)
    tenant.finish("c1-job")
    tenant.runs("a2-job")
    tenant.waits(late := tenant.job("late", queue="paused"), "QueueHeld")
    stack.api("POST", f"workloads/{tenant.name}/{late}/hold/")
    tenant.waits(late, "WorkloadHeld")

    # And forward again. `large` got its turn just before `passing` was released, so with that long a backfill
    # time, room is saved for it only if its turn has been kept all along.
    stack.stop("worker")
    small = tenant.job("small", queue="research")
    replace(stack, CHECKOUT)
    stack.start("web")
    passed = datetime.fromisoformat(stack.workload(tenant.name, "passing-job")["released_at"])
    stack.api("PATCH", "queues/research/", {"backfill_seconds": (datetime.now(UTC) - passed).seconds})
    start(stack)
    tenant.waits(small, "RoomSaved")
    tenant.waits(late, "WorkloadHeld")
    stack.api("POST", f"workloads/{tenant.name}/web-deployment/wake/")
    tenant.runs("web-deployment", placed_replicas=3)

    assert releases.reaches(len(released) + 4) == [*released, "b1", "c1", "a2", "web"]
    logged = stack.api.get("events/?action=released&page_size=1000")["results"]
    jobs = Counter(each["workload"] for each in logged if each["workload"].endswith("-job"))
    assert set(jobs.values()) == {1}
    assert "Traceback" not in stack.log("worker")


def start(stack, **worker_settings):
    stack.start("worker", **worker_settings)
    stack.start("gate")
    stack.start("web")
    stack.install()


def replace(stack, program):
    for name in list(stack.processes):
        stack.stop(name)
    stack.program = program


def store_setup(stack, tenant):
    for name, priority in (("Q1", 100), ("Q2", 80), ("Q3", 20)):
        stack.queue(name, priority=priority, weight=priority // 20)
    stack.queue("research", capacity={"cpu": "4", "memory": "8Gi"}, max_priority=5, backfill_seconds=3600)
    stack.queue("paused", order="fifo")
    stack.queue("elsewhere", namespaces=["ml-*", "vision"], order="smallest")
    tenant.policy("everything")
    for method, route, body in (
        ("PATCH", "federation/", {"capacity": GPU}),
        ("POST", "queues/paused/hold/", {"why": "new drivers", "until": FAR_AHEAD}),
        ("POST", f"policies/{tenant.name}/unwritten/hold/", {"why": "not reviewed"}),
        ("POST", "kinds/", {"kind": "Run.example.com", "workload": True, "ended_conditions": ["Done"]}),
    ):
        stack.api(method, route, body)


def store_accounts(stack):
    """A viewer, a manager who is limited to Q1, and a disabled admin. Returns their tokens."""
    stack.command("password", "tests", "--admin", stdin=PASSWORD)
    with signed_in(stack, "tests") as session:
        for account in (
            {"username": "vera", "role": "viewer", "active": "on"},
            {"username": "max", "role": "manager", "queues": "Q1", "limited": "on", "active": "on"},
            {"username": "gone", "role": "admin", "active": "on"},
        ):
            submit(session, f"{stack.url}/users/new/", account | {"password": PASSWORD})
        tokens = {name: stack.command("token", name).stdout.strip() for name in ("vera", "max", "gone")}
        submit(session, f"{stack.url}/users/4/", {"role": "admin"})
    assert_accounts_work(stack, tokens)
    return tokens


def assert_accounts_work(stack, tokens):
    vera, manager, gone = (Api(stack.url, token) for token in tokens.values())
    assert vera.get("queues/")["count"] == 7
    assert vera.request("POST", "queues/Q1/hold/").status == 403
    assert [each["name"] for each in manager.get("queues/")["results"]] == ["Q1"]
    assert gone.request("GET", "queues/").status == 401
    signed_in(stack, "max").close()


def signed_in(stack, name):
    session = requests.Session()
    session.trust_env = False
    submit(session, f"{stack.url}/accounts/login/", {"login": name, "password": PASSWORD})
    return session


def submit(session, url, values):
    session.get(url)
    reply = session.post(
        url, values | {"csrfmiddlewaretoken": session.cookies["csrftoken"]}, allow_redirects=False
    )
    assert reply.status_code == 302, reply.text


def store_work(stack, tenant):
    def act(binding, action, **body):
        stack.api("POST", f"workloads/{tenant.name}/{binding}/{action}/", body)

    tenant.runs(web := tenant.deployment("web", 3))
    key = f"{tenant.name}/{web}"
    night = {"sleep": "Mon-Fri 20:00", "wake": "Mon-Fri 07:00", "time_zone": "Europe/Berlin"}
    stack.api("POST", "schedules/", {"scope": "workload", "target": key, **night})
    # The address and the query are checked when they are stored. No beat runs, so nothing asks again.
    with prometheus.running(stack.folder / "prometheus") as url:
        stack.api("PUT", "prometheus/", {"url": url})
        stack.api("POST", "idle-rules/", {"workload": key, "query": "vector(1)", "idle_seconds": 900})
    act(web, "sleep")
    tenant.shows(web, state="zero")

    tenant.runs(tenant.job("first", queue="research"))
    tenant.waits(tenant.job("large", 4, queue="research"), "QueueFull")
    tenant.runs(tenant.job("passing", queue="research"))

    for name in ("held", "raised", "moved", "forced"):
        tenant.waits(tenant.job(name, queue="paused"), "QueueHeld")
    act("held-job", "hold", why="wrong data")
    act("raised-job", "priority", priority=77)
    act("moved-job", "hold")
    act("moved-job", "move", queue="Q3")
    act("forced-job", "release", force=True)
    tenant.waits("held-job", "WorkloadHeld")
    tenant.waits("raised-job", "QueueHeld", priority=77)
    tenant.waits("moved-job", "WorkloadHeld", queue="Q3")
    tenant.runs("forced-job", flags=["Forced"])

    tenant.runs(tenant.job("filler", 1, GPU))
    for name, queue in (("c1", "Q3"), ("b1", "Q2"), ("a1", "Q1"), ("a2", "Q1")):
        tenant.waits(tenant.job(name, 1, GPU, queue=queue), "FederationFull")


def die_during_a_release(world):
    """The worker reserves room for a1 and sends the patch, which reaches Karmada only after its death."""
    dead = threading.Event()
    late = world.proxy.inject("PATCH", "/a1-job", lambda exchange: (dead.wait(), exchange.pass_on()))
    world.tenant.finish("filler-job")
    late.happens()
    world.tenant.shows("filler-job", state="finished")
    world.stack.kill("worker")
    dead.set()
    eventually(lambda: world.tenant.placed("a1-job") == 1 and "a1" in world.releases.names)


def read(stack, *routes):
    found = {route: stack.api.get(route) for route in routes}
    # The previous release lists events in the order that they were stored, and this one by their times.
    if "events/" in found:
        found["events/"]["results"].sort(key=lambda event: event["id"])
    # Each release ships its own rules for kinds. Only an admin's are stored.
    if "kinds/" in found:
        found["kinds/"] = [rule for rule in found["kinds/"]["results"] if rule["custom"]]
        assert found["kinds/"]
    return found


def assert_settled(world, stored, bindings):
    """Apart from a1, each workload is as it was, with the time that it began to wait."""
    for workload in stored["workloads/"]["results"]:
        if workload["name"] != "a1":
            assert_kept(world.stack.workload(world.tenant.name, workload["binding"]), workload)
    assert_kept(read(world.stack, *SETUP), {route: stored[route] for route in SETUP})
    assert world.stack.api.get("federation/")["round"] == stored["federation/"]["round"]
    for name, binding in world.tenant.bindings().items():
        assert binding["spec"] == bindings[name]["spec"]
        assert_kept(binding["metadata"]["annotations"], bindings[name]["metadata"]["annotations"])


def assert_kept(found, stored, path=""):
    """`found` has every stored field with its value. A newer version may add fields."""
    if isinstance(stored, dict) and isinstance(found, dict):
        for name in stored.keys() - NOT_STORED:
            assert name in found, f"{path}.{name} is gone"
            assert_kept(found[name], stored[name], f"{path}.{name}")
    elif isinstance(stored, list) and isinstance(found, list) and len(found) == len(stored):
        for number, pair in enumerate(zip(found, stored, strict=True)):
            assert_kept(*pair, f"{path}[{number}]")
    else:
        assert found == stored, path
