"""Which queue a namespace's work goes to, and which it may ask for."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from queues.core.admission.reasons import PendingReason, Reason
from queues.core.names import DEFAULT_QUEUE
from queues.core.quota import hierarchy
from queues.core.quota.queues import Queue

# Why a queue does not take work that asks for it.
REFUSALS = (Reason.UNKNOWN_QUEUE, Reason.NAMESPACE_NOT_ALLOWED, Reason.PARENT_QUEUE)


class Route(NamedTuple):
    queue: str
    # Why it may not use that queue, which is the one that it asked for.
    refusal: PendingReason | None = None
    # It runs already, and the queue that it asked for refuses it, so its namespace's queue is charged.
    fell_back: bool = False


class Router:
    def __init__(self, queues: Iterable[Queue]) -> None:
        self.queues = {DEFAULT_QUEUE: Queue(DEFAULT_QUEUE)} | {queue.name: queue for queue in queues}
        self._parent_of = {name: queue.parent for name, queue in self.queues.items() if queue.parent}
        self.parents = frozenset(self._parent_of.values()).intersection(self.queues) - {DEFAULT_QUEUE}
        self._exact: dict[str, list[str]] = defaultdict(list)
        wildcards = []
        for queue in sorted(self.queues.values(), key=lambda queue: (-queue.priority, queue.name)):
            for pattern in queue.namespaces if self.holds_work(queue.name) else ():
                if "*" in pattern or "?" in pattern:
                    wildcards.append((pattern, queue.name))
                else:
                    self._exact[pattern].append(queue.name)
        self._wildcards = sorted(wildcards, key=lambda entry: -sum(c not in "*?" for c in entry[0]))
        self._listing: dict[str, tuple[str, ...]] = {}
        pooled = hierarchy.covered(
            self._parent_of, (name for name, each in self.queues.items() if each.pools)
        )
        self._pools = {name: self._own_and_inherited_pools(name) for name in pooled}

    def route(
        self,
        namespace: str,
        asked: str = "",
        *,
        moved_to: str = "",
        released_to: str = "",
        running: bool = False,
    ) -> Route:
        """An operator's move wins. Running work then stays in the queue that released it."""
        if self.holds_work(moved_to):
            return Route(moved_to)
        if running and self.holds_work(released_to):
            return Route(released_to)
        home = self.by_namespace(namespace)
        refusal = self.refusal(namespace, asked or home)
        return Route(home, fell_back=True) if refusal and running else Route(asked or home, refusal)

    def holds_work(self, name: str) -> bool:
        """Whether it is a queue, and not a parent."""
        return name in self.queues and name not in self.parents

    def lineage(self, name: str) -> list[str]:
        """The queue and then its ancestors."""
        return hierarchy.lineage(self._parent_of, name)

    def is_held(self, name: str) -> bool:
        """By its own hold, or an ancestor's."""
        return any(self.queues[each].held for each in self.lineage(name) if each in self.queues)

    def pools_of(self, name: str) -> tuple[str, ...] | None:
        """The pools that its work may use, in order of preference. None if it may use any cluster."""
        return self._pools.get(name)

    def _own_and_inherited_pools(self, name: str) -> tuple[str, ...]:
        return hierarchy.allowed_pools(
            self.queues[each] for each in self.lineage(name) if each in self.queues
        )

    def priority(self, queue: str, asked: int, overridden: int | None = None) -> int:
        """An operator's priority is not capped by the queue's `max_priority`."""
        if overridden is not None:
            return overridden
        return self.queues[queue].capped(asked) if queue in self.queues else asked

    def listing(self, namespace: str) -> tuple[str, ...]:
        """The queues that list this namespace, most specific first, then by priority and name."""
        if namespace not in self._listing:
            matched = [name for pattern, name in self._wildcards if fnmatchcase(namespace, pattern)]
            self._listing[namespace] = (*self._exact.get(namespace, ()), *matched)
        return self._listing[namespace]

    def by_namespace(self, namespace: str) -> str:
        return next(iter(self.listing(namespace)), DEFAULT_QUEUE)

    def refusal(self, namespace: str, name: str) -> PendingReason | None:
        """Why work from this namespace cannot go to the named queue, if it cannot."""
        if name not in self.queues:
            return PendingReason(Reason.UNKNOWN_QUEUE, name)
        if name in self.parents:
            return PendingReason(Reason.PARENT_QUEUE, name)
        listing = self.listing(namespace)
        allowed = name in listing if self.queues[name].namespaces else not listing
        return None if allowed else PendingReason(Reason.NAMESPACE_NOT_ALLOWED, name)
