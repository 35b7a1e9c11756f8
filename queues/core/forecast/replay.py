"""A scheduler played forward: running jobs end when they are expected to, and the scheduler says who goes next."""

import heapq
import itertools
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from queues.core.forecast.runtimes import Runtime, Source
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job

# Jobs of unknown run time end after all others, in the order that they began. That gives the jobs behind
# them a position; their times are never shown.
UNKNOWN_SECONDS = 1e10

Stop = Callable[[], bool]


@dataclass(frozen=True, slots=True)
class Scene:
    inputs: SchedulerInputs
    # By workload key. `runtimes` omits jobs of unknown run time, and `started` omits jobs that still wait.
    runtimes: Mapping[str, Runtime] = field(default_factory=dict)
    started: Mapping[str, float] = field(default_factory=dict)
    # By workload key: the seconds after its start at which it is stopped.
    limits: Mapping[str, float] = field(default_factory=dict)
    # Jobs that are out of line, and when each rejoins it.
    retries: Sequence[tuple[float, Job]] = ()


class Step(NamedTuple):
    """One release in a replay. `sources` says where the run times that led up to it came from."""

    job: Job
    at: float
    sources: Source
    # The key of a job of unknown run time that had to end before this release, or "".
    unknown: str


class Replay:
    """With `draw`, run times are drawn at random. Without, each job runs for just its expected time."""

    def __init__(
        self, scene: Scene, now: float, draw: random.Random | None = None, unknown: float = UNKNOWN_SECONDS
    ) -> None:
        self.scene, self.began, self.now = scene, now, now
        self.scheduler = scene.inputs.scheduler()
        self.steps: list[Step] = []
        # By queue name, the key of its first job of unknown run time. "" gives the first in any queue.
        self.unknowns: dict[str, str] = {}
        self._draw, self._unknown_seconds = draw, unknown
        self._biases: dict[Runtime, float] = {}
        self._ends: list[tuple[float, int, str, Source, str]] = []
        self._count = itertools.count()
        self._sources, self._unknown = Source.NONE, ""
        ending = [key for key, charge in self.scheduler.charges.items() if not charge.service]
        for started, key in sorted((scene.started.get(key, now), key) for key in ending):
            self._start(key, min(started, now))
        # The next is last.
        self._retries = sorted(scene.retries, key=lambda retry: (retry[0], retry[1].key), reverse=True)

    @property
    def next_end(self) -> float | None:
        return self._ends[0][0] if self._ends else None

    def settle(self, stop: Stop) -> bool:
        """Release every job that fits at the present moment. Returns False if `stop` cut it short."""
        while not stop():
            release = self.scheduler.release(self.now)
            if release is None:
                return True
            self.steps.append(Step(release.job, self.now, self._sources, self._unknown))
            if not release.job.service:
                self._start(release.job.key, self.now)
        return False

    def finish(self, stop: Stop) -> bool:
        """End running jobs in turn until nothing more can be released. Returns False if `stop` cut it short."""
        while self.settle(stop):
            if self._retries and not (self._ends and self._ends[0][0] < self._retries[-1][0]):
                at, job = self._retries.pop()
                self.now, self._sources, self._unknown = max(at, self.now), Source.RETRY, ""
                self.scheduler.put(job)
            elif self._ends and (self.scheduler.jobs or self._retries):
                self.now, _, key, self._sources, self._unknown = heapq.heappop(self._ends)
                self.scheduler.charge(key, None)
            else:
                return True
        return False

    def _start(self, key: str, started: float) -> None:
        runtime, sources, unknown = self.scene.runtimes.get(key), self._sources, self._unknown
        latest = max(started + self.scene.limits.get(key, math.inf), self.now)
        if runtime and not runtime.is_overdue(self.now - started):
            end = min(self._end(runtime, started), latest)
            sources |= runtime.source if end < latest else Source.LIMIT
        elif latest < math.inf:
            # A limit alone says only that the job ends at some time before it.
            end = self._draw.uniform(self.now, latest) if self._draw else latest
            sources |= Source.LIMIT
        else:
            end, unknown = self.now + self._unknown_seconds, unknown or key
            self.unknowns.setdefault(self.scheduler.charges[key].queue, key)
            self.unknowns.setdefault("", key)
        heapq.heappush(self._ends, (end, next(self._count), key, sources, unknown))

    def _end(self, runtime: Runtime, started: float) -> float:
        elapsed = self.now - started
        if self._draw is None:
            return started + runtime.expected(elapsed)
        if runtime not in self._biases:
            self._biases[runtime] = self._draw.gauss(0, runtime.doubt)
        return self.now + runtime.remaining(elapsed, self._draw.random(), self._biases[runtime])
