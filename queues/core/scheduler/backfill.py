"""Room in the federation that is saved for the first jobs of queues."""

from typing import NamedTuple

from sortedcontainers import SortedList

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.queue_state import Precedence


class Obstacle(NamedTuple):
    """What in the federation stops the jobs of one size."""

    pending_reason: PendingReason
    # The precedence of the job that the room is saved for, if that is the trouble.
    saver: Precedence | None = None

    def stops(self, precedence: Precedence | None) -> bool:
        """A queue's first job has a `precedence`, and yields only to an earlier one. Other jobs give None."""
        return self.saver is None or precedence is None or self.saver < precedence


FULL = Obstacle(PendingReason(Reason.FEDERATION_FULL))


class BackfillReservations:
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

    def obstacle(self, wants: Resources, free: Resources) -> Obstacle | None:
        """Too little free room, or else the earliest job whose saved room `wants` would eat into."""
        if not resources.fits(wants, free):
            return FULL
        if not self._total or resources.fits(wants, resources.left(free, self._total)):
            return None
        for precedence in self._in_turn:
            job = self._by_queue[precedence.queue][1]
            free = resources.left(free, job.wants)
            if not resources.fits(wants, free):
                return Obstacle(PendingReason(Reason.ROOM_SAVED, job.key), precedence)
        return None
