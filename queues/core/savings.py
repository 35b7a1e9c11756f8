"""Room in the federation that is saved for the first jobs of queues."""

from sortedcontainers import SortedList

from queues.core import resources
from queues.core.queue import Job
from queues.core.resources import Resources

# The round of a job's turn, its queue's priority negated, and its queue's name. Lowest is earliest.
Precedence = tuple[int, int, str]


class Savings:
    def __init__(self) -> None:
        self._by_queue: dict[str, tuple[Precedence, Job]] = {}
        self._in_turn: SortedList[Precedence] = SortedList()
        self._total: dict[str, int] = {}

    def save(self, precedence: Precedence, job: Job) -> None:
        self._by_queue[job.queue] = (precedence, job)
        self._in_turn.add(precedence)
        resources.add_into(self._total, job.wants)

    def forget(self, queue: str) -> None:
        if saving := self._by_queue.pop(queue, None):
            self._in_turn.remove(saving[0])
            resources.add_into(self._total, saving[1].wants, -1)

    def in_the_way(self, wants: Resources, free: Resources, precedence: Precedence | None) -> Job | None:
        """The job whose saved room `wants` would eat into, given that it fits in `free`.

        A queue's first job passes its `precedence`, and gives way only to earlier turns.
        """
        if not self._total or resources.fits(wants, resources.left(free, self._total)):
            return None
        for earlier in self._in_turn:
            if precedence is not None and earlier >= precedence:
                break
            job = self._by_queue[earlier[2]][1]
            free = resources.left(free, job.wants)
            if not resources.fits(wants, free):
                return job
        return None
