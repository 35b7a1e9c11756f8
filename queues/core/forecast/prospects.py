"""Each waiting job's position and likely release, from replays of the scheduler."""

import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from statistics import fmean
from typing import NamedTuple

from queues.core import names
from queues.core.admission.reasons import Reason
from queues.core.forecast.replay import Replay, Step, Stop
from queues.core.forecast.runtimes import Source
from queues.core.quota import resources
from queues.core.quota.tree import QuotaScope
from queues.core.scheduler.scheduler import Scheduler

# A new value falls between the least and the greatest of 19 random samples nine times in ten.
DRAWS = 19
FEWEST_DRAWS = 5
MOST_RELEASES_DRAWN = 7500
HORIZON = 10 * 366 * 86400


class Basis(StrEnum):
    NOW = "now"
    STATED = "stated"
    HISTORY = "history"
    STATED_AND_HISTORY = "stated-and-history"
    TIME_LIMIT = "time-limit"
    RETRY = "retry"
    MIN_RUNTIME = "min-runtime"
    # A prospect with one of the following bases has no times.
    UNKNOWN_RUNTIME = "unknown-runtime"
    UNKNOWN_STEP = "unknown-step"
    DEPENDENCY = "dependency"
    NO_END = "no-end"
    PROMISED = "promised"
    NO_MORE = "no-more"
    TOO_FAR = "too-far"
    NOT_IN_LINE = "not-in-line"
    NO_CLUSTER = "no-cluster"
    OUT_OF_TIME = "out-of-time"
    NOT_YET = "not-yet"


class Prospect(NamedTuple):
    basis: Basis
    position: int | None = None
    queue_position: int | None = None
    earliest: float | None = None
    likely: float | None = None
    latest: float | None = None
    # The key of a workload in the way that never ends, or whose run time is unknown.
    holder: str = ""


class Forecast(NamedTuple):
    # By key: first the jobs in release order, then those that services keep out for good.
    prospects: dict[str, Prospect]
    complete: bool


def never() -> bool:
    return False


def forecast(replay: Replay, stop: Stop = never) -> Forecast:
    """Positions and likely times come from `replay` alone. Random replays add a range, if there is time."""
    complete = replay.finish(stop)
    ranges = _Ranges(replay, stop)
    ahead: Counter[str] = Counter()
    prospects, positions = {}, itertools.count(1)
    out_of_line = replay.scene.out_of_line()
    for step in replay.first_steps():
        if step.job.key in out_of_line:
            prospects[step.job.key] = ranges.prospect(step, None, None)
        else:
            ahead[step.job.queue] += 1
            prospects[step.job.key] = ranges.prospect(step, next(positions), ahead[step.job.queue])
    waiting = replay.scene.waiting()
    for key, prospect in _kept_out(replay.scheduler, replay.now):
        if key in waiting:
            prospects.setdefault(key, prospect)
    for job in replay.scene.inputs.jobs if complete else ():
        # An elastic job may end before it grows, and is then in the scheduler no more.
        if (
            job.traits.replica
            and job.key in replay.scene.inputs.charges
            and job.key not in replay.scheduler.jobs
        ):
            prospects.setdefault(job.key, Prospect(Basis.NO_MORE))
    return Forecast(prospects, complete)


def word(basis: str, holder: str) -> str:
    """Explain a basis. `holder` is a workload's name, or a general phrase if the reader may not see it."""
    if basis in _RESTS_ON:
        early = f" It may go sooner, as the run time of {holder} is not known." if holder else ""
        return f"From {_RESTS_ON[Basis(basis)]}.{early}"
    if basis == Basis.NO_END and not holder:
        return "No forecast: what it wants does not fit beside what it is already charged."
    return _WORDING[Basis(basis)].format(holder=holder)


_RESTS_ON = {
    Basis.STATED: "the stated run times of the work ahead of it",
    Basis.HISTORY: "how long jobs like those ahead of it have run",
    Basis.STATED_AND_HISTORY: "the stated run times of the work ahead of it, and how long like jobs have run",
    Basis.TIME_LIMIT: "the time limits of the work ahead of it, which may end sooner",
}
_WORDING = {
    Basis.NOW: "There is room for it now.",
    Basis.UNKNOWN_RUNTIME: (
        "No forecast: it waits for room held by {holder}, which has no known run time or is far past it. "
        f"Run times come from the annotation {names.EXPECTED_RUNTIME}, or from like jobs that have ended."
    ),
    Basis.UNKNOWN_STEP: (
        "No forecast: it waits for its steps, and {holder}, which has to end first, has no known run time or is far "
        f"past it. Run times come from the annotation {names.EXPECTED_RUNTIME}, or from like jobs that have ended."
    ),
    Basis.DEPENDENCY: "No forecast: it waits for a step that has no expected end.",
    Basis.NO_END: "No forecast: the room that it needs is held by work with no end, such as {holder}.",
    Basis.PROMISED: "No forecast: it cannot be preempted, and the room that it needs is promised to other queues.",
    Basis.NO_MORE: "No forecast: it runs with fewer replicas than it asks for, and is not expected to get more.",
    Basis.TOO_FAR: "No forecast: the work ahead of it would take more than ten years.",
    Basis.NOT_IN_LINE: "No forecast: it is not in line, so no job's end would release it.",
    Basis.RETRY: "It rejoins the line when its pause ends.",
    Basis.MIN_RUNTIME: "It may preempt other work once that has run for its queue's minimum run time.",
    Basis.NO_CLUSTER: "No forecast: it waits for a cluster that can take it, and no job's end would give it one.",
    Basis.OUT_OF_TIME: "No forecast: it has used up its time limit, and waits for someone to resume it.",
    Basis.NOT_YET: "Its position and forecast have not been worked out yet.",
}
_BASES = {
    Source.NONE: Basis.NOW,
    Source.STATED: Basis.STATED,
    Source.HISTORY: Basis.HISTORY,
    Source.STATED | Source.HISTORY: Basis.STATED_AND_HISTORY,
}


def _basis(sources: Source) -> Basis:
    if Source.LIMIT in sources:
        return Basis.TIME_LIMIT
    if (run_times := sources & (Source.STATED | Source.HISTORY)) or not sources:
        return _BASES[run_times]
    return Basis.RETRY if Source.RETRY in sources else Basis.MIN_RUNTIME


class _Ranges:
    def __init__(self, central: Replay, stop: Stop) -> None:
        self._central, self._now = central, central.began
        self._retry_at = {job.key: at for at, job in central.scene.retries}
        self._dependents = {job.key for job, _ in central.scene.dependents}
        self._soonest: dict[str, float] = {}
        self._drawn: dict[str, list[float]] = defaultdict(list)
        spreads = [runtime.spread for runtime in central.scene.runtimes.values()]
        # With no time for random replays, the range is a typical job's own, from its 10th to its 90th percentile.
        self._factor = math.exp(1.28 * fmean(spreads or [0]))
        if any(step.sources and not step.unknown for step in central.steps):
            self._replay_again(stop)

    def prospect(self, step: Step, position: int | None, queue_position: int | None) -> Prospect:
        wait, key = step.at - self._now, step.job.key
        if step.unknown:
            basis = Basis.UNKNOWN_STEP if key in self._dependents else Basis.UNKNOWN_RUNTIME
            return Prospect(basis, position, queue_position, holder=step.unknown)
        if wait > HORIZON:
            return Prospect(Basis.TOO_FAR, position, queue_position)
        if len(drawn := self._drawn.get(key, ())) >= FEWEST_DRAWS:
            earliest, latest = min(drawn), max(drawn)
        else:
            earliest, latest = wait / self._factor, wait * self._factor
        holder = ""
        if (soonest := self._soonest.get(key, wait)) < wait:
            unknowns = self._central.unknowns
            earliest, holder = min(earliest, soonest), unknowns.get(step.job.queue, unknowns[""])
        soonest = max(self._now + earliest, self._retry_at.get(key, 0))
        times = min(soonest, step.at), step.at, max(self._now + latest, step.at)
        return Prospect(_basis(step.sources), position, queue_position, *times, holder)

    def _replay_again(self, stop: Stop) -> None:
        scene = self._central.scene
        if self._central.unknowns and not stop():
            hopeful = Replay(scene, self._now, unknown=0)
            hopeful.finish(stop)
            self._soonest = {step.job.key: step.at - self._now for step in hopeful.first_steps()}
        draws = min(DRAWS, MOST_RELEASES_DRAWN // len(self._central.steps))
        for seed in range(draws if draws >= FEWEST_DRAWS else 0):
            if stop() or not (replay := Replay(scene, self._now, random.Random(seed))).finish(stop):
                return
            for step in replay.first_steps():
                if not step.unknown:
                    self._drawn[step.job.key].append(step.at - self._now)


def _kept_out(scheduler: Scheduler, now: float) -> Iterator[tuple[str, Prospect]]:
    """For each job that services keep out, name the other service that uses most of what it lacks.

    Promises and capacities keep jobs out for good too.
    """
    scheduler.refresh(now)
    # The two largest, because a workload whose growth waits may itself be the first.
    largest: dict[tuple[QuotaScope, str], list[tuple[int, str]]] = defaultdict(list)
    for key, charge in scheduler.charges.items():
        for name, amount in charge.amount.items() if charge.service else ():
            for scope in scheduler.quota.scope(charge.queue).path():
                largest[scope, name] = sorted([*largest[scope, name], (amount, key)], reverse=True)[:2]
    for state in scheduler.queues.values():
        for key in dict.fromkeys(entry.key for entry in state.entries()):
            reasons = {state.excluded(entry): entry for entry in reversed(state.entries_of(key))}
            if None in reasons:
                continue
            if entry := reasons.get(Reason.BLOCKED_BY_SERVICES):
                lack = next(
                    (scope, name)
                    for scope in state.quota.path()
                    for name in resources.short_of(entry.wants, scope.beside_services())
                )
                holder = next((other for _, other in largest[lack] if other != key), "")
                yield key, Prospect(Basis.NO_END, holder=holder)
            elif Reason.CANNOT_BORROW in reasons:
                yield key, Prospect(Basis.PROMISED)
            elif (entry := reasons.get(Reason.NEVER_FITS)) and entry.line.shape.is_elastic_growth:
                yield key, Prospect(Basis.NO_MORE)
