"""The queues that have room of their own for a job, and so wait only on the federation."""

from collections.abc import Iterable, Iterator

from sortedcontainers import SortedList

from queues.core.orders import Rank
from queues.core.quota.queues import Queue
from queues.core.scheduler.queue_state import Size

# Whether it has had its turn in this round, its rank, its priority negated, and its name.
Entry = tuple[bool, Rank, int, str]


class ReadyQueues:
    def __init__(self) -> None:
        # The federation treats all jobs of one size alike, and sizes are usually far fewer than queues.
        self.by_size: dict[Size, set[str]] = {}
        self._order: SortedList[Entry] = SortedList()
        self._entries: dict[str, tuple[Entry, set[Size]]] = {}

    def __iter__(self) -> Iterator[str]:
        """In the order that they are served: those that have had their turn come last."""
        return (entry[3] for entry in self._order)

    def add(self, queue: Queue, rank: Rank, sizes: Iterable[Size], *, served: bool) -> None:
        entry, sizes = (served, rank, -queue.priority, queue.name), set(sizes)
        self._entries[queue.name] = (entry, sizes)
        self._order.add(entry)
        for size in sizes:
            self.by_size.setdefault(size, set()).add(queue.name)

    def give_turn(self, name: str) -> None:
        if name in self._entries:
            entry, sizes = self._entries[name]
            self._order.remove(entry)
            entry = (False, *entry[1:])
            self._entries[name] = (entry, sizes)
            self._order.add(entry)

    def discard(self, name: str) -> None:
        if name not in self._entries:
            return
        entry, sizes = self._entries.pop(name)
        self._order.remove(entry)
        for size in sizes:
            self.by_size[size].remove(name)
            if not self.by_size[size]:
                del self.by_size[size]
