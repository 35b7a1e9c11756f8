"""A scheduler played forward: running jobs end when they are expected to, and the scheduler says who goes next."""

import heapq
import itertools
import math
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from queues.core.forecast.chains import Chains
from queues.core.forecast.memory import Memory
from queues.core.forecast.runtimes import Runtime, Source
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import Standing
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.preemption import Preemption, Preemptor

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
    # The keys of the workloads that are being preempted. Their `leaving` room is free, and they want it back.
    preempted: Collection[str] = ()
    # By key: when running work first waited, which is its place in line if it is preempted.
    first_waited: Mapping[str, float] = field(default_factory=dict)
    # Jobs that are out of line until other jobs have succeeded, each with the keys of those.
    dependents: Sequence[tuple[Job, frozenset[str]]] = ()

    def out_of_line(self) -> set[str]:
        return {job.key for _, job in self.retries}.union(job.key for job, _ in self.dependents)

    def waiting(self) -> set[str]:
        return {job.key for job in self.inputs.jobs}.union(self.preempted, self.out_of_line())


class Step(NamedTuple):
    """One release in a replay. `sources` says where the run times that led up to it came from."""

    job: Job
    at: float
    sources: Source
    # The key of a job of unknown run time that had to end before this release, or "".
    unknown: str


class Eviction(NamedTuple):
    """One victim in a replay."""

    key: str
    frees: Resources
    # How many replicas it gives up. None if it is stopped whole.
    sheds: int | None
    # The key of the workload that gets the room.
    beneficiary: str
    at: float


class Replay:
    """With `draw`, run times are drawn at random. Without, each job runs for just its expected time."""

    def __init__(
        self, scene: Scene, now: float, draw: random.Random | None = None, unknown: float = UNKNOWN_SECONDS
    ) -> None:
        self.scene, self.began, self.now = scene, now, now
        self.scheduler = scene.inputs.scheduler()
        self._preemptor = Preemptor(self.scheduler)
        self._memory = Memory(self.scheduler, scene.inputs.queues, now)
        # An elastic or a preempted job has a step for each of its releases.
        self.steps: list[Step] = []
        self.evictions: list[Eviction] = []
        # By key: each job's right to its room, when it was first released or had work stopped for it.
        self.standings: dict[str, Standing] = {}
        # By queue name, the key of its first job of unknown run time. "" gives the first in any queue.
        self.unknowns: dict[str, str] = {}
        self._draw, self._unknown_seconds = draw, unknown
        self._biases: dict[Runtime, float] = {}
        self._ends: list[tuple[float, int, str, Source, str]] = []
        self._count = itertools.count()
        self._running: set[str] = set()
        self._chains = Chains(scene.dependents)
        self._first_waited = {**{job.key: job.since for job in scene.inputs.jobs}, **scene.first_waited}
        for key in scene.preempted:
            self._evict(key, self.scheduler.charges[key].leaving)
        self._sources, self._unknown = Source.NONE, ""
        ending = [key for key, charge in self.scheduler.charges.items() if not charge.service]
        for started, key in sorted((scene.started.get(key, now), key) for key in ending):
            self._start(key, min(started, now))
        # The next is last.
        self._retries = sorted(scene.retries, key=lambda retry: (retry[0], retry[1].key), reverse=True)

    @property
    def next_end(self) -> float | None:
        return self._ends[0][0] if self._ends else None

    def first_steps(self) -> list[Step]:
        """The first release of each job that waited when the replay began."""
        waiting, firsts = self.scene.waiting(), dict[str, Step]()
        for step in self.steps:
            if step.job.key in waiting:
                firsts.setdefault(step.job.key, step)
        return list(firsts.values())

    def settle(self, stop: Stop) -> bool:
        """Release all that fits now, with victims that stop at once. Returns False if `stop` cut it short."""
        while not stop():
            if job := self.scheduler.propose(self.now):
                self._note_standing(job, job.wants)
                self.scheduler.admit(job, self.now)
                self.steps.append(Step(job, self.now, self._sources, self._unknown))
                if not (job.service or job.key in self._running):
                    self._start(job.key, self.now)
            elif preemption := self._preemptor.propose(self.now):
                self._preempt(preemption)
            else:
                return True
        return False

    def outlast_protection(self, stop: Stop) -> bool:
        """Settle, and again each time that some work's minimum run time is over. No job ends meanwhile."""
        while self.settle(stop):
            if self._preemptor.next_alarm == math.inf:
                return True
            self.now = self._preemptor.next_alarm
        return False

    def finish(self, stop: Stop) -> bool:
        """End running jobs in turn until nothing more can be released. Returns False if `stop` cut it short."""
        while self.settle(stop):
            end = self._ends[0][0] if self._ends else math.inf
            retry = self._retries[-1][0] if self._retries else math.inf
            self._memory.hold_until(min(end, retry, self._preemptor.next_alarm))
            if self._preemptor.next_alarm < min(end, retry):
                self.now, self._sources = self._preemptor.next_alarm, self._sources | Source.PROTECTION
            elif self._retries and retry <= end:
                at, job = self._retries.pop()
                self.now, self._sources, self._unknown = max(at, self.now), Source.RETRY, ""
                self.scheduler.put(job)
            elif self._ends and (self.scheduler.jobs or self._retries or self._chains.are_waiting):
                self.now, _, key, self._sources, self._unknown = heapq.heappop(self._ends)
                self._running.remove(key)
                self.scheduler.charge(key, None)
                # An elastic job ends with or without the replicas that it still wants.
                self.scheduler.remove(key)
                for job in self._chains.freed_by(key):
                    self.scheduler.put(job)
            else:
                return True
        return False

    def _note_standing(self, job: Job, wants: Resources) -> None:
        # A claim is already counted as used, so the tree cannot tell any more.
        if not job.claim:
            self.standings.setdefault(job.key, self.scheduler.quota.scope(job.queue).standing(wants))

    def _preempt(self, preemption: Preemption) -> None:
        if job := self.scheduler.jobs.get(preemption.key):
            self._note_standing(job, preemption.claim)
            self.scheduler.put(replace(job, claim=preemption.claim or None))
        for victim in preemption.victims:
            self.evictions.append(Eviction(*victim, preemption.key, self.now))
            self._evict(victim.key, victim.frees)

    def _evict(self, key: str, frees: Resources) -> None:
        charge, growth = self.scheduler.charges[key], self.scheduler.jobs.get(key)
        kept = resources.excess(charge.amount, frees)
        self.scheduler.charge(key, charge._replace(amount=kept, leaving=NOTHING))
        if not kept and key in self._running:
            self._running.remove(key)
            self._ends = sorted(end for end in self._ends if end[2] != key)
        wants = resources.total([frees, growth.wants if growth else NOTHING])
        since = self._first_waited.get(key, charge.started or self.now)
        demand, service = resources.total([kept, wants]), not charge.traits.is_job
        self.scheduler.put(
            Job(key, charge.queue, wants, demand, charge.priority, since, service, None, charge.traits)
        )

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
        # A job that is stopped before its expected end does not succeed.
        self._chains.expect(key, succeeds=end < latest or not (runtime or latest == self.now))
        self._running.add(key)
        heapq.heappush(self._ends, (end, next(self._count), key, sources, unknown))

    def _end(self, runtime: Runtime, started: float) -> float:
        elapsed = self.now - started
        if self._draw is None:
            return started + runtime.expected(elapsed)
        if runtime not in self._biases:
            self._biases[runtime] = self._draw.gauss(0, runtime.doubt)
        return self.now + runtime.remaining(elapsed, self._draw.random(), self._biases[runtime])
