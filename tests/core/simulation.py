"""A federation with a fake clock, in which a scheduler releases jobs and the jobs end."""

import heapq
import itertools
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from queues.core.quota.queues import Federation, Queue
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job

FOR_EVER = float("inf")


def job(key, queue=None, *, priority=0, since=0, service=False, **wants):
    """With no queue given, a1 is in Q1, b1 in Q2 and c1 in Q3. With no size, it wants one CPU."""
    wants = wants or {"cpu": 1}
    return Job(key, queue or f"Q{'abc'.index(key[0]) + 1}", wants, wants, priority, since, service)


def three_queues(**settings):
    return [Queue(name, priority, **settings) for name, priority in (("Q1", 100), ("Q2", 80), ("Q3", 20))]


def six_jobs():
    return [job(key) for key in ("c2", "a3", "b1", "a1", "c1", "a2")]


def stored(scheduler):
    """All that survives a restart."""
    return SchedulerInputs(
        [line.queue for line in scheduler.queues.values()],
        [replace(each, turn=scheduler.turns.get(key)) for key, each in scheduler.jobs.items()],
        dict(scheduler.charges),
        scheduler.federation,
        scheduler.round,
    )


class Start(NamedTuple):
    at: float
    job: Job
    round: int


class Simulation:
    """Checks every release against the capacities, from sums of its own."""

    def __init__(self, queues, capacity=None, *, order="round-robin", restarts=False):
        self.queues = {queue.name: queue for queue in queues}
        self.federation = Federation(capacity or {}, order=order, size=capacity or {})
        self.scheduler = SchedulerInputs(queues, federation=self.federation).scheduler()
        self.restarts = restarts
        self.now = 0
        self.starts = {}
        self.running = {}
        self._seconds = {}
        self._events = []
        self._count = itertools.count()

    def submit(self, job, *, at=0, runs=FOR_EVER):
        self._seconds[job.key] = runs
        heapq.heappush(self._events, (at, next(self._count), replace(job, since=at)))

    def stream(self, prefix, queue, *, every, runs, until, first=0, **given):
        for number, at in enumerate(range(first, until, every)):
            self.submit(job(f"{prefix}{number:05}", queue, **given), at=at, runs=runs)

    def run(self, until):
        while self._events and self._events[0][0] <= until:
            self.now = self._events[0][0]
            while self._events and self._events[0][0] == self.now:
                self._happen(heapq.heappop(self._events)[2])
            if self.restarts:
                self.scheduler = stored(self.scheduler).scheduler()
            while release := self.scheduler.release(self.now):
                self._start(*release)
        self.now = until
        return self

    @property
    def order(self):
        return list(self.starts)

    def started(self, key):
        return self.starts[key].at if key in self.starts else FOR_EVER

    def _happen(self, event):
        if isinstance(event, Job):
            self.scheduler.put(event)
        else:
            del self.running[event]
            self.scheduler.charge(event, None)

    def _start(self, job, round):
        assert job.key not in self.starts
        self.starts[job.key] = Start(self.now, job, round)
        self.running[job.key] = job
        neighbours = [each for each in self.running.values() if each.queue == job.queue]
        for jobs, capacity in (
            (neighbours, self.queues[job.queue].capacity),
            (self.running.values(), self.federation.capacity),
        ):
            used = sum((Counter(each.wants) for each in jobs), Counter())
            assert all(used[name] <= limit for name, limit in capacity.items()), f"{job.key} passed capacity"
        if self._seconds[job.key] != FOR_EVER:
            heapq.heappush(self._events, (self.now + self._seconds[job.key], next(self._count), job.key))
