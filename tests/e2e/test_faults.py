"""One fault at a time, injected between the real worker and the real API server."""

import json
import signal
import threading

import pytest

from queues.karmada import job_readiness, paths
from queues.sandbox import members
from tests.e2e.proxy import lose_the_reply, refuse
from tests.e2e.stack import eventually

ONE = {"cpu": "1", "pods": "1"}


@pytest.fixture
def tenant(proxy, new_tenant):
    """With a queue that has room for one job."""
    tenant = new_tenant()
    tenant.stack.queue("research", capacity={"cpu": "1"}, namespaces=[tenant.name])
    return tenant


class Stall:
    """Keeps a request back until it is let go, and notes what the API server then said."""

    def __init__(self, *, hang_up=False):
        self.go, self.status, self._hang_up = threading.Event(), None, hang_up

    def __call__(self, exchange):
        if self._hang_up:
            exchange.hang_up()
        self.go.wait(60)
        reply = exchange.forward()
        self.status = reply.status
        exchange.answer(reply.status, reply.data)

    def lands_as(self):
        self.go.set()
        return eventually(lambda: self.status or False)


def only_the_first_runs(tenant, pending=1):
    first, second = tenant.job("first"), tenant.job("second")
    tenant.runs(first, charged=ONE)
    tenant.waits(second, "QueueFull")
    tenant.stack.shows("queues/research/", used=ONE, pending=pending)


def changed_meanwhile(karmada):
    def act(exchange):
        karmada.patch(exchange.path, {"metadata": {"annotations": {"touched": "yes"}}})
        exchange.pass_on()

    return act


@pytest.mark.parametrize("fault", ["conflict", "lost reply", "500", "429", "401"])
def test_a_release_that_fails_once_is_made_and_charged_once(proxy, tenant, karmada, fault):
    acts = {
        "conflict": changed_meanwhile(karmada),
        "lost reply": lose_the_reply,
        "429": refuse(429, Retry_After=1),
    }
    injected = proxy.inject("PATCH", "first-job", acts.get(fault) or refuse(int(fault)))

    only_the_first_runs(tenant)

    assert injected.hits == 1


def test_a_release_whose_reply_is_lost_and_whose_retry_conflicts_stays_charged(proxy, tenant):
    proxy.muted = "/resourcebindings"
    proxy.inject("PATCH", "first-job", lose_the_reply)
    proxy.inject("GET", "resourcebindings/first-job", refuse(503))
    retry = proxy.inject("PATCH", "first-job", lambda exchange: exchange.pass_on())
    first, second = tenant.job("first"), tenant.job("second")
    # A fresh list shows the two, and the silent watch then shows nothing of the release.
    proxy.inject("GET", r"v1alpha2/resourcebindings\?.*watch", refuse(410))
    proxy.end_watches("/resourcebindings")

    retry.happens()

    tenant.shows(first, charged=ONE, reason="")
    tenant.waits(second, "QueueFull")


def test_a_binding_that_grew_meanwhile_is_judged_again_and_its_room_goes_to_another(proxy, tenant, karmada):
    def grow(exchange):
        karmada.patch(exchange.path, {"spec": {"replicas": 2}})
        exchange.pass_on()

    proxy.inject("PATCH", "grows-job", grow)

    tenant.waits(tenant.bare_binding("grows", requests={"cpu": "1"}), "NeverFits", charged={})
    only_the_first_runs(tenant, pending=2)


def test_a_refused_release_gives_up_its_room_says_why_and_is_tried_again(proxy, tenant):
    refusing = proxy.inject("PATCH", "refused-job", refuse(403), times=None)
    refused = tenant.job("refused")
    assert "injected (HTTP 403)" in tenant.waits(refused, "ReleaseRefused", charged={})["message"]
    tenant.runs(other := tenant.job("other"))

    refusing.lift()
    tenant.finish(other)

    tenant.runs(refused)


def test_a_release_in_doubt_keeps_its_room_but_lets_other_work_go(proxy, tenant):
    failing = proxy.inject("PATCH", "doubt-job", refuse(500), times=None)
    tenant.waits(doubt := tenant.job("doubt"), "ReleaseRefused", charged=ONE)

    tenant.waits(tenant.job("behind"), "QueueFull")
    tenant.runs(tenant.job("no-cpu", 1, None))

    failing.lift()
    tenant.runs(doubt)


def test_a_hold_cancels_a_patch_that_may_still_land(proxy, tenant):
    late = Stall(hang_up=True)
    proxy.inject("PATCH", "train-job", late)
    failing = proxy.inject("PATCH", "train-job", refuse(500), times=None)
    tenant.waits(job := tenant.job("train"), "ReleaseRefused")

    tenant.stack.api("PATCH", "queues/research/", {"held": True})
    failing.happens(failing.hits + 2)
    failing.lift()

    tenant.waits(job, "QueueHeld", charged={})
    assert late.lands_as() == 409
    assert job in tenant.suspended()


def test_a_worker_killed_between_reserve_and_patch_leaves_the_room_with_that_job(proxy, tenant, releases):
    stack, stall = tenant.stack, Stall()
    sent = proxy.inject("PATCH", "first-job", stall)
    first = tenant.job("first")
    sent.happens()
    stack.kill("worker")
    urgent = tenant.job("urgent", labels={"karmada-queues/priority": "9"})

    stack.start("worker", KUBECONFIG=proxy.kubeconfig)

    tenant.runs(first)
    tenant.waits(urgent, "QueueFull")
    assert (stall.lands_as(), releases.names) == (409, ["first"])


def test_a_leader_frozen_between_reserve_and_patch_does_not_give_the_room_twice(proxy, tenant, releases):
    stack, stall = tenant.stack, Stall()
    sent = proxy.inject("PATCH", "first-job", stall)
    first = tenant.job("first")
    sent.happens()
    second = tenant.job("second")
    tenant.waits(second, "QueueFull")
    stack.freeze("worker")
    stack.api("POST", f"workloads/{tenant.name}/{first}/hold/", {})
    stack.start("worker 2")
    tenant.runs(second)

    stack.processes["worker"].send_signal(signal.SIGCONT)

    assert stall.lands_as() == 409
    eventually(lambda: "taken over" in stack.log("worker"))
    tenant.waits(first, "WorkloadHeld")
    assert releases.names == ["second"]


@pytest.fixture
def slow_to_stop(tenant, karmada):
    """A running Job whose pod takes a while to terminate, with the job `next` waiting behind it."""
    job_readiness.add(karmada)
    slow = tenant.job("slow", annotations={"sandbox.karmada-queues/termination": "8"})
    tenant.runs(slow, ready_replicas=1)
    tenant.waits(tenant.job("next"), "QueueFull")
    tenant.stack.api("POST", f"workloads/{tenant.name}/{slow}/hold/", {})
    yield slow
    job_readiness.remove(karmada)


@pytest.mark.parametrize("patch", ["late", "landed"])
def test_a_worker_killed_in_a_stop_neither_loses_the_job_nor_gives_its_room_twice(
    proxy, tenant, slow_to_stop, patch
):
    stack, stall, route = tenant.stack, Stall(), f"workloads/{tenant.name}/{slow_to_stop}/"
    clusters = tenant.binding(slow_to_stop)["spec"]["clusters"]
    sent = proxy.inject("PATCH", slow_to_stop, stall)
    stack.api("POST", f"{route}requeue/")
    sent.happens()
    stack.kill("worker")
    if patch == "landed":
        assert stall.lands_as() == 200

    stack.start("worker", KUBECONFIG=proxy.kubeconfig)

    eventually(lambda: "next-job" not in tenant.suspended())
    assert [tenant.reported(slow_to_stop, field) for field in ("active", "terminating")] == [[0], [0]]
    tenant.waits(slow_to_stop, "WorkloadHeld", charged={}, stopped="requeue")
    if patch == "late":
        assert stall.lands_as() == 409

    stack.api("POST", f"{route}resume/")
    tenant.waits(slow_to_stop, "QueueFull")
    tenant.finish("next-job")
    tenant.runs(slow_to_stop, charged=ONE, attempts=2, ready_replicas=1)
    assert tenant.binding(slow_to_stop)["spec"]["clusters"] == clusters


def gone_as_an_event(exchange):
    event = {"type": "ERROR", "object": {"code": 410, "message": "too old"}}
    exchange.answer(200, json.dumps(event).encode() + b"\n")


@pytest.mark.parametrize("gone", [refuse(410), gone_as_an_event], ids=["status", "event"])
def test_after_a_410_the_worker_lists_again_and_misses_nothing(proxy, tenant, gone):
    tenant.runs(deleted := tenant.job("deleted"))
    proxy.muted = "/resourcebindings"
    tenant.client.delete(tenant.path_of(deleted))
    added = tenant.job("added")
    eventually(lambda: deleted not in tenant.bindings())
    injected = proxy.inject("GET", r"v1alpha2/resourcebindings\?.*watch", gone)

    proxy.end_watches("/resourcebindings")
    injected.happens()
    proxy.muted = None

    tenant.shows(added, charged=ONE)
    tenant.stack.shows("workloads/", count=1)


def test_beats_resync_repairs_a_silent_watch_and_rows_that_were_deleted(proxy, tenant):
    stack = tenant.stack
    tenant.runs(running := tenant.job("running"))
    proxy.muted = "/resourcebindings"
    unseen = tenant.job("unseen")
    wipe = "from queues.models import *; Workload.objects.all().delete(); QueueStatus.objects.all().delete()"
    stack.command("shell", "-c", wipe)

    stack.start("beat", KQ_RESYNC_SECONDS=1)

    tenant.runs(running)
    tenant.waits(unseen, "QueueFull")
    stack.shows("queues/research/", used=ONE, pending=1)


def test_a_restart_releases_nothing_until_use_is_known(proxy, tenant, releases):
    stack = tenant.stack
    tenant.runs(tenant.job("running"))
    stack.stop("worker")
    waiting = tenant.job("waiting")
    failing = proxy.inject("GET", r"/clusterresourcebindings\?", refuse(500), times=None)
    fits = tenant.job("fits", 1, None)

    stack.start("worker", KUBECONFIG=proxy.kubeconfig)

    eventually(lambda: "injected" in stack.api.get("federation/")["sync_error"])
    failing.happens(5)
    assert tenant.suspended() == {waiting, fits}
    failing.lift()
    tenant.runs(fits)
    tenant.waits(waiting, "QueueFull")
    assert releases.names == ["running", "fits"]


def test_a_workload_that_cannot_be_read_just_now_waits_and_one_that_is_forbidden_goes_by_namespace(
    proxy, tenant
):
    failing = proxy.inject("GET", "/jobs/unlucky", refuse(500), times=None)
    proxy.inject("GET", "/jobs/secret", refuse(403), times=None)

    tenant.waits(unlucky := tenant.job("unlucky"), "ReadFailed")
    tenant.runs(
        tenant.job("secret", 1, None, queue="elsewhere"), queue="research", flags=["RoutedByNamespace"]
    )

    failing.lift()
    tenant.runs(unlucky)


def test_a_policy_held_a_moment_ago_holds_although_the_watch_has_not_shown_it(proxy, tenant):
    tenant.policy("launch")
    tenant.runs(tenant.job("before", 1, None))
    proxy.muted = "/propagationpolicies"
    hold = {"metadata": {"annotations": {"karmada-queues/hold": "true"}}}
    tenant.client.patch(f"{tenant.collection('propagationpolicy')}/launch", hold)

    tenant.waits(tenant.job("after"), "PolicyHeld")


@pytest.fixture
def held_scale_up(tenant):
    tenant.stack.api("PATCH", "queues/research/", {"capacity": {"cpu": "4"}})
    tenant.runs(web := tenant.deployment("web", 3))
    tenant.stack.api("PATCH", "queues/research/", {"held": True})
    tenant.scale(web, 4)
    tenant.waits(web, "QueueHeld")
    return web


def test_while_the_cluster_list_fails_no_cluster_is_lost_and_other_work_goes(
    proxy, tenant, held_scale_up, new_tenant, karmada
):
    stack = tenant.stack
    failing = proxy.inject("GET", f"^{paths.CLUSTERS}", refuse(503), times=None)
    proxy.end_watches(f"^{paths.CLUSTERS}")
    eventually(lambda: "injected" in stack.api.get("federation/")["clusters_error"])
    members.leave(karmada, tenant.binding(held_scale_up)["spec"]["clusters"][0]["name"])

    other = new_tenant()
    other.runs(other.job("divided"))
    tenant.waits(held_scale_up, "QueueHeld")

    failing.lift()
    tenant.waits(held_scale_up, "QueueHeld", flags=["Failover"], placed_replicas=3)


def test_a_cluster_that_the_watch_has_not_shown_yet_is_not_lost(proxy, tenant, held_scale_up, karmada):
    proxy.muted = f"^{paths.CLUSTERS}"
    members.join(karmada, "member4", allocatable=None)
    placed = {"spec": {"clusters": [{"name": "member4", "replicas": 3}]}}

    karmada.patch(paths.binding(tenant.name, held_scale_up), placed)

    eventually(lambda: "member4" in str(tenant.stack.api.get("clusters/")))
    tenant.waits(held_scale_up, "QueueHeld")
