import pytest

from queues.core.objects.clusters import read_cluster, read_placement
from tests.builders import cluster
from tests.core.contexts import members

DEPLOYMENT, RAY = ("apps/v1", "Deployment"), ("ray.io/v1", "RayJob")
TAINT = [{"key": "maintenance", "effect": "NoSchedule"}]
ANYWHERE = read_placement({})


def member(name, *, apis=(), nodes=None, **options):
    raw = cluster(name, **options)
    raw["status"]["apiEnablements"] = [{"groupVersion": v, "resources": [{"kind": kind}]} for v, kind in apis]
    raw["status"]["nodeSummary"] = nodes
    return raw


def spread(scheduling=None, **fields):
    constraints = [
        {"spreadByField": name, "minGroups": least, "maxGroups": most}
        for name, (least, most) in fields.items()
    ]
    return read_placement({"spreadConstraints": constraints, "replicaScheduling": scheduling})


def test_a_cluster_that_lacks_the_api_or_is_tainted_is_reached_only_if_the_workload_is_on_it():
    fleet = members(
        member("both", apis=[DEPLOYMENT, RAY]),
        member("plain", apis=[DEPLOYMENT]),
        member("tainted", apis=[DEPLOYMENT, RAY], taints=TAINT),
        member("leaving", apis=[RAY], terminating=True),
    )
    assert fleet.reach(ANYWHERE, api=DEPLOYMENT).clusters == {"both", "plain"}
    assert fleet.reach(ANYWHERE, api=RAY).clusters == {"both"}
    assert fleet.reach(ANYWHERE, api=RAY, placed=["plain", "tainted", "leaving"]).most == 3
    assert fleet.reach(ANYWHERE, api=RAY, placed=["tainted"], barred=["both"]).clusters == {"tainted"}


def test_a_cluster_that_has_reported_nothing_yet_is_counted():
    assert members("new").reach(ANYWHERE, api=RAY) == ({"new"}, 1, 1)


@pytest.mark.parametrize(
    ("placement", "most"),
    [
        (spread(), 7),
        (spread(cluster=(1, 2)), 2),
        (spread(cluster=(8, 9)), 0),
        (spread(region=(1, 1), cluster=(1, 9)), 3),
        (spread(region=(1, 3), cluster=(1, 9)), 3),
        (spread(region=(2, 2), cluster=(1, 9)), 5),
        (spread(region=(1, 3), cluster=(4, 9)), 6),
        (spread(region=(3, 3), cluster=(1, 2)), 3),
        (spread(region=(1, 1), cluster=(4, 9)), 0),
        (spread(region=(4, 4), cluster=(1, 9)), 0),
        (spread(zone=(1, 1), cluster=(1, 9)), 1),
        (spread(provider=(1, 1), cluster=(1, 9)), 0),
        (
            spread(
                {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"}, cluster=(1, 1)
            ),
            7,
        ),
    ],
)
def test_spread_constraints_bound_the_clusters(placement, most):
    regional = [cluster(name, region=name[0]) for name in ("a1", "a2", "a3", "b1", "b2", "c1")]
    assert members(*regional, cluster("zoned", zones=["z1"])).choices(placement) == most


@pytest.mark.parametrize(("operator", "reached"), [("In", {"wide"}), ("NotIn", {"other", "none"})])
def test_one_shared_zone_is_a_match(operator, reached):
    fleet = members(cluster("wide", zones=["z1", "z2"]), cluster("other", zones=["z3"]), "none")
    selector = {"matchExpressions": [{"key": "zone", "operator": operator, "values": ["z1"]}]}
    assert fleet.reach(read_placement({"clusterAffinity": {"fieldSelector": selector}})).clusters == reached


def test_nodes_are_counted_on_the_largest_clusters_that_could_be_chosen():
    fleet = members(*(member(f"m{n}", nodes={"totalNum": n, "readyNum": 1}) for n in (2, 5, 3)))
    assert (fleet.reach(ANYWHERE).nodes, fleet.reach(spread(cluster=(1, 2))).nodes) == (10, 8)
    assert (fleet.nodes("m5"), read_cluster(member("empty", nodes={})).nodes) == (5, 0)


def test_only_usable_room_is_offered():
    fleet = members(
        member("ailing", allocatable={"cpu": "8"}, nodes={"totalNum": 4, "readyNum": 3}),
        member("dead", allocatable={"cpu": "8"}, nodes={"totalNum": 4}),
        member("tainted", allocatable={"cpu": "8", "nvidia.com/gpu": "8"}, taints=TAINT),
    )
    assert fleet.allocatable() == {"cpu": 6000, "memory": 0, "nvidia.com/gpu": 0, "pods": 0}
