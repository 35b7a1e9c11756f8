"""The release order: which waiting job goes next, and why each of the others waits.

The scheduler is told of changes and looks again only at the queues that they touch, so the worker keeps one for
as long as it leads. It does no I/O and reads no clock. `SchedulerInputs` builds a fresh one to answer a question.
"""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.orders import Orders
from queues.core.quota import resources
from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.quota.resources import NOTHING
from queues.core.quota.tree import QuotaScope, QuotaTree, Standing
from queues.core.scheduler.ancestors import AncestorWatch
from queues.core.scheduler.asks import Ask, in_each_pool
from queues.core.scheduler.backfill import BackfillReservations
from queues.core.scheduler.choosing import Chooser, with_ask
from queues.core.scheduler.claims import Claim, Claims
from queues.core.scheduler.explainer import Explainer
from queues.core.scheduler.jobs import Job, Round, Turn
from queues.core.scheduler.line import Entry
from queues.core.scheduler.queue_state import Precedence, QueueState
from queues.core.scheduler.ready_queues import Level, ReadyQueues
from queues.core.scheduler.rounds import Rounds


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

        # For the `Preemptor`: a count that rises with each change, the queues that have a job that may preempt,
        # and the keys of the workloads that grew without waiting.
        self.changes = 0
        self.preempting: set[str] = set()
        self.passed: set[str] = set()
        self.claims = Claims()
        self.reservations = BackfillReservations(self.claims)

        self._rounds = Rounds(self.quota, round or Round())
        self._ready = ReadyQueues()
        self._explainer = Explainer(self.queues, self._ready, self.reservations)
        # Names of queues: those with a job in line, and those to refresh.
        self._in_line: set[str] = set()
        self._stale: set[str] = set()
        # When each queue must be refreshed because time has passed: a heap, and the entry that counts.
        self._alarms: list[tuple[float, str]] = []
        self._alarm_of: dict[str, float] = {}
        self._faults_seen = 0
        self._chooser, self._ancestors = Chooser(self.jobs, self._ready, self.reservations), AncestorWatch()
        # The parents whose use has changed since the last refresh.
        self._moved: set[QuotaScope] = set()
        # Nothing could be released after so many `changes`.
        self._stuck = -1

    # What the scheduler is told.

    def configure(self, queues: Iterable[Queue], federation: Federation) -> None:
        """A queue that is left out is held until its jobs and charges have been moved away."""
        current = {name: Queue(name, held=True) for name in self.queues} | {q.name: q for q in queues}
        changed = {name: queue for name, queue in current.items() if queue != self._state(name).queue}
        rearranged = any(
            (queue.parent, queue.guarantee)
            != (self.queues[name].queue.parent, self.queues[name].queue.guarantee)
            for name, queue in changed.items()
        )
        self.quota.configure(current.values(), federation)
        federation = replace(federation, guaranteed=self.quota.guaranteed)
        if rearranged or federation != self.federation:
            self.federation = federation
            self._ready.clear()
            self._ancestors.reset()
            self._touch_all()
        for name, queue in changed.items():
            self._reconfigure(self.queues[name], queue)

    def put(self, job: Job) -> None:
        if job.key in self.jobs and self.jobs[job.key] == job:
            return
        turn = job.turn or self.turns.get(job.key)
        self.remove(job.key)
        self.jobs[job.key] = job
        self._enlist(job)
        if turn:
            self.turns[job.key] = turn

    def remove(self, key: str) -> None:
        if job := self.jobs.pop(key, None):
            self._delist(job)
            self.turns.pop(key, None)

    def charge(self, key: str, charge: Charge | None) -> None:
        before = self.charges.pop(key, None)
        if charge and charge.amount:
            self.charges[key] = charge
        if before == (charge := self.charges.get(key)):
            return
        if before and charge and before.counts_like(charge):
            # It bears only on the choice of victims.
            self.changes += 1
        else:
            for each, times in ((before, -1), (charge, 1)):
                if each:
                    self._count(each, times)
                    self._touch(each.queue)
        if before and before.traits.stoppable:
            self.queues[before.queue].stoppable.remove(key, before)
        if charge and charge.traits.stoppable:
            state = self.queues[charge.queue]
            state.stoppable.add(key, charge, state.queue.terms(charge.traits))
        (self.passed.add if charge and charge.grew_at else self.passed.discard)(key)

    def resume(self, round: Round) -> None:
        """Carry on with a stored round. For a scheduler that has been told of work, but asked nothing yet."""
        self._rounds = Rounds(self.quota, round)

    def give_back(self, queue: str, round: int) -> None:
        """Return a queue's turn in the round, because the release that used it did not happen."""
        self._give_turns(self._rounds.give_back(self.quota.scope(queue), round))

    @contextmanager
    def uncharged(self, charges: Collection[Charge]) -> Iterator[None]:
        """Leave them out of the quota tree for a moment."""
        for charge in charges:
            self._count(charge, -1)
        try:
            yield
        finally:
            for charge in charges:
                self._count(charge, 1)

    # What the scheduler answers.

    @property
    def round(self) -> Round:
        return Round(self._rounds.number, frozenset(self._rounds.served))

    def take_new_turns(self) -> dict[str, Turn]:
        """The turns handed out since the last call, for the caller to store."""
        turns, self._new_turns = self._new_turns, {}
        return turns

    def next_alarm(self) -> float | None:
        """The next time that a reason may change with nothing else happening."""
        return self._alarms[0][0] if self._alarms else None

    def propose(self, now: float) -> Job | None:
        """The job that should be released next, or None if nothing can be. It stays in line until `admit`.

        It comes back wanting room in one pool only and, if it is elastic, only the replicas that it may have.
        """
        self.refresh(now)
        for job, ask, quota in self.claims.in_order() if self.claims else ():
            if not (quota.hold_reason() or quota.first_full(ask.wants)):
                return with_ask(job, ask)
        if self._stuck == self.changes:
            return None
        found = self._chooser.next(self.quota.root, contended=len(self._in_line) > 1)
        self._stuck = -1 if found else self.changes
        return found

    def release(self, now: float) -> Release | None:
        """Propose and admit in one step, for a replay."""
        job = self.propose(now)
        return self.admit(job, now) if job else None

    def admit(self, job: Job, now: float) -> Release:
        """Take a proposed job out of line, charge its queue, and use up that queue's turn."""
        in_rounds, asked = self.orders.queue_order(self.federation.order).in_rounds, self.jobs[job.key]
        # Without rounds each release counts as one, so that turns still say who came first.
        self._give_turns(
            self._rounds.serve(self.quota.scope(job.queue)) if in_rounds else self._rounds.start_anew()
        )
        self.remove(job.key)
        self._touch(job.queue)
        if asked is not job and (rest := _rest_of(asked, job)):
            self.put(replace(rest, since=now, turn=None, claim=None))
        before = self.charges.get(job.key) or Charge(job.queue, NOTHING, started=now)
        amount = resources.total([before.amount, job.wants])
        self.charge(job.key, Charge(job.queue, amount, job.service, job.traits, job.priority, before.started))
        release = Release(job, self._rounds.number)
        self.refresh(now)
        return release

    def explain(self, now: float) -> set[str]:
        """Bring every reason up to date, and return the keys of the jobs whose reason may have changed."""
        self.refresh(now)
        return {key for key in self._explainer.update() if key in self.jobs}

    def pending_reason(self, key: str) -> PendingReason:
        """Why a job waits, as of the last `explain`."""
        if key in self.claims:
            return PendingReason(Reason.PREEMPTING)
        return self._explainer.reason(self.jobs[key])

    def asks(self, job: Job) -> list[Ask]:
        return in_each_pool(job, self._state(job.queue).queue.terms(job.traits))

    def fits_elsewhere(self, state: QueueState, entry: Entry) -> bool:
        """Whether the entry's job could be released now, into another of its pools."""
        is_head = bool(state.head and state.head.key == entry.key)
        others = (each for each in state.entries_of(entry.key) if each is not entry)
        return any(self._chooser.may_go(state, each, is_head=is_head) for each in others)

    def levels(self, state: QueueState) -> list[Level]:
        """A leaf's place in the queue order, from the top of the tree down."""
        return [self._ready.level(scope) for scope in state.quota.path() if scope.parent][::-1]

    def refresh(self, now: float) -> None:
        while self._alarms and self._alarms[0][0] <= now:
            due, name = heapq.heappop(self._alarms)
            if self._alarm_of.get(name) == due:
                del self._alarm_of[name]
                self._stale.add(name)
        if self._rounds.served and not self.orders.queue_order(self.federation.order).in_rounds:
            self._give_turns(self._rounds.start_anew())
        while self._stale:
            while self._moved:
                self._notice_use(self._moved.pop())
            self._refresh(self._state(self._stale.pop()), now)
            self._notice_faults()
        if self._rounds.served and not self._in_line:
            self._give_turns(self._rounds.start_anew())

    # Keeping each queue's state up to date.

    def _refresh(self, state: QueueState, now: float) -> None:
        name = state.queue.name
        self.changes += 1
        first = state.survey(now)
        head = self.jobs[first] if first else None
        state.settle(head, self._turn_of(head, now) if head else None, now)
        self.reservations.forget(name)
        self._ready.discard(state)
        if head:
            self._contend(state, head, now)
        (self._in_line.add if head else self._in_line.discard)(name)
        (self.preempting.add if state.preemptors else self.preempting.discard)(name)
        self._explainer.outdate(name)
        self._ancestors.include(state)

    def _contend(self, state: QueueState, head: Job, now: float) -> None:
        """Let a queue that has a job in line compete for the room above it."""
        self._ready.set_level(state.quota, self._level(state.quota))
        name, turn, levels = state.queue.name, self.turns[head.key], self.levels(state)
        patience = self.orders.queue_order(self.federation.order).patience
        patient = bool(patience) and now < turn.since + patience
        _, ranks, priorities, _ = zip(*levels, strict=True)
        state.precedence = Precedence(
            state.standing, patient, ranks if patient else (), turn.round, priorities, name
        )
        if state.saved and state.head_fits:
            self.reservations.save(state.precedence, head.key, state.saved, state.above)
        if state.has_room:
            self._ready.add(state, state.standing if state.head_fits else Standing.BORROWER)
        due = min((at for at in (state.saving_from(), turn.since + patience) if at > now), default=math.inf)
        # An alarm that is early only causes another look, so one for each queue is enough.
        if due < self._alarm_of.get(name, math.inf):
            self._alarm_of[name] = due
            heapq.heappush(self._alarms, (due, name))

    def _level(self, scope: QuotaScope) -> Level:
        queue = self._state(scope.name).queue
        in_force = queue if queue.guarantee == scope.guarantee else replace(queue, guarantee=scope.guarantee)
        rank = self.orders.rank_queue(in_force, scope.used, self.federation)
        return scope.name in self._rounds.served, rank, -queue.priority, scope.name

    def _turn_of(self, head: Job, now: float) -> Turn:
        if head.key not in self.turns:
            top = self.quota.scope(head.queue).top()
            turn = Turn(now, self._rounds.number + (top.name in self._rounds.served))
            self.turns[head.key] = self._new_turns[head.key] = turn
        return self.turns[head.key]

    def _touch(self, name: str) -> None:
        self._stale.add(name)
        scope = self.quota.scope(name)
        self._moved.update(each for each in scope.path() if each.children)

    def _touch_all(self) -> None:
        self._stale.update(self.queues)
        self._moved.update(scope for scope in self.quota.root.subtree() if scope.children)

    def _notice_use(self, parent: QuotaScope) -> None:
        """A parent's use can bear on the room, standing and precedence of all that wait below it."""
        bears, moves_savings = self._ancestors.change_in(parent)
        if parent.parent:
            level = self._level(parent)
            reranked = self._ready.set_level(parent, level)[1] != level[1]
            bears |= reranked and bool(self.orders.queue_order(self.federation.order).patience)
        if bears:
            waiting = (self.queues.get(scope.name) for scope in parent.subtree() if scope.parent)
            self._stale.update(state.queue.name for state in waiting if state and state.lines)
        elif moves_savings:
            self.reservations.follow(parent)

    def _give_turns(self, names: Iterable[str]) -> None:
        self._ready.give_turns(map(self.quota.scope, names))

    def _notice_faults(self) -> None:
        """Ranks from an order that has since failed cannot be compared with the default's."""
        while self._faults_seen != self.orders.failures:
            self._faults_seen = self.orders.failures
            self._touch_all()
            self._enlist_again(self.queues)

    def _reconfigure(self, state: QueueState, queue: Queue) -> None:
        before = state.queue
        if (before.order, before.preemptible, before.elastic) == (
            queue.order,
            queue.preemptible,
            queue.elastic,
        ):
            state.queue = queue
        else:
            charges = {key: self.charges[key] for key in state.stoppable.keys}
            for key in charges:
                self.charge(key, None)
            state.queue = queue
            for key, charge in charges.items():
                self.charge(key, charge)
            self._enlist_again({queue.name})
        self._touch(queue.name)
        self._stale.update(scope.name for scope in state.quota.subtree())

    def _enlist_again(self, queues: Collection[str]) -> None:
        for job in [job for job in self.jobs.values() if job.queue in queues]:
            self._delist(job)
            self._enlist(job)

    def _enlist(self, job: Job) -> None:
        state, options = self._state(job.queue), self.asks(job)
        self._explainer.add(job.key)
        if claimed := job.claim and next(filter(None, (ask.exactly(job.claim) for ask in options)), None):
            self.claims.add(Claim(job, claimed, state.quota))
            self._touch(job.queue)
        else:
            state.add(job, options, self.orders.rank_job(state.queue.order, job))
            self._stale.add(job.queue)

    def _delist(self, job: Job) -> None:
        self._explainer.discard(job.key)
        if job.key in self.claims:
            self.claims.remove(job.key)
            self._touch(job.queue)
        else:
            self.queues[job.queue].remove(job.key)
            self._stale.add(job.queue)

    def _count(self, charge: Charge, times: int) -> None:
        staying = resources.excess(charge.amount, charge.leaving)
        self.quota.add(charge, self._state(charge.queue).queue.terms(charge.traits).fixed(staying), times)

    def _state(self, name: str) -> QueueState:
        if name not in self.queues:
            self.queues[name] = QueueState(Queue(name, held=True), self.quota.scope(name), self.claims)
        return self.queues[name]


def _rest_of(asked: Job, released: Job) -> Job | None:
    """What an elastic job still wants, in the pool that it went to."""
    _, wants, demand = next(
        (each for each in asked.options if each.wants.keys() == released.wants.keys()),
        (None, asked.wants, asked.demand),
    )
    rest = resources.excess(wants, released.wants)
    return replace(asked, wants=rest, demand=demand, options=()) if rest else None
