"""One sandbox and one stack serve all of these tests. Each test gets them clean, and with the usual settings."""

import itertools

import pytest

from queues.karmada import paths, registration
from queues.sandbox import members
from queues.sandbox.standin import StandIn
from tests.cluster import least_privilege, plane_fixture
from tests.e2e.proxy import Proxy
from tests.e2e.stack import Stack, eventually
from tests.e2e.tenant import ReleaseLog, Tenant

MEMBERS = ("member1", "member2", "member3")
ROOM = {"cpu": "64", "memory": "256Gi", "nvidia.com/gpu": "8", "pods": "1k"}
NUMBERS = itertools.count(1)

plane = plane_fixture("package")


@pytest.fixture(scope="package")
def karmada(plane):
    """An admin's client."""
    return plane.client


@pytest.fixture(scope="package")
def standin(karmada):
    with StandIn(karmada, default_runtime=None) as standin:
        yield standin


@pytest.fixture(scope="package")
def kubeconfig(plane):
    """The credentials that the product runs with: a ServiceAccount under the RBAC that we ship."""
    return least_privilege(plane)


@pytest.fixture(scope="package")
def shared_stack(kubeconfig, standin, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), kubeconfig) as stack:
        yield stack


@pytest.fixture
def idle_stack(shared_stack, karmada):
    """Web and gate are up, and the gate is registered. The worker is as the last test left it."""
    stack = shared_stack
    for name in set(stack.processes) - {"web", "gate", "worker"}:
        stack.kill(name)
    for raw in karmada.items(paths.CLUSTERS):
        if raw["metadata"]["name"] not in MEMBERS:
            members.leave(karmada, raw["metadata"]["name"])
    for name in MEMBERS:
        members.join(karmada, name, allocatable=ROOM)
    stack.start("gate")
    stack.start("web")
    if stack.extras.get("install") != {} or not karmada.find(registration.PATH):
        stack.install()
    for queue in stack.api.get("queues/?page_size=1000")["results"]:
        if queue["name"] != "default":
            stack.api("DELETE", f"queues/{queue['name']}/?move_to=default")
    stack.api("PATCH", "queues/default/", {"capacity": {}, "held": False, "namespaces": []})
    usual = {"capacity": {}, "held": False, "follow_clusters": False, "order": "round-robin"}
    stack.api("PATCH", "federation/", usual)
    yield stack
    print(stack.logs())
    logs = {path: path.read_text() for path in stack.folder.glob("*.log")}
    for path in logs:
        path.write_text("")
    assert not [path.name for path, text in logs.items() if "The leader failed" in text]


@pytest.fixture
def stack(idle_stack):
    """With a worker that leads, and has seen the last test's work go."""
    idle_stack.start("worker")
    eventually(lambda: idle_stack.api.get("workloads/")["count"] == 0)
    return idle_stack


@pytest.fixture
def new_tenant(karmada, standin, idle_stack):
    made = []

    def make(labels=None):
        made.append(Tenant(karmada, standin, idle_stack, f"team{next(NUMBERS)}", labels))
        return made[-1]

    yield make
    for tenant in made:
        tenant.clear()
    karmada.delete(paths.CLUSTER_BINDINGS)


@pytest.fixture
def tenant(stack, new_tenant):
    return new_tenant()


@pytest.fixture
def releases(karmada):
    with ReleaseLog(karmada) as log:
        yield log


@pytest.fixture(scope="package")
def shared_proxy(plane, kubeconfig, tmp_path_factory):
    with Proxy(plane, kubeconfig, tmp_path_factory.mktemp("proxy")) as proxy:
        yield proxy


@pytest.fixture
def proxy(shared_proxy, idle_stack):
    """The worker reaches Karmada through this. Ask for `new_tenant` with it, as `tenant` restarts the worker."""
    shared_proxy.reset()
    idle_stack.start("worker", KUBECONFIG=shared_proxy.kubeconfig)
    eventually(lambda: idle_stack.api.get("workloads/")["count"] == 0)
    yield shared_proxy
    shared_proxy.reset()
