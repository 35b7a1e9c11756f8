from collections import Counter
from dataclasses import replace

import pytest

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
