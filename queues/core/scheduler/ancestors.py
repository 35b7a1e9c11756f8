"""Noticing when a change in one queue bears on the other queues below the same parent."""

from operator import gt

from queues.core.quota.resources import Resources
from queues.core.quota.tree import QuotaScope
from queues.core.scheduler.queue_state import QueueState


class AncestorWatch:
    """It does so only while one of the parent's margins is so small that some waiting job would not fit in it."""

    def __init__(self) -> None:
        # An upper bound on what any job wants.
        self._biggest: dict[str, int] = {}
        self._margins: dict[QuotaScope, tuple[Resources, ...]] = {}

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

    def has_changed(self, parent: QuotaScope) -> bool:
        """Since it was last asked."""
        before, now = self._margins.get(parent), parent.margins()
        self._margins[parent] = now
        return before is None or any(map(self._differ, before, now))

    def _differ(self, one: Resources, other: Resources) -> bool:
        return one != other and any(
            _within(one.get(name, most), most) != _within(other.get(name, most), most)
            for name, most in self._biggest.items()
        )


def _within(amount: int, most: int) -> int:
    return 0 if amount < 0 else most if amount > most else amount
