"""The release order: which waiting job goes next, and why each of the others waits.

The scheduler is told of changes and looks again only at the queues that they touch, so the worker keeps one for
as long as it leads. It does no I/O and reads no clock. `SchedulerInputs` builds a fresh one to answer a question.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.orders import Orders
from queues.core.quota import resources
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import QuotaTree
from queues.core.scheduler.backfill import FULL, BackfillReservations, Obstacle
from queues.core.scheduler.jobs import Job, Round, Turn
from queues.core.scheduler.queue_state import Group, QueueState, Size
from queues.core.scheduler.ready_queues import ReadyQueues


class Release(NamedTuple):
    job: Job
    round: int


class Scheduler:
    def __init__(self, round: Round | None = None) -> None:
        self.federation = Federation()
        self.orders = Orders()
        self.queues: dict[str, QueueState] = {}
        self.jobs: dict[str, Job] = {}
        self.charges: dict[str, Charge] = {}
        self.quota = QuotaTree()
        self.turns: dict[str, Turn] = {}
        self._new_turns: dict[str, Turn] = {}

        self._number, self._served = (round.number, set(round.served)) if round else (0, set())
        self._reservations = BackfillReservations()
        self._ready = ReadyQueues()
        # Names of queues: those with a job in line, those to refresh, and those whose reasons are out of date.
        self._in_line: set[str] = set()
        self._stale: set[str] = set()
        self._unexplained: set[str] = set()
        # Jobs added since the last `explain`.
        self._newcomers: set[str] = set()
        # What the last `explain` found to stop each size of job in the federation.
        self._obstacles: dict[Size, Obstacle | None] = {}
        # When each queue must be refreshed because time has passed: a heap, and the entry that counts.
        self._alarms: list[tuple[float, str]] = []
        self._alarm_of: dict[str, float] = {}
        self._faults_seen = 0
        # Upper bound on any pending request. While services leave this much, they put no job out of line.
        self._biggest: Resources = NOTHING
        self._beside_services: Resources = NOTHING

    # What the scheduler is told.

    def configure(self, queues: Iterable[Queue], federation: Federation) -> None:
        """A queue that is left out is held until its jobs and charges have been moved away."""
        if federation != self.federation:
            self.federation, self._biggest = federation, NOTHING
            self._stale.update(self.queues)
        current = {name: Queue(name, held=True) for name in self.queues} | {q.name: q for q in queues}
        self.quota.configure(current.values(), federation)
        for name, queue in current.items():
            state = self._state(name)
            before, state.queue = state.queue, queue
            if queue != before:
                self._stale.add(name)
            if queue.order != before.order:
                self._rank_again(state)

    def put(self, job: Job) -> None:
        if job.key in self.jobs and self.jobs[job.key] == job:
            return
        turn = job.turn or self.turns.get(job.key)
        self.remove(job.key)
        state = self._state(job.queue)
        state.add(job, self.orders.rank_job(state.queue.order, job))
        self.jobs[job.key] = job
        self._newcomers.add(job.key)
        if turn:
            self.turns[job.key] = turn
        self._stale.add(job.queue)

    def remove(self, key: str) -> None:
        if job := self.jobs.pop(key, None):
            self.queues[job.queue].remove(job)
            self.turns.pop(key, None)
            self._newcomers.discard(key)
            self._stale.add(job.queue)

    def charge(self, key: str, charge: Charge | None) -> None:
        before = self.charges.pop(key, None)
        if charge and charge.amount:
            self.charges[key] = charge
        if before == self.charges.get(key):
            return
        if before:
            self.quota.remove(before, before.amount)
        if charge:
            self.quota.add(charge, charge.amount)
        self._stale.update(self._state(each.queue).queue.name for each in (before, charge) if each)

    def give_back(self, queue: str, round: int) -> None:
        """Return a queue's turn in the round, because the release that used it did not happen."""
        if round == self._number:
            self._served.discard(queue)
            self._ready.give_turn(queue)

    # What the scheduler answers.

    @property
    def round(self) -> Round:
        return Round(self._number, frozenset(self._served))

    def take_new_turns(self) -> dict[str, Turn]:
        """The turns handed out since the last call, for the caller to store."""
        turns, self._new_turns = self._new_turns, {}
        return turns

    def next_alarm(self) -> float | None:
        """The next time that a reason may change with nothing else happening."""
        return self._alarms[0][0] if self._alarms else None

    def propose(self, now: float) -> Job | None:
        """The job that should be released next, or None if nothing can be. It stays in line until `admit`."""
        self.refresh(now)
        return self._next()

    def release(self, now: float) -> Release | None:
        """Propose and admit in one step, for a replay."""
        job = self.propose(now)
        return self.admit(job, now) if job else None

    def admit(self, job: Job, now: float) -> Release:
        """Take a proposed job out of line, charge its queue, and use up that queue's turn."""
        in_rounds = self.orders.queue_order(self.federation.order).in_rounds
        # Without rounds each release counts as one, so that turns still say who came first.
        if job.queue in self._served or not in_rounds:
            self._start_round()
        if in_rounds:
            self._served.add(job.queue)
        self.remove(job.key)
        placed = self.charges[job.key].amount if job.key in self.charges else NOTHING
        self.charge(job.key, Charge(job.queue, resources.total([placed, job.wants]), job.service))
        release = Release(job, self._number)
        self.refresh(now)
        return release

    def explain(self, now: float) -> set[str]:
        """Bring every reason up to date, and return the keys of the jobs whose reason may have changed."""
        self.refresh(now)
        free = self.quota.root.free()
        before, self._obstacles = self._obstacles, {}
        # A queue with no room of its own is left out: its reasons do not depend on the federation's room.
        for size, names in self._ready.by_size.items():
            self._obstacles[size] = self._reservations.obstacle(dict(size), free)
            if self._obstacles[size] != before.get(size):
                self._unexplained.update(names)
        changed, self._newcomers = self._newcomers, set()
        changed.update(key for name in self._unexplained for key in self._explain(self.queues[name]))
        self._unexplained.clear()
        return changed

    def pending_reason(self, key: str) -> PendingReason:
        """Why a job waits, as of the last `explain`."""
        state = self.queues[self.jobs[key].queue]
        if state.head_reason and state.head_reason[0] == key:
            return state.head_reason[1]
        return state.group_of(key).pending_reason or PendingReason(Reason.AWAITING_TURN)

    def refresh(self, now: float) -> None:
        while self._alarms and self._alarms[0][0] <= now:
            due, name = heapq.heappop(self._alarms)
            if self._alarm_of.get(name) == due:
                del self._alarm_of[name]
                self._stale.add(name)
        self._notice_services()
        if self._served and not self.orders.queue_order(self.federation.order).in_rounds:
            self._start_round()
        while self._stale:
            self._refresh(self.queues[self._stale.pop()], now)
            self._notice_faults()
        if self._served and not self._in_line:
            self._start_round()

    # The steps of the above.

    def _next(self) -> Job | None:
        """The first job that fits, from the first queue not yet served; failing that, from a served one."""
        free = self.quota.root.free()
        found: dict[Size, Obstacle | None] = {}

        def obstacle(size: Size) -> Obstacle | None:
            if size not in found:
                found[size] = self._reservations.obstacle(dict(size), free)
            return found[size]

        if all(obstacle(size) is FULL for size in self._ready.by_size):
            return None
        for name in self._ready:
            state = self.queues[name]
            for key, size in state.candidates:
                job, stop = self.jobs[key], obstacle(size)
                if not (stop and stop.stops(state.precedence if job is state.head else None)):
                    return job
        return None

    def _refresh(self, state: QueueState, now: float) -> None:
        name = state.queue.name
        first = state.survey()
        head = self.jobs[first] if first else None
        state.settle(head, self._turn_of(head, now) if head else None, now)
        self._reservations.forget(name)
        self._ready.discard(name)
        if head:
            self._contend(state, head, now)
        (self._in_line.add if head else self._in_line.discard)(name)
        self._unexplained.add(name)
        for group in state.groups.values() if self.federation.capacity else ():
            if group.excluded in (None, Reason.BLOCKED_BY_SERVICES):
                self._biggest = resources.larger(self._biggest, group.wants)

    def _contend(self, state: QueueState, head: Job, now: float) -> None:
        """Let a queue that has a job in line compete for the federation's room."""
        name, turn = state.queue.name, self.turns[head.key]
        rank = self.orders.rank_queue(state.queue, state.quota.used, self.federation)
        patience = self.orders.queue_order(self.federation.order).patience
        precedence = state.take_precedence(turn, rank, patience, now)
        if state.saved and state.head_fits():
            self._reservations.save(precedence, head)
        if state.candidates:
            self._ready.add(
                state.queue, rank, (size for _, size in state.candidates), served=name in self._served
            )
        due = min((at for at in (state.saving_from(), turn.since + patience) if at > now), default=math.inf)
        # An alarm that is early only causes another look, so one for each queue is enough.
        if due < self._alarm_of.get(name, math.inf):
            self._alarm_of[name] = due
            heapq.heappush(self._alarms, (due, name))

    def _turn_of(self, head: Job, now: float) -> Turn:
        if head.key not in self.turns:
            turn = Turn(now, self._number + (head.queue in self._served))
            self.turns[head.key] = self._new_turns[head.key] = turn
        return self.turns[head.key]

    def _notice_services(self) -> None:
        """Services in one queue can put another's jobs out of line, but only when little room is left."""
        before, self._beside_services = self._beside_services, self.quota.root.beside_services()
        if before != self._beside_services and not (
            resources.fits(self._biggest, before) and resources.fits(self._biggest, self._beside_services)
        ):
            self._stale.update(name for name, state in self.queues.items() if state.groups)

    def _notice_faults(self) -> None:
        """Ranks from an order that has since failed cannot be compared with the default's."""
        while self._faults_seen != self.orders.failures:
            self._faults_seen = self.orders.failures
            for state in self.queues.values():
                self._rank_again(state)

    def _rank_again(self, state: QueueState) -> None:
        for job in [self.jobs[key] for key in state.waiting()]:
            state.remove(job)
            state.add(job, self.orders.rank_job(state.queue.order, job))
        self._stale.add(state.queue.name)

    def _explain(self, state: QueueState) -> Iterator[str]:
        def pending_reason(group: Group, *, is_head: bool) -> PendingReason:
            if own := state.obstacle(group.wants, is_head=is_head):
                return own
            stop = self._obstacles[group.size]
            stopped = stop and stop.stops(state.precedence if is_head else None)
            return stop.pending_reason if stop and stopped else PendingReason(Reason.AWAITING_TURN)

        for group in state.groups.values():
            before = group.pending_reason
            group.pending_reason = (
                PendingReason(group.excluded) if group.excluded else pending_reason(group, is_head=False)
            )
            if group.pending_reason != before:
                yield from (place[2] for place in group.places)
        was, first = state.head_reason, state.head and state.head.key
        state.head_reason = (first, pending_reason(state.group_of(first), is_head=True)) if first else None
        if was != state.head_reason:
            yield from (each[0] for each in (was, state.head_reason) if each and each[0] in self.jobs)

    def _start_round(self) -> None:
        self._number += 1
        for name in self._served:
            self._ready.give_turn(name)
        self._served.clear()

    def _state(self, name: str) -> QueueState:
        if name not in self.queues:
            self.queues[name] = QueueState(Queue(name, held=True), self.quota.scope(name))
        return self.queues[name]
