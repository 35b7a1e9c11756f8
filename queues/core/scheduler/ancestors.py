"""Noticing when a change in one queue bears on the other queues below the same parent."""

from operator import gt
from typing import NamedTuple

from queues.core.quota.resources import Resources
from queues.core.quota.tree import Margins, QuotaScope
from queues.core.scheduler.queue_state import QueueState


class Change(NamedTuple):
    """What a change in a parent's use may have altered for the queues below it."""

    # Which jobs are in line, and their standing.
    lines: bool
    # How far up room is saved for their first jobs.
    savings: bool


class AncestorWatch:
    """It does so only while one of the parent's margins is so small that some waiting job would not fit in it."""

    def __init__(self) -> None:
        # An upper bound on what any job wants.
        self._biggest: dict[str, int] = {}
        self._margins: dict[QuotaScope, Margins] = {}

    def reset(self) -> None:
        """For when every queue is to be looked at again."""
        self._biggest = {}

    def include(self, state: QueueState) -> None:
        biggest, capacity = self._biggest, state.limits.capacity
        for shape, line in state.lines.items():
            if any(map(gt, line.most, (biggest.get(name, 0) for name in shape.wants))):
                for name, most in zip(shape.wants, line.most, strict=False):
                    # What is past a capacity never fits, whatever the margins.
                    biggest[name] = max(min(most, capacity.get(name, most)), biggest.get(name, 0))

    def change_in(self, parent: QuotaScope) -> Change:
        """Since it was last asked."""
        before, now = self._margins.get(parent), parent.margins()
        self._margins[parent] = now
        if before is None:
            return Change(lines=True, savings=True)
        lines = any(map(self._differ, before.limits, now.limits)) or (
            self._differ(before.passage, now.passage) and parent.has_assured_room_above()
        )
        return Change(lines, self._differ(before.free, now.free))

    def _differ(self, one: Resources, other: Resources) -> bool:
        if one.keys() != other.keys():
            return True
        for name, amount in one.items():
            if amount != (was := other[name]):
                most = self._biggest.get(name, 0)
                # No job can tell apart two margins that are both gone, or both more than it wants.
                if most and max(amount, was) > 0 and min(amount, was) < most:
                    return True
        return False
