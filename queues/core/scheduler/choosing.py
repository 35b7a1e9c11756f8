"""Which of the jobs in line goes next, into which pool, and with how many replicas."""

from collections.abc import Mapping
from dataclasses import replace

from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.core.quota.tree import QuotaScope, Standing
from queues.core.scheduler.asks import Ask, in_each_pool
from queues.core.scheduler.backfill import BackfillReservations
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.line import Entry, place_of
from queues.core.scheduler.queue_state import Precedence, QueueState
from queues.core.scheduler.ready_queues import ReadyQueues


class Chooser:
    def __init__(
        self, jobs: Mapping[str, Job], ready: ReadyQueues, reservations: BackfillReservations
    ) -> None:
        self._jobs, self._ready, self._reservations = jobs, ready, reservations

    def next(self, root: QuotaScope, *, contended: bool) -> Job | None:
        """The first entitled job that fits, or else the first that fits. Queues that have had their turn come last.

        `contended` says that more than one queue has a job in line.
        """
        room_above: dict[QuotaScope, Resources] = {}
        last_chances: dict[QuotaScope, Precedence | None] = {}
        savers: dict[QuotaScope, list[Precedence | None]] = {}
        for state, standing in self._ready.in_order(root, self._has_room_for_any):
            entry, last = state.lead, last_chances.get(state.above)
            if (
                last
                and state.precedence
                and state.precedence > last
                and state.standing is not Standing.ENTITLED
            ):
                continue
            if not (entry and state.head_fits and self._passes_above(state, entry.wants, is_head=True)):
                if standing is not Standing.BORROWER:
                    continue
                if state.above not in room_above:
                    room_above[state.above] = self._reservations.room_for_any(state.above)
                    last_chances[state.above] = self._last_chance(state.above, savers)
                entry = self._first_other(state, room_above[state.above])
            if entry:
                job = self._jobs[entry.key]
                if not (job.options or job.traits.replica):
                    return job
                return self._fitted(job, state, entry, standing if contended else Standing.BORROWER)
        if room_above:
            self._ready.tighten()
        return None

    def may_go(self, state: QueueState, entry: Entry, *, is_head: bool) -> bool:
        stopped = state.excluded(entry) or state.obstacle(entry.wants, is_head=is_head)
        return not stopped and self._passes_above(state, entry.wants, is_head=is_head)

    def _has_room_for_any(self, parent: QuotaScope) -> bool:
        if not parent.capacity:
            return True
        free = parent.unclaimed()
        return any(resources.fits(least, free) for least, _ in self._ready.sizes())

    def _last_chance(
        self, parent: QuotaScope, savers: dict[QuotaScope, list[Precedence | None]]
    ) -> Precedence | None:
        """Below it, a queue that comes later than this would take saved room even with the smallest of jobs.

        `savers` keeps, for each scope, whose room the least of each set of resources would eat into.
        """
        for scope in parent.path():
            if scope not in savers:
                savers[scope] = [self._reservations.saver(scope, least) for least, _ in self._ready.sizes()]
        by_size = zip(*(savers[scope] for scope in parent.path()), strict=True)
        earliest = [min(filter(None, each), default=None) for each in by_size]
        return None if None in earliest else max(filter(None, earliest), default=None)

    def _passes_above(self, state: QueueState, wants: Resources, *, is_head: bool) -> bool:
        return not self._reservations.why_not(state, wants, is_head=is_head)

    def _first_other(self, state: QueueState, room_above: Resources) -> Entry | None:
        """Not its lead: the head in another pool, or a job that takes no room that is saved."""
        found = [state.first_to_backfill(room_above)]
        if state.head and state.head.options:
            found += (e for e in state.heads_that_fit() if self._passes_above(state, e.wants, is_head=True))
        return min(filter(None, found), key=place_of, default=None)

    def _fitted(self, job: Job, state: QueueState, found: Entry, standing: Standing) -> Job:
        """`found` has room. A pool that the job prefers comes first, if it has room that is saved for nobody."""
        preferred = state.entries_of(job.key)[: found.choice]
        entry = next((each for each in preferred if self.may_go(state, each, is_head=False)), found)
        least = in_each_pool(job, state.queue.terms(job.traits))[entry.choice]
        is_head = job is state.head and entry is found

        def allows(ask: Ask) -> bool:
            # If it came first as entitled work, it must wait for its turn among the borrowers to borrow as well.
            own = state.standing_of(ask.wants) if is_head else Standing.BORROWER
            return (
                own <= standing
                and resources.fits(ask.fixed, state.limits.unpromised)
                and not state.obstacle(ask.wants, is_head=is_head)
                and self._passes_above(state, ask.wants, is_head=is_head)
            )

        return with_ask(job, least.most(allows))


def with_ask(job: Job, ask: Ask) -> Job:
    return job if ask.wants == job.wants else replace(job, wants=ask.wants, demand=ask.demand)
