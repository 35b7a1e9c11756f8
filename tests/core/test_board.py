"""A board that is kept and told of changes, as the worker keeps one."""

import random
from dataclasses import replace

import pytest

from queues.core import resources
from queues.core.plan import Situation, plan
from queues.core.queue import Charge, Federation, Queue, Turn
from tests.core.simulation import job, six_jobs, stored, three_queues

NAMES = ["Q1", "Q2", "Q3"]
SIZES = [{"cpu": 1}, {"cpu": 2}, {"cpu": 5}, {"gpu": 1}, {"cpu": 1, "gpu": 2}, {"cpu": 9}]


def drain(board, now=0):
    return list(iter(lambda: board.release(now), None))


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


def change_at_random(board, draw, now):
    key, queue, size = f"j{draw.randrange(25)}", draw.choice(NAMES), draw.choice(SIZES)
    queues = [line.queue for line in board.lines.values()]
    match draw.choices(["put", "remove", "end", "charge", "queue", "federation"], [8, 1, 5, 1, 1, 1])[0]:
        case "put" if key not in board.charges:
            service = draw.random() < 0.2
            board.put(job(key, queue, priority=draw.randint(0, 1), since=now, service=service, **size))
        case "remove":
            board.remove(key)
        case "end" if board.charges:
            board.charge(draw.choice(sorted(board.charges)), None)
        case "charge":
            board.charge(f"adopted-{key}", Charge(queue, size, draw.random() < 0.5))
        case "queue":
            board.configure([*queues, random_queue(draw, queue)], board.federation)
        case "federation":
            board.configure(queues, random_federation(draw))


@pytest.mark.parametrize("seeds", [range(start, start + 10) for start in (0, 10, 20)], ids=str)
def test_a_kept_board_agrees_with_a_fresh_plan_and_reports_every_changed_verdict(seeds):
    for seed in seeds:
        draw, now, told = random.Random(seed), 0, {}
        board = Situation([random_queue(draw, n) for n in NAMES], federation=random_federation(draw)).board()
        for step in range(120):
            now += draw.choice([0, 1, 15, 15, 30_000])
            for _ in range(draw.randint(0, 3)):
                change_at_random(board, draw, now)
            fresh = plan(stored(board), now)
            releases = [(release.job.key, release.round) for release in drain(board, now)]
            told.update((key, board.verdict(key)) for key in board.explain(now))
            told = {key: verdict for key, verdict in told.items() if key in board.jobs}

            assert releases == [(release.job.key, release.round) for release in fresh.releases], (seed, step)
            assert (board.round, board.turns) == (fresh.round, fresh.turns), (seed, step)
            assert told == fresh.verdicts, (seed, step)


def checks_for_one_event(monkeypatch, queues, bound_by):
    """How often a size is held against a room when, among so many full queues, one job ends."""
    names = [f"q{number:04}" for number in range(queues)]
    board = Situation(
        [Queue(name, capacity={"cpu": 1} if bound_by == "queues" else {}) for name in names],
        [job(f"{name}-{number}", name) for name in names for number in range(3)],
        federation=Federation({"cpu": queues} if bound_by == "federation" else {}),
    ).board()
    drain(board)
    board.explain(0)
    checks, fits = [], resources.fits
    with monkeypatch.context() as patch:
        patch.setattr(resources, "fits", lambda *given: checks.append(given) or fits(*given))
        board.charge("q0000-0", None)
        assert [release.job.key for release in drain(board)] == ["q0000-1"]
        board.explain(0)
    return len(checks)


@pytest.mark.parametrize("bound_by", ["queues", "federation"])
def test_an_event_in_one_queue_does_not_look_at_the_others(monkeypatch, bound_by):
    few, many = (checks_for_one_event(monkeypatch, queues, bound_by) for queues in (3, 300))
    assert 0 < few == many


def test_a_turn_that_is_given_back_is_taken_again():
    board = Situation(three_queues(), six_jobs()).board()
    first = board.release(0)
    board.charge("a1", None)
    board.give_back("Q1", first.round)
    board.put(first.job)
    assert [release.job.key for release in drain(board)] == ["a1", "b1", "c1", "a2", "c2", "a3"]


def test_a_turn_from_an_earlier_round_is_not_given_back():
    board = Situation(three_queues(), six_jobs()).board()
    first, *_ = [board.release(0) for _ in range(4)]
    board.give_back("Q1", first.round)
    assert board.release(0).job.key == "c2"


def test_a_job_that_changes_keeps_its_turn():
    board = Situation(three_queues(), [job("a1")], {"old": Charge("Q1", {"cpu": 1})}).board()
    board.configure(three_queues(), Federation({"cpu": 1}))
    board.refresh(10)
    board.put(replace(job("a1"), priority=3))
    board.refresh(99)
    assert board.turns == board.new_turns == {"a1": Turn(10, 0)}
    assert board.next_alarm() == 610


def test_a_queue_that_is_deleted_releases_nothing():
    board = Situation(three_queues(), six_jobs()).board()
    board.configure(three_queues()[1:], Federation())
    assert [release.job.key for release in drain(board)] == ["b1", "c1", "c2"]
