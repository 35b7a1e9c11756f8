"""What a binding is charged and what it wants."""

import json

import pytest

from queues.core.objects.binding import APPLIED
from queues.core.objects.kinds import Ending, Interpreted, Kinds, Rule
from tests.builders import COMPLETE, DIVIDED, DUPLICATED, binding, cluster, component
from tests.core.contexts import figures, judged, members, outcome

CPU = {"cpu": "1"}


def cpus(count):
    return {"cpu": str(count), "pods": str(count)} if count else {}


@pytest.mark.parametrize(
    ("given", "charged", "wants"),
    [
        pytest.param({}, 0, 4, id="new"),
        pytest.param({"on": {"member1": 1, "member2": 2}}, 3, 1, id="scale-up held"),
        pytest.param({"on": {"member1": 6}}, 6, 0, id="scale-down while held"),
        pytest.param({"suspended": False}, 4, 0, id="released, not yet scheduled"),
        pytest.param({"suspended": False, "on": {"member1": 4}}, 4, 0, id="running"),
        pytest.param({"suspended": False, "scheduled": False}, 4, 0, id="unschedulable"),
        pytest.param(
            {"scheduled": False, "on": {"member1": 1}}, 4, 0, id="suspended, but the scheduler retries"
        ),
        pytest.param({"suspended": False, "policy": False}, 0, 0, id="ignored by the scheduler"),
        pytest.param(
            {"policy": False, "scheduled": False, "on": {"member1": 1}}, 1, 3, id="no longer retried"
        ),
    ],
)
def test_four_divided_replicas(given, charged, wants):
    assert figures(judged(binding(replicas=4, requests=CPU, **given))) == (cpus(charged), cpus(wants))


def test_a_released_scale_up_is_charged_in_full_before_the_scheduler_has_seen_it():
    raw = binding(kind="Deployment", replicas=10, requests=CPU, suspended=False, on={"member1": 4})
    raw["metadata"]["generation"] += 1

    evaluation = judged(raw)

    assert (evaluation.state, *figures(evaluation)) == ("released", cpus(10), {})


def test_replicas_without_requests_count_as_pods():
    assert figures(judged(binding(replicas=3))) == ({}, {"pods": "3"})


def test_pods_that_still_run_are_charged_after_a_workload_without_requests_goes_to_zero():
    evaluation = judged(binding(kind="Deployment", replicas=0, on={"member1": 4}))

    assert (outcome(evaluation), *figures(evaluation)) == ("RELEASE", {"pods": "4"}, {})


FLEET = members(
    cluster("a", labels={"tier": "gpu"}, region="east", zones=["e1", "e2"]),
    cluster("b", labels={"tier": "gpu"}, region="west"),
    cluster("c", region="west"),
    cluster("tainted", taints=[{"key": "spot", "value": "yes", "effect": "NoSchedule"}]),
    cluster("leaving", terminating=True),
)


def where(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


@pytest.mark.parametrize(
    ("placement", "copies"),
    [
        (DUPLICATED, 3),
        ({"replicaScheduling": {"replicaSchedulingType": "Duplicated"}}, 3),
        (DIVIDED, 1),
        ({"clusterAffinity": {"clusterNames": ["a", "b", "absent"]}}, 2),
        ({"clusterAffinity": {"clusterNames": ["absent"]}}, 1),
        ({"clusterAffinity": {"exclude": ["a"]}}, 2),
        ({"clusterAffinity": {"labelSelector": {"matchLabels": {"tier": "gpu"}}}}, 2),
        ({"clusterAffinity": {"fieldSelector": where("region", "NotIn", "east")}}, 2),
        ({"clusterAffinity": {"fieldSelector": where("zone", "NotIn", "e2")}}, 2),
        ({"clusterAffinities": [{"clusterNames": ["a"]}, {"clusterNames": ["b", "c"]}]}, 2),
        (
            {"clusterAffinities": [{"clusterNames": ["a"], "overflowAffinities": [{"clusterNames": ["c"]}]}]},
            2,
        ),
        ({"spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 2}]}, 2),
        ({"spreadConstraints": [{"spreadByField": "region", "maxGroups": 1}]}, 1),
        ({"clusterTolerations": [{"key": "spot", "operator": "Exists"}]}, 4),
        ({"clusterTolerations": [{"key": "spot", "value": "no"}]}, 3),
    ],
)
def test_a_duplicated_workload_wants_a_copy_for_each_cluster_that_it_could_get(placement, copies):
    evaluation = judged(binding(replicas=2, requests=CPU, placement=placement), members=FLEET)

    assert figures(evaluation) == ({}, cpus(2 * copies))


@pytest.mark.parametrize(
    ("applied", "wants"), [(DUPLICATED, 4), ({"clusterAffinity": {"exclude": ["c"]}}, 1)]
)
def test_a_duplicated_workload_wants_no_fewer_copies_than_it_has_unless_it_moves(applied, wants):
    annotations = {APPLIED: json.dumps(applied)}
    raw = binding(
        replicas=3, requests=CPU, placement=DUPLICATED, on={"a": 1, "b": 1}, annotations=annotations
    )

    assert figures(judged(raw, members=members("a", gone=None))) == (cpus(2), cpus(wants))


def test_components_are_summed_and_placed_whole_on_each_cluster():
    parts = [component(1, cpu="1"), component(3, cpu="2")]
    new = binding(kind="PyTorchJob", replicas=0, components=parts)
    placed = binding(kind="PyTorchJob", replicas=0, components=parts, suspended=False, on={"a": 0, "b": 0})

    assert figures(judged(new)) == ({}, {"cpu": "21", "pods": "12"})
    assert figures(judged(placed)) == ({"cpu": "14", "pods": "8"}, {})


def test_huge_components_do_not_overflow():
    parts = [component(1, **{"nvidia.com/gpu": str(2**63 - 1)})] * 2

    assert judged(binding(kind="PyTorchJob", replicas=0, components=parts)).account.wants[
        "nvidia.com/gpu"
    ] == 3 * (2**64 - 2)


def condition(name, status="True"):
    return {"conditions": [{"type": name, "status": status}]}


@pytest.mark.parametrize(
    ("api_version", "kind", "status", "ended"),
    [
        ("batch/v1", "Job", COMPLETE, True),
        ("batch/v1", "Job", condition("Failed"), True),
        ("batch/v1", "Job", condition("Complete", "False"), False),
        ("batch/v1", "Job", condition("FailureTarget"), False),
        ("batch/v1", "Job", {}, False),
        ("v1", "Pod", {"phase": "Succeeded"}, True),
        ("kubeflow.org/v1", "PyTorchJob", condition("Succeeded"), True),
        ("kubeflow.org/v1", "TFJob", condition("Failed"), True),
        ("kubeflow.org/v2beta1", "MPIJob", condition("Succeeded"), True),
        ("kubeflow.org/v1", "PyTorchJob", condition("Restarting"), False),
        ("batch.volcano.sh/v1alpha1", "Job", {"state": {"phase": "Completed"}}, True),
        ("batch.volcano.sh/v1alpha1", "Job", {"state": {"phase": "Completing"}}, False),
        ("batch.volcano.sh/v1alpha1", "Job", COMPLETE, False),
        ("ray.io/v1", "RayJob", {"jobDeploymentStatus": "Complete"}, True),
        ("ray.io/v1", "RayJob", {"jobDeploymentStatus": "Retrying", "jobStatus": "FAILED"}, False),
        (
            "sparkoperator.k8s.io/v1beta2",
            "SparkApplication",
            {"applicationState": {"state": "COMPLETED"}},
            True,
        ),
        (
            "sparkoperator.k8s.io/v1beta2",
            "SparkApplication",
            {"applicationState": {"state": "FAILING"}},
            False,
        ),
        ("argoproj.io/v1alpha1", "Workflow", {"phase": "Error"}, True),
        ("argoproj.io/v1alpha1", "Workflow", {"phase": "Running"}, False),
        ("apps/v1", "Deployment", COMPLETE, False),
    ],
)
def test_a_job_that_has_ended_is_charged_nothing(api_version, kind, status, ended):
    raw = binding(
        api_version=api_version, kind=kind, requests=CPU, suspended=False, on={"a": 1}, statuses={"a": status}
    )

    evaluation = judged(raw)

    assert (evaluation.state, figures(evaluation)[0]) == (("finished", {}) if ended else ("running", cpus(1)))


def test_a_job_is_charged_only_where_it_has_not_ended():
    raw = binding(replicas=5, requests=CPU, suspended=False, on={"a": 2, "b": 3}, statuses={"a": COMPLETE})

    assert figures(judged(raw)) == (cpus(3), {})


def test_a_job_with_no_clusters_has_not_ended():
    assert (
        judged(binding(requests=CPU, suspended=False, statuses={"a": COMPLETE}, scheduled=False)).state
        == "released"
    )


def test_an_operators_rule_ends_a_kind_that_was_a_service():
    raw = binding(
        api_version="lab.example/v1",
        kind="Assay",
        suspended=False,
        on={"a": 1},
        statuses={"a": {"stage": "Done"}},
    )
    kinds = Kinds(rules={"Assay.lab.example": Rule(ending=Ending(path="stage", values=("Done",)))})

    assert (judged(raw).state, judged(raw).service) == ("running", True)
    assert (judged(raw, kinds=kinds).state, judged(raw, kinds=kinds).service) == ("finished", False)


@pytest.mark.parametrize(("revised", "charged", "wants"), [(True, 2, 3), (False, 5, 0)])
def test_growth_is_charged_at_once_if_karmada_cannot_rewrite_the_count(revised, charged, wants):
    raw = binding(api_version="lab.example/v1", kind="Rig", replicas=5, requests=CPU, on={"a": 2})
    patterns = frozenset({("lab.example", "Rig")})
    kinds = Kinds(interpreted=Interpreted(patterns, patterns if revised else frozenset()))

    assert figures(judged(raw, kinds=kinds)) == (cpus(charged), cpus(wants))


def test_a_binding_that_is_being_deleted_keeps_what_runs_and_wants_nothing():
    raw = binding(kind="Deployment", replicas=5, requests=CPU, on={"a": 2})
    raw["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"

    assert (outcome(judged(raw)), *figures(judged(raw))) == ("NONE", cpus(2), {})


def test_the_federation_offers_what_its_ready_clusters_have():
    fleet = members(
        cluster("a", allocatable={"cpu": "4"}),
        cluster("b", allocatable={"cpu": "2", "memory": "1Ki"}),
        cluster("down", ready=False, allocatable={"cpu": "8", "nvidia.com/gpu": "8"}),
    )

    assert fleet.allocatable() == {"cpu": 6000, "memory": 1024, "nvidia.com/gpu": 0, "pods": 0}
