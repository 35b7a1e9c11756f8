"""The jobs that wait in one queue, in order."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.orders import Rank
from queues.core.quota import resources
from queues.core.quota.limits import Limits
from queues.core.quota.queues import Queue
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import Entitlement, QuotaScope, Standing, standing_of
from queues.core.scheduler.asks import Ask
from queues.core.scheduler.claims import Claims
from queues.core.scheduler.jobs import Job, Turn
from queues.core.scheduler.line import Entry, Line, Shape, place_of
from queues.core.scheduler.running import Stoppable

# Thousands of lines have a handful of shapes.
_shape = lru_cache(maxsize=4096)(Shape)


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


class Contender(NamedTuple):
    standing: Standing
    entry: Entry


class QueueState:
    def __init__(self, queue: Queue, quota: QuotaScope, claims: Claims) -> None:
        self.queue, self.quota, self._claims = queue, quota, claims
        self.lines: dict[Shape, Line] = {}
        self._entries: dict[str, tuple[Entry, ...]] = {}
        self.stoppable = Stoppable()

        # The rest is worked out by `survey` and `settle`.
        self.limits = Limits(Reason.QUEUE_HELD, NOTHING, NOTHING, NOTHING)
        self.head: Job | None = None
        # The head's entry. If it has several, the one that room is saved for.
        self.lead: Entry | None = None
        self.standing = Standing.BORROWER
        self.turn: Turn | None = None
        self.precedence: Precedence | None = None
        self.saved: Resources = NOTHING
        self.free: Resources = NOTHING
        # Whether the queue itself has room for its lead, and for any job in line.
        self.head_fits = self.has_room = False
        self.head_reason: tuple[str, PendingReason] | None = None
        # The jobs that may stop other work, and the key of the one that may stop the queue's own.
        self.preemptors: list[Contender] = []
        self.outranks = ""
        # Its first job that is within the queue's own guarantee, and since when that one has been.
        self.entitled: tuple[str, float] | None = None
        self._entitlements: list[Entitlement] = []
        self._backfill: Entry | None = None

    @property
    def above(self) -> QuotaScope:
        assert self.quota.parent is not None
        return self.quota.parent

    def add(self, job: Job, asks: Sequence[Ask], rank: Rank) -> None:
        entries = []
        for choice, ask in enumerate(asks):
            amounts = ask.wants, ask.demand, ask.fixed
            wanted, demanded, fixed = (tuple(sorted(each)) for each in amounts)
            shape = _shape(
                wanted, None if ask.demand == ask.wants else demanded, fixed, ask.is_elastic_growth
            )
            if (line := self.lines.get(shape)) is None:
                line = self.lines[shape] = Line(shape)
            vector = shape.vector(*amounts)
            vector = line.least if vector == line.least else vector
            entries.append(Entry(rank, job.since, job.key, choice, *amounts, line, vector))
            line.add(entries[-1])
        self._entries[job.key] = tuple(entries)

    def remove(self, key: str) -> None:
        for entry in self._entries.pop(key):
            entry.line.remove(entry)
            if not entry.line:
                del self.lines[entry.line.shape]

    def entries(self) -> Iterator[Entry]:
        return (entry for line in self.lines.values() for entry in line)

    def entries_of(self, key: str) -> tuple[Entry, ...]:
        """One for each pool that it could go to, in order of preference."""
        return self._entries[key]

    def excluded(self, entry: Entry) -> Reason | None:
        """Why it is not in line, if it is not."""
        return self.limits.why_not(entry.wants, entry.demand, entry.fixed)

    def standing_of(self, wants: Resources) -> Standing:
        return standing_of(wants, self._entitlements)

    def survey(self, now: float) -> str | None:
        """Find the jobs that may preempt, and return the key of the first job in line."""
        self.lead, self.preemptors, self.outranks, self.free = None, [], "", self.quota.unclaimed()
        self.limits = self.quota.limits() if self.lines else self.limits
        if self.limits.hold or not self.lines:
            self.entitled = None
            return None
        self._entitlements = self.quota.entitlements()
        lines, room = self.lines.values(), self.limits.beside_services
        entitled = self._most_entitled(lines, room)
        if first := entitled.entry if entitled else self._first(lines, room):
            self.lead = self._lead_of(first)
        self._find_preemptors(entitled, now)
        return self.lead.key if self.lead else None

    def settle(self, head: Job | None, turn: Turn | None, now: float) -> None:
        """Save room for the head if its time has come, and see whether any job fits in what is left."""
        self.head, self.turn, lead = head, turn, self.lead
        self.standing = self.standing_of(lead.wants) if lead else Standing.BORROWER
        self.saved = lead.wants if lead and now >= self.saving_from() else NOTHING
        self.head_fits = lead is not None and resources.fits(lead.wants, self.free)
        self._backfill = None
        if lead and not self.head_fits:
            self._backfill = self.first_to_backfill()
        self.has_room = bool(self.head_fits or self._backfill or self.heads_that_fit())

    def heads_that_fit(self) -> list[Entry]:
        """The head's entries that the queue itself has room for."""
        entries = self.entries_of(self.head.key) if self.head else ()
        return [each for each in entries if resources.fits(each.wants, self.free) and not self.excluded(each)]

    def first_to_backfill(self, above: Resources = NOTHING) -> Entry | None:
        """The first job in line that fits beside what is saved for the head, and in the room `above`."""
        if self._backfill and resources.fits(self._backfill.wants, above):
            return self._backfill
        left_over = resources.left(self.free, self.saved)
        return self._first(
            self.lines.values(), resources.least([self.limits.beside_services, left_over, above])
        )

    def saving_from(self) -> float:
        if self.turn is None:
            return float("inf")
        # With `backfill_seconds` at 0 room is always saved, even if the clock steps back.
        waits = self.queue.backfill_seconds and self.standing is Standing.BORROWER
        return self.turn.since + self.queue.backfill_seconds if waits else float("-inf")

    def obstacle(self, wants: Resources, *, is_head: bool) -> PendingReason | None:
        """What in the queue itself stops a job that is in line."""
        if not resources.fits(wants, self.free):
            if self.quota.claimed and resources.fits(wants, self.quota.free()):
                return PendingReason(Reason.ROOM_SAVED, self._claims.first_in(self.quota))
            return PendingReason(Reason.QUEUE_FULL)
        if self.head and not is_head and not resources.fits(wants, resources.left(self.free, self.saved)):
            return PendingReason(Reason.ROOM_SAVED, self.head.key)
        return None

    def _first(self, lines: Iterable[Line], room: Resources) -> Entry | None:
        """The first that wants no more than `room`, and is within the other limits."""
        capacity, unpromised = self.limits.capacity, self.limits.unpromised
        found = [entry for line in lines if (entry := line.first(line.shape.box(room, capacity, unpromised)))]
        return min(found, key=place_of, default=None)

    def _most_entitled(self, lines: Iterable[Line], room: Resources) -> Contender | None:
        found: list[Contender] = []
        for standing, names, assured in self._entitlements:
            if found and found[0].standing < standing:
                break
            wanting = [line for line in lines if not names.isdisjoint(line.shape.wants)]
            if entry := self._first(wanting, resources.least([room, assured])):
                found.append(Contender(standing, entry))
        return min(found, key=_order, default=None)

    def _lead_of(self, first: Entry) -> Entry:
        """Among the pools where its job has the same standing: the first that the queue itself has room in."""
        entries = self.entries_of(first.key)
        if len(entries) == 1 or resources.fits(first.wants, self.free):
            return first
        standing = self.standing_of(first.wants)
        alike = (
            each for each in entries if not self.excluded(each) and self.standing_of(each.wants) is standing
        )
        return next((each for each in alike if resources.fits(each.wants, self.free)), first)

    def _find_preemptors(self, entitled: Contender | None, now: float) -> None:
        """The head and the most entitled job of each set of resources, and with `preempt_lower_priority` the first.

        A job that lacks a resource that nobody is guaranteed must not keep those that do without it from their room.
        Work that does not end may still be preempted, so a job that it keeps out of line counts too.
        """
        by_resources: dict[tuple[str, ...], list[Line]] = {}
        for shape, line in self.lines.items() if self._entitlements else ():
            by_resources.setdefault(shape.wants, []).append(line)
        found = [each for lines in by_resources.values() if (each := self._most_entitled(lines, NOTHING))]
        if entitled and self.lead:
            found.append(Contender(entitled.standing, self.lead))
        found.sort(key=_order)
        if not found or found[0].standing is not Standing.ENTITLED:
            self.entitled = None
        elif not self.entitled or self.entitled[0] != found[0].entry.key:
            self.entitled = found[0].entry.key, now
        if self.queue.preempt_lower_priority and (first := self._first(self.lines.values(), NOTHING)):
            self.outranks = first.key
            found += (
                Contender(self.standing_of(each.wants), each)
                for each in self.entries_of(first.key)
                if self.excluded(each) in (None, Reason.BLOCKED_BY_SERVICES)
            )
        self.preemptors = list(dict.fromkeys(found))


def _order(contender: Contender) -> tuple[object, ...]:
    return contender.standing, place_of(contender.entry)
