"""How far the view of each collection has come, and whether that is as far as the last leader's had.

Each commit stores the newest version that its leader had of each collection, from its watch or from a reply. A release
was either confirmed by then, and so shows at that version, or is still reserved in the database. So a new leader whose
watches have come as far lacks nothing. Failing that, a list that began after the term did is as good.
"""

from typing import Any

from queues.clock import Clock
from queues.core.names import CLUSTER_SCOPE
from queues.core.objects.binding import Binding
from queues.karmada.reflector import Changed, Listed
from queues.worker.cache.informers import InformerCache

# How long a new leader waits for a watch to catch up, before it also asks for a list.
CATCH_UP_SECONDS = 2.0


class Progress:
    def __init__(self, cache: InformerCache, clock: Clock) -> None:
        self._cache, self._clock = cache, clock
        # By collection: the version up to which nothing has been missed, and that of the newest change that we know.
        self._reached: dict[str, int] = {}
        self._newest: dict[str, int] = {}
        # What the term's commits store. For a collection that is behind, it is still the last leader's.
        self._seen: dict[str, int] = {}
        self.behind: set[str] = set()
        self.term_began = 0.0
        self._list_at: dict[str, float] = {}

    def begin_term(self, seen: dict[str, int]) -> None:
        self.term_began, self._seen = self._clock.monotonic(), seen
        if self._cache.may_be_ahead():
            seen.clear()
        self.behind = set(self._cache.reflectors)
        self._list_at = {name: self.term_began + CATCH_UP_SECONDS * (name in seen) for name in self.behind}
        # Of a collection that is not watched yet, any list will be newer.
        for name in seen.keys() - self.behind:
            del seen[name]
        for name in self._reached:
            self._advance(name)

    def take(self, update: Listed[Any] | Changed[Any]) -> None:
        name = update.collection
        if isinstance(update, Changed):
            self._reached[name] = update.version
            self._advance(name, update.version)
            return
        self._reached[name] = max(update.version, update.newest)
        if update.restored:
            self._newest.pop(name, None)
        if update.started >= self.term_began:
            self.behind.discard(name)
        self._advance(name, update.newest)

    def take_reply(self, binding: Binding) -> None:
        self._advance(
            "cluster bindings" if binding.namespace == CLUSTER_SCOPE else "bindings", int(binding.version)
        )

    def list_if_behind(self) -> None:
        """A collection whose first list is still under way may need no other."""
        for name in self.behind:
            if name in self._reached and self._list_at[name] <= self._clock.monotonic():
                self._list_at[name] = float("inf")
                self._cache.resync(name)

    def _advance(self, name: str, version: int = 0) -> None:
        self._newest[name] = max(self._newest.get(name, 0), version)
        if name in self.behind and self._reached.get(name, -1) >= self._seen.get(name, float("inf")):
            self.behind.remove(name)
        if name not in self.behind:
            self._seen[name] = self._newest[name]
