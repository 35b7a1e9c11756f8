"""Sleep stops the pods and destroys nothing."""

import pytest

from tests.e2e.stack import eventually
from tests.pods.manifests import DIVIDED, DUPLICATED, deployment, job
from tests.pods.tenant import stays


class Database:
    """A Deployment with requests on two members, and a claim that Karmada propagates with it."""

    def __init__(self, tenant, scheduling):
        self.tenant = tenant
        self.claim, mounts = tenant.claim()
        members = [tenant.first, tenant.second]
        tenant.submit(deployment("db", 2, **mounts), members, scheduling, propagateDeps=True)
        self.pods = dict.fromkeys(members, 2 if scheduling == DUPLICATED else 1)
        tenant.runs("db", self.pods)
        tenant.shows("db", state="running")
        self.uids = self._uids()
        assert len(self.uids) == 4

    def _uids(self):
        return self.tenant.uids(self.claim, self.tenant.paths["db"])

    def is_intact(self):
        lost = sorted(name for name, _ in self.uids.items() - self._uids().items())
        assert not lost, f"deleted: {lost}"

    def sleep(self, method="scale"):
        self.tenant.act("db", "sleep", method=method)
        self.tenant.runs("db", 0)
        self.tenant.shows("db", state="zero", charged={})
        stays(self.is_intact)


@pytest.mark.parametrize("gate", ["up", "down"])
@pytest.mark.parametrize("scheduling", [DIVIDED, DUPLICATED], ids=["divided", "duplicated"])
def test_sleep_keeps_the_deployment_and_its_claim_on_the_members(stack, tenant, start_gate, scheduling, gate):
    db = Database(tenant, scheduling)
    if gate == "down":
        stack.stop("gate")

    db.sleep()

    start_gate()
    tenant.act("db", "wake")
    tenant.runs("db", db.pods)
    db.is_intact()


@pytest.mark.parametrize("scheduling", [DIVIDED, DUPLICATED], ids=["divided", "duplicated"])
def test_sleep_by_hold_shows_no_drift_and_outlasts_a_gitops_sync(tenant, scheduling):
    db = Database(tenant, scheduling)
    spec = tenant.karmada.get(tenant.paths["db"])["spec"]
    db.sleep("hold")
    assert tenant.karmada.get(tenant.paths["db"])["spec"] == spec

    # A sync that changes nothing would not even reach Karmada's detector.
    spec["template"]["metadata"]["annotations"] = {"commit": "2"}
    with tenant.at_most(0):
        tenant.edit("db", **spec)
        eventually(
            lambda: [each["template"] for each in tenant.specs("db").values()] == [spec["template"]] * 2
        )
        tenant.keeps("db", ())
    tenant.shows("db", state="zero", charged={})

    tenant.act("db", "wake")
    tenant.runs("db", db.pods)
    db.is_intact()


@pytest.mark.parametrize("method", ["hold", "scale"])
def test_sleeping_down_to_one_of_five_keeps_a_pod_and_frees_the_rest(tenant, method):
    both = [tenant.first, tenant.second]
    tenant.capacity(5)
    pods = tenant.runs(tenant.submit(deployment("web", 5), both), 5)
    tenant.shows("web", state="running", ready_replicas=5)
    counts = {member: spec["replicas"] for member, spec in tenant.specs("web").items()}
    tenant.submit(job("night", 4))

    tenant.act("web", "sleep", method=method, replicas=1)
    kept = tenant.runs("web", 1)
    assert kept < pods
    tenant.runs("night", 4)
    tenant.reaches("web", both)

    tenant.act("web", "wake")
    tenant.waits("web", kept, reason="QueueFull", charged={"cpu": "1", "pods": "1"})
    tenant.finish("night")
    assert kept < tenant.runs("web", counts)


@pytest.mark.parametrize("method", ["hold", "scale"])
def test_uninstalling_wakes_a_sleeper_where_it_was_with_its_claim(stack, tenant, method):
    db = Database(tenant, DIVIDED)
    db.sleep(method)

    stack.command("uninstall")
    stack.stop("worker")

    tenant.runs("db", db.pods)
    stays(db.is_intact)


def test_sleep_is_refused_where_the_members_keep_their_own_count(stack, tenant):
    workload = deployment("web", 2)
    workload["metadata"]["labels"] = {"resourcetemplate.karmada.io/retain-replicas": "true"}
    pods = tenant.runs(web := tenant.submit(workload), 2)
    tenant.shows(web, state="running")

    reply = stack.api.request("POST", f"{tenant.route(web)}sleep/")

    assert reply.status == 409
    assert "retain-replicas" in reply.json()["detail"]
    tenant.keeps(web, pods)


def test_waking_brings_back_what_ran_and_the_held_scale_up_still_waits(tenant):
    tenant.capacity(6)
    tenant.runs(web := tenant.submit(deployment("web", 2)), 2)
    tenant.edit(web, replicas=10)
    tenant.shows(web, state="pending", replicas=10)

    with tenant.at_most(2):
        tenant.act(web, "sleep")
        tenant.runs(web, 0)
        tenant.shows(web, state="zero")
        tenant.act(web, "wake")

        tenant.keeps(web, tenant.runs(web, 2))
        tenant.shows(web, state="pending", replicas=10, charged={"cpu": "2", "pods": "2"})

    tenant.capacity(10)
    tenant.runs(web, 10)
