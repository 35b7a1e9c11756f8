"""Each method stops the pods, frees their room only once they are gone, and destroys nothing."""

import time

import pytest

from queues.core import names
from queues.core.objects.stoppability import RETAIN_REPLICAS
from queues.core.stopping import confirmation
from queues.karmada.client import ApiError
from tests.e2e.stack import eventually
from tests.pods.federation import create
from tests.pods.manifests import container, deployment, job, manifest, template


class Training:
    """A Job of 2 pods with a claim and `backoffLimit: 0`, which has had 2 of its 8 completions."""

    def __init__(self, tenant, members):
        self.tenant = tenant
        tenant.capacity(2)
        self.claim, mounts = tenant.claim()
        tenant.submit(job("train", 2, mounts, completions=8, backoffLimit=0), members, propagateDeps=True)
        tenant.runs("train", 2)
        tenant.finish("train")
        eventually(lambda: self._succeeded() == 2)
        self.pods = dict.fromkeys(members, 2 // len(members))
        tenant.runs("train", self.pods)
        self.uids = tenant.uids(self.claim, tenant.paths["train"])
        assert len(self.uids) == 2 * len(members)

    def _succeeded(self):
        copies = self.tenant.on_members(self.tenant.paths["train"]).values()
        return sum(each["status"].get("succeeded", 0) for each in copies)

    def is_intact(self):
        assert self.tenant.uids(self.claim, self.tenant.paths["train"]) == self.uids
        assert self._succeeded() == 2

    def stop(self, method):
        self.tenant.shows("train", state="running", stop_method=method)
        self.tenant.act("train", "hold")
        self.tenant.act("train", "requeue")
        self.tenant.runs("train", 0)
        self.tenant.shows("train", reason="WorkloadHeld", charged={})
        self.is_intact()


each_method = pytest.mark.parametrize(("method", "clusters"), [("in-place", 1), ("suspend", 2)])


@each_method
def test_a_requeued_job_keeps_its_progress_and_its_claim(preempt_role, tenant, method, clusters):
    training = Training(tenant, list(tenant.members)[:clusters])
    tenant.submit(job("next", 2))
    training.stop(method)
    tenant.runs("next", 2)
    tenant.act("train", "resume")
    tenant.waits("train", reason="QueueFull")

    tenant.finish("next")
    tenant.runs("train", training.pods)
    training.is_intact()
    for _ in range(3):
        tenant.runs("train", training.pods)
        tenant.finish("train")
    tenant.shows("train", state="finished", outcome="succeeded", attempts=2)
    assert names.SUSPENDED not in tenant.karmada.get(tenant.paths["train"])["metadata"]["annotations"]


@each_method
def test_uninstalling_resumes_what_was_stopped(preempt_role, stack, tenant, method, clusters):
    training = Training(tenant, list(tenant.members)[:clusters])
    training.stop(method)
    stack.stop("worker")
    stack.command("uninstall")
    tenant.runs("train", training.pods)
    training.is_intact()


def test_without_the_role_a_job_on_two_clusters_is_not_stopped(stack, tenant):
    stack.stop("worker")
    stack.start("worker")
    pods = tenant.runs(tenant.submit(job("train", 2, completions=8), [tenant.first, tenant.second]), 2)
    # Until its members report that a pod has started, it could be removed.
    tenant.shows("train", state="running", stop_method="")
    assert "karmada-queues-preempt" in stack.api.get(tenant.route("train"))["stop_obstacle"]
    assert stack.api.request("POST", f"{tenant.route('train')}requeue/").status == 409
    tenant.keeps("train", pods)


def test_removal_needs_the_owners_consent(tenant):
    web = deployment("web", 2)
    web["metadata"]["labels"] = {RETAIN_REPLICAS: "true"}
    tenant.runs(tenant.submit(web), 2)
    tenant.shows("web", ready_replicas=2, stop_method="")
    tenant.karmada.patch(tenant.paths["web"], {"metadata": {"annotations": {names.PREEMPTIBLE: "remove"}}})
    tenant.shows("web", stop_method="remove")
    tenant.act("web", "hold")
    tenant.act("web", "requeue")
    tenant.reaches("web", [])
    tenant.shows("web", reason="WorkloadHeld", charged={})
    tenant.act("web", "resume")
    tenant.runs("web", 2)


def test_work_that_never_started_is_removed_without_consent(tenant):
    web = deployment("web", 2, schedulerName="absent")
    web["metadata"]["labels"] = {RETAIN_REPLICAS: "true"}
    tenant.queue(capacity={"cpu": "2"}, start_timeout_seconds=8)
    tenant.shows(tenant.submit(web), state="running", ready_replicas=0, stop_method="remove")
    eventually(lambda: len(tenant.pods("web")) == 2)
    tenant.runs(tenant.submit(job("next", 2)), 2)
    tenant.reaches("web", [])
    tenant.runs("web", 0)
    tenant.shows("web", reason="Backoff", charged={})


def refuse_shrinking(tenant, name="train", group="batch", resource="jobs", count="parallelism"):
    """Have the first member refuse to lower the count of this tenant's workloads of that kind."""
    member, api = tenant.members[tenant.first], "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": [resource]}
    own = {"matchLabels": {"kubernetes.io/metadata.name": tenant.name}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": own},
        "validations": [{"expression": f"object.spec.{count} >= oldObject.spec.{count}"}],
    }
    binding = {"policyName": tenant.name, "validationActions": ["Deny"]}
    for kind, spec in (("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)):
        tenant.undo.callback(member.delete, create(member, manifest(api, kind, tenant.name, spec)))

    def refuses():
        try:
            member.patch(tenant.paths[name], {"spec": {count: 0}}, dryRun="All")
        except ApiError as error:
            return tenant.name in str(error)
        return False

    eventually(refuses)


def test_a_stop_that_the_member_refuses_goes_on_by_the_next_method(preempt_role, tenant):
    training = Training(tenant, [tenant.first])
    refuse_shrinking(tenant)
    training.stop("in-place")
    assert tenant.specs("train")[tenant.first]["suspend"] is True
    tenant.act("train", "resume")
    tenant.runs("train", training.pods)
    training.is_intact()


def test_a_refused_stop_with_no_other_method_is_undone_and_frees_no_room(stack, tenant):
    stack.stop("worker")
    stack.start("worker")
    training = Training(tenant, [tenant.first])
    pods = tenant.runs("train", 2)
    refuse_shrinking(tenant)
    tenant.submit(job("next"))
    tenant.shows("train", state="running", stop_method="in-place")
    with tenant.at_most(2):
        tenant.act("train", "requeue")
        tenant.shows("train", reason="Stopping")
        tenant.shows("train", state="running", stopped="", attempts=1)
        tenant.waits("next", reason="QueueFull")
    tenant.keeps("train", pods)
    training.is_intact()


@pytest.mark.parametrize(("keep", "stopped"), [(0, "sleep"), (1, "")])
def test_requests_raised_during_a_stop_that_is_refused_still_wait_for_room(tenant, keep, stopped):
    tenant.capacity(4)
    pods = tenant.runs(tenant.submit(deployment("web", 3)), 3)
    tenant.shows("web", ready_replicas=3)
    refuse_shrinking(tenant, "web", "apps", "deployments", "replicas")
    tenant.act("web", "sleep", method="hold", replicas=keep)
    tenant.shows("web", reason="Stopping")
    tenant.edit("web", template=template("web", containers=[container(2)]))
    time.sleep(confirmation.GRACE + 2)
    tenant.shows("web", stopped=stopped)

    tenant.edit("web", replicas=4)
    tenant.keeps("web", pods)
    tenant.is_charged("web", {"cpu": "3"})


def test_room_is_not_given_while_a_pod_is_still_terminating(reflected, hasty, tenant):
    tenant.capacity(1)
    slow = job("slow", completions=2)
    # On the lab the annotation makes it slow to stop; elsewhere, that its command ignores SIGTERM.
    slow["spec"]["template"]["metadata"]["annotations"] = {"lab/stop": "20"}
    slow["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 20
    tenant.runs(tenant.submit(slow), 1)
    tenant.submit(job("next"))
    tenant.shows("slow", ready_replicas=1)
    tenant.act("slow", "hold")
    tenant.act("slow", "requeue")
    tenant.runs("slow", 0)
    tenant.waits("next", reason="QueueFull")
    tenant.shows("slow", reason="Stopping", flags=["StopUnconfirmed"])
    tenant.runs("next", 1)
    assert not list(
        tenant.members[tenant.first].items(f"/api/v1/namespaces/{tenant.name}/pods", labelSelector="app=slow")
    )
