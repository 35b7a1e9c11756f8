import pytest

from queues.karmada import paths
from queues.sandbox import manifests, members
from tests.sandbox.support import DIVIDED, MEMBER, SMALL, is_running, placed, until, verdicts

WEB = "web-deployment"
AGGREGATED = {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Aggregated"}
NOT_EAST = {"matchExpressions": [{"key": "region", "operator": "NotIn", "values": ["east"]}]}


def asking(**requests):
    return {"resourceRequest": requests}


def refused(space, name):
    binding = space.binding(name, lambda each: verdicts(each.get("status")).get("Scheduled"))
    assert "schedulerObservedGeneration" not in binding["status"]
    return verdicts(binding["status"])["Scheduled"]


@pytest.mark.parametrize(
    ("placement", "expected"),
    [
        (DIVIDED, {"member1": 2, "member2": 2}),
        ({}, {"member1": 4, "member2": 4}),
        ({"replicaScheduling": {"replicaSchedulingType": "Duplicated"}}, {"member1": 4, "member2": 4}),
        (DIVIDED | {"clusterAffinity": {"clusterNames": ["member2", "absent"]}}, {"member2": 4}),
        ({"clusterAffinity": {"labelSelector": {"matchLabels": {"region": "east"}}}}, {"member1": 4}),
        ({"clusterAffinity": {"labelSelector": NOT_EAST}}, {"member2": 4}),
        ({"clusterAffinity": {"exclude": ["member2"]}}, {"member1": 4}),
        (
            {"clusterAffinities": [{"clusterNames": ["absent"]}, {"clusterNames": ["member2"]}]},
            {"member2": 4},
        ),
    ],
)
def test_the_placement_decides_where_replicas_go(space, placement, expected):
    space.hand_made("widget", replicas=4, placement=placement)
    assert placed(space.running("widget")) == expected


@pytest.mark.parametrize(
    "placement",
    [
        {"replicaScheduling": AGGREGATED},
        {"spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 1}]},
    ],
)
def test_a_placement_can_ask_for_one_cluster(space, placement):
    space.hand_made("widget", replicas=4, placement=placement)
    assert list(placed(space.running("widget")).values()) == [4]


def test_components_go_to_one_cluster_that_holds_them_all(space, client):
    members.join(client, "large", allocatable={"cpu": "100"})
    parts = [{"name": name, "replicas": 2, "replicaRequirements": asking(cpu="20")} for name in "ab"]
    space.hand_made("widget", components=parts)
    assert placed(space.running("widget")) == {"large": None}


def test_a_cluster_scoped_binding_is_scheduled(space, client):
    metadata = {"name": "role", "labels": {"binding.karmada.io/managed-by": "someone"}}
    body = {"apiVersion": "work.karmada.io/v1alpha2", "kind": "ClusterResourceBinding", "metadata": metadata}
    client.create(paths.CLUSTER_BINDINGS, body | {"spec": {"placement": {}}})
    until(lambda: is_running(client.get(paths.binding("-", "role"))))
    client.delete(paths.CLUSTER_BINDINGS)


def test_suspended_unowned_and_malformed_bindings_stay_as_they_are(space):
    made = [
        space.hand_made("suspended", replicas=1, suspension={"scheduling": True}),
        space.hand_made("unowned", replicas=1, metadata={"labels": {}}),
        space.hand_made("malformed", replicas="many", clusters=7),
    ]
    space.settle()
    assert [space.find(each["metadata"]["name"]) for each in made] == made


def test_a_held_binding_neither_grows_nor_shrinks_until_released(gated):
    gated.create(manifests.deployment("web", 4, SMALL))
    gated.release(WEB)
    for replicas in (10, 2):
        gated.scale("web", replicas)
        gated.settle()
        assert placed(gated.find(WEB)) == {"member1": 2, "member2": 2}
    assert placed(gated.release(WEB)) == {"member1": 1, "member2": 1}


def test_zero_with_requests_leaves_the_members(space):
    space.create(manifests.deployment("web", 4, SMALL))
    space.running(WEB)
    space.scale("web", 0)
    assert "clusters" not in space.running(WEB)["spec"]


def test_a_joining_member_gets_what_has_no_size_unless_it_is_parked(space, client):
    space.create(manifests.config_map("conf", {}))
    for name, replicas in (("bare", 0), ("parked", 0), ("web", 2)):
        space.create(manifests.deployment(name, replicas, None))
        space.running(f"{name}-deployment")
    space.suspend("parked-deployment")
    members.join(client, "member3", allocatable=MEMBER)
    for name in ("conf-configmap", "bare-deployment"):
        space.binding(name, lambda each: placed(each) == dict.fromkeys(("member1", "member2", "member3")))
    space.settle()
    assert placed(space.find("parked-deployment")) == {"member1": None, "member2": None}
    assert placed(space.find(WEB)) == {"member1": 1, "member2": 1}


def test_a_removed_member_is_replaced_unless_the_binding_is_suspended(space, client):
    for name in ("held", "free"):
        space.hand_made(name, replicas=4)
        space.running(name)
    space.suspend("held")
    members.leave(client, "member2")
    space.binding("free", lambda each: placed(each) == {"member1": 4})
    space.settle()
    assert placed(space.find("held")) == {"member1": 2, "member2": 2}


def test_no_matching_cluster_is_no_cluster_fit(space):
    space.hand_made("widget", replicas=1, placement={"clusterAffinity": {"clusterNames": ["absent"]}})
    assert refused(space, "widget") == ("False", "NoClusterFit")


def test_an_unschedulable_binding_is_placed_when_room_comes_even_if_suspended_since(space, client):
    space.hand_made("widget", replicas=3, replicaRequirements=asking(cpu="40"))
    assert refused(space, "widget") == ("False", "Unschedulable")
    space.suspend("widget")
    members.join(client, "member3", allocatable=MEMBER)
    assert placed(space.running("widget")) == {"member1": 1, "member2": 1, "member3": 1}
