"""The jobs that wait in one queue, in order."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sortedcontainers import SortedList

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.orders import Rank
from queues.core.quota import resources
from queues.core.quota.queues import Queue
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import QuotaScope
from queues.core.scheduler.jobs import Job, Turn

# A job's rank, how long it has waited, and its key: the order within a queue.
Place = tuple[Rank, float, str]
Size = frozenset[tuple[str, int]]
Shape = tuple[Size, Size]


class Precedence(NamedTuple):
    """Which of two queues' first jobs may take room that is saved for the other. Lowest goes first."""

    # It has been first in its queue for less than the queue order's `patience`.
    patient: bool
    # Its queue's rank while it is patient, and then empty.
    rank: Rank
    round: int
    negated_priority: int
    queue: str


@dataclass(slots=True)
class Group:
    """Jobs of one size. If the first cannot go then none can, so only the first is ever looked at."""

    wants: Resources
    demand: Resources
    size: Size
    places: SortedList[Place] = field(default_factory=SortedList)
    # Why they are not in line, if they are not.
    excluded: Reason | None = None
    pending_reason: PendingReason | None = None


def shape_of(job: Job) -> Shape:
    return frozenset(job.wants.items()), frozenset(job.demand.items())


class QueueState:
    def __init__(self, queue: Queue, quota: QuotaScope) -> None:
        self.queue, self.quota = queue, quota
        self.groups: dict[Shape, Group] = {}
        self._places: dict[str, tuple[Group, Place]] = {}

        # The rest is worked out by `survey` and `settle`.
        self.head: Job | None = None
        self.turn: Turn | None = None
        self.precedence: Precedence | None = None
        self.saved: Resources = NOTHING
        self.free: Resources = NOTHING
        # The first job of each group that the queue itself has room for, in order.
        self.candidates: list[tuple[str, Size]] = []
        self.head_reason: tuple[str, PendingReason] | None = None
        self._firsts: list[tuple[Place, Group]] = []

    def add(self, job: Job, rank: Rank) -> None:
        shape = shape_of(job)
        if (group := self.groups.get(shape)) is None:
            group = self.groups[shape] = Group(job.wants, job.demand, shape[0])
        place = (rank, job.since, job.key)
        group.places.add(place)
        self._places[job.key] = (group, place)

    def remove(self, job: Job) -> None:
        group, place = self._places.pop(job.key)
        group.places.remove(place)
        if not group.places:
            del self.groups[shape_of(job)]

    def waiting(self) -> list[str]:
        return list(self._places)

    def group_of(self, key: str) -> Group:
        return self._places[key][0]

    def survey(self) -> str | None:
        """Decide which groups are in line, and return the key of the first job."""
        for group in self.groups.values():
            group.excluded = self.quota.why_not_in_line(group.wants, group.demand)
        self._firsts = sorted(
            (group.places[0], group) for group in self.groups.values() if not group.excluded
        )
        return self._firsts[0][0][2] if self._firsts else None

    def settle(self, head: Job | None, turn: Turn | None, now: float) -> None:
        """Save room for the head if its time has come, and find the jobs that fit in what is left."""
        self.head, self.turn = head, turn
        self.saved = head.wants if head and now >= self.saving_from() else NOTHING
        self.free = self.quota.free()
        left_over = resources.left(self.free, self.saved)
        self.candidates = [
            (place[2], group.size)
            for index, (place, group) in enumerate(self._firsts)
            if resources.fits(group.wants, left_over if index else self.free)
        ]

    def saving_from(self) -> float:
        if self.turn is None:
            return float("inf")
        # With `backfill_seconds` at 0 room is always saved, even if the clock steps back.
        return self.turn.since + self.queue.backfill_seconds if self.queue.backfill_seconds else float("-inf")

    def take_precedence(self, turn: Turn, rank: Rank, patience: float, now: float) -> Precedence:
        patient = bool(patience) and now < turn.since + patience
        queue = self.queue
        self.precedence = Precedence(
            patient, rank if patient else (), turn.round, -queue.priority, queue.name
        )
        return self.precedence

    def head_fits(self) -> bool:
        return self.head is not None and bool(self.candidates) and self.candidates[0][0] == self.head.key

    def obstacle(self, wants: Resources, *, is_head: bool) -> PendingReason | None:
        """What in the queue itself stops a job that is in line."""
        if not resources.fits(wants, self.free):
            return PendingReason(Reason.QUEUE_FULL)
        if self.head and not is_head and not resources.fits(wants, resources.left(self.free, self.saved)):
            return PendingReason(Reason.ROOM_SAVED, self.head.key)
        return None
