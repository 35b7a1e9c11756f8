"""How good the forecast is, on seeded simulated days. Run it as `python -m benchmarks.forecast`."""

import argparse
import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, median
from typing import NamedTuple

from queues.core.forecast.prospects import forecast
from queues.core.forecast.replay import Replay, Scene
from queues.core.forecast.runtimes import RUNS_KEPT, PastRun, estimate
from queues.core.quota.queues import Queue
from queues.core.scheduler.jobs import Job
from tests.core.simulation import Simulation, job, stored

HOUR = 3600
WARM_UP, DAY = 12 * HOUR, 24 * HOUR
CPUS_EACH, LOAD, NOISE = 16, 0.85, 0.4
QUEUES = {"Q1": 100, "Q2": 80, "Q3": 20}


class Setting(NamedTuple):
    shared: bool
    # The part of submissions that jump the line.
    urgent: float


SETTINGS = {
    "own capacities": Setting(shared=False, urgent=0),
    "own capacities, a tenth urgent": Setting(shared=False, urgent=0.1),
    "one shared capacity": Setting(shared=True, urgent=0),
    "one shared capacity, a tenth urgent": Setting(shared=True, urgent=0.1),
}


class Submission(NamedTuple):
    job: Job
    like: str
    seconds: float
    stated: float | None


class Guess(NamedTuple):
    """Seconds from the moment of asking."""

    key: str
    asked: float
    earliest: float
    likely: float
    latest: float
    baseline: float


def submissions(draw: random.Random, setting: Setting) -> Iterator[Submission]:
    """Each queue has five kinds of job, which come alone or in sweeps. Two kinds state a padded run time."""
    for queue in QUEUES:
        kinds = [(draw.choice([1, 1, 2, 4, 8]), 300 * 12 ** draw.random()) for _ in range(5)]
        sweeps = [1, 1, 1, 2, 5, 20]
        work = fmean(cpu * usual for cpu, usual in kinds) * math.exp(NOISE**2 / 2) * fmean(sweeps)
        at, numbers = 0.0, itertools.count(1)
        while (at := at + draw.expovariate(LOAD * CPUS_EACH / work)) < WARM_UP + 2 * DAY:
            kind, priority = draw.randrange(5), int(draw.random() < setting.urgent)
            cpu, usual = kinds[kind]
            for number in itertools.islice(numbers, draw.choice(sweeps)):
                each = job(f"{queue}-{number:05}", queue, priority=priority, since=at, cpu=cpu)
                seconds = usual * draw.lognormvariate(0, NOISE)
                yield Submission(each, f"{queue}-{kind}", seconds, 1.5 * usual if kind < 2 else None)


def scene_of(day: Simulation, known: dict[str, Submission]) -> Scene:
    """Only what the product could know by now."""
    history = defaultdict(list)
    for key in sorted(day.starts.keys() - day.running, key=lambda k: (day.started(k) + known[k].seconds, k)):
        history[known[key].like].append(PastRun(known[key].seconds, known[key].stated))
    present = [known[key] for key in (*day.running, *day.scheduler.jobs)]
    runtimes = {each.job.key: estimate(each.stated, history[each.like][-RUNS_KEPT:]) for each in present}
    started = {key: day.started(key) for key in day.running}
    return Scene(stored(day.scheduler), {key: each for key, each in runtimes.items() if each}, started)


def mean_gap(day: Simulation, queue: str) -> float:
    """Between the queue's last 50 releases."""
    times = [start.at for start in day.starts.values() if start.job.queue == queue][-50:] or [0]
    return (times[-1] - times[0]) / max(len(times) - 1, 1)


def one_day(seed: int, setting: Setting) -> tuple[list[tuple[Guess, float]], int]:
    """Each forecast with the true wait, and how many jobs got no forecast."""
    own = {} if setting.shared else {"cpu": CPUS_EACH}
    queues = [Queue(name, priority, own) for name, priority in QUEUES.items()]
    day = Simulation(queues, {"cpu": CPUS_EACH * len(queues)} if setting.shared else {})
    known = {each.job.key: each for each in submissions(random.Random(seed), setting)}
    for each in known.values():
        day.submit(each.job, at=each.job.since, runs=each.seconds)
    guesses, declined = [], 0
    for now in range(WARM_UP, WARM_UP + DAY, HOUR):
        prospects = forecast(Replay(scene_of(day.run(now), known), now)).prospects
        gaps = {queue: mean_gap(day, queue) for queue in QUEUES}
        for key, found in prospects.items():
            if found.likely is None:
                declined += 1
                continue
            waits = (found.earliest - now, found.likely - now, found.latest - now)
            guesses.append(Guess(key, now, *waits, found.queue_position * gaps[known[key].job.queue]))
    day.run(10 * DAY)
    return [(guess, day.started(guess.key) - guess.asked) for guess in guesses], declined


def report(name: str, setting: Setting, seeds: range) -> str:
    days = [one_day(seed, setting) for seed in seeds]
    scored = [pair for pairs, _ in days for pair in pairs]
    ours = median(abs(guess.likely - wait) for guess, wait in scored)
    baseline = median(abs(guess.baseline - wait) for guess, wait in scored)
    cells = (
        name,
        f"{len(scored):,}",
        f"{sum(declined for _, declined in days):,}",
        f"{median(wait for _, wait in scored) / 60:.0f} min",
        f"{ours / 60:.1f} min",
        f"{baseline / 60:.1f} min",
        f"{ours / baseline:.2f}",
        f"{fmean(guess.earliest <= wait <= guess.latest for guess, wait in scored):.0%}",
        f"{median(guess.latest - guess.earliest for guess, _ in scored) / 60:.0f} min",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=100)
    asked = parser.parse_args()
    print("| Setting | Forecasts | Declined | Wait | Error | Baseline's | Ratio | Range held | Its width |")
    print(f"| --- |{' ---: |' * 8}")
    for name, setting in SETTINGS.items():
        print(report(name, setting, range(asked.first_seed, asked.first_seed + asked.days)), flush=True)


if __name__ == "__main__":
    main()
