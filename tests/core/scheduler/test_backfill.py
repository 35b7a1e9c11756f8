"""Days on which a simpler rule starves a job or idles the federation. Each runs with restarts too."""

from functools import partial

import pytest

from queues.core.admission.reasons import Reason
from queues.core.quota.queues import Queue
from tests.core import simulation
from tests.core.simulation import job, three_queues


@pytest.fixture(params=[False, True], ids=["one leader", "restarts"])
def new_day(request):
    return partial(simulation.Simulation, restarts=request.param)


def test_a_large_job_runs_in_spite_of_an_endless_stream_of_small_ones(new_day):
    day = new_day([Queue("Q1", capacity={"cpu": 4})])
    day.stream("small", "Q1", every=50, runs=120, until=3000)
    day.submit(job("large", "Q1", cpu=4), at=10, runs=60)
    day.run(3000)
    # Its room is saved from 610, and the last small job to pass starts at 600.
    assert day.started("small00012") == 600
    assert day.started("large") == 720


def test_a_large_job_runs_in_spite_of_small_ones_in_a_higher_queue(new_day):
    day = new_day(three_queues(), {"cpu": 4})
    day.stream("small", "Q1", every=50, runs=120, until=3000)
    day.submit(job("large", "Q3", cpu=4), at=10, runs=60)
    assert day.run(3000).started("large") == 720


def test_a_job_that_services_block_saves_no_room(new_day):
    day = new_day(three_queues(), {"gpu": 8})
    day.submit(job("service", "Q2", gpu=4, service=True))
    day.submit(job("large", "Q1", gpu=6), at=1)
    day.submit(job("small", "Q3", gpu=1), at=50_000)
    day.run(50_000).scheduler.explain(50_000)
    assert day.started("small") == 50_000
    assert day.scheduler.pending_reason("large").reason == Reason.BLOCKED_BY_SERVICES


def test_a_low_queue_keeps_getting_turns_while_cpu_work_keeps_starting_rounds(new_day):
    day = new_day(three_queues(), {"gpu": 1})
    for number in range(20):
        day.submit(job(f"a{number:02}", gpu=1), runs=200)
        day.submit(job(f"c{number:02}", gpu=1), runs=200)
    day.stream("b", "Q2", every=40, runs=10, until=3300)
    day.run(3300)
    # Each is first in line for 600 s, and then takes the next GPU that comes free.
    assert [day.started(f"c{number:02}") for number in range(4)] == [600, 1200, 1800, 2400]


def test_a_job_that_needs_two_resources_runs_amid_staggered_jobs_that_need_one(new_day):
    day = new_day([Queue("Q1", capacity={"cpu": 1, "gpu": 1})])
    day.stream("cpu", "Q1", every=100, runs=100, until=3000, cpu=1)
    day.stream("gpu", "Q1", every=100, runs=100, until=3000, first=50, gpu=1)
    day.submit(job("both", "Q1", cpu=1, gpu=1), at=60, runs=10)
    assert day.run(3000).started("both") == 750


def test_of_two_large_jobs_the_earlier_turn_goes_first_and_neither_is_stuck(new_day):
    day = new_day(three_queues(), {"cpu": 8})
    day.submit(job("busy", "Q1", cpu=8, priority=1), runs=900)
    # Q1 is served, so this job's turn is in the next round.
    day.submit(job("a1", cpu=6), runs=100)
    day.submit(job("c1", cpu=6), at=20, runs=100)
    day.run(2000)
    assert (day.started("c1"), day.started("a1")) == (900, 1000)


def test_a_job_whose_own_queue_is_full_saves_nothing_in_the_federation(new_day):
    day = new_day([Queue("Q1", 100, {"cpu": 4}), Queue("Q3", 20)], {"cpu": 8})
    day.submit(job("a1", cpu=4), runs=43200)
    day.submit(job("a2", cpu=4), runs=43200)
    day.stream("c", "Q3", every=1000, runs=900, until=20_000, cpu=4)
    day.run(20_000)
    assert [day.started(f"c{number:05}") for number in range(20)] == list(range(0, 20_000, 1000))


def test_being_overtaken_does_not_reset_a_large_jobs_clock(new_day):
    day = new_day([Queue("Q1", capacity={"cpu": 4})])
    day.stream("small", "Q1", every=50, runs=120, until=3000)
    day.stream("urgent", "Q1", every=540, runs=5, until=3000, first=540, priority=9)
    day.submit(job("large", "Q1", cpu=4), at=10, runs=60)
    assert day.run(3000).started("large") == 720


def test_room_stays_saved_for_a_job_that_fits_its_queue_but_not_the_federation(new_day):
    day = new_day([Queue("Q1", 100, {"cpu": 4, "gpu": 1}, backfill_seconds=0), Queue("Q3")], {"gpu": 1})
    day.submit(job("c1", gpu=1), runs=1000)
    day.submit(job("large", "Q1", cpu=4, gpu=1), at=1, runs=10)
    day.stream("small", "Q1", every=50, runs=120, until=3000, first=2)
    assert day.run(3000).started("large") == 1000


def test_a_job_that_never_fits_does_not_keep_an_old_round_open(new_day):
    day = new_day(three_queues(), {"cpu": 1})
    day.submit(job("b1", cpu=9))
    day.submit(job("a1"), runs=10)
    day.submit(job("c1"), at=100, runs=10)
    day.submit(job("a2"), at=100, runs=10)
    assert day.run(200).order == ["a1", "a2", "c1"]


def test_only_a_first_job_may_take_room_that_is_saved_for_a_later_turn(new_day):
    day = new_day([Queue("Q1", 100, {"gpu": 1}), Queue("Q3", backfill_seconds=0)], {"cpu": 4})
    day.submit(job("a0", cpu=1, gpu=1), runs=1000)
    day.submit(job("a1", gpu=1), at=1)
    day.submit(job("c1", cpu=4), at=2, runs=10)
    day.run(2)
    day.submit(job("a2"), at=3)
    day.run(2000)
    assert (day.started("c1"), day.started("a2")) == (1000, 1010)
