"""The product against a real Karmada whose members run pods. docs/architecture.md says how to name one."""

import os
import uuid
from contextlib import ExitStack

import pytest

from queues.karmada import job_readiness, registration
from tests.cluster import preempt_binding
from tests.e2e.stack import Stack
from tests.pods.federation import LABEL, PREFIX, Federation, create, remove
from tests.pods.tenant import Tenant

GATE_HOST = os.environ.get("TEST_GATE_HOST", "127.0.0.1")


@pytest.fixture(scope="package")
def federation():
    if not (kubeconfig := os.environ.get("TEST_KARMADA_KUBECONFIG")):
        pytest.skip("TEST_KARMADA_KUBECONFIG names no real Karmada")
    pairs = os.environ.get("TEST_MEMBER_KUBECONFIGS", "").split(",")
    federation = Federation(kubeconfig, dict(pair.split("=", 1) for pair in pairs if "=" in pair))
    if len(federation.members) < 2:
        pytest.fail("TEST_MEMBER_KUBECONFIGS must name two members or more, as NAME=FILE,NAME=FILE")
    if federation.karmada.find(registration.PATH):
        pytest.fail("Karmada Queues is installed on this Karmada, and these tests would uninstall it")
    yield federation
    federation.wait_for_cleanup()


@pytest.fixture(scope="package")
def shared_stack(federation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pods")
    with (
        federation.shipped_rbac(folder / "kubeconfig") as kubeconfig,
        Stack(folder, kubeconfig, KQ_NAMESPACE_SELECTOR=LABEL, KQ_LEASE_SECONDS=15) as stack,
    ):
        stack.gate_url = f"https://{GATE_HOST}:{stack.ports['gate']}"
        try:
            yield stack
        finally:
            stack.stop("worker")
            stack.command("uninstall")


@pytest.fixture
def start_gate(shared_stack):
    return lambda: shared_stack.start("gate", host=GATE_HOST)


@pytest.fixture
def stack(shared_stack, federation, start_gate):
    """Gate, web and worker are up with their default settings, and manage only the tests' namespaces."""
    stack = shared_stack
    start_gate()
    stack.start("web")
    if stack.extras.get("install") != {} or not federation.karmada.find(registration.PATH):
        stack.install()
    stack.start("worker")
    stack.shows("federation/", worker_leading=True, gate_registered=True)
    yield stack
    print(stack.logs())
    log = stack.log("worker")
    for path in stack.folder.glob("*.log"):
        path.write_text("")
    assert "The leader failed" not in log


@pytest.fixture
def hasty(stack):
    stack.start("worker", KQ_PLACEMENT_TIMEOUT_SECONDS=5)


@pytest.fixture
def preempt_role(federation, stack):
    path = create(federation.karmada, preempt_binding())
    # A worker asks what it may do only once a minute.
    stack.stop("worker")
    stack.start("worker")
    yield
    remove(federation.karmada, path)


@pytest.fixture
def reflected(federation, stack):
    """Jobs report their ready and terminating pods."""
    if found := job_readiness.find(federation.karmada):
        pytest.skip(f"a Job's status is already reflected by {found}")
    stack.command("install", "--gate-url", stack.gate_url, "--job-readiness")
    yield
    job_readiness.remove(federation.karmada)


@pytest.fixture
def leave(federation):
    """Call it to take a member out of Karmada for the rest of the test."""
    with ExitStack() as undo:
        yield lambda member, **how: undo.enter_context(federation.without(member, **how))


@pytest.fixture
def tenant(federation, stack, leave):
    """It asks for `leave` so that its bindings are deleted before a member has to join again."""
    with ExitStack() as undo:
        yield Tenant(federation, stack, f"{PREFIX}{uuid.uuid4().hex[:8]}", undo)
