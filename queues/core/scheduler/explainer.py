"""Why each waiting job waits. It is worked out only when asked for, and only for the queues that have changed."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.quota.resources import Resources
from queues.core.quota.tree import QuotaScope
from queues.core.scheduler.backfill import BackfillReservations, Obstacle
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.line import Entry, Shape, Vector, Verdict
from queues.core.scheduler.queue_state import QueueState
from queues.core.scheduler.ready_queues import ReadyQueues

AWAITING_TURN = PendingReason(Reason.AWAITING_TURN)

# By the names of the resources that are wanted: what above their queues stops all such jobs, whatever their size.
Outlook = dict[tuple[str, ...], Obstacle | None]


class Explainer:
    def __init__(
        self, queues: Mapping[str, QueueState], ready: ReadyQueues, reservations: BackfillReservations
    ) -> None:
        self._queues, self._ready, self._reservations = queues, ready, reservations
        self._outdated: set[str] = set()
        # Jobs added since the last `update`.
        self._newcomers: set[str] = set()
        # What the last `update` found for each parent of ready queues.
        self._outlooks: dict[QuotaScope, Outlook | None] = {}

    def outdate(self, queue: str) -> None:
        self._outdated.add(queue)

    def add(self, key: str) -> None:
        self._newcomers.add(key)

    def discard(self, key: str) -> None:
        self._newcomers.discard(key)

    def update(self) -> set[str]:
        """Returns the keys of the jobs whose reason may have changed."""
        if self._outdated:
            self._notice_room_above()
        changed, self._newcomers = self._newcomers, set()
        changed.update(key for name in self._outdated for key in self._explain(self._queues[name]))
        self._outdated.clear()
        return changed

    def reason(self, job: Job) -> PendingReason:
        state = self._queues[job.queue]
        if state.head_reason and state.head_reason[0] == job.key:
            return state.head_reason[1]
        return _best(
            state, {each: each.pending_reason or AWAITING_TURN for each in state.entries_of(job.key)}
        )

    def _notice_room_above(self) -> None:
        """A queue with no room of its own is left out: its reasons do not depend on the room above it."""
        before, sizes = self._outlooks, list(self._ready.sizes())
        self._outlooks = {parent: self._outlook(parent, sizes) for parent in self._ready.by_parent}
        for parent, outlook in self._outlooks.items():
            if outlook is None or outlook != before.get(parent):
                self._outdated.update(self._ready.by_parent[parent])
        if None in self._outlooks.values():
            self._ready.tighten()

    def _outlook(self, parent: QuotaScope, sizes: list[tuple[Resources, Resources]]) -> Outlook | None:
        """None if it depends on a job's size, or on its precedence."""
        outlook = {}
        for least, most in sizes:
            found = outlook[tuple(least)] = self._reservations.obstacle(parent, most)
            if found and (found.saver or found != self._reservations.obstacle(parent, least)):
                return None
        return outlook

    def _explain(self, state: QueueState) -> Iterator[str]:
        for shape, line in state.lines.items():
            yield from line.explain(cache(partial(self._why, state, shape, is_head=False)))
        was, state.head_reason = state.head_reason, None
        if head := state.head:
            entries = state.entries_of(head.key)
            whys = {each: self._why(state, each.line.shape, each.vector, is_head=True)[0] for each in entries}
            state.head_reason = head.key, _best(state, whys)
        if was != state.head_reason:
            yield from (each[0] for each in (was, state.head_reason) if each)

    def _why(self, state: QueueState, shape: Shape, vector: Vector, *, is_head: bool) -> Verdict:
        wants, demand, fixed = shape.amounts(vector)
        excluded = state.limits.why_not(wants, demand, fixed)
        if shape.is_elastic_growth and excluded in (Reason.NEVER_FITS, Reason.BLOCKED_BY_SERVICES):
            # It runs, and has all that there is. Nothing is wrong with it.
            return PendingReason(state.quota.full_reason(wants) or excluded), excluded
        if excluded:
            return PendingReason(excluded), excluded
        if own := state.obstacle(wants, is_head=is_head):
            return own, state
        stop = self._reservations.why_not(state, wants, is_head=is_head)
        return stop.pending_reason if stop else AWAITING_TURN, stop


def _best(state: QueueState, reasons: dict[Entry, PendingReason]) -> PendingReason:
    """Of a job's reasons in each pool: that it can go, or else why not in the first where it is in line."""
    if len(reasons) == 1:
        return next(iter(reasons.values()))
    return reasons[
        min(reasons, key=lambda each: (reasons[each] != AWAITING_TURN, bool(state.excluded(each))))
    ]
