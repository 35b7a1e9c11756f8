"""A workload whose scale-up is held gets back the replicas that it loses, and no more."""

import pytest

from queues.core.admission.scope import Scope
from queues.karmada import installation, paths
from queues.services import holds
from tests import builders
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, released, row, set_capacity, shown

SPREAD = {"replicaScheduling": {"replicaSchedulingType": "Divided"}}


@pytest.fixture
def web(worker, karmada):
    add_queue(cpu=6)
    karmada.submit("web", 4, kind="Deployment", placement=SPREAD)
    worker.settle()
    karmada.scale("web", 16)
    worker.settle()
    assert karmada.placed("web") == {"member1": 2, "member2": 2}


@pytest.fixture
def lowered(web, worker, karmada):
    """The failover's release has landed, and Karmada's scheduler has yet to act on it."""
    karmada.remove(paths.CLUSTERS, "", "member2")
    worker.settle(controllers=False)
    assert (karmada.binding("web")["spec"]["replicas"], karmada.is_suspended("web")) == (4, False)


def test_the_rest_keeps_its_place_in_line(web, worker, karmada):
    since = row("web").since
    karmada.remove(paths.CLUSTERS, "", "member2")
    worker.settle()
    assert (karmada.placed("web"), shown("web")) == ({"member1": 4}, ("NeverFits", 4))
    assert (row("web").since, row("web").replicas) == (since, 16)
    set_capacity("team", 16)
    worker.settle()
    assert karmada.pods("web") == 16


def test_a_restart_carries_on(lowered, worker, karmada):
    worker.restart()
    worker.settle()
    assert (karmada.placed("web"), karmada.binding("web")["spec"]["replicas"]) == ({"member1": 4}, 16)


@pytest.mark.parametrize(("replicas", "pods"), [(3, 3), (20, 4)])
def test_the_owners_next_edit_wins(lowered, worker, karmada, replicas, pods):
    karmada.scale("web", replicas)
    worker.settle()
    assert (karmada.placed("web"), row("web").replicas) == ({"member1": pods}, replicas)


def test_uninstalling_restores_the_count(lowered, karmada, monkeypatch):
    installation.unregister(karmada)
    monkeypatch.setattr(installation.time, "sleep", lambda _: karmada.schedule())
    installation.release_all(karmada, [Scope()], list)
    assert karmada.pods("web") == 16


def test_an_eviction_task_that_stays_lets_nothing_more_pass(web, worker, karmada):
    evicted = {"clusters": [{"name": "member1", "replicas": 2}]}
    task = {"gracefulEvictionTasks": [{"fromCluster": "member2", "replicas": 2}]}
    karmada.edit_binding("web", {"spec": evicted | task})
    worker.settle()
    worker.restart()
    worker.settle()
    assert (karmada.pods("web"), released()) == (4, ["web", "web"])


def test_a_duplicated_workload_is_copied_at_its_old_count(worker, karmada):
    anywhere_twice = {"spreadConstraints": [{"spreadByField": "cluster", "maxGroups": 2}]}
    karmada.submit("web", 4, kind="Deployment", placement=anywhere_twice)
    worker.settle()
    holds.hold(actor=ADMIN, scope="federation")
    karmada.scale("web", 16)
    karmada.put(paths.CLUSTERS, builders.cluster("member3"))
    karmada.remove(paths.CLUSTERS, "", "member2")
    worker.settle()
    assert (karmada.placed("web"), shown("web")) == ({"member1": 4, "member3": 4}, ("FederationHeld", 8))
