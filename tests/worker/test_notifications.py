"""What the real leader stores is what notifications are made from."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone

from tests.services.notifications.support import attach, heard, run_tasks
from tests.worker.stepped_worker import add_queue
from tests.worker.test_ends import FAILED
from tests.worker.test_stopping import ONE


@pytest.fixture
def live(worker, monkeypatch):
    """Lets so many minutes pass, with the worker and the tasks running."""
    monkeypatch.setattr(timezone, "now", lambda: datetime.fromtimestamp(worker.clock.now(), UTC))

    def pass_time(minutes=2):
        for _ in range(minutes):
            worker.settle()
            worker.settle(60)
            run_tasks()

    return pass_time


def test_a_jobs_life_is_told(karmada, live, hook):
    add_queue(cpu=1, max_runtime_seconds="20m")
    attach(hook, "team", long_wait_seconds="1m")
    for name, replicas in (("bad", 1), ("good", 1), ("huge", 2)):
        karmada.submit(name, replicas)
    live(3)
    karmada.report("bad", **FAILED)
    live(1)
    karmada.report("good", ready=1)
    live(17)
    karmada.finish("good")
    live()
    assert heard(hook) == [
        ("stuck", "team/huge-job"),
        ("failed", "team/bad-job"),
        ("released", "team/good-job"),
        ("time_limit_near", "team/good-job"),
        ("finished", "team/good-job"),
    ]


def test_a_preemption_is_told_to_the_victims_queue_without_naming_who_got_the_room(
    karmada, members, live, hook
):
    add_queue("dept", 4, namespaces=[])
    add_queue("team", parent="dept")
    add_queue("other", parent="dept", guarantee={"cpu": 4})
    attach(hook, "team")
    karmada.submit("borrower", 4, placement=ONE)
    live(1)
    karmada.submit("owner", 2, namespace="other", placement=ONE)
    live(3)
    assert heard(hook) == [("preempted", "team/borrower-job")]
    assert "owner" not in str(hook.messages)
