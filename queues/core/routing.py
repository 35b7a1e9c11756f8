"""Which queue a namespace's work goes to, and which it may ask for."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

from queues.core.names import DEFAULT_QUEUE
from queues.core.queue import Queue
from queues.core.reasons import Reason, Verdict


class Router:
    def __init__(self, queues: Iterable[Queue]) -> None:
        self.queues = {DEFAULT_QUEUE: Queue(DEFAULT_QUEUE)} | {queue.name: queue for queue in queues}
        self._exact: dict[str, list[str]] = defaultdict(list)
        wildcards = []
        for queue in sorted(self.queues.values(), key=lambda queue: (-queue.priority, queue.name)):
            for pattern in queue.namespaces:
                if "*" in pattern or "?" in pattern:
                    wildcards.append((pattern, queue.name))
                else:
                    self._exact[pattern].append(queue.name)
        self._wildcards = sorted(wildcards, key=lambda entry: -sum(c not in "*?" for c in entry[0]))
        self._listing: dict[str, tuple[str, ...]] = {}

    def listing(self, namespace: str) -> tuple[str, ...]:
        """The queues that list this namespace, most specific first, then by priority and name."""
        if namespace not in self._listing:
            matched = [name for pattern, name in self._wildcards if fnmatchcase(namespace, pattern)]
            self._listing[namespace] = (*self._exact.get(namespace, ()), *matched)
        return self._listing[namespace]

    def by_namespace(self, namespace: str) -> str:
        return next(iter(self.listing(namespace)), DEFAULT_QUEUE)

    def refusal(self, namespace: str, name: str) -> Verdict | None:
        """Why work from this namespace cannot go to the named queue, if it cannot."""
        if name not in self.queues:
            return Verdict(Reason.UNKNOWN_QUEUE, name)
        listing = self.listing(namespace)
        allowed = name in listing if self.queues[name].namespaces else not listing
        return None if allowed else Verdict(Reason.NAMESPACE_NOT_ALLOWED, name)
