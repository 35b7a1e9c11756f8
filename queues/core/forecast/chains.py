"""In a replay: the jobs that join the line once their steps have ended."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from queues.core.scheduler.jobs import Job


class Chains:
    """Every step is taken to succeed, unless the replay expects it to be stopped first."""

    def __init__(self, dependents: Iterable[tuple[Job, frozenset[str]]]) -> None:
        self._steps_left: dict[str, int] = {}
        self._waiting_for: dict[str, list[Job]] = defaultdict(list)
        self._cut_short: set[str] = set()
        for job, steps in dependents:
            self._steps_left[job.key] = len(steps)
            for step in steps:
                self._waiting_for[step].append(job)

    @property
    def are_waiting(self) -> bool:
        return bool(self._steps_left)

    def expect(self, key: str, *, succeeds: bool) -> None:
        (self._cut_short.discard if succeeds else self._cut_short.add)(key)

    def freed_by(self, ended: str) -> Iterator[Job]:
        for job in () if ended in self._cut_short else self._waiting_for.pop(ended, ()):
            self._steps_left[job.key] -= 1
            if not self._steps_left[job.key]:
                del self._steps_left[job.key]
                yield job
