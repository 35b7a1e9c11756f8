import pytest

from queues.karmada import paths
from queues.sandbox import manifests, members
from queues.sandbox.placement import place
from tests.sandbox.support import DIVIDED, MEMBER, ON_ONE, SMALL, is_running, placed, until, verdicts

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


PARTS = [{"name": name, "replicas": 2, "replicaRequirements": asking(cpu="20")} for name in "ab"]


def test_components_go_whole_to_every_cluster_however_small_but_not_to_one_that_joins(space, client):
    space.hand_made("widget", components=PARTS)
    assert placed(space.running("widget")) == {"member1": None, "member2": None}
    members.join(client, "member3", allocatable=MEMBER)
    space.settle()
    assert placed(space.find("widget")) == {"member1": None, "member2": None}


def test_components_that_ask_for_one_cluster_wait_for_one_that_holds_them_all(space, client):
    space.hand_made("widget", components=PARTS, placement=ON_ONE)
    assert refused(space, "widget") == ("False", "Unschedulable")
    members.join(client, "large", allocatable={"cpu": "100"})
    assert placed(space.running("widget")) == {"large": None}


def test_a_training_job_has_no_size_and_goes_to_every_cluster(space):
    space.create(manifests.pytorch_job("torch", 3, SMALL))
    binding = space.running("torch-pytorchjob")
    assert not binding["spec"].keys() & {"replicas", "replicaRequirements", "components"}
    assert placed(binding) == {"member1": None, "member2": None}


def member(name, region=None, *, effect=None, serves="Widget"):
    taints = [{"key": "gpu", "value": "a100", "effect": effect}] if effect else []
    status = {
        "conditions": [{"type": "Ready", "status": "True"}],
        "apiEnablements": [{"groupVersion": "example.com/v1", "resources": [{"kind": serves}]}],
    }
    return {"metadata": {"name": name}, "spec": {"region": region, "taints": taints}, "status": status}


def chosen(clusters, placement, on=()):
    resource = {"apiVersion": "example.com/v1", "kind": "Widget"}
    spec = {"resource": resource, "placement": placement, "clusters": [{"name": name} for name in on]}
    return [each["name"] for each in place({"metadata": {"name": "w"}, "spec": spec}, clusters).clusters]


@pytest.mark.parametrize(
    ("toleration", "on", "expected"),
    [
        ({"key": "other", "operator": "Exists"}, [], ["soft"]),
        ({"key": "gpu", "value": "h100"}, [], ["soft"]),
        ({"key": "gpu", "value": "a100", "effect": "NoExecute"}, [], ["soft"]),
        ({"key": "gpu", "value": "a100"}, [], ["soft", "tainted"]),
        ({"operator": "Exists"}, [], ["soft", "tainted"]),
        ({"key": "other"}, ["bare", "tainted"], ["bare", "soft", "tainted"]),
    ],
)
def test_a_taint_or_a_missing_api_keeps_out_only_what_is_not_there_yet(toleration, on, expected):
    clusters = [
        member("bare", serves="Other"),
        member("soft", effect="PreferNoSchedule"),
        member("tainted", effect="NoSchedule"),
    ]
    assert chosen(clusters, {"clusterTolerations": [toleration]}, on) == expected


@pytest.mark.parametrize(
    ("regions", "clusters", "expected"),
    [
        ((2, 2), None, "ew"),
        ((2, 2), (1, 3), "eew"),
        ((1, 1), (1, 3), "ee"),
        ((3, 3), None, ""),
        ((2, 2), (4, 4), ""),
    ],
)
def test_a_spread_by_region_takes_one_cluster_of_each_unless_it_asks_for_more(regions, clusters, expected):
    known = [member("e1", "east"), member("e2", "east"), member("w1", "west"), member("nowhere")]
    constraints = [
        {"spreadByField": field, "minGroups": limits[0], "maxGroups": limits[1]}
        for field, limits in (("region", regions), ("cluster", clusters))
        if limits
    ]
    assert "".join(name[0] for name in chosen(known, {"spreadConstraints": constraints}, ["e1"])) == expected


def test_a_field_selector_picks_a_region():
    selector = {"matchExpressions": [{"key": "region", "operator": "In", "values": ["west"]}]}
    assert chosen(
        [member("e1", "east"), member("w1", "west")], {"clusterAffinity": {"fieldSelector": selector}}
    ) == ["w1"]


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


def test_no_cluster_fit_is_not_retried_while_suspended(space, client):
    space.hand_made("widget", replicas=3, replicaRequirements=asking(cpu="40"))
    refused(space, "widget")
    nowhere = {"clusterAffinity": {"clusterNames": ["absent"]}}
    space.edit_binding("widget", suspension={"scheduling": True}, placement=nowhere)
    space.binding("widget", lambda each: verdicts(each["status"])["Scheduled"][1] == "NoClusterFit")
    space.edit_binding("widget", placement={"clusterAffinity": None})
    members.join(client, "member3", allocatable=MEMBER)
    space.settle()
    assert not placed(space.find("widget"))


@pytest.mark.parametrize("suspended", [False, True])
def test_a_failed_scale_up_that_is_taken_back_keeps_its_stale_condition(space, suspended):
    space.hand_made("widget", replicas=2, replicaRequirements=asking(cpu="40"))
    space.running("widget")
    space.edit_binding("widget", replicas=3)
    space.binding("widget", lambda each: verdicts(each["status"])["Scheduled"][0] == "False")
    space.edit_binding("widget", replicas=2, suspension={"scheduling": suspended})
    space.running("widget")
    space.settle()
    binding = space.find("widget")
    assert placed(binding) == {"member1": 1, "member2": 1}
    assert verdicts(binding["status"])["Scheduled"] == ("False", "Unschedulable")


def test_divided_work_stays_on_a_member_that_stops_matching_until_its_placement_changes(space, client):
    space.hand_made(
        "widget", replicas=4, placement=DIVIDED | {"clusterAffinity": {"labelSelector": NOT_EAST}}
    )
    assert placed(space.running("widget")) == {"member2": 4}
    for name, region in (("member1", "west"), ("member2", "east")):
        client.patch(f"{paths.CLUSTERS}/{name}", {"metadata": {"labels": {"region": region}}})
    space.settle()
    assert placed(space.find("widget")) == {"member2": 4}
    space.edit_binding(
        "widget", placement={"clusterAffinity": {"labelSelector": None, "exclude": ["member2"]}}
    )
    assert placed(space.running("widget")) == {"member1": 4}


def test_divided_work_leaves_a_terminating_member(space, client):
    space.hand_made("widget", replicas=4)
    space.running("widget")
    path = f"{paths.CLUSTERS}/member2"
    client.patch(path, {"metadata": {"finalizers": ["example.com/stay"]}})
    try:
        members.leave(client, "member2")
        space.binding("widget", lambda each: placed(each) == {"member1": 4})
    finally:
        client.patch(path, {"metadata": {"finalizers": None}})
