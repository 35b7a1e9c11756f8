"""Workloads whose reads hang. The reads run in real threads, and end when the test lets them."""

import threading
from collections import defaultdict
from concurrent import futures

import pytest

from dashboard.doctor import own
from queues.karmada.client import Silence
from queues.worker.state import slow_reads
from tests.worker.stepped_worker import add_queue, released, set_capacity, shown


class Webhook:
    """Holds up each read of a workload whose name begins with `slow`."""

    def __init__(self, worker, karmada, monkeypatch):
        self._worker, self._request = worker, karmada.request
        self._gates, self._asked = defaultdict(threading.Event), threading.Semaphore(0)
        self._futures, self.times_out = {}, False
        submit = slow_reads.SlowReads._submit

        def noting(reads, read, now):
            (ref,) = read.refs.values()
            self._gates[ref.name].clear()
            submit(reads, read, now)
            self._futures[ref.name] = read.future
            assert self._asked.acquire(timeout=30) if ref.name.startswith("slow") else read.future.result(30)

        monkeypatch.setattr(karmada, "request", self._serve)
        monkeypatch.setattr(slow_reads.SlowReads, "_submit", noting)
        monkeypatch.setattr(slow_reads, "PATIENCE", 0.01)
        monkeypatch.setattr(slow_reads, "SHORT_PATIENCE", 0.01)

    def answer(self, *names):
        for name in names or list(self._gates):
            self._gates[name].set()
            futures.wait([self._futures[name]], 30)

    def _serve(self, method, path, **options):
        if method == "GET" and (name := path.rpartition("/")[2]).startswith("slow"):
            self._asked.release()
            assert self._gates[name].wait(30)
            if self.times_out:
                raise Silence(0, "timed out")
        return self._request(method, path, **options)


@pytest.fixture
def webhook(worker, karmada, monkeypatch):
    add_queue(cpu=1)
    worker.settle()
    webhook = Webhook(worker, karmada, monkeypatch)
    yield webhook
    webhook.answer()


def test_another_queue_goes_on_and_doctor_names_the_kind(worker, karmada, webhook):
    for number in range(12):
        karmada.submit(f"slow{number:02}")
    karmada.submit("quick", namespace="other")
    worker.decide()
    assert len(worker.unsent) == 1

    worker.settle(3)
    worker.settle(3)
    assert (released(), shown("slow00")) == (["quick"], ("ReadFailed", 0))
    assert [each.text for each in own._slow_kinds()] == [
        "Job.batch is slow to read, and workloads of it are still unread: 12"
    ]

    webhook.answer()
    worker.settle()
    assert released() == ["quick", "slow00"]
    worker.settle(61)
    assert not list(own._slow_kinds())


@pytest.mark.parametrize("replies", [("slow1", "slow2"), ("slow2", "slow1")])
@pytest.mark.parametrize(("one_pass", "first"), [(True, "slow2"), (False, "slow1")])
def test_the_order_is_that_of_quick_reads_whichever_reply_comes_first(
    worker, karmada, webhook, replies, one_pass, first
):
    karmada.submit("slow1")
    if not one_pass:
        worker.decide()
    karmada.submit("slow2", labels={"karmada-queues/priority": "9" if one_pass else "0"})
    worker.settle()
    for name in replies:
        webhook.answer(name)
        worker.settle()
    assert released() == [first]


def test_a_slow_workload_keeps_its_place_in_line(worker, karmada, webhook):
    set_capacity("team", 0)
    for name in ("slow", "quick"):
        karmada.submit(name)
        worker.settle()
    webhook.answer()
    set_capacity("team", 1)
    worker.settle()
    assert released() == ["slow"]


def test_an_answer_from_before_an_edit_releases_nothing(worker, karmada, webhook):
    karmada.submit("slow")
    worker.settle()
    webhook.answer()
    karmada.edit("slow", {"metadata": {"annotations": {"karmada-queues/hold": "true"}}})
    worker.settle()
    assert shown("slow") == ("ReadFailed", 0)
    webhook.answer()
    worker.settle()
    assert (shown("slow"), released()) == (("WorkloadHeld", 0), [])


def test_reads_that_timed_out_are_tried_again_together(worker, karmada, webhook):
    webhook.times_out = True
    for name in ("slow1", "slow2"):
        karmada.submit(name)
        worker.settle()
    for _ in range(3):
        webhook.answer()
        worker.settle(10)
        worker.settle(10)

    webhook.times_out = False
    for name in ("slow2", "slow1"):
        webhook.answer(name)
        worker.settle()
    assert released() == ["slow1"]


def test_a_workload_that_is_deleted_while_it_is_read_is_forgotten(worker, karmada, webhook):
    webhook.times_out = True
    karmada.submit("slow")
    worker.settle()
    karmada.discard("slow")
    worker.settle()
    webhook.answer()
    worker.settle()
    worker.settle(61)
    assert not list(own._slow_kinds())
