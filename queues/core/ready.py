"""The queues that have room of their own for a job, and so wait only on the federation."""

from collections.abc import Iterable, Iterator

from sortedcontainers import SortedList

from queues.core.line import Size
from queues.core.orders import Rank
from queues.core.queue import Queue


class Ready:
    def __init__(self) -> None:
        # The federation treats all jobs of one size alike, and sizes are usually far fewer than queues.
        self.by_size: dict[Size, set[str]] = {}
        self._order: SortedList[tuple[Rank, int, str]] = SortedList()
        self._entries: dict[str, tuple[tuple[Rank, int, str], set[Size]]] = {}

    def __iter__(self) -> Iterator[str]:
        """In the order that they are served."""
        return (entry[2] for entry in self._order)

    def add(self, queue: Queue, rank: Rank, sizes: Iterable[Size]) -> None:
        entry, sizes = (rank, -queue.priority, queue.name), set(sizes)
        self._entries[queue.name] = (entry, sizes)
        self._order.add(entry)
        for size in sizes:
            self.by_size.setdefault(size, set()).add(queue.name)

    def discard(self, name: str) -> None:
        if name not in self._entries:
            return
        entry, sizes = self._entries.pop(name)
        self._order.remove(entry)
        for size in sizes:
            self.by_size[size].remove(name)
            if not self.by_size[size]:
                del self.by_size[size]
