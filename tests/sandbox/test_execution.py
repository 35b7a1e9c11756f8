import time

import pytest

from queues.karmada import paths
from queues.sandbox import manifests, members
from queues.sandbox.copies import NEVER_READY
from queues.sandbox.execution import RUNTIME, TERMINATION
from tests.sandbox.support import (
    MEMBER,
    ON_ONE,
    SMALL,
    counts,
    ended_on,
    placed,
    reports,
    until,
    verdicts,
    with_pods,
)

BOTH = {"member1", "member2"}


def job_status(space, name, condition):
    path = space.path("Job", name)
    return until(lambda: condition in verdicts(status := space.client.get(path)["status"]) and status)


def test_a_jobs_time_runs_from_its_placement(gated):
    gated.create(manifests.job("etl", 2, SMALL, annotations={RUNTIME: "0.3"}))
    gated.binding("etl-job")
    time.sleep(0.3)
    released = time.monotonic()
    gated.suspend("etl-job", False)
    gated.binding("etl-job", lambda each: ended_on(each) == BOTH)
    assert time.monotonic() - released >= 0.3
    assert job_status(gated, "etl", "Complete")["succeeded"] == 2


def test_a_job_ends_cluster_by_cluster(space, standin, client):
    space.create(manifests.job("etl", 2, SMALL))
    space.binding("etl-job")
    standin.finish(space.name, "etl-job", clusters=["member1"])
    space.settle()
    assert ended_on(space.find("etl-job")) == {"member1"}
    assert not verdicts(client.get(space.path("Job", "etl"))["status"])
    standin.finish(space.name, "etl-job", clusters=["member2"], condition="Failed")
    assert job_status(space, "etl", "Failed")["failed"] == 2


def test_finishing_what_is_not_placed_is_an_error(space, standin, monkeypatch):
    monkeypatch.setattr("queues.sandbox.execution.PLACEMENT_SECONDS", 0.1)
    space.hand_made("widget", replicas=1, suspension={"scheduling": True})
    with pytest.raises(TimeoutError, match="widget is not placed"):
        standin.finish(space.name, "widget")


def test_a_job_runs_no_more_pods_than_it_has_completions_left(space, client):
    space.policy("etl", {"kind": "Job"}, ON_ONE)
    job = manifests.job("etl", 4, SMALL)
    job["spec"]["completions"] = 9
    space.create(job)
    space.binding("etl-job", lambda each: sum(counts(each, "active").values()) == 4)
    space.succeed("etl-job", 8)
    space.binding("etl-job", lambda each: sum(counts(each, "active").values()) == 1)
    client.patch(space.path("Job", "etl"), {"metadata": {"annotations": {RUNTIME: "0"}}})
    assert sum(counts(space.binding("etl-job", ended_on), "succeeded").values()) == 9


def test_a_suspended_job_ends_only_once_it_is_resumed(space, client):
    job = manifests.job("etl", 2, SMALL, annotations={RUNTIME: "0"})
    job["spec"] |= {"suspend": True, "completions": 6}
    space.create(job)
    space.running("etl-job")
    space.settle()
    assert not ended_on(space.find("etl-job"))
    client.patch(space.path("Job", "etl"), {"spec": {"suspend": False}})
    binding = space.binding("etl-job", lambda each: ended_on(each) == BOTH)
    assert counts(binding, "succeeded") == {"member1": 3, "member2": 3}


def test_a_training_job_runs_whole_on_each_member_and_succeeds(space, client):
    space.create(manifests.pytorch_job("torch", 3, SMALL))
    roles = {"Master": {"active": 1}, "Worker": {"active": 3}}
    assert counts(space.running("torch-pytorchjob"), "replicaStatuses") == dict.fromkeys(BOTH, roles)
    client.patch(space.path("PyTorchJob", "torch"), {"metadata": {"annotations": {RUNTIME: "0"}}})
    space.binding(
        "torch-pytorchjob",
        lambda each: all("Succeeded" in verdicts(entry["status"]) for entry in reports(each).values()),
    )


def test_a_daemonset_wants_each_members_nodes(space, client):
    space.create(with_pods("DaemonSet", "agent"))
    assert counts(space.running("agent-daemonset"), "observedGeneration") == dict.fromkeys(BOTH, 1)
    members.join(client, "member2", allocatable=MEMBER, nodes=5)
    space.binding(
        "agent-daemonset", lambda each: counts(each, "desiredNumberScheduled") == {"member1": 1, "member2": 5}
    )


def test_a_member_gets_no_change_while_dispatching_to_it_is_suspended(space, client):
    space.policy("web", {"kind": "Deployment", "name": "web"})
    space.create(manifests.deployment("web", 4, SMALL))
    space.running("web-deployment")
    paused = {"dispatchingOnClusters": {"clusterNames": ["member2"]}}
    client.patch(space.policy_path("web"), {"spec": {"suspension": paused}})
    space.binding("web-deployment", lambda each: "suspension" in each["spec"])
    space.scale("web", 2)
    binding = space.binding(
        "web-deployment", lambda each: counts(each, "replicas") == {"member1": 1, "member2": 2}
    )
    assert counts(binding, "resourceTemplateGeneration") == {"member1": 2, "member2": 1}
    client.patch(space.policy_path("web"), {"spec": {"suspension": None}})
    space.binding("web-deployment", lambda each: counts(each, "replicas") == dict.fromkeys(BOTH, 1))


def test_a_runtime_that_is_not_a_number_is_reported(space, caplog):
    space.create(manifests.job("etl", 1, SMALL, annotations={RUNTIME: "soon"}))
    assert not ended_on(space.running("etl-job"))
    assert "must be a number of seconds, not 'soon'" in caplog.text


def test_nothing_runs_while_dispatching_is_suspended(space):
    space.hand_made("widget", replicas=1, suspension={"dispatching": True})
    space.binding("widget", placed)
    space.settle()
    assert not reports(space.find("widget"))


def test_clearing_the_clusters_takes_a_service_off_the_members(space, client):
    space.create(manifests.deployment("web", 4, SMALL))
    path = space.path("Deployment", "web")
    until(lambda: client.get(path)["status"].get("readyReplicas") == 4)
    change = {"spec": {"clusters": None, "suspension": {"scheduling": True}}}
    client.patch(paths.binding(space.name, "web-deployment"), change)
    space.binding("web-deployment", lambda each: not reports(each))
    until(lambda: "readyReplicas" not in client.get(path)["status"])


def hold_at(space, name, replicas):
    clusters = [{"name": cluster, "replicas": replicas} for cluster in placed(space.find(name))]
    space.edit_binding(name, suspension={"scheduling": True}, clusters=clusters)


def total(binding, field):
    return sum(counts(binding, field).values())


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_suspended_service_shrinks_and_grows_in_place(space, kind):
    space.create(with_pods(kind, "web"))
    name = f"web-{kind.lower()}"
    space.running(name)
    for generation, replicas in enumerate((0, 3), start=2):
        hold_at(space, name, replicas)
        binding = space.binding(name, lambda each, n=replicas: total(each, "readyReplicas") == 2 * n)
        assert counts(binding, "generation") == dict.fromkeys(BOTH, generation)


def job_with_progress(space, **annotations):
    """Two pods run on one member, and four of nine have succeeded."""
    space.policy("etl", {"kind": "Job"}, ON_ONE)
    job = manifests.job("etl", 2, SMALL, annotations=annotations)
    job["spec"]["completions"] = 9
    space.create(job)
    space.running("etl-job")
    space.succeed("etl-job", 4)
    space.binding("etl-job", lambda each: (total(each, "active"), total(each, "succeeded")) == (2, 4))


def test_a_job_stopped_in_place_makes_no_progress_until_its_replicas_are_back(space, client):
    job_with_progress(space)
    hold_at(space, "etl-job", 0)
    space.binding("etl-job", lambda each: not total(each, "active"))
    client.patch(space.path("Job", "etl"), {"metadata": {"annotations": {RUNTIME: "0"}}})
    space.settle()
    assert total(space.find("etl-job"), "succeeded") == 4
    hold_at(space, "etl-job", 2)
    assert total(space.binding("etl-job", ended_on), "succeeded") == 9


def test_a_job_that_was_removed_starts_again_from_nothing(space):
    job_with_progress(space)
    space.edit_binding("etl-job", suspension={"scheduling": True}, clusters=None)
    space.binding("etl-job", lambda each: not reports(each))
    binding = space.release("etl-job")
    assert (total(binding, "active"), total(binding, "succeeded")) == (2, 0)


def test_stopped_pods_are_terminating_for_as_long_as_the_job_says(space, reflected, client):
    job_with_progress(space, **{TERMINATION: "3600"})
    space.binding("etl-job", lambda each: total(each, "ready") == 2)
    hold_at(space, "etl-job", 0)
    binding = space.binding("etl-job", lambda each: not total(each, "active"))
    assert (total(binding, "ready"), total(binding, "terminating")) == (0, 2)
    client.patch(space.path("Job", "etl"), {"metadata": {"annotations": {TERMINATION: "0.5"}}})
    space.binding("etl-job", lambda each: not total(each, "terminating"))


def test_a_job_whose_pods_are_not_ready_makes_no_progress(space, client):
    space.create(manifests.job("etl", 2, SMALL, annotations={RUNTIME: "0", NEVER_READY: "true"}))
    space.running("etl-job")
    space.settle()
    assert counts(space.find("etl-job"), "active") == dict.fromkeys(BOTH, 1)
    client.patch(space.path("Job", "etl"), {"metadata": {"annotations": {NEVER_READY: None}}})
    space.binding("etl-job", lambda each: ended_on(each) == BOTH)
