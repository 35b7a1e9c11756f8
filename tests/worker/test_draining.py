"""A drain does to the pods what its preview says."""

from queues.core.objects.stoppability import RETAIN_REPLICAS
from queues.models import Cluster
from queues.services.workloads import draining
from tests.services.support import ADMIN
from tests.worker.stepped_worker import hold_cluster, shown
from tests.worker.test_stopping import ONE, WITH_CLAIM


def pods_placed():
    return {each.name: each.placed.get("default", {}).get("pods", 0) for each in Cluster.objects.all()}


def test_a_drain_moves_stops_and_leaves_what_its_preview_names(worker, karmada, members):
    worker.settle()
    hold_cluster("member2")
    worker.settle()
    karmada.submit("moves", 1, kind="Deployment", placement=ONE)
    karmada.submit("waits", 2, kind="Deployment", placement=ONE, spec=WITH_CLAIM)
    karmada.submit("stays", 4, kind="Deployment", placement=ONE, labels={RETAIN_REPLICAS: "true"})
    worker.settle()
    hold_cluster("member2", held=False)
    worker.settle()
    assert pods_placed() == {"member1": 7, "member2": 0}

    plan = draining.drain(actor=ADMIN, cluster=Cluster.objects.get(name="member1"), hold={})
    worker.settle()
    worker.settle(6)

    groups = (plan.moves, plan.waits, plan.stays)
    assert [[each.workload.name for each in group] for group in groups] == [["moves"], ["waits"], ["stays"]]
    assert (members.pods["moves"], members.pods["stays"]) == ({"member2": 1}, {"member1": 4})
    assert (members.count("waits"), shown("waits")) == (0, ("NoCluster", 0))
    assert pods_placed() == {"member1": 4, "member2": 1}

    hold_cluster("member1", held=False)
    worker.settle()
    assert (members.pods["waits"], pods_placed()) == ({"member1": 2}, {"member1": 6, "member2": 1})
