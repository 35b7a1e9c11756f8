"""Seeded random days. The simulation itself checks each release against the capacities."""

import random

import pytest

from queues.core.quota.queues import Queue
from tests.core.simulation import Simulation, job

CAPACITY = {"cpu": 8, "gpu": 4}
SIZES = [{"cpu": 1}, {"cpu": 2}, {"gpu": 1}, {"cpu": 1, "gpu": 1}, {"cpu": 5}, {"cpu": 3, "gpu": 3}]


def random_queues(draw, order, unit=1):
    return [
        Queue(
            f"Q{number}",
            priority=draw.choice([0, 50, 100]),
            capacity=draw.choice([{}, {"cpu": 6}, {"cpu": 5, "gpu": 3}]),
            backfill_seconds=draw.choice([0, 30, 120]) * unit,
            order=order,
            weight=draw.choice([1, 3]),
        )
        for number in range(draw.randint(2, 4))
    ]


def busy_day(seed, queue_order):
    draw = random.Random(seed)
    queues = random_queues(draw, draw.choice(["priority", "fifo", "smallest"]))
    day = Simulation(queues, draw.choice([CAPACITY, CAPACITY, {}]), order=queue_order, restarts=seed % 4 == 0)
    for number in range(40):
        each = job(f"j{number}", draw.choice(queues).name, priority=draw.randint(0, 2), **draw.choice(SIZES))
        day.submit(each, at=draw.randrange(300), runs=draw.randint(1, 100))
    return day.run(10_000)


@pytest.mark.parametrize("queue_order", ["round-robin", "strict-priority", "fair-share"])
def test_every_job_runs_within_capacity_once_arrivals_stop(queue_order):
    for seed in range(20):
        assert len(busy_day(seed, queue_order).starts) == 40, seed


def test_no_queue_is_served_twice_in_a_round():
    for seed in range(30):
        served = [(start.round, start.job.queue) for start in busy_day(seed, "round-robin").starts.values()]
        assert len(set(served)) == len(served), seed
        assert served == sorted(served, key=lambda each: each[0]), seed


def starves_under_pressure(seed, queue_order, job_order):
    """For two days, small jobs arrive in every queue faster than they can run."""
    draw, end = random.Random(seed), 2 * 86400
    queues = random_queues(draw, job_order, unit=60)
    day = Simulation(queues, CAPACITY, order=queue_order)
    for queue in queues:
        for number, size in enumerate(draw.sample(SIZES[:4], 2)):
            every = draw.randint(1000, 2000)
            day.stream(f"{queue.name}-{number}-", queue.name, every=every, runs=4700, until=end, **size)
        day.submit(job(f"large-{queue.name}", queue.name, **draw.choice(SIZES[4:])), at=2000, runs=3000)
        day.submit(job(f"urgent-{queue.name}", queue.name, priority=5), at=draw.randrange(9000), runs=3000)
    day.run(end)
    return any(f"large-{queue.name}" not in day.starts for queue in queues)


@pytest.mark.parametrize("job_order", ["priority", "fifo"])
@pytest.mark.parametrize("queue_order", ["round-robin", "fair-share"])
def test_no_job_waits_for_ever_under_the_orders_that_promise_progress(queue_order, job_order):
    for seed in range(8):
        assert not starves_under_pressure(seed, queue_order, job_order), seed


@pytest.mark.parametrize("orders", [("strict-priority", "priority"), ("round-robin", "smallest")])
def test_the_same_pressure_starves_a_job_under_the_orders_that_do_not(orders):
    assert any(starves_under_pressure(seed, *orders) for seed in range(8))
