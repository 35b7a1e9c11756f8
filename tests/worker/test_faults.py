import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db.models import F

from dashboard.cli import health
from queues.core.admission import accounting
from queues.models import AdmissionRecord, Event, Federation, FederationStatus, Hold, Lease, Queue
from queues.services import holds
from queues.services.workloads import actions
from queues.worker import step
from queues.worker.leader import Leader
from queues.worker.lease import Term
from tests.e2e.stack import eventually
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, row, shown


def test_a_binding_that_raises_keeps_its_charge_and_the_rest_go_on(worker, karmada, monkeypatch):
    add_queue(cpu=3)
    karmada.submit("bad", 2)
    worker.settle()
    account = accounting.account

    def faulty(asked, *arguments, **options):
        binding = asked.binding
        return 1 / 0 if binding.name == "bad-job" and binding.parts else account(asked, *arguments, **options)

    monkeypatch.setattr(accounting, "account", faulty)
    karmada.submit("large", 2)
    karmada.submit("small", 1)
    for _ in range(2):
        worker.restart()
        worker.settle()
        assert (shown("bad"), "ZeroDivisionError" in row("bad").detail) == (("Unreadable", 2), True)
    assert karmada.pods("large") == 0
    karmada.discard("large")
    worker.settle()
    assert karmada.pods("small") == 1


def test_a_finished_part_on_a_lost_cluster_in_an_unknown_queue_only_waits(worker, karmada):
    karmada.submit("job", 2, labels={"karmada-queues/queue": "typo"})
    ended = [{"clusterName": "gone", "status": {"conditions": [{"type": "Complete", "status": "True"}]}}]
    clusters = [{"name": "gone", "replicas": 1}, {"name": "member1"}]
    karmada.edit_binding("job", {"spec": {"clusters": clusters}, "status": {"aggregatedStatus": ended}})
    worker.settle()
    assert shown("job") == ("UnknownQueue", 0)


@pytest.fixture
def queue_made_after_the_backup(worker, karmada):
    worker.settle()
    backup, seen = FederationStatus.load(), Lease.load().seen
    add_queue(cpu=1)
    for name in ("first", "second"):
        karmada.submit(name)
    worker.settle()

    def restore():
        for model in (Queue, Event, AdmissionRecord):
            model.objects.all().delete()
        Federation.objects.update(revision=0)
        Lease.objects.update(seen=seen)
        backup.save()

    return restore


@pytest.mark.parametrize("restarts", [True, False])
def test_a_database_that_is_behind_the_bindings_holds_the_federation(
    worker, karmada, queue_made_after_the_backup, restarts
):
    queue_made_after_the_backup()
    if restarts:
        worker.restart()
    worker.settle()
    assert (shown("second"), "older than" in Hold.objects.get().why) == (("FederationHeld", 0), True)

    holds.resume(actor=ADMIN, scope="federation")
    worker.restart()
    worker.settle()
    assert karmada.pods("second") == 1


def test_a_release_that_landed_just_before_a_crash_holds_nothing(worker, karmada):
    worker.settle()
    FederationStatus.objects.update(synced_at=F("synced_at") - timedelta(hours=1))
    karmada.submit("job")
    worker.decide()
    worker.send()
    worker.restart()
    worker.settle()
    assert (Hold.objects.count(), shown("job")) == (0, ("running", 1))


def test_a_watch_that_raises_stops_releases_and_says_why(worker, karmada, monkeypatch):
    worker.settle()
    karmada.submit("job")
    worker.watch()
    with monkeypatch.context() as faults, pytest.raises(KeyError):
        faults.setattr(karmada, "watch", lambda *_, **__: {}["type"])
        worker.cache.reflectors["bindings"].list_and_watch()
    worker.clock.seconds += 3
    worker.run_pass()
    assert (worker.unsent, "KeyError" in FederationStatus.load().sync_error) == ([], True)
    worker.settle()
    assert karmada.pods("job") == 1


@pytest.mark.django_db(transaction=True)
def test_a_leader_whose_pass_hangs_gives_up_its_lease_and_fails_its_health_check(
    karmada, settings, monkeypatch
):
    settings.KQ = replace(settings.KQ, stall_seconds=0.2, lease_seconds=2, events_per_second=0)
    hanging, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(Leader, "run_pass", lambda leader: (hanging.set(), freed.wait()))
    monkeypatch.setattr(step.InformerCache, "start", lambda cache: None)
    candidate = step.Candidate(karmada)
    candidate.start()
    try:
        assert hanging.wait(30)
        eventually(lambda: Term.begin(300) is not None)
        assert "stuck" in health.worker()
        freed.set()
        eventually(lambda: health.worker() == "")
    finally:
        freed.set()
        candidate.stop()
    assert Lease.load().is_held


def test_work_that_no_cluster_matches_does_not_grow_past_a_hold(worker, karmada):
    add_queue()
    karmada.submit("web", kind="Deployment", placement={"clusterAffinity": {"clusterNames": ["none"]}})
    worker.settle()
    actions.release_now(actor=ADMIN, workload=row("web"), force=True)
    worker.settle()
    assert shown("web") == ("Unschedulable", 1)
    holds.hold(actor=ADMIN, scope="queue", target="team")
    karmada.scale("web", 1000)
    worker.settle()
    worker.settle(10)
    assert (shown("web"), karmada.is_suspended("web")) == (("NoCluster", 0), True)
