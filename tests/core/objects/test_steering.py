import orjson
import pytest

from queues.core.objects import steering
from queues.core.objects.clusters import Cluster, Members, read_placement
from queues.core.objects.steering import UNSTEERED, Steering
from tests.worker.memory_karmada import merged

GPU = {"key": "gpu", "operator": "Exists"}
PLACEMENTS = [
    {},
    {"clusterAffinity": {"clusterNames": ["a", "b"], "exclude": ["c"]}},
    {"clusterAffinity": {"labelSelector": {"matchLabels": {"tier": "1"}}}},
    {"clusterAffinity": {"labelSelector": {"matchExpressions": [GPU]}}},
    {"clusterAffinities": [{"affinityName": "x", "overflowAffinities": [{"affinityName": "y"}]}]},
]
STEERINGS = [Steering(frozenset("a")), Steering(nowhere=True), Steering(frozenset("ab")), UNSTEERED]


@pytest.mark.parametrize("own", PLACEMENTS)
def test_each_steering_replaces_the_last_and_none_leaves_the_policys_own(own):
    placement = own
    for wanted in STEERINGS:
        placement = merged(placement, steering.merge_patch(steering.split(placement)[0], wanted))
        stripped, found = steering.split(placement)
        assert (orjson.loads(stripped), found) == (own, wanted)
    assert placement == own


@pytest.mark.parametrize("own", PLACEMENTS)
def test_karmada_would_obey_it(own):
    members = Members(Cluster(name, labels={"tier": "1", "gpu": "h100"}) for name in "ab")

    def reach(wanted):
        placement = merged(own, steering.merge_patch(orjson.dumps(own), wanted))
        # Renamed, our additions are read as a policy's own would be.
        as_written = orjson.dumps(placement).replace(b"karmada-queues", b"other")
        return members.reach(read_placement(orjson.loads(as_written))).clusters

    assert [reach(each) for each in STEERINGS] == [{"b"}, set(), set(), {"a", "b"}]
