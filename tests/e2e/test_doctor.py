import re

import pytest

from dashboard.doctor import gate
from queues import certificates
from queues.karmada import job_readiness, registration
from queues.karmada.registration import Address
from queues.sandbox.controlplane import free_port
from tests.cluster import RBAC
from tests.e2e.stack import eventually


def doctor(stack, **settings):
    """The exit status, and by check the level and text of what is not ok. Each fault has its remedy."""
    done = stack.command("doctor", check=False, **settings)
    assert done.stderr == ""
    faults = re.findall(r"^(FAILED|warning) +(\w+) +(.*)\n( +-> \w.*)?", done.stdout, re.MULTILINE)
    assert all(remedy for *_, remedy in faults)
    return done.returncode, {check: f"{level} {text}" for level, check, text, _ in faults}


@pytest.fixture
def stack(stack, karmada):
    job_readiness.add(karmada)
    stack.start("beat")
    eventually(lambda: "worker" not in doctor(stack)[1])
    yield stack
    job_readiness.remove(karmada)


def test_it_passes_when_all_is_well_and_fails_with_the_gate_and_the_worker_down(stack):
    assert doctor(stack) == (0, {})

    stack.stop("gate")
    stack.stop("worker")

    status, faults = doctor(stack)
    assert (status, set(faults)) == (1, {"worker", "certificate", "gate"})
    assert "connection refused" in faults["gate"]


def test_it_goes_on_past_a_database_and_a_broker_that_are_down_and_names_a_setting_that_differs(stack):
    nobody = f"127.0.0.1:{free_port()}"

    status, faults = doctor(
        stack,
        KQ_DATABASE_URL=f"postgresql://me@{nobody}/queues",
        KQ_BROKER_URL=f"redis://{nobody}/0",
        KQ_KEEP_EMPTY_WORKLOADS="on",
    )

    assert (status, set(faults)) == (1, {"database", "broker", "registration"})
    assert "KQ_KEEP_EMPTY_WORKLOADS" in faults["registration"]


def test_it_names_a_missing_permission_a_missing_registration_and_an_unmetered_kind(stack, tenant, karmada):
    tenant.shows(tenant.bare_binding("agent", kind="DaemonSet", replicas=0, requests=None))
    role = f"{RBAC}/clusterroles/karmada-queues-release"
    rules = karmada.get(role)["rules"]
    karmada.patch(role, {"rules": [rule for rule in rules if "events" not in rule["resources"]]})
    karmada.delete(registration.PATH)
    try:
        status, faults = doctor(stack)
    finally:
        karmada.patch(role, {"rules": rules})

    assert (status, set(faults)) == (1, {"permissions", "registration", "kinds"})
    assert faults["permissions"] == "FAILED this account may not create events"
    assert faults["kinds"].startswith("warning DaemonSet.apps")


def test_a_certificate_from_another_ca_fails(idle_stack, tmp_path):
    assert gate.certificate(Address(idle_stack.gate_url, certificates.ca_bundle(tmp_path))).level == "FAILED"
