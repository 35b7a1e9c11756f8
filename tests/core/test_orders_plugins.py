import threading
from dataclasses import replace

import pytest

from queues.core import orders, timeouts
from queues.core.quota.queues import Federation
from queues.core.scheduler.inputs import SchedulerInputs
from tests.core import outside_orders
from tests.core.simulation import six_jobs, three_queues
from tests.e2e.stack import eventually

DEFAULT_ORDER = ["a1", "b1", "c1", "a2", "c2", "a3"]


@pytest.fixture(scope="module", autouse=True)
def outside_package(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(outside_orders.install(tmp_path_factory.mktemp("plugin")))
        orders.installed.cache_clear()
        yield
    orders.installed.cache_clear()


def serve(job_order="priority", queue_order="round-robin"):
    jobs = [replace(job, since=int(job.key[1])) for job in six_jobs()]
    scheduler = SchedulerInputs(
        three_queues(order=job_order), jobs, federation=Federation(order=queue_order)
    ).scheduler()
    return [release.job.key for release in iter(lambda: scheduler.release(9), None)], scheduler.orders.faults


def test_an_outside_job_order_is_used():
    assert serve(job_order="newest") == (["a3", "b1", "c2", "a2", "c1", "a1"], {})


def test_an_outside_queue_order_is_used():
    assert serve(queue_order="humblest") == (["c1", "b1", "a1", "c2", "a2", "a3"], {})


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("picky", "RuntimeError: no rank for a2"),
        ("wordy", "a rank must be a tuple of numbers"),
        ("unloadable", "No module named 'site_orders_missing'"),
        ("uninstalled", "it is not installed"),
    ],
)
def test_a_job_order_that_fails_is_reported_and_the_default_ranks_every_job(name, fault):
    released, faults = serve(job_order=name)
    assert released == DEFAULT_ORDER
    assert fault in faults[name]


def test_a_queue_order_that_is_not_one_is_reported():
    released, faults = serve(queue_order="not-an-order")
    assert released == DEFAULT_ORDER
    assert "is not a QueueOrder" in faults["not-an-order"]


def test_a_queue_order_that_fails_part_way_hands_over_to_round_robin():
    released, faults = serve(queue_order="idle-only")
    assert released == ["a1", "a2", "b1", "c1", "a3", "c2"]
    assert "ZeroDivisionError" in faults["idle-only"]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(orders, "RANK_SECONDS", 0.3)
    monkeypatch.setattr(orders, "_hung", {})


@pytest.mark.parametrize("order", [{"job_order": "stuck"}, {"queue_order": "stuck-queues"}])
def test_an_order_that_hangs_gives_way_to_the_default_and_is_waited_for_only_once(
    impatient, monkeypatch, order
):
    expected = DEFAULT_ORDER, dict.fromkeys(order.values(), "Hung: it did not return within 0.3 s")
    assert serve(**order) == expected
    monkeypatch.delattr(orders, "call_within")
    assert serve(**order) == expected


def test_an_order_whose_import_hangs_gives_way_to_the_default(impatient, monkeypatch):
    monkeypatch.setattr(orders, "IMPORT_SECONDS", 0.3)
    released, faults = serve(job_order="stuck-import")
    assert (released, "did not return" in faults["stuck-import"]) == (DEFAULT_ORDER, True)


def test_an_order_that_loops_is_ended(impatient):
    runner = timeouts.call_within(30, threading.current_thread)
    assert serve(job_order="looping")[0] == DEFAULT_ORDER
    eventually(lambda: not runner.is_alive())


def test_built_in_orders_are_called_directly(monkeypatch):
    monkeypatch.delattr(orders, "call_within")
    assert serve("smallest", "fair-share")[1] == {}
