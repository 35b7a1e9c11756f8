"""The jobs that wait in one queue, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sortedcontainers import SortedList

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.orders import Rank
from queues.core.quota import resources
from queues.core.quota.queues import Queue
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import QuotaScope, Standing
from queues.core.scheduler.asks import Ask
from queues.core.scheduler.claims import Claims
from queues.core.scheduler.jobs import Job, Turn

# A job's rank, how long it has waited, and its key: the order within a queue.
Place = tuple[Rank, float, str]
Size = frozenset[tuple[str, int]]
# What it wants, its whole size, whether that could be preempted, whether it is elastic growth, and how many pools
# it prefers to this one.
Shape = tuple[Size, Size, bool, bool, int]
# What a job needs above its queue: that queue's parent, the size, and the resources in which it is assured that size.
Need = tuple[QuotaScope, Size, frozenset[str]]
UNASSURED: frozenset[str] = frozenset()
# Work that does not end may still be preempted, so a job that it keeps out of line may yet make room.
MAY_PREEMPT = (None, Reason.BLOCKED_BY_SERVICES)


class Precedence(NamedTuple):
    """Which of two queues' first jobs may take room that is saved for the other. Lowest goes first."""

    standing: Standing
    # It has been first in its queue for less than the queue order's `patience`.
    patient: bool
    # These two have an item for each level of the tree. `ranks` is empty once it is no longer patient.
    ranks: tuple[Rank, ...]
    round: int
    negated_priorities: tuple[int, ...]
    queue: str


@dataclass(slots=True, eq=False)
class Group:
    """Jobs of one shape. If the first cannot go then none can, so only the first is ever looked at.

    A job that could go to several pools is in a group for each.
    """

    wants: Resources
    demand: Resources
    fixed: Resources
    shape: Shape
    places: SortedList[Place] = field(default_factory=SortedList)
    # Why they are not in line, if they are not.
    excluded: Reason | None = None
    standing: Standing = Standing.BORROWER
    pending_reason: PendingReason | None = None

    @property
    def first(self) -> str:
        return self.places[0][2]

    @property
    def is_elastic_growth(self) -> bool:
        return self.shape[3]

    @property
    def choice(self) -> int:
        return self.shape[4]


class QueueState:
    def __init__(self, queue: Queue, quota: QuotaScope, claims: Claims) -> None:
        self.queue, self.quota, self._claims = queue, quota, claims
        self.groups: dict[Shape, Group] = {}
        self._places: dict[str, tuple[tuple[Group, ...], Place]] = {}
        # The keys of its charges that a method could stop.
        self.stoppable: set[str] = set()

        # The rest is worked out by `survey` and `settle`.
        self.head: Job | None = None
        self.standing = Standing.BORROWER
        self.turn: Turn | None = None
        self.precedence: Precedence | None = None
        self.saved: Resources = NOTHING
        self.free: Resources = NOTHING
        # The groups whose first jobs the queue itself has room for, in order.
        self.candidates: list[tuple[Group, Need]] = []
        self.head_reason: tuple[str, PendingReason] | None = None
        # The groups whose first jobs may stop other work, and the key of the one that may stop the queue's own.
        self.preemptors: list[Group] = []
        self.outranks = ""
        # Its first job that is within the queue's own guarantee, and since when that one has been.
        self.entitled: tuple[str, float] | None = None
        self._firsts: list[Group] = []

    @property
    def above(self) -> QuotaScope:
        assert self.quota.parent is not None
        return self.quota.parent

    def add(self, job: Job, asks: Sequence[Ask], rank: Rank) -> None:
        groups = tuple(self._group_for(ask, choice) for choice, ask in enumerate(asks))
        place = (rank, job.since, job.key)
        for group in groups:
            group.places.add(place)
        self._places[job.key] = (groups, place)

    def remove(self, key: str) -> None:
        groups, place = self._places.pop(key)
        for group in groups:
            group.places.remove(place)
            if not group.places:
                del self.groups[group.shape]

    def groups_of(self, key: str) -> tuple[Group, ...]:
        """One for each pool that it could go to, in order of preference."""
        return self._places[key][0]

    @property
    def lead(self) -> Group | None:
        """The head's group. If it has several, the one that room is saved for."""
        return self._firsts[0] if self.head else None

    def survey(self, now: float) -> str | None:
        """Decide which groups are in line and which may preempt, and return the key of the first job."""
        for group in self.groups.values():
            group.excluded = self.quota.why_not_in_line(group.wants, group.demand, group.fixed)
            group.standing = self.quota.standing(group.wants)
        hopeful = sorted((g for g in self.groups.values() if g.excluded in MAY_PREEMPT), key=_place)
        self._firsts = [group for group in hopeful if not group.excluded]
        if self._firsts:
            lead = self._lead_of(
                min(self._firsts, key=_standing) if self.quota.contested else self._firsts[0]
            )
            if lead is not self._firsts[0]:
                self._firsts.sort(key=lambda group: group is not lead)
        self._find_preemptors(hopeful, now)
        return self._firsts[0].first if self._firsts else None

    def settle(self, head: Job | None, turn: Turn | None, now: float) -> None:
        """Save room for the head if its time has come, and find the jobs that fit in what is left."""
        self.head, self.turn = head, turn
        self.standing = self._firsts[0].standing if head else Standing.BORROWER
        self.saved = self._firsts[0].wants if head and now >= self.saving_from() else NOTHING
        self.free = self.quota.unclaimed()
        left_over = resources.left(self.free, self.saved)
        own = [group for group in self.groups_of(head.key) if group.first == head.key] if head else ()
        self.candidates = [
            (group, self.need(group, is_head=group in own))
            for group in self._firsts
            if resources.fits(group.wants, self.free if group in own else left_over)
        ]

    def need(self, group: Group, *, is_head: bool) -> Need:
        assured = is_head and group.standing is Standing.ENTITLED
        return self.above, group.shape[0], self.quota.contested if assured else UNASSURED

    def saving_from(self) -> float:
        if self.turn is None:
            return float("inf")
        # With `backfill_seconds` at 0 room is always saved, even if the clock steps back.
        waits = self.queue.backfill_seconds and self.standing is Standing.BORROWER
        return self.turn.since + self.queue.backfill_seconds if waits else float("-inf")

    def head_fits(self) -> bool:
        return bool(self.candidates) and self.candidates[0][0] is self.lead

    def obstacle(self, wants: Resources, *, is_head: bool) -> PendingReason | None:
        """What in the queue itself stops a job that is in line."""
        if not resources.fits(wants, self.free):
            if resources.fits(wants, self.quota.free()):
                return PendingReason(Reason.ROOM_SAVED, self._claims.first_in(self.quota))
            return PendingReason(Reason.QUEUE_FULL)
        if self.head and not is_head and not resources.fits(wants, resources.left(self.free, self.saved)):
            return PendingReason(Reason.ROOM_SAVED, self.head.key)
        return None

    def _group_for(self, ask: Ask, choice: int) -> Group:
        fixed, sizes = ask.fixed, (frozenset(ask.wants.items()), frozenset(ask.demand.items()))
        shape = *sizes, not fixed, ask.is_elastic_growth, choice
        if (group := self.groups.get(shape)) is None:
            group = self.groups[shape] = Group(ask.wants, ask.demand, fixed, shape)
        return group

    def _lead_of(self, first: Group) -> Group:
        """Among the pools where its first job has the same standing: the first that the queue itself has room in."""
        groups = self.groups_of(first.first)
        if len(groups) == 1:
            return first
        alike = (
            g for g in groups if not g.excluded and (g.first, g.standing) == (first.first, first.standing)
        )
        return next((g for g in alike if resources.fits(g.wants, self.quota.unclaimed())), first)

    def _find_preemptors(self, hopeful: list[Group], now: float) -> None:
        """The head and the most entitled job of each set of resources, and with `preempt_lower_priority` the first.

        A job that lacks a resource that nobody is guaranteed must not keep those that do without it from their room.
        """
        entitled = sorted((g for g in hopeful if g.standing < Standing.BORROWER), key=_standing)
        best = entitled[0] if entitled else None
        firsts = {frozenset(group.wants): group for group in reversed(entitled)}
        found = [g for g in entitled if g is firsts[frozenset(g.wants)] or g in self._firsts[:1]]
        self.outranks = hopeful[0].first if hopeful and self.queue.preempt_lower_priority else ""
        if self.outranks:
            found += (group for group in hopeful if group.first == self.outranks)
        self.preemptors = list(dict.fromkeys(found))
        if not best or best.standing is not Standing.ENTITLED:
            self.entitled = None
        elif not self.entitled or self.entitled[0] != best.first:
            self.entitled = best.first, now


def _place(group: Group) -> tuple[Place, int]:
    return group.places[0], group.shape[4]


def _standing(group: Group) -> Standing:
    return group.standing
