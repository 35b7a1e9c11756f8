"""The work of one queue that a method could stop, in the order in which victims are taken."""

from collections.abc import Iterator

from sortedcontainers import SortedList

from queues.core.quota.preemptibility import Terms
from queues.core.quota.queues import Charge

# Lowest priority first, then the most recently started.
_Rank = tuple[int, float, str]
# The same, after whether it is stopped whole: shedding replicas comes first.
OfferRank = tuple[bool, int, float, str]


class Stoppable:
    def __init__(self) -> None:
        self.keys: set[str] = set()
        # Those that are not being stopped already: that may shed replicas, and that may be stopped whole.
        self._shrinking: SortedList[_Rank] = SortedList()
        self._stopping: SortedList[_Rank] = SortedList()

    def add(self, key: str, charge: Charge, terms: Terms) -> None:
        self.keys.add(key)
        if charge.started is not None and not charge.leaving:
            for ranks, allowed in (
                (self._shrinking, terms.spare(charge.amount)),
                (self._stopping, terms.stops),
            ):
                if allowed:
                    ranks.add((charge.priority, -charge.started, key))

    def remove(self, key: str, charge: Charge) -> None:
        self.keys.remove(key)
        if charge.started is not None:
            for ranks in (self._shrinking, self._stopping):
                ranks.discard((charge.priority, -charge.started, key))

    def first_offer(self) -> OfferRank | None:
        if self._shrinking:
            return False, *self._shrinking[0]
        return (True, *self._stopping[0]) if self._stopping else None

    def in_order(self, *, whole: bool) -> Iterator[str]:
        return (rank[2] for rank in (self._stopping if whole else self._shrinking))
