import json

import pytest

from queues.models import Cluster
from tests import pools, rows
from tests.api.support import detail, refusal
from tests.pools import GPU

USED = {"cpu": "1500m", GPU: "2", "pods": "1"}
WANTED = {"cpu": "1", GPU: "1", "pods": "1"}


@pytest.fixture(autouse=True)
def gpus(db):
    pools.populate()


def test_a_pool_has_its_clusters_what_they_offer_and_its_use(api):
    Cluster.objects.filter(name="west").update(ready=False)
    assert api.read("pools/h100/") == {
        "name": "h100",
        "selector": "gpu=h100",
        "version": 1,
        "clusters": ["east", "west"],
        "shadowed_clusters": [],
        "usable": {"cpu": "64", GPU: "8"},
        "used": USED,
        "wanted": WANTED,
    }


def test_a_cluster_that_two_pools_match_belongs_to_the_first(api):
    assert api.post("pools/", {"name": "eastern", "selector": "site in (east)"}).json()["clusters"] == [
        "east"
    ]
    assert api.column("pools/", "shadowed_clusters") == [[], [], ["east"]]
    assert api.column("clusters/", "pool") == ["eastern", "a100", "", "h100"]
    assert api.read("clusters/east/")["matching_pools"] == ["eastern", "h100"]


def test_what_was_read_can_be_sent_back_once(api):
    read = api.read("pools/h100/") | {"selector": "site=west"}
    assert api.put("pools/h100/", read).json()["clusters"] == ["west"]
    assert "Someone else changed" in detail(api.put("pools/h100/", read), 409)


def test_refusals_name_the_cause(api):
    assert "named by ml" in detail(api.delete("pools/h100/"), 409)
    assert "no pool named h10" in detail(api.get("pools/h10/"), 404)
    assert refusal(api.post("pools/", {"name": "x"}), "selector")
    assert f"did you mean {GPU}@h100?" in refusal(
        api.patch("queues/ml/", {"capacity": {"gpu@h10": 1}}), "capacity"
    )
    new = {"namespace": "team", "requests": {"cpu@h100": 1}}
    assert "names no pool" in refusal(api.post("what-if/", {"workloads": [new]}), "workloads")


@pytest.mark.parametrize("path", ["queues/ml/", "federation/", "namespaces/team/"])
def test_totals_keep_plain_names_and_have_the_rest_by_pool(api, path):
    found = api.read(path)
    assert (found["used"], found["used_by_pool"], found["wanted"]) == (USED, {"h100": USED}, WANTED)


def test_a_pool_is_named_after_an_at_sign_only_in_limits(api):
    Cluster.objects.filter(name="east").update(placed={"ml": {"cpu": 1500, "cpu@h100": 1500}})
    for path in ("workloads/team/train-job/", "namespaces/", "clusters/", "federation/", "pools/"):
        assert "@" not in json.dumps(api.read(path)), path
    api.patch("federation/", {"follow_clusters": True})
    assert api.read("federation/")["effective_capacity"][f"{GPU}@h100"] == "16"


def test_workloads_have_their_pools_and_are_filtered_by_them(api):
    rows.running("other", charged=pools.in_pool("h100x", cpu="1"))
    train, waiting = api.read("workloads/", pool="h100")["results"]
    assert (train["charged"], train["charged_by_pool"], train["pool"]) == (USED, {"h100": USED}, "h100")
    assert (waiting["wants"], waiting["wants_by_pool"], waiting["pool"]) == (WANTED, {"h100": WANTED}, "")
    assert api.column("workloads/", pool="h10%") == []


def test_a_queue_inherits_its_pools_and_is_limited_by_its_ancestors(api):
    api.post("queues/", {"name": "dept", "pools": ["a100"]})
    assert api.post("queues/", {"name": "new", "parent": "dept"}).json()["effective_pools"] == ["a100"]
    found = api.patch("queues/ml/", {"parent": "dept"}).json()
    assert (found["pools"], found["effective_pools"]) == (["h100", "a100"], ["a100"])


def test_a_limited_user_sees_only_their_own_use_of_a_pool(limited):
    rows.queue_status("research", used=pools.in_pool("h100", cpu="1"))
    assert limited.read("pools/h100/")["used"] == {"cpu": "1", "pods": "1"}
