"""Replays what was done to a real Karmada, and compares the bindings with those that it made."""

import contextlib
import json
from pathlib import Path

import pytest

from queues.karmada import job_readiness, paths
from queues.sandbox import manifests, members
from queues.sandbox.copies import NEVER_READY
from tests.sandbox.support import (
    DIVIDED,
    MEMBER,
    ON_ONE,
    SMALL,
    ended_on,
    placed,
    reports,
    verdicts,
    with_pods,
)

RECORDED = Path(__file__).resolve().parents[3] / "shared/karmada/recorded"
WEB, JOB, CPU = "web-deployment", "etl-job", {"cpu": "1"}

pytestmark = pytest.mark.skipif(not RECORDED.is_dir(), reason=f"no recordings of Karmada in {RECORDED}")


def shape(binding):
    """All but names, ids, times and wording. These members ran no pods, so of their statuses only an end counts."""
    metadata, spec, status = binding["metadata"], binding["spec"], binding.get("status", {})
    resource = spec["resource"]
    (owner,) = metadata["ownerReferences"]
    return {
        "suffix": metadata["name"].removeprefix(resource["name"]),
        "marks": (sorted(metadata["labels"]), sorted(metadata.get("annotations", {}))),
        "owner": owner | {field: owner[field] == resource[field] for field in ("name", "uid")},
        "spec": spec | {"resource": (resource["apiVersion"], resource["kind"], sorted(resource))},
        "status": sorted(status),
        "conditions": verdicts(status),
        "observed": status.get("schedulerObservedGeneration") == metadata["generation"],
        "members": {
            name: (sorted(each["status"]), verdicts(each["status"])) if name in ended_on(binding) else None
            for name, each in reports(binding).items()
        },
    }


def assert_like(space, name, recording):
    recorded = json.loads((RECORDED / "bindings" / f"{recording}.json").read_text())
    assert_shape(space, name, recorded, shape)


def assert_shape(space, name, recorded, shape_of):
    with contextlib.suppress(AssertionError):  # The comparison below shows what differs.
        space.binding(name, lambda each: shape_of(each) == shape_of(recorded))
    space.settle()
    assert shape_of(space.find(name)) == shape_of(recorded)


def shape_with_pods(binding):
    """Adds what each member reports. The stand-in does not propagate dependencies."""
    whole = shape(binding)
    whole["spec"].pop("propagateDeps", None)
    whole["marks"] = [
        name for names in whole["marks"] for name in names if not name.endswith("/dependencies")
    ]
    whole["spec"]["clusters"] = list(placed(binding).values())
    whole["members"] = [
        (sorted(each), each["health"], verdicts(each.get("status")), figures(each.get("status", {})))
        for each in reports(binding).values()
    ]
    return whole


def figures(status):
    """Counts by their values, and times and generations by their presence."""
    return {
        name: name in ("conditions", "startTime") or name.lower().endswith("generation") or value
        for name, value in status.items()
    }


def assert_runs_like(space, name, recording, **differences):
    """`differences` are the fields of each member's status that the stand-in gives otherwise, or (None) not at all."""
    recorded = json.loads((RECORDED / "stopping" / f"{recording}.json").read_text())
    for each in reports(recorded).values() if differences else ():
        each["status"] = {
            field: value for field, value in (each["status"] | differences).items() if value is not None
        }
    assert_shape(space, name, recorded, shape_with_pods)


def stop(space, name, replicas=0):
    """Suspend a binding, and leave so many replicas on each of its clusters."""
    count = {"replicas": replicas} if replicas else {}
    clusters = [{"name": cluster} | count for cluster in placed(space.running(name))]
    space.edit_binding(name, suspension={"scheduling": True}, clusters=clusters)


def submit(space, manifest, placement=DIVIDED, **policy):
    name = manifest["metadata"]["name"]
    space.policy(name, {"kind": manifest["kind"], "name": name}, placement, **policy)
    space.create(manifest)


def test_the_life_of_a_divided_deployment(gated, client):
    submit(gated, manifests.deployment("web", 4, SMALL))
    assert_like(gated, WEB, "new-suspended")
    gated.release(WEB)
    assert_like(gated, WEB, "running")
    gated.scale("web", 10)
    assert_like(gated, WEB, "scale-up-held")
    for requests, recording in (
        (SMALL | {"cpu": "2"}, "request-raised-while-held"),
        (SMALL, "scale-up-held"),
    ):
        client.patch(gated.path("Deployment", "web"), manifests.deployment("web", 10, requests))
        assert_like(gated, WEB, recording)
    gated.scale("web", 2)
    assert_like(gated, WEB, "scale-down-while-held")
    gated.release(WEB)
    gated.scale("web", 0)
    gated.running(WEB)
    assert_like(gated, WEB, "zero-removed-from-members")
    gated.scale("web", 3)
    assert_like(gated, WEB, "wake-held")


def test_a_duplicated_deployment(gated, client):
    submit(gated, manifests.deployment("web", 2, SMALL), {})
    assert_like(gated, WEB, "duplicated-empty-placement")
    gated.release(WEB)
    gated.scale("web", 5)
    assert_like(gated, WEB, "duplicated-scale-up-held")
    gated.scale("web", 2)
    members.join(client, "member3", allocatable=MEMBER)
    gated.release(WEB)
    assert_like(gated, WEB, "duplicated-running")


def test_a_job(gated, standin):
    on_two = DIVIDED | {"clusterAffinity": {"clusterNames": ["member1", "member2"]}}
    submit(gated, manifests.job("etl", 2, {"cpu": "1"}), on_two)
    gated.release("etl-job")
    assert_like(gated, "etl-job", "job-running")
    standin.finish(gated.name, "etl-job", clusters=["member1"])
    assert_like(gated, "etl-job", "job-complete-on-one-of-two")
    standin.finish(gated.name, "etl-job")
    assert_like(gated, "etl-job", "job-complete")


def test_zero_replicas(gated, client):
    for name, replicas, requests in (("sized", 0, SMALL), ("bare", 0, None), ("web", 2, None)):
        submit(gated, manifests.deployment(name, replicas, requests))
        gated.release(f"{name}-deployment")
    assert_like(gated, "sized-deployment", "zero-born-with-requests")
    assert_like(gated, "bare-deployment", "zero-born-without-requests")
    assert_like(gated, WEB, "running-without-requests")
    gated.scale("web", 0)
    gated.running(WEB)
    gated.suspend(WEB)
    members.join(client, "member3", allocatable=MEMBER)
    gated.binding("bare-deployment", lambda each: "member3" in reports(each))
    assert_like(gated, "bare-deployment", "zero-spread-to-joined-cluster")
    assert_like(gated, WEB, "zero-parked-after-join")


def test_a_config_map(gated, client):
    members.join(client, "member3", allocatable=MEMBER)
    submit(gated, manifests.config_map("own", {"a": "b"}))
    gated.running("own-configmap")
    assert_like(gated, "own-configmap", "configmap")


def test_a_member_removed_while_held(gated, client):
    members.join(client, "member3", allocatable=MEMBER)
    submit(gated, manifests.deployment("web", 3, {"cpu": "500m"}))
    gated.release(WEB)
    client.patch(paths.binding(gated.name, WEB), {"metadata": {"annotations": {"karmada-queues/queue": "q"}}})
    gated.scale("web", 9)
    members.leave(client, "member3")
    gated.binding(WEB, lambda each: "member3" not in reports(each))
    assert_like(gated, WEB, "cluster-removed-while-held")


def test_a_policy_that_suspends_dispatching(gated):
    submit(gated, manifests.deployment("web", 1, SMALL), suspension={"dispatching": True})
    assert_like(gated, WEB, "dispatching-suspended-by-policy")


def test_a_policy_deleted_while_held(gated, client):
    submit(gated, manifests.deployment("web", 1, SMALL))
    gated.binding(WEB)
    client.delete(gated.policy_path("web"))
    gated.binding(WEB, lambda each: "annotations" not in each["metadata"])
    assert_like(gated, WEB, "policy-deleted-while-held")


def test_a_release_that_finds_no_room(gated, client):
    for name in ("member1", "member2"):
        members.join(client, name, allocatable={"cpu": "64"})
    on_two = DIVIDED | {"clusterAffinity": {"clusterNames": ["member1", "member2"]}}
    submit(gated, manifests.job("train", 2, {"cpu": "1", "nvidia.com/gpu": "1"}), on_two)
    gated.binding("train-job")
    # Karmada's priority gate, which the stand-in lacks, was on for this recording.
    change = {"spec": {"suspension": {"scheduling": False}, "schedulePriority": {"priority": 1000}}}
    client.patch(paths.binding(gated.name, "train-job"), change)
    assert_like(gated, "train-job", "released-unschedulable")


def test_a_deployment_shrinks_and_stops_in_place(space):
    submit(space, manifests.deployment("web", 6, CPU))
    stop(space, WEB, 1)
    assert_runs_like(space, WEB, "deployment-shrunk")
    space.edit_binding(WEB, clusters=[{"name": "member1"}, {"name": "member2"}])
    assert_runs_like(space, WEB, "deployment-stopped")


def test_a_duplicated_deployment_stops_in_place(space):
    submit(space, manifests.deployment("web", 6, CPU), {})
    stop(space, WEB)
    assert_runs_like(space, WEB, "duplicated-stopped")


def test_a_statefulset_shrinks_at_once_and_not_pod_by_pod(space):
    database = with_pods("StatefulSet", "db", CPU)
    database["spec"]["replicas"] = 6
    submit(space, database, ON_ONE)
    stop(space, "db-statefulset", 1)
    shrunk = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas", "updatedReplicas"), 1)
    assert_runs_like(
        space, "db-statefulset", "statefulset-shrinking", **shrunk, currentReplicas=None, observedGeneration=2
    )


def test_raised_requests_stay_off_the_members_while_dispatching_is_held(space, client):
    submit(space, manifests.deployment("web", 4, CPU))
    space.running(WEB)
    space.suspend(WEB)
    client.patch(space.policy_path("web"), {"spec": {"suspension": {"dispatching": True}}})
    before = space.binding(WEB, lambda each: "dispatching" in each["spec"]["suspension"])
    client.patch(space.path("Deployment", "web"), manifests.deployment("web", 4, {"cpu": "3"}))
    assert_runs_like(space, WEB, "request-raised-dispatching-held")
    assert reports(space.find(WEB)) == reports(before)


def test_pods_that_never_become_ready(space):
    for manifest in (manifests.deployment("web", 2, CPU), manifests.job("etl", 2, CPU)):
        manifest["metadata"]["annotations"] = {NEVER_READY: "true"}
        submit(space, manifest)
    assert_runs_like(space, WEB, "deployment-never-ready")
    assert_runs_like(space, JOB, "job-never-ready")


def test_a_job_reports_its_ready_and_terminating_pods_only_with_a_reflection(space, reflected, client):
    submit(space, manifests.job("etl", 2, CPU, annotations={NEVER_READY: "true"}), ON_ONE)
    assert_runs_like(space, JOB, "job-never-ready-with-reflection")
    job_readiness.remove(client)
    assert_runs_like(space, JOB, "job-never-ready-with-reflection", ready=None, terminating=None)


def long_job(pods):
    job = manifests.job("etl", pods, CPU)
    job["spec"]["completions"] = 40
    return job


def test_a_job_on_one_cluster_keeps_its_progress_until_it_is_removed(space):
    submit(space, long_job(2), ON_ONE)
    space.running(JOB)
    space.succeed(JOB, 4)
    stop(space, JOB)
    assert_runs_like(space, JOB, "job-stopped")
    space.edit_binding(JOB, clusters=None)
    assert_runs_like(space, JOB, "job-removed")


def test_a_job_on_two_clusters_stops_only_by_its_own_field(space, client):
    submit(space, long_job(4))
    before = space.running(JOB)["spec"]["clusters"]
    space.succeed(JOB, 4)
    space.settle()
    stop(space, JOB)
    assert_runs_like(space, JOB, "job-on-two-clusters-refuses")
    space.edit_binding(JOB, clusters=before)
    client.patch(space.path("Job", "etl"), {"spec": {"suspend": True}})
    assert_runs_like(space, JOB, "job-suspended-by-its-field")


def test_a_job_born_suspended(space):
    submit(space, manifests.job("etl", 1, CPU, suspend=True))
    assert_runs_like(space, JOB, "job-born-suspended")


def test_a_cronjob_goes_to_every_cluster_but_makes_no_runs(space):
    submit(space, with_pods("CronJob", "nightly"))
    assert_runs_like(space, "nightly-cronjob", "cronjob", lastScheduleTime=None, lastSuccessfulTime=None)


def test_a_placement_that_matches_nothing_ends_the_retries(space, client):
    for name in ("member1", "member2"):
        members.join(client, name, allocatable={"cpu": "64"})
    submit(space, manifests.job("etl", 1, {"nvidia.com/gpu": "4"}), ON_ONE)
    space.binding(JOB, lambda each: verdicts(each.get("status")))
    nowhere = {"clusterAffinity": {"clusterNames": ["-none-"]}}
    space.edit_binding(JOB, suspension={"scheduling": True}, placement=nowhere)
    assert_runs_like(space, JOB, "unplaced-retries-ended")


def test_a_member(new_space, client):
    recorded = json.loads((RECORDED / "cluster.json").read_text())
    ours = client.get(f"{paths.CLUSTERS}/member1")
    assert ours["spec"].items() <= recorded["spec"].items()
    assert verdicts(ours["status"]).items() <= verdicts(recorded["status"]).items()
    assert ours["status"]["nodeSummary"] == recorded["status"]["nodeSummary"]
    assert ours["status"]["resourceSummary"].items() <= recorded["status"]["resourceSummary"].items()
