"""The queues that have room of their own for a job, and so wait only on those above them."""

from collections.abc import Iterable, Iterator

from sortedcontainers import SortedList

from queues.core.orders import Rank
from queues.core.quota.tree import Standing
from queues.core.scheduler.queue_state import Need

# A queue among its siblings: whether it has had its turn in their round, its rank, its priority negated, its name.
Level = tuple[bool, Rank, int, str]
# A leaf's levels, from the top of the tree down to its own.
Levels = tuple[Level, ...]


class ReadyQueues:
    def __init__(self) -> None:
        # Jobs with one need are treated alike above their queues, and needs are usually far fewer than queues.
        self.by_need: dict[Need, set[str]] = {}
        self._order: SortedList[tuple[Standing, Levels]] = SortedList()
        self._entries: dict[str, tuple[Levels, set[Standing], set[Need]]] = {}

    def __iter__(self) -> Iterator[tuple[str, Standing]]:
        """In the order that they are served. One whose head is entitled comes twice: for that job, then for all."""
        return ((levels[-1][3], standing) for standing, levels in self._order)

    def add(self, levels: Levels, standing: Standing, needs: Iterable[Need]) -> None:
        name, standings, needs = levels[-1][3], {standing, Standing.BORROWER}, set(needs)
        self._entries[name] = (levels, standings, needs)
        for each in standings:
            self._order.add((each, levels))
        for need in needs:
            self.by_need.setdefault(need, set()).add(name)

    def give_turn(self, name: str) -> None:
        """For a leaf directly below the federation."""
        if name in self._entries:
            before, standings, needs = self._entries[name]
            after = ((False, *before[0][1:]),)
            self._entries[name] = (after, standings, needs)
            for standing in standings:
                self._order.remove((standing, before))
                self._order.add((standing, after))

    def discard(self, name: str) -> None:
        if name not in self._entries:
            return
        levels, standings, needs = self._entries.pop(name)
        for standing in standings:
            self._order.remove((standing, levels))
        for need in needs:
            self.by_need[need].remove(name)
            if not self.by_need[need]:
                del self.by_need[need]
