import itertools
import math
import random

import pytest

from queues.core.forecast.prospects import Basis, forecast, word
from queues.core.forecast.replay import Replay, Scene
from queues.core.forecast.runtimes import PastRun, Runtime, Source, estimate
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.scheduler.inputs import SchedulerInputs
from tests.core.scheduler.test_properties import CAPACITY, SIZES, random_queues
from tests.core.simulation import Simulation, job, stored

NOW = 10_000


def exactly(seconds):
    return Runtime(seconds, spread=1e-9)


def prospects(slots, jobs, running, runtimes, now=NOW, **started):
    charges = {key: Charge("Q1", {"cpu": 1}, service=key.startswith("service")) for key in running}
    scene = Scene(SchedulerInputs([Queue("Q1", capacity={"cpu": slots})], jobs, charges), runtimes, started)
    return forecast(Replay(scene, now)).prospects


@pytest.mark.parametrize("order", ["round-robin", "strict-priority", "fair-share"])
def test_with_true_run_times_positions_and_times_are_what_then_happens(order):
    for seed in range(8):
        draw = random.Random(seed)
        queues = random_queues(draw, draw.choice(["priority", "fifo", "smallest"]))
        day = Simulation(queues, draw.choice([CAPACITY, CAPACITY, {"cpu": 12}]), order=order)
        seconds = {f"j{number}": draw.uniform(50, 500) for number in range(25)}
        for key, runs in seconds.items():
            each = job(key, draw.choice(queues).name, priority=draw.randint(0, 2), **draw.choice(SIZES))
            day.submit(each, at=draw.randrange(100), runs=runs)
        begun = len(day.run(100).starts)
        started = {key: day.started(key) for key in day.running}
        scene = Scene(stored(day.scheduler), {key: exactly(runs) for key, runs in seconds.items()}, started)

        found = forecast(Replay(scene, 100)).prospects

        happened = day.run(100_000).order[begun:]
        assert [(key, each.position) for key, each in found.items()] == list(
            zip(happened, itertools.count(1))
        )
        assert [found[key].likely for key in happened] == pytest.approx(list(map(day.started, happened)))


@pytest.mark.parametrize("elapsed", [0, 1, 600, 3000, 3599])
def test_the_likely_time_is_the_sum_of_the_stated_times_whenever_it_is_asked_for(elapsed):
    runtimes = {"old": Runtime(3600), "a1": Runtime(1800), "a2": Runtime(60)}
    found = prospects(1, [job("a1"), job("a2"), job("a3")], ["old"], runtimes, NOW + elapsed, old=NOW)
    assert [each.likely - NOW for each in found.values()] == [3600, 5400, 5460]


@pytest.mark.parametrize(("elapsed", "end"), [(3600, 4500), (4499, 4500), (4500, 5625), (5600, 5625)])
def test_a_job_that_overruns_is_given_a_quarter_more_each_time(elapsed, end):
    found = prospects(1, [job("a1")], ["old"], {"old": Runtime(3600)}, NOW + elapsed, old=NOW)
    assert found["a1"].likely == NOW + end


@pytest.mark.parametrize("seed", range(8))
def test_likely_times_follow_the_positions_lie_in_their_ranges_and_do_not_move_with_the_clock(seed):
    draw = random.Random(seed)
    day = Simulation(random_queues(draw, "priority"), CAPACITY)
    for number in range(25):
        day.submit(job(f"j{number}", draw.choice(list(day.queues)), **draw.choice(SIZES)))
    day.run(0)
    runtimes = {f"j{number}": Runtime(draw.choice([600, 900, 3600])) for number in range(25)}
    scene = Scene(stored(day.scheduler), runtimes, dict.fromkeys(day.running, 0))

    first, later = (forecast(Replay(scene, now)).prospects for now in (10.1, 590.7))

    times = [each.likely for each in first.values()]
    assert len(times) > 5 and times == sorted(times)
    assert [(key, each.likely) for key, each in later.items()] == list(zip(first, times, strict=True))
    assert all(each.earliest <= each.likely <= each.latest for each in (*first.values(), *later.values()))


def test_the_range_holds_about_nine_times_in_ten_when_run_times_vary_as_assumed():
    draw, usual = random.Random(1), Runtime(600, spread=0.4, runs=30)
    keys = ["old0", "old1", "a0", "a1", "a2", "a3", "a4", "a5"]
    found = prospects(2, [job(key) for key in keys[2:]], keys[:2], dict.fromkeys(keys, usual))
    held = []
    for _ in range(300):
        ends = [NOW + draw.lognormvariate(math.log(600), 0.4) for _ in range(2)]
        for key in keys[2:]:
            start, other = sorted(ends)
            held.append(found[key].earliest <= start <= found[key].latest)
            ends = [other, start + draw.lognormvariate(math.log(600), 0.4)]
    assert 0.8 < sum(held) / len(held) < 0.98


def test_a_job_behind_one_of_unknown_run_time_has_a_position_and_names_it():
    found = prospects(1, [job("a1"), job("a2"), job("a3")], ["old"], {"old": exactly(60), "a2": exactly(5)})
    assert found["a1"].likely == pytest.approx(NOW + 60)
    for key, position in (("a2", 2), ("a3", 3)):
        assert found[key] == (Basis.UNKNOWN_RUNTIME, position, position, None, None, None, "a1")


def test_a_job_that_an_unknown_one_could_let_in_sooner_is_told_so():
    found = prospects(2, [job("a1")], ["known", "mystery"], {"known": exactly(900)})["a1"]
    assert (found.earliest, found.likely) == pytest.approx((NOW, NOW + 900))
    assert word(found.basis, found.holder).endswith("as the run time of mystery is not known.")


def test_a_job_that_has_hung_is_not_expected_to_end():
    found = prospects(1, [job("a1")], ["hung"], {"hung": Runtime(60)}, hung=0)["a1"]
    assert (found.basis, found.holder) == (Basis.UNKNOWN_RUNTIME, "hung")


def test_a_service_that_goes_first_is_named_as_work_with_no_end():
    jobs = [job("web", "Q1", service=True, priority=1, cpu=2), job("a1")]
    found = prospects(3, jobs, ["service", "old", "older"], {"old": exactly(700), "older": exactly(800)})
    assert found["web"].likely == pytest.approx(NOW + 800)
    assert found["a1"] == (Basis.NO_END, None, None, None, None, None, "web")


def test_a_service_in_another_queue_is_named_when_it_fills_the_federation():
    charges = {"web": Charge("Q3", {"gpu": 3}, True), "db": Charge("Q1", {"cpu": 50}, True)}
    inputs = SchedulerInputs(
        [Queue("Q1"), Queue("Q3")], [job("a1", cpu=1, gpu=2)], charges, Federation({"gpu": 4})
    )
    assert forecast(Replay(Scene(inputs), NOW)).prospects["a1"].holder == "web"


@pytest.mark.parametrize(("others", "holder"), [({"db": 1, "cache": 2}, "cache"), ({}, "")])
def test_a_workload_whose_growth_waits_is_not_named_as_its_own_blocker(others, holder):
    charges = {key: Charge("Q1", {"cpu": cpu}, True) for key, cpu in {"web": 3, **others}.items()}
    inputs = SchedulerInputs([Queue("Q1", capacity={"cpu": 6})], [job("web", "Q1", cpu=4)], charges)
    found = forecast(Replay(Scene(inputs), NOW)).prospects["web"]
    assert (found.basis, found.holder) == (Basis.NO_END, holder)
    assert word(found.basis, found.holder).endswith("such as cache." if holder else "already charged.")


def test_a_job_that_never_fits_has_no_prospect():
    assert prospects(1, [job("a1", cpu=2)], ["old"], {}) == {}


def test_no_time_is_given_past_ten_years():
    keys = [f"a{number:02}" for number in range(15)]
    found = prospects(1, [job(key) for key in keys], [], dict.fromkeys(keys, exactly(365 * 86400)))
    assert (found["a00"].basis, found["a10"].basis, found["a11"].basis) == ("now", "stated", "too-far")


def test_a_replay_that_is_stopped_keeps_the_positions_that_it_reached():
    scene, asked = Scene(SchedulerInputs([Queue("Q1")], [job(f"a{n}") for n in range(9)])), itertools.count()
    found = forecast(Replay(scene, NOW), lambda: next(asked) >= 3)
    assert (list(found.prospects), found.complete) == (["a0", "a1", "a2"], False)


def test_every_basis_has_words():
    assert all(word(basis, "team/x").endswith(".") for basis in Basis)


def test_a_stated_run_time_wins_over_history_and_nothing_is_guessed_without_either():
    assert estimate(600, [PastRun(5)] * 10) == Runtime(600)
    assert estimate(None, []) is None


def test_a_stated_run_time_is_corrected_by_how_like_jobs_kept_to_theirs():
    found = estimate(600, [PastRun(50, 100), PastRun(500, 1000), PastRun(100, 200)])
    assert (found.median, found.source) == (pytest.approx(300), Source.STATED | Source.HISTORY)


def test_one_crash_at_start_does_not_move_the_estimate():
    assert estimate(None, [PastRun(0), *[PastRun(600)] * 4]).median == pytest.approx(600)


@pytest.mark.parametrize(("seconds", "mean"), [((500, 600, 1000), 700), ((600, 600, 90_000), 1000)])
def test_past_runs_give_their_mean_in_which_a_job_that_hung_counts_as_three_medians(seconds, mean):
    assert estimate(None, [PastRun(each) for each in seconds]).expected(0) == pytest.approx(mean)


def test_a_job_a_little_past_its_time_is_expected_to_run_a_little_more():
    assert 30 < Runtime(600).remaining(elapsed=700) < 300
