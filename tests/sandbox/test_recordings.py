"""Replays what was done to a real Karmada, and compares the bindings with those that it made."""

import contextlib
import json
from pathlib import Path

import pytest

from queues.karmada import paths
from queues.sandbox import manifests, members
from tests.sandbox.support import DIVIDED, MEMBER, SMALL, reports, verdicts

RECORDED = Path(__file__).resolve().parents[3] / "shared/karmada/recorded"
WEB = "web-deployment"

pytestmark = pytest.mark.skipif(not RECORDED.is_dir(), reason=f"no recordings of Karmada in {RECORDED}")


def shape(binding):
    """All but names, ids, times and wording; and the health and status of services, which ran no pods."""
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
            name: (sorted(each["status"]), verdicts(each["status"])) if resource["kind"] == "Job" else None
            for name, each in reports(binding).items()
        },
    }


def assert_like(space, name, recording):
    recorded = json.loads((RECORDED / "bindings" / f"{recording}.json").read_text())
    with contextlib.suppress(AssertionError):  # The comparison below shows what differs.
        space.binding(name, lambda each: shape(each) == shape(recorded))
    space.settle()
    assert shape(space.find(name)) == shape(recorded)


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


def test_a_member(new_space, client):
    recorded = json.loads((RECORDED / "cluster.json").read_text())
    ours = client.get(f"{paths.CLUSTERS}/member1")
    assert ours["spec"].items() <= recorded["spec"].items()
    assert verdicts(ours["status"]).items() <= verdicts(recorded["status"]).items()
    assert ours["status"]["resourceSummary"].items() <= recorded["status"]["resourceSummary"].items()
