"""Karmada's scheduler retries a lack of room even while a binding is suspended."""

import pytest

from queues.core.admission.scope import Scope
from queues.karmada import installation, paths
from tests import builders
from tests.worker.stepped_worker import add_queue, row, set_capacity, shown

ONE = {
    "clusterAffinity": {"clusterNames": ["member1"]},
    "replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"},
}


def resize(karmada, cpu):
    karmada.put(paths.CLUSTERS, builders.cluster("member1", allocatable={"cpu": str(cpu)}))


@pytest.fixture
def refused(worker, karmada):
    """2 replicas run, and a scale-up to 8 was released but found no room."""
    add_queue(cpu=8)
    resize(karmada, 4)
    karmada.submit("web", 2, kind="Deployment", placement=ONE)
    worker.settle()
    karmada.scale("web", 8)
    worker.settle()
    assert (karmada.pods("web"), shown("web")) == (2, ("Unschedulable", 8))


def test_further_growth_is_not_placed_by_a_retry(refused, worker, karmada):
    karmada.scale("web", 20)
    worker.settle()
    resize(karmada, 100)
    worker.settle(6)
    assert (karmada.pods("web"), shown("web"), row("web").replicas) == (2, ("NeverFits", 2), 20)
    set_capacity("team", 20)
    worker.settle()
    assert (karmada.pods("web"), shown("web")) == (20, ("running", 20))


def test_an_old_failure_neither_shows_nor_lets_growth_pass(refused, worker, karmada):
    karmada.scale("web", 2)
    worker.settle()
    assert karmada.binding("web")["status"]["conditions"][0]["status"] == "False"
    assert shown("web") == ("running", 2)
    set_capacity("team", 2)
    karmada.scale("web", 3)
    worker.settle(6)
    assert (karmada.pods("web"), shown("web")) == (2, ("NeverFits", 2))


def test_unplaced_work_that_grows_waits_and_gets_its_placement_back(worker, karmada):
    add_queue(cpu=8)
    resize(karmada, 4)
    karmada.submit("web", 8, kind="Deployment", placement=ONE)
    worker.settle()
    karmada.scale("web", 20)
    worker.settle()
    resize(karmada, 100)
    worker.settle(6)
    assert (karmada.pods("web"), shown("web")) == (0, ("NeverFits", 0))
    set_capacity("team", 20)
    worker.settle()
    assert (karmada.pods("web"), karmada.binding("web")["spec"]["placement"]) == (20, ONE)


def test_uninstalling_restores_a_withheld_count(refused, worker, karmada, monkeypatch):
    karmada.scale("web", 20)
    worker.settle()
    resize(karmada, 100)
    installation.unregister(karmada)
    monkeypatch.setattr(installation.time, "sleep", lambda _: karmada.schedule())
    installation.release_all(karmada, [Scope()], list)
    assert karmada.pods("web") == 20
