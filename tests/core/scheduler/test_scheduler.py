"""A scheduler that is kept and told of changes, as the worker keeps one."""

import random
from dataclasses import replace

import pytest

from queues.core.quota import resources
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Turn
from tests.core.plans import plan
from tests.core.simulation import job, six_jobs, stored, three_queues

NAMES = ["Q1", "Q2", "Q3"]
SIZES = [{"cpu": 1}, {"cpu": 2}, {"cpu": 5}, {"gpu": 1}, {"cpu": 1, "gpu": 2}, {"cpu": 9}]


def drain(scheduler, now=0):
    return list(iter(lambda: scheduler.release(now), None))


def random_queue(draw, name):
    return Queue(
        name,
        priority=draw.choice([0, 1, 2]),
        capacity=draw.choice([{}, {"cpu": 3}, {"cpu": 6, "gpu": 2}]),
        held=draw.random() < 0.1,
        backfill_seconds=draw.choice([0, 20, 600]),
        order=draw.choice(["priority", "fifo", "smallest"]),
    )


def random_federation(draw):
    capacity = draw.choice([{}, {"cpu": 6}, {"cpu": 8, "gpu": 2}, {"cpu": 8, "gpu": 2}])
    order = draw.choice(["round-robin", "round-robin", "strict-priority", "fair-share"])
    return Federation(capacity, draw.random() < 0.1, order, capacity)


def change_at_random(scheduler, draw, now):
    key, queue, size = f"j{draw.randrange(25)}", draw.choice(NAMES), draw.choice(SIZES)
    queues = [line.queue for line in scheduler.queues.values()]
    match draw.choices(["put", "remove", "end", "charge", "queue", "federation"], [8, 1, 5, 1, 1, 1])[0]:
        case "put" if key not in scheduler.charges:
            service = draw.random() < 0.2
            scheduler.put(job(key, queue, priority=draw.randint(0, 1), since=now, service=service, **size))
        case "remove":
            scheduler.remove(key)
        case "end" if scheduler.charges:
            scheduler.charge(draw.choice(sorted(scheduler.charges)), None)
        case "charge":
            scheduler.charge(f"adopted-{key}", Charge(queue, size, draw.random() < 0.5))
        case "queue":
            scheduler.configure([*queues, random_queue(draw, queue)], scheduler.federation)
        case "federation":
            scheduler.configure(queues, random_federation(draw))


@pytest.mark.parametrize("seeds", [range(start, start + 10) for start in (0, 10, 20)], ids=str)
def test_a_kept_board_agrees_with_a_fresh_plan_and_reports_every_changed_verdict(seeds):
    for seed in seeds:
        draw, now, told = random.Random(seed), 0, {}
        scheduler = SchedulerInputs(
            [random_queue(draw, n) for n in NAMES], federation=random_federation(draw)
        ).scheduler()
        for step in range(120):
            now += draw.choice([0, 1, 15, 15, 30_000])
            for _ in range(draw.randint(0, 3)):
                change_at_random(scheduler, draw, now)
            fresh = plan(stored(scheduler), now)
            releases = [(release.job.key, release.round) for release in drain(scheduler, now)]
            told.update((key, scheduler.pending_reason(key)) for key in scheduler.explain(now))
            told = {key: pending_reason for key, pending_reason in told.items() if key in scheduler.jobs}

            assert releases == [(release.job.key, release.round) for release in fresh.releases], (seed, step)
            assert (scheduler.round, scheduler.turns) == (fresh.round, fresh.turns), (seed, step)
            assert told == fresh.pending_reasons, (seed, step)


def checks_for_one_event(monkeypatch, queues, bound_by):
    """How often a size is held against a room when, among so many full queues, one job ends."""
    names = [f"q{number:04}" for number in range(queues)]
    scheduler = SchedulerInputs(
        [Queue(name, capacity={"cpu": 1} if bound_by == "queues" else {}) for name in names],
        [job(f"{name}-{number}", name) for name in names for number in range(3)],
        federation=Federation({"cpu": queues} if bound_by == "federation" else {}),
    ).scheduler()
    drain(scheduler)
    scheduler.explain(0)
    checks, fits = [], resources.fits
    with monkeypatch.context() as patch:
        patch.setattr(resources, "fits", lambda *given: checks.append(given) or fits(*given))
        scheduler.charge("q0000-0", None)
        assert [release.job.key for release in drain(scheduler)] == ["q0000-1"]
        scheduler.explain(0)
    return len(checks)


@pytest.mark.parametrize("bound_by", ["queues", "federation"])
def test_an_event_in_one_queue_does_not_look_at_the_others(monkeypatch, bound_by):
    few, many = (checks_for_one_event(monkeypatch, queues, bound_by) for queues in (3, 300))
    assert 0 < few == many


def test_a_turn_that_is_given_back_is_taken_again():
    scheduler = SchedulerInputs(three_queues(), six_jobs()).scheduler()
    first = scheduler.release(0)
    scheduler.charge("a1", None)
    scheduler.give_back("Q1", first.round)
    scheduler.put(first.job)
    assert [release.job.key for release in drain(scheduler)] == ["a1", "b1", "c1", "a2", "c2", "a3"]


def test_a_turn_from_an_earlier_round_is_not_given_back():
    scheduler = SchedulerInputs(three_queues(), six_jobs()).scheduler()
    first, *_ = [scheduler.release(0) for _ in range(4)]
    scheduler.give_back("Q1", first.round)
    assert scheduler.release(0).job.key == "c2"


def test_a_job_that_changes_keeps_its_turn():
    scheduler = SchedulerInputs(three_queues(), [job("a1")], {"old": Charge("Q1", {"cpu": 1})}).scheduler()
    scheduler.configure(three_queues(), Federation({"cpu": 1}))
    scheduler.refresh(10)
    scheduler.put(replace(job("a1"), priority=3))
    scheduler.refresh(99)
    assert scheduler.turns == scheduler.take_new_turns() == {"a1": Turn(10, 0)}
    assert scheduler.next_alarm() == 610


def test_a_queue_that_is_deleted_releases_nothing():
    scheduler = SchedulerInputs(three_queues(), six_jobs()).scheduler()
    scheduler.configure(three_queues()[1:], Federation())
    assert [release.job.key for release in drain(scheduler)] == ["b1", "c1", "c2"]
