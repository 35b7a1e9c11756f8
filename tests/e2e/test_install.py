"""Putting the gate in, living without it, and taking it out."""

import re

import pytest

from queues.core.admission.context import GateSetup
from queues.karmada import job_readiness, paths, registration
from queues.karmada.client import ApiError
from queues.sandbox import manifests
from queues.sandbox.controlplane import free_port
from tests import builders
from tests.e2e.stack import eventually

SELECTOR = {"KQ_NAMESPACE_SELECTOR": "queues=on"}


def test_with_the_gate_stopped_only_growth_waits(stack, tenant, karmada):
    tenant.runs(web := tenant.deployment("web", 4))
    stack.stop("gate")

    new = tenant.apply(manifests.deployment("new", 1, None), wait=False)
    settings = tenant.apply(manifests.config_map("settings", {}))
    tenant.scale(web, 2)

    eventually(lambda: tenant.placed(web) == 2 and bool(tenant.binding(settings)["spec"]["clusters"]))
    with pytest.raises(ApiError, match="failed calling webhook"):
        tenant.bare_binding("direct")
    with pytest.raises(ApiError, match="failed calling webhook"):
        karmada.patch(paths.binding(tenant.name, web), {"spec": {"replicas": 3}})
    assert new not in tenant.bindings()
    stack.start("gate")
    assert tenant.runs(new)["flags"] == []


@pytest.mark.parametrize("worker", ["running", "stopped"])
def test_uninstall_leaves_nothing_suspended(stack, tenant, karmada, worker):
    stack.queue("research", capacity={"cpu": "2"}, namespaces=[tenant.name])
    tenant.runs(web := tenant.deployment("web", 2))
    tenant.scale(web, 5)
    tenant.shows(parked := tenant.deployment("parked", 0), flags=["Parked"])
    waiting = {web, parked, tenant.job("waiting"), tenant.bare_binding("bad", requests={"cpu": "lots"})}
    if worker == "stopped":
        stack.stop("worker")
        stack.stop("gate")
    no_database = {"KQ_DATABASE_URL": "nonsense", "KQ_DATA_DIR": "/dev/null/nowhere"}

    assert "Would release 4 bindings" in stack.command("uninstall", "--dry-run", **no_database).stdout
    assert tenant.suspended() == waiting
    stack.command("uninstall", **no_database)

    assert (tenant.suspended(), karmada.find(registration.PATH)) == (set(), None)
    eventually(lambda: tenant.placed(web) == 5)
    assert tenant.deployment("afterwards", 1) not in tenant.suspended()


def test_job_readiness_comes_only_when_asked_for_and_goes_with_uninstall(idle_stack, karmada):
    assert karmada.find(job_readiness.PATH) is None
    for _ in range(2):
        done = idle_stack.command("install", "--gate-url", idle_stack.gate_url, "--job-readiness")
        assert "ready and terminating pods of Jobs" in done.stdout

    assert "Would remove our status reflection" in idle_stack.command("uninstall", "--dry-run").stdout
    assert karmada.find(job_readiness.PATH)
    assert "Removed our status reflection" in idle_stack.command("uninstall").stdout
    assert karmada.find(job_readiness.PATH) is None


def test_uninstall_marks_what_was_held_or_gated(stack, tenant, tmp_path):
    stack.queue("research", capacity={"cpu": "0"}, namespaces=[tenant.name])
    stack.queue("frozen", namespaces=[tenant.name], priority=-1, held=True)
    tenant.job("plain")
    tenant.job("annotated", annotations={"karmada-queues/hold": "bad data"})
    tenant.job("gated", annotations={"karmada-queues/gates": "budget, review"})
    tenant.shows(stored := tenant.job("stored"), state="pending")
    stack.api("POST", f"workloads/{tenant.name}/{stored}/hold/", {"why": "audit"})
    stack.stop("worker")
    tenant.job("late", queue="frozen")
    marks = {
        "annotated-job": "held by its annotation: bad data",
        "gated-job": "gated by budget, review",
        "stored-job": "held by tests: audit",
        "late-job": "queue frozen held by tests",
    }

    def marked(done):
        return dict(re.findall(rf"{tenant.name}/(\S+) \[(.*)]", done.stdout))

    blind = stack.command("uninstall", "--dry-run", KQ_DATA_DIR=tmp_path / "wrong")
    assert marked(blind) == {name: marks[name] for name in ("annotated-job", "gated-job")}
    assert f"are not marked. There is no database at {tmp_path}/wrong" in blind.stdout
    assert not (tmp_path / "wrong").exists()
    dry = stack.command("uninstall", "--dry-run")
    assert marked(dry) == marks and f"Would release {tenant.name}/plain-job\n" in dry.stdout
    assert marked(stack.command("uninstall")) == marks


def test_uninstall_marks_the_work_of_a_policy_that_its_annotation_holds(stack, tenant):
    tenant.policy("all", annotations={"karmada-queues/hold": "true"})
    tenant.waits(job := tenant.job("train"), "PolicyHeld")

    done = stack.command("uninstall", "--dry-run")

    assert f"{job} [policy {tenant.name}/all held by its annotation]" in done.stdout


def test_install_registers_nothing_if_the_api_server_cannot_reach_the_gate(stack, karmada):
    before = list(karmada.items(paths.WEBHOOKS))

    failed = stack.command("install", "--gate-url", f"https://127.0.0.1:{free_port()}", check=False)

    assert failed.returncode == 1
    assert "connection refused" in failed.stderr and len(failed.stderr.splitlines()) == 1
    assert list(karmada.items(paths.WEBHOOKS)) == before


def test_install_issues_a_certificate_for_its_host_and_warns_of_suspended_bindings(stack, tenant):
    stack.api("PATCH", "federation/", {"held": True})
    stack.command("uninstall")
    tenant.bare_binding("theirs", suspension={"scheduling": True})
    stack.stop("gate")
    stack.start("gate", host="127.0.0.2")

    done = stack.command("install", "--gate-url", stack.gate_url.replace("127.0.0.1", "127.0.0.2"))

    stack.extras["install"] = None
    assert f"{tenant.name}/theirs-job" in done.stderr
    assert tenant.job("new") in tenant.suspended()
    stack.stop("gate")


def test_install_says_what_changes_against_the_registration_that_was_there(stack, karmada):
    address = registration.read_address(karmada.get(registration.PATH))
    registration.put(karmada, registration.build(GateSetup(), address))

    upgraded, again = stack.install().stdout, stack.install().stdout
    changed = stack.install(KQ_GATE_KINDS="Sim.example.com", KQ_GATE_SCALE_UPS="off").stdout

    assert "The gate now holds raised requests and wider placements." in upgraded
    assert re.search(r"^Newly gated kinds: .*CronJob.batch, DaemonSet.apps", upgraded, re.MULTILINE)
    assert re.search(r"^Kinds whose edits now wait .*PyTorchJob", upgraded, re.MULTILINE)
    assert again.splitlines()[1:] == ["It holds the same as before."]
    assert "Newly gated kinds: Sim.example.com.\n" in changed
    assert "The gate no longer holds scale-ups." in changed and "edits now wait" not in changed


def test_a_rollout_goes_namespace_by_namespace_and_back(stack, new_tenant, karmada):
    stack.start("worker", **SELECTOR)
    stack.install(**SELECTOR)
    stack.api("PATCH", "queues/default/", {"capacity": {"cpu": "1"}})
    ours, other = new_tenant({"queues": "on"}), new_tenant()
    theirs = other.bare_binding("theirs", suspension={"scheduling": True})
    earlier = other.deployment("earlier", 5)
    wide = karmada.create(paths.CLUSTER_BINDINGS, builders.new_binding("wide", namespace=None))
    ours.runs(ours.job("first"))
    ours.waits(second := ours.job("second"), "QueueFull")
    assert (other.suspended(), "suspension" in wide["spec"]) == ({theirs}, False)
    stack.shows("workloads/", count=2)

    ours.label(queues=None)
    eventually(lambda: ours.placed(second) == 1)
    stack.shows("workloads/", count=0)

    # Uninstalling from a shell without the setting still leaves other namespaces alone.
    stack.command("uninstall")
    assert other.suspended() == {theirs}
    other.label(queues="on")
    other.runs(earlier, flags=["Adopted"])
    stack.shows("queues/default/", used={"cpu": "5", "pods": "6"})


def test_a_registration_wider_than_the_workers_selector_strands_nothing(stack, new_tenant):
    stack.start("worker", **SELECTOR)
    other = new_tenant()

    job = other.job("train")

    eventually(lambda: other.placed(job) == 1)


def test_the_systems_namespaces_are_never_gated(stack, karmada):
    stack.stop("gate")

    made = karmada.create(
        paths.bindings("kube-system"), builders.new_binding(namespace="kube-system"), dryRun="All"
    )

    assert "suspension" not in made["spec"]
