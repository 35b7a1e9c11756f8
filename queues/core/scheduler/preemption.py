"""Which job may take room from running work next. Like the scheduler, it only proposes."""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import QuotaScope, Standing
from queues.core.scheduler.asks import Ask
from queues.core.scheduler.claims import Claim
from queues.core.scheduler.queue_state import Contender, QueueState
from queues.core.scheduler.scheduler import Scheduler
from queues.core.scheduler.victims import Running, Victim, VictimSearch


class Preemption(NamedTuple):
    """The caller gives the job this `claim`, and marks what each victim frees as `leaving`."""

    key: str
    queue: str
    # Empty for growth that has passed the gate, and for a job that is to give up the claim that it has.
    claim: Resources = NOTHING
    victims: tuple[Victim, ...] = ()


class Preemptor:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._now = 0.0
        # It found nothing to do after so many of the scheduler's changes.
        self._settled = -1
        # When the `min_runtime_seconds` of some work that it passed over ends.
        self.next_alarm = math.inf

    def propose(self, now: float) -> Preemption | None:
        scheduler = self._scheduler
        scheduler.refresh(now)
        if self._settled == scheduler.changes and now < self.next_alarm:
            return None
        self._now, self.next_alarm = now, math.inf
        found = next(filter(None, self._attempts()), None)
        self._settled = -1 if found else scheduler.changes
        return found

    def _attempts(self) -> Iterator[Preemption | None]:
        scheduler = self._scheduler
        # Of two claims that can no longer both be met, the later gives way.
        yield from map(self._keep_up, reversed(scheduler.claims.in_order()))
        yield from map(self._for_passed_growth, self._overgrown())
        for state, each in sorted(self._in_need(), key=lambda c: (c[1].standing, scheduler.levels(c[0]))):
            yield self._for_job(state, each)

    def _in_need(self) -> Iterator[tuple[QueueState, Contender]]:
        """The jobs that may preempt, less those that wait only for their turn. During a drain, that is most."""
        room_above = cache(QuotaScope.available)
        for name in self._scheduler.preempting:
            state = self._scheduler.queues[name]
            room = resources.least([state.quota.unclaimed(), room_above(state.above)])
            for each in state.preemptors:
                if not resources.fits(each.entry.wants, room) or _passes_head(state, each, room):
                    yield state, each

    def _for_job(self, state: QueueState, contender: Contender) -> Preemption | None:
        standing, entry = contender
        job = self._scheduler.jobs[entry.key]
        if state.quota.has_room(entry.wants):
            # It is in need only of passing its queue's head.
            return Preemption(job.key, job.queue, entry.wants)
        if job.options and self._scheduler.fits_elsewhere(state, entry):
            return None
        outranks = job.priority if job.key == state.outranks else None
        held_back = self._saved_for_others(state) if standing is Standing.BORROWER else {}

        def victims_for(ask: Ask) -> list[Victim] | None:
            if not resources.fits(ask.fixed, state.limits.unpromised):
                return None
            return self._search(job.key, state.quota, ask.wants, outranks, held_back)

        if not (victims := victims_for(least := self._scheduler.asks(job)[entry.choice])):
            return None
        if (ask := least.most(victims_for)) is not least:
            victims = victims_for(ask)
        return Preemption(job.key, job.queue, ask.wants, tuple(victims or ()))

    def _keep_up(self, claim: Claim) -> Preemption | None:
        """Find more victims if one has refused or stays silent. If there are none, the job goes back in line."""
        job, ask, quota = claim
        outranks = job.priority if self._scheduler.queues[job.queue].queue.preempt_lower_priority else None
        with claim.left_out():
            victims = None if quota.hold_reason() else self._search(job.key, quota, ask.wants, outranks)
        if victims is None:
            return Preemption(job.key, job.queue)
        return Preemption(job.key, job.queue, ask.wants, tuple(victims)) if victims else None

    def _overgrown(self) -> list[list[str]]:
        """By queue: the workloads that grew unasked, where that has put an ancestor over its capacity."""
        scheduler, by_queue = self._scheduler, dict[str, list[str]]()
        for key in sorted(scheduler.passed) if scheduler.quota.guaranteed else ():
            by_queue.setdefault(scheduler.charges[key].queue, []).append(key)
        return [
            keys
            for name, keys in by_queue.items()
            if any(s.over() for s in scheduler.quota.scope(name).path())
        ]

    def _for_passed_growth(self, keys: list[str]) -> Preemption | None:
        """Treat them as one job that has yet to start, and that wants no more than its queue is entitled to."""
        charges = [self._scheduler.charges[key] for key in keys]
        quota = self._scheduler.quota.scope(charges[0].queue)
        with self._scheduler.uncharged(charges):
            wants = quota.entitled_part(resources.total(charge.amount for charge in charges))
            victims = self._search(keys[0], quota, wants)
        newest = max(keys, key=lambda key: self._scheduler.charges[key].grew_at)
        return Preemption(newest, quota.name, victims=tuple(victims)) if victims else None

    def _saved_for_others(self, state: QueueState) -> dict[QuotaScope, Resources]:
        """The free room that earlier jobs have first right to."""
        scheduler, held_back = self._scheduler, dict[QuotaScope, Resources]()
        for scope in state.above.path():
            saved = scheduler.reservations.ahead_of(state.precedence if state.head else None, scope)
            free = resources.left(scope.capacity, scope.expected())
            held_back[scope] = {name: max(min(saved.get(name, 0), free[name]), 0) for name in free}
        return held_back

    def _search(
        self,
        key: str,
        quota: QuotaScope,
        wants: Resources,
        outranks: int | None = None,
        held_back: Mapping[QuotaScope, Resources] | None = None,
    ) -> list[Victim] | None:
        def others_in(leaf: QuotaScope, whole: bool) -> Iterator[Running]:
            return (each for each in self._running_in(leaf, whole=whole) if each.key != key)

        states = self._scheduler.queues.values()
        leaves = ((first, state.quota) for state in states if (first := state.stoppable.first_offer()))
        return VictimSearch(quota, wants, others_in, outranks, held_back).find(leaves)

    def _running_in(self, leaf: QuotaScope, *, whole: bool) -> Iterator[Running]:
        scheduler = self._scheduler
        state = scheduler.queues[leaf.name]
        for key in state.stoppable.in_order(whole=whole):
            charge = scheduler.charges[key]
            if charge.started is None or key in scheduler.claims:
                continue
            protected = state.queue.min_runtime_seconds
            if protected and self._now < charge.started + protected:
                self.next_alarm = min(self.next_alarm, charge.started + protected)
            else:
                yield Running(key, charge, state.queue.terms(charge.traits))


def _passes_head(state: QueueState, contender: Contender, room: Resources) -> bool:
    """A claim takes an entitled job past a head that waits for a resource which no guarantee would bring."""
    if contender.standing is not Standing.ENTITLED or not state.lead or state.lead is contender.entry:
        return False
    return not state.quota.contested.issuperset(resources.short_of(state.lead.wants, room))
