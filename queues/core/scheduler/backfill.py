"""Room above the leaves that is kept from other jobs: saved for the first job of a queue, or claimed by a preemptor."""

from collections import defaultdict
from typing import NamedTuple

from sortedcontainers import SortedList

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.core.quota.tree import QuotaScope, Standing
from queues.core.scheduler.claims import Claims
from queues.core.scheduler.queue_state import Precedence, QueueState


class Obstacle(NamedTuple):
    """What above their own queues stops the jobs of one size."""

    pending_reason: PendingReason
    # The precedence of the job that the room is saved for, if that is the trouble.
    saver: Precedence | None = None


class _Saved:
    """What is saved in one scope."""

    def __init__(self) -> None:
        self.in_turn: SortedList[Precedence] = SortedList()
        self.total: dict[str, int] = {}


class _Saving(NamedTuple):
    precedence: Precedence
    key: str
    wants: Resources
    scopes: list[QuotaScope]


class BackfillReservations:
    def __init__(self, claims: Claims) -> None:
        self._claims = claims
        self._by_queue: dict[str, _Saving] = {}
        self._by_scope: dict[QuotaScope, _Saved] = defaultdict(_Saved)

    def save(self, precedence: Precedence, key: str, wants: Resources, above: QuotaScope) -> None:
        """Up to the first scope that is too full for it. Room further up would only lie idle."""
        self._by_queue[precedence.queue] = saving = _Saving(precedence, key, wants, [])
        self._extend(saving, above)

    def forget(self, queue: str) -> None:
        if saving := self._by_queue.pop(queue, None):
            self._cut(saving, after=None)

    def follow(self, parent: QuotaScope) -> None:
        """Its free room has changed, so what is saved in it may now reach further up, or less far."""
        free = parent.free()
        for precedence in self._by_scope[parent].in_turn:
            saving = self._by_queue[precedence.queue]
            if not resources.fits(saving.wants, free):
                self._cut(saving, after=parent)
            elif parent.parent and saving.scopes[-1] is parent:
                self._extend(saving, parent.parent)

    def ahead_of(self, precedence: Precedence | None, scope: QuotaScope) -> Resources:
        earlier = (each for each in self._by_scope[scope].in_turn if precedence is None or each < precedence)
        return resources.total(self._by_queue[each.queue].wants for each in earlier)

    def room_for_any(self, above: QuotaScope) -> Resources:
        """What a job may take that is not first in its queue."""
        return resources.least(resources.left(s.unclaimed(), self._by_scope[s].total) for s in above.path())

    def why_not(self, state: QueueState, wants: Resources, *, is_head: bool) -> Obstacle | None:
        """What above its queue stops a job. A queue's first job yields only to an earlier one."""
        entitled = is_head and state.standing_of(wants) is Standing.ENTITLED
        found = self.obstacle(state.above, wants, state.quota.contested if entitled else frozenset())
        precedence = state.precedence if is_head else None
        return None if found and found.saver and precedence and found.saver >= precedence else found

    def obstacle(
        self, above: QuotaScope, wants: Resources, assured: frozenset[str] = frozenset()
    ) -> Obstacle | None:
        """Too little unclaimed room, or else the earliest job whose saved room it would eat into."""
        if reason := above.full_reason(wants):
            return Obstacle(PendingReason(reason))
        for scope in above.path() if self._claims else ():
            if not resources.fits(wants, scope.unclaimed()):
                return Obstacle(PendingReason(Reason.ROOM_SAVED, self._claims.first_in(scope)))
        # What a job is assured is its own, whoever else waits for room.
        wants = {name: amount for name, amount in wants.items() if name not in assured} if assured else wants
        saver = min(filter(None, (self.saver(scope, wants) for scope in above.path())), default=None)
        return saver and Obstacle(PendingReason(Reason.ROOM_SAVED, self._by_queue[saver.queue].key), saver)

    def saver(self, scope: QuotaScope, wants: Resources) -> Precedence | None:
        """The earliest job whose saved room in this scope `wants` would eat into."""
        saved = self._by_scope[scope]
        if not saved.total or resources.fits(wants, resources.left(free := scope.unclaimed(), saved.total)):
            return None
        for precedence in saved.in_turn:
            free = resources.left(free, self._by_queue[precedence.queue].wants)
            if not resources.fits(wants, free):
                return precedence
        return None

    def _extend(self, saving: _Saving, start: QuotaScope) -> None:
        for scope in start.path():
            saving.scopes.append(scope)
            self._by_scope[scope].in_turn.add(saving.precedence)
            resources.add_into(self._by_scope[scope].total, saving.wants)
            if scope.parent and not resources.fits(saving.wants, scope.free()):
                return

    def _cut(self, saving: _Saving, after: QuotaScope | None) -> None:
        while saving.scopes and saving.scopes[-1] is not after:
            saved = self._by_scope[saving.scopes.pop()]
            saved.in_turn.remove(saving.precedence)
            resources.add_into(saved.total, saving.wants, -1)
