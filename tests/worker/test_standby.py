"""A standby keeps its own view, and takes over without a list, but never on less than the last leader knew."""

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from queues.karmada import paths
from queues.models import AdmissionRecord, Event, Hold, Lease
from queues.services import holds
from queues.worker.lease import Term
from queues.worker.state import workloads
from queues.worker.status.writer import StatusWriter
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, released, row, set_capacity, shown


@pytest.fixture
def standby(worker, karmada):
    add_queue(cpu=1)
    for name in ("a", "b", "c"):
        karmada.submit(name)
    worker.settle()
    standby = worker.standby()
    standby.follow()
    return standby


@pytest.fixture
def requests(standby, karmada, monkeypatch):
    made, request = [], karmada.request

    def noting(method, path, **options):
        made.append((method, path))
        return request(method, path, **options)

    monkeypatch.setattr(karmada, "request", noting)
    return made


def test_a_standby_writes_nothing(worker, karmada, standby):
    holds.hold(actor=ADMIN, scope="queue", target="team", until=worker.clock.moment().replace(year=3000))
    karmada.finish("a")
    karmada.discard("b")
    karmada.submit("d")
    version = karmada.version
    with CaptureQueriesContext(connection) as queries:
        for _ in range(2):
            standby.follow()
            worker.clock.seconds += 1000 * 366 * 86400
    assert ({query["sql"].split()[0] for query in queries}, karmada.version) == ({"SELECT"}, version)


@pytest.mark.parametrize("stopped", [True, False], ids=["stopped", "killed"])
def test_a_takeover_reads_and_evaluates_only_what_has_changed(
    worker, karmada, standby, requests, monkeypatch, stopped
):
    evaluated, evaluate = [], workloads.evaluate
    monkeypatch.setattr(
        workloads, "evaluate", lambda b, *rest: evaluated.append(b.name) or evaluate(b, *rest)
    )
    if stopped:
        Term(Lease.load().epoch, 10, {}).end()
    karmada.finish("a")

    worker.hand_over(standby)
    worker.decide()

    assert (len(worker.unsent), requests, set(evaluated)) == (1, [], {"a-job"})
    worker.settle()
    assert (released(), shown("c")) == (["a", "b"], ("QueueFull", 0))


def test_a_new_leader_waits_until_its_watch_shows_the_last_leaders_releases(
    worker, karmada, standby, requests
):
    karmada.finish("a")
    standby.follow()
    karmada.submit("urgent", labels={"karmada-queues/priority": "9"})
    worker.settle()
    karmada.lagging = {paths.BINDINGS}

    worker.hand_over(standby)
    worker.decide()
    assert not worker.unsent

    karmada.lagging = set()
    worker.settle()
    assert (released(), ("GET", paths.BINDINGS) in requests) == (["a", "urgent"], False)


def test_a_release_that_the_last_leader_knew_only_by_its_reply_is_waited_for(worker, karmada, standby):
    karmada.finish("a")
    standby.follow()
    worker.decide()
    karmada.lagging = {paths.BINDINGS}
    worker.settle(controllers=False)

    worker.hand_over(standby)
    worker.decide()
    assert not worker.unsent

    # The watch never catches up, so a list has to.
    worker.settle(3)
    assert (released(), shown("b")[1], shown("c")) == (["a", "b"], 1, ("QueueFull", 0))


def test_a_leader_that_dies_while_it_is_behind_passes_the_duty_on(worker, karmada, standby):
    karmada.finish("a")
    standby.follow()
    (second := worker.standby()).follow()
    worker.settle()
    karmada.lagging = {paths.BINDINGS}
    for each in (standby, second):
        worker.hand_over(each)
        worker.decide()
        assert not worker.unsent


def test_a_namespace_that_the_standby_has_not_seen_is_waited_for(worker, karmada, standby):
    karmada.put(paths.NAMESPACES, {"metadata": {"name": "new"}})
    worker.settle(3)
    set_capacity("team", 2)
    karmada.lagging = {paths.NAMESPACES}
    worker.hand_over(standby)
    worker.decide()
    assert not worker.unsent


def test_after_a_leader_that_stores_no_versions_the_bindings_are_listed(worker, karmada, standby, requests):
    Lease.objects.update(epoch=F("epoch") + 2)
    worker.hand_over(standby)
    worker.settle()
    assert requests.count(("GET", paths.BINDINGS)) == 1


def test_versions_from_before_a_restore_prove_nothing(worker, karmada, standby):
    restore = karmada.backup()
    karmada.finish("a")
    for number in range(30):
        karmada.submit(f"lost{number}", namespace="other")
    standby.follow()
    restore()

    worker.hand_over(standby)
    worker.run_pass()

    assert not worker.unsent


def test_what_happens_between_two_leaders_keeps_its_order_and_is_recorded_once(worker, karmada, standby):
    karmada.discard("c")
    worker.settle()
    since = row("b").since
    for name in ("z", "y"):
        karmada.submit(name)
        standby.follow()
    karmada.discard("a")
    standby.follow()

    worker.hand_over(standby)
    set_capacity("team", 0)
    worker.settle()
    assert row("b").since == since
    set_capacity("team", 3)
    worker.settle()

    assert (released(), Event.objects.filter(action="deleted").count()) == (["a", "b", "z", "y"], 2)


def test_the_round_is_the_one_that_the_last_leader_stored(worker, karmada, standby):
    Lease.objects.update(round=41)
    worker.hand_over(standby)
    karmada.finish("a")
    worker.settle()
    assert Lease.load().round >= 41


def test_a_release_that_its_leader_never_logged_is_no_sign_of_a_restore(worker, karmada, monkeypatch):
    add_queue(cpu=1, preempt_lower_priority=True)
    worker.settle()
    worker.clock.seconds += 5
    with monkeypatch.context() as dying:
        dying.setattr(StatusWriter, "write", lambda *_, **__: None)
        karmada.submit("low")
        worker.settle()
        # The choice of a victim is stored at once, and with it that its reservation is gone.
        karmada.submit("high", labels={"karmada-queues/priority": "3"})
        worker.settle()
        assert (karmada.is_suspended("low"), karmada.pods("high"), released()) == (True, 0, [])
        assert not [each for each in AdmissionRecord.objects.all() if each.reservation]

    worker.restart()
    worker.settle()
    assert not Hold.objects.exists()
