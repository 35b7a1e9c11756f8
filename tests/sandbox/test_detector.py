import pytest

from queues.karmada import paths
from queues.sandbox import manifests
from queues.sandbox.templates import DEPLOYMENT, JOB, size
from tests.sandbox.support import DIVIDED, SMALL, placed, until, with_pods

WEB = "web-deployment"
POLICY = "propagationpolicy.karmada.io/name"


def test_a_plain_deployment_goes_under_the_built_in_policy(space):
    source = space.create(manifests.deployment("web", 4, SMALL))["metadata"]
    binding = space.running(WEB)
    assert binding["metadata"]["annotations"]["clusterpropagationpolicy.karmada.io/name"] == "sandbox"
    assert binding["metadata"]["ownerReferences"][0]["uid"] == source["uid"]
    assert binding["spec"]["resource"] == {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        **{field: source[field] for field in ("namespace", "name", "uid", "resourceVersion")},
    }
    assert binding["spec"]["placement"] == DIVIDED
    assert binding["spec"]["replicaRequirements"] == {"resourceRequest": SMALL}


@pytest.mark.parametrize(("kind", "replicas"), [("StatefulSet", 2), ("DaemonSet", None), ("CronJob", None)])
def test_only_some_kinds_have_a_size(space, kind, replicas):
    space.create(with_pods(kind, "thing"))
    spec = space.binding(f"thing-{kind.lower()}")["spec"]
    assert (spec.get("replicas"), "replicaRequirements" in spec) == (replicas, replicas is not None)


def test_limits_stand_for_missing_requests_and_init_containers_do_not_add_up():
    web = manifests.deployment("web", 1, None)
    web["spec"]["template"]["spec"] = {
        "containers": [
            {"resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "4", "memory": "1Gi"}}},
            {"resources": {"limits": {"cpu": "500m"}}},
        ],
        "initContainers": [
            {"restartPolicy": "Always", "resources": {"requests": {"cpu": "1", "memory": "2Gi"}}}
        ],
    }
    assert size(DEPLOYMENT, web)["replicaRequirements"]["resourceRequest"] == {
        "cpu": "1500m",
        "memory": "2Gi",
    }


def test_pod_level_resources_are_ignored():
    web = manifests.deployment("web", 1, None)
    web["spec"]["template"]["spec"]["resources"] = {"requests": {"cpu": "2"}}
    assert size(DEPLOYMENT, web) == {"replicas": 1}


@pytest.mark.parametrize("changed", ["workload", "policy"])
def test_replicas_and_dispatching_are_reset_only_when_the_workload_or_policy_changes(space, client, changed):
    own = {"dispatchingOnClusters": {"clusterNames": ["member2"]}}
    space.policy("web", {"kind": "Deployment", "name": "web"}, suspension=own)
    space.create(manifests.deployment("web", 4, SMALL))
    space.binding(WEB, placed)
    held = {"scheduling": True, "dispatching": True, "dispatchingOnClusters": {"clusterNames": ["other"]}}
    edited = space.edit_binding(WEB, replicas=2, suspension=held)
    space.settle()
    assert space.find(WEB)["spec"] == edited["spec"]
    if changed == "workload":
        client.patch(space.path("Deployment", "web"), {"metadata": {"labels": {"a": "b"}}})
    else:
        client.patch(space.policy_path("web"), {"spec": {"priority": 1}})
    binding = space.binding(WEB, lambda each: each["spec"]["replicas"] == 4)
    assert binding["spec"]["suspension"] == own | {"scheduling": True}


def test_a_job_is_no_wider_than_its_completions():
    job = manifests.job("etl", 5, None)
    job["spec"]["completions"] = 2
    assert size(JOB, job) == {"replicas": 2}


def test_system_namespaces_are_skipped(space, new_space):
    system = new_space("karmada-system")
    system.create(manifests.deployment("web", 1, None))
    space.settle()
    assert system.find(WEB) is None


def test_an_update_keeps_what_others_wrote(space, client):
    space.create(manifests.deployment("web", 4, SMALL))
    space.running(WEB)
    space.suspend(WEB)
    client.patch(
        paths.binding(space.name, WEB), {"metadata": {"annotations": {"karmada-queues/queue": "q1"}}}
    )
    binding = space.scale("web", 0)
    assert "replicas" not in binding["spec"]
    assert binding["spec"]["suspension"] == {"scheduling": True}
    assert binding["metadata"]["annotations"]["karmada-queues/queue"] == "q1"
    assert placed(binding) == {"member1": 2, "member2": 2}


def test_a_label_change_reaches_the_binding_and_a_status_change_does_not(space, client):
    space.create(manifests.deployment("web", 1, SMALL))
    before, path = space.running(WEB), space.path("Deployment", "web")
    client.patch(f"{path}/status", {"status": {"collisionCount": 1}})
    space.settle()
    assert space.find(WEB) == before
    version = client.patch(path, {"metadata": {"labels": {"a": "b"}}})["metadata"]["resourceVersion"]
    space.binding(WEB, lambda each: each["spec"]["resource"]["resourceVersion"] == version)


def test_a_deleted_job_goes_with_its_binding_and_its_name_can_be_used_again(space, client):
    space.create(manifests.job("etl", 1, SMALL))
    first = space.binding("etl-job")["metadata"]["uid"]
    client.delete(space.path("Job", "etl"))
    space.create(manifests.job("etl", 1, SMALL))
    space.binding("etl-job", lambda each: each["metadata"]["uid"] != first)
    client.delete(space.path("Job", "etl"), propagationPolicy="Foreground")
    until(lambda: space.find("etl-job") is None)


def test_a_deleted_namespace_goes_with_all_that_it_holds(space, client):
    space.create(manifests.deployment("web", 1, SMALL))
    space.hand_made("widget")
    client.delete(f"{paths.NAMESPACES}/{space.name}")
    until(lambda: client.find(f"{paths.NAMESPACES}/{space.name}") is None)
    assert client.find(space.path("Deployment", "web")) is space.find("widget") is None


def test_a_hand_made_binding_is_scheduled_and_not_deleted(space):
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "u", "controller": True}
    space.hand_made(WEB, metadata={"ownerReferences": [owner]}, replicas=2)
    space.settle()
    assert placed(space.running(WEB)) == {"member1": 1, "member2": 1}


def test_the_closest_policy_claims_a_workload(space, new_space):
    new_space().policy("elsewhere", {"kind": "Deployment"}, priority=9)
    space.policy("by-kind", {"kind": "Deployment"})
    space.policy("by-label", {"kind": "Deployment", "labelSelector": {"matchLabels": {"tier": "web"}}})
    space.policy("by-name", {"kind": "Deployment", "name": "named"})
    for name, tier, policy in (("named", "web", "by-name"), ("a", "web", "by-label"), ("b", "db", "by-kind")):
        space.create(manifests.deployment(name, 1, None, labels={"tier": tier}))
        assert space.binding(f"{name}-deployment")["metadata"]["annotations"][POLICY] == policy


def test_a_later_policy_takes_over_from_the_built_in_one_only(space):
    space.create(manifests.deployment("web", 2, None))
    space.running(WEB)
    space.policy("first", {"kind": "Deployment"}, {})
    binding = space.binding(WEB, lambda each: placed(each) == {"member1": 2, "member2": 2})
    assert "clusterpropagationpolicy.karmada.io/permanent-id" not in binding["metadata"]["labels"]
    space.policy("closer", {"kind": "Deployment", "name": "web"})
    assert space.scale("web", 3)["metadata"]["annotations"][POLICY] == "first"


def test_a_binding_outlives_its_policy_and_is_no_longer_scheduled(gated, client):
    gated.policy("web", {"kind": "Deployment", "name": "web"})
    gated.create(manifests.deployment("web", 1, SMALL))
    gated.binding(WEB)
    client.delete(gated.policy_path("web"))
    gated.binding(WEB, lambda each: "annotations" not in each["metadata"])
    gated.suspend(WEB, False)
    gated.settle()
    assert not placed(gated.find(WEB))


def test_a_policy_suspends_dispatching_beside_our_suspension(gated, client):
    gated.policy("web", {"kind": "Deployment", "name": "web"}, suspension={"dispatching": True})
    gated.create(manifests.deployment("web", 1, SMALL))
    assert gated.binding(WEB)["spec"]["suspension"] == {"dispatching": True, "scheduling": True}
    client.patch(gated.policy_path("web"), {"spec": {"suspension": None}})
    gated.binding(WEB, lambda each: each["spec"]["suspension"] == {"scheduling": True})


def test_refused_growth_is_retried_while_the_rest_goes_on(gated, gate):
    gated.create(manifests.deployment("old", 4, SMALL))
    gated.release("old-deployment")
    gate.refusing, gate.refusals = True, 0
    gated.create(manifests.deployment("web", 1, SMALL))
    gated.scale("old", 2)
    until(lambda: gate.refusals > 2)
    assert gated.find(WEB) is None
    gate.refusing = False
    assert gated.binding(WEB)["spec"]["suspension"] == {"scheduling": True}
