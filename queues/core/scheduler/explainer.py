"""Why each waiting job waits. It is worked out only when asked for, and only for the queues that have changed."""

from collections.abc import Iterator, Mapping

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.scheduler.backfill import BackfillReservations, Obstacle
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.queue_state import Group, Need, QueueState
from queues.core.scheduler.ready_queues import ReadyQueues

AWAITING_TURN = PendingReason(Reason.AWAITING_TURN)


class Explainer:
    def __init__(
        self, queues: Mapping[str, QueueState], ready: ReadyQueues, reservations: BackfillReservations
    ) -> None:
        self._queues, self._ready, self._reservations = queues, ready, reservations
        self._outdated: set[str] = set()
        # Jobs added since the last `update`.
        self._newcomers: set[str] = set()
        # What the last `update` found to stop each need.
        self._obstacles: dict[Need, Obstacle | None] = {}

    def outdate(self, queue: str) -> None:
        self._outdated.add(queue)

    def add(self, key: str) -> None:
        self._newcomers.add(key)

    def discard(self, key: str) -> None:
        self._newcomers.discard(key)

    def update(self) -> set[str]:
        """Returns the keys of the jobs whose reason may have changed."""
        before, self._obstacles = self._obstacles, {}
        # A queue with no room of its own is left out: its reasons do not depend on the room above it.
        for need, names in self._ready.by_need.items():
            self._obstacles[need] = self._reservations.obstacle(need)
            if self._obstacles[need] != before.get(need):
                self._outdated.update(names)
        changed, self._newcomers = self._newcomers, set()
        changed.update(key for name in self._outdated for key in self._explain(self._queues[name]))
        self._outdated.clear()
        return changed

    def reason(self, job: Job) -> PendingReason:
        state = self._queues[job.queue]
        if state.head_reason and state.head_reason[0] == job.key:
            return state.head_reason[1]
        return _best([(group, group.pending_reason or AWAITING_TURN) for group in state.groups_of(job.key)])

    def _explain(self, state: QueueState) -> Iterator[str]:
        for group in state.groups.values():
            before, group.pending_reason = group.pending_reason, self._why(state, group, is_head=False)
            if group.pending_reason != before:
                yield from (place[2] for place in group.places)
        was, first = state.head_reason, state.head and state.head.key
        state.head_reason = None
        if first:
            whys = [(g, self._why(state, g, is_head=g.first == first)) for g in state.groups_of(first)]
            state.head_reason = first, _best(whys)
        if was != state.head_reason:
            yield from (each[0] for each in (was, state.head_reason) if each)

    def _why(self, state: QueueState, group: Group, *, is_head: bool) -> PendingReason:
        if group.is_elastic_growth and group.excluded in (Reason.NEVER_FITS, Reason.BLOCKED_BY_SERVICES):
            # It runs, and has all that there is. Nothing is wrong with it.
            return PendingReason(state.quota.full_reason(group.wants) or group.excluded)
        if group.excluded:
            return PendingReason(group.excluded)
        if own := state.obstacle(group.wants, is_head=is_head):
            return own
        stop = self._obstacles[state.need(group, is_head=is_head)]
        return (
            stop.pending_reason
            if stop and stop.stops(state.precedence if is_head else None)
            else AWAITING_TURN
        )


def _best(found: list[tuple[Group, PendingReason]]) -> PendingReason:
    """Of a job's reasons in each pool: that it can go, or else why not in the first where it is in line."""
    return min(found, key=lambda each: (each[1] != AWAITING_TURN, each[0].excluded is not None))[1]
