from collections import Counter
from dataclasses import replace

import pytest

from queues.core.orders import JOB_ORDERS, QUEUE_ORDERS, Orders, QueueOrder
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Round, Turn
from tests.core.plans import plan
from tests.core.simulation import Simulation, job, six_jobs, three_queues

MIXED = [
    job("old", "Q1", since=1, cpu=4),
    job("urgent", "Q1", since=3, priority=9, cpu=2),
    job("tiny", "Q1", since=4, cpu=1),
    job("gpu", "Q1", since=2, cpu=1, **{"nvidia.com/gpu": 1}),
]


def released(*given, now=0, **named):
    return [release.job.key for release in plan(SchedulerInputs(*given, **named), now).releases]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("priority", ["urgent", "old", "gpu", "tiny"]),
        ("fifo", ["old", "gpu", "urgent", "tiny"]),
        ("smallest", ["tiny", "urgent", "old", "gpu"]),
    ],
)
def test_a_queue_orders_its_jobs_as_it_is_told(order, expected):
    assert released([Queue("Q1", order=order)], MIXED) == expected


def test_strict_priority_empties_the_higher_queue_first():
    found = released(three_queues(), six_jobs(), federation=Federation(order="strict-priority"))
    assert found == ["a1", "a2", "a3", "b1", "c1", "c2"]


def test_strict_priority_ignores_the_round_that_round_robin_left():
    found = released(
        three_queues(),
        six_jobs(),
        federation=Federation(order="strict-priority"),
        round=Round(3, frozenset({"Q1"})),
    )
    assert found == ["a1", "a2", "a3", "b1", "c1", "c2"]


def test_strict_priority_takes_room_that_is_saved_for_a_lower_queue():
    jobs = [job("a1"), replace(job("c1"), turn=Turn(0, 1))]
    federation = Federation({"cpu": 1}, order="strict-priority")
    assert released(three_queues(), jobs, federation=federation, round=Round(3), now=9000) == ["a1"]


def test_fair_share_serves_the_queue_with_the_smallest_dominant_share():
    size = {"cpu": 100, "gpu": 10}
    charges = {"x": Charge("Q1", {"cpu": 1, "gpu": 3}), "y": Charge("Q3", {"cpu": 15})}
    jobs = [job("a1", cpu=10), *(job(f"c{n}", cpu=10) for n in (1, 2, 3))]
    found = released(three_queues(), jobs, charges, Federation(size, order="fair-share", size=size))
    assert found == ["c1", "c2", "a1", "c3"]


@pytest.mark.parametrize("runs", [100, 3600, 40_000])
def test_fair_share_divides_a_busy_federation_by_weight_however_long_jobs_run(runs):
    day = Simulation([Queue("Q1", weight=1), Queue("Q3", weight=3)], {"cpu": 8}, order="fair-share")
    for number in range(100):
        day.submit(job(f"a{number:03}"), runs=runs + number * runs // 37)
        day.submit(job(f"c{number:03}"), runs=runs + number * runs // 41)
    assert Counter(each.queue for each in day.run(10 * runs).running.values()) == {"Q1": 2, "Q3": 6}


def test_fair_share_lets_a_queue_that_stays_over_its_share_wait_a_day_at_most():
    day = Simulation([Queue("Q1"), Queue("Q3")], {"cpu": 8, "gpu": 1}, order="fair-share")
    day.submit(job("service", "Q1", cpu=4, service=True))
    day.stream("c", "Q3", every=900, runs=1000, until=90_000, gpu=1)
    day.submit(job("a1", gpu=1), at=1)
    assert day.run(90_000).started("a1") == 87_000


def test_smallest_does_not_count_a_device_again_for_its_pool():
    jobs = [job("two", "Q1", **{"a.io/gpu": 2, "a.io/gpu@h100": 2}), job("three", "Q1", **{"a.io/gpu": 3})]
    assert released([Queue("Q1", order="smallest")], jobs) == ["two", "three"]


def test_filling_a_small_pool_is_a_small_share():
    size = {"cpu": 100, "cpu@h100": 2}
    charges = {"x": Charge("Q1", {"cpu": 15}), "y": Charge("Q3", {"cpu": 2, "cpu@h100": 2})}
    found = released(
        three_queues(), [job("a1"), job("c1")], charges, Federation(size, order="fair-share", size=size)
    )
    assert found == ["c1", "a1"]


def test_a_plugin_gets_plain_amounts_unless_it_asks_for_pools(monkeypatch):
    amount = {"cpu": 2, "cpu@h100": 2}

    def sums(queue, used, federation):
        return tuple(
            sum(each.values()) for each in (queue.capacity, used, federation.capacity, federation.size)
        )

    plugins = {
        (JOB_ORDERS, "sum"): lambda job: (sum(job.wants.values()), sum(job.demand.values())),
        (QUEUE_ORDERS, "plain"): QueueOrder(sums),
        (QUEUE_ORDERS, "pooled"): QueueOrder(sums, sees_pools=True),
    }
    monkeypatch.setattr(Orders, "_load", lambda _, *key: plugins[key])
    queue = Queue("Q1", capacity=amount)
    assert Orders().rank_job("sum", job("a1", **amount)) == (2, 2)
    assert Orders().rank_queue(queue, amount, Federation(amount, order="plain", size=amount)) == (2,) * 4
    assert Orders().rank_queue(queue, amount, Federation(amount, order="pooled", size=amount)) == (4,) * 4
