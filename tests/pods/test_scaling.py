"""Growth that must wait does wait, whatever happens to its clusters."""

import pytest

from tests.e2e.stack import eventually
from tests.pods.manifests import container, deployment, placement


def test_growth_of_a_workload_that_no_cluster_fits_waits_uncharged(stack, tenant):
    web = tenant.submit(deployment("web", 2), ["no-such-cluster"])
    tenant.shows(web, reason="NoCluster")
    tenant.act(web, "release", force=True)
    eventually(
        lambda: "NoClusterFit" in [each["reason"] for each in tenant.binding(web)["status"]["conditions"]]
    )
    tenant.queue(held=True)

    tenant.edit(web, replicas=1000)

    tenant.shows(web, state="pending", reason="NoCluster", replicas=1000, charged={})
    stack.shows(f"queues/{tenant.name}/", used={})
    assert tenant.binding(web)["spec"]["suspension"]["scheduling"]

    tenant.edit(web, replicas=3)
    tenant.shows(web, replicas=3)
    tenant.edit_policy(web, placement=placement([tenant.first]))
    tenant.keeps(web, [])
    tenant.queue(held=False)
    tenant.runs(web, 3)


@pytest.mark.parametrize(
    ("capacity", "force"), [(16, False), (16, True), (6, False)], ids=["terminating", "gone", "never-fits"]
)
def test_a_held_scale_up_that_loses_a_cluster_replaces_only_the_lost_pods(tenant, leave, capacity, force):
    stays, leaves = tenant.first, tenant.second
    tenant.capacity(capacity)
    tenant.runs(filler := tenant.submit(deployment("filler", 1, containers=[container(capacity - 4)])), 1)
    web = tenant.submit(deployment("web", 4), [stays, leaves])
    tenant.runs(web, {stays: 2, leaves: 2})
    tenant.edit(web, replicas=16)
    tenant.shows(web, state="pending", replicas=16)

    with tenant.at_most(4, web, [stays]):
        leave(leaves, force=force)

        tenant.keeps(web, tenant.runs(web, {stays: 4}))
        tenant.shows(web, state="pending", replicas=16, charged={"cpu": "4", "pods": "4"})

    tenant.edit(filler, replicas=0)
    tenant.capacity(16)
    tenant.runs(web, {stays: 16})
    tenant.shows(web, state="running", charged={"cpu": "16", "pods": "16"})
