"""The queues that have room of their own for a job, and so wait only on those above them."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from queues.core.orders import Rank
from queues.core.quota.resources import Resources
from queues.core.quota.tree import QuotaScope, Standing
from queues.core.scheduler.queue_state import QueueState

# A queue among its siblings: whether it has had its turn in their round, its rank, its priority negated, its name.
Level = tuple[bool, Rank, int, str]
# By the names of the resources that are wanted: the least and the most of each.
Bounds = dict[tuple[str, ...], tuple[tuple[int, ...], tuple[int, ...]]]


class ReadyQueues:
    """Each parent has its own order of children, so a change to one queue moves only that one and its ancestors."""

    def __init__(self) -> None:
        # On what the ready queues' jobs want. They may be loose, until `tighten`.
        self._bounds: Bounds = {}
        self.by_parent: dict[QuotaScope, dict[str, QueueState]] = {}
        self._levels: dict[str, Level] = {}
        self._scopes: dict[str, QuotaScope] = {}
        # For each standing: the ready queues, and in order each parent's children that are or that lead to one.
        self._ready: dict[Standing, dict[str, QueueState]] = {each: {} for each in Standing}
        self._children: dict[Standing, dict[QuotaScope, list[Level]]] = {
            each: defaultdict(list) for each in Standing
        }

    def in_order(
        self, root: QuotaScope, worth: Callable[[QuotaScope], bool]
    ) -> Iterator[tuple[QueueState, Standing]]:
        """One whose head is entitled comes twice: for that job, then for all. Parents not `worth` it are skipped."""
        for standing in Standing:
            for state in self._below(root, standing, worth):
                yield state, standing

    def sizes(self) -> Iterator[tuple[Resources, Resources]]:
        """The least and the most that is wanted, for each set of resources."""
        for names, (least, most) in self._bounds.items():
            yield dict(zip(names, least, strict=True)), dict(zip(names, most, strict=True))

    def tighten(self) -> None:
        self._bounds = {}
        for state in self._ready[Standing.BORROWER].values():
            self._widen(state)

    def add(self, state: QueueState, standing: Standing) -> None:
        self._widen(state)
        self.by_parent.setdefault(state.above, {})[state.quota.name] = state
        for each in {standing, Standing.BORROWER}:
            children, scope = self._children[each], state.quota
            unlisted = not children.get(scope)
            self._ready[each][scope.name] = state
            while unlisted and scope.parent:
                unlisted = not (children[scope.parent] or scope.parent.name in self._ready[each])
                insort(children[scope.parent], self.level(scope))
                scope = scope.parent

    def discard(self, state: QueueState) -> None:
        name = state.quota.name
        if name not in self._ready[Standing.BORROWER]:
            return
        del self.by_parent[state.above][name]
        if not self.by_parent[state.above]:
            del self.by_parent[state.above]
        for standing, ready in self._ready.items():
            children, scope = self._children[standing], state.quota
            if ready.pop(name, None):
                while scope.parent and not (children.get(scope) or scope.name in ready):
                    _remove(children[scope.parent], self.level(scope))
                    scope = scope.parent

    def clear(self) -> None:
        """For when queues may have moved in the tree. Each is then added again."""
        self.by_parent, self._bounds = {}, {}
        for standing in Standing:
            self._ready[standing].clear()
            self._children[standing].clear()

    def set_level(self, scope: QuotaScope, level: Level) -> Level:
        """Returns the one that it had."""
        before, self._levels[scope.name] = self.level(scope), level
        for standing, children in self._children.items() if before != level else ():
            if scope.parent and (children.get(scope) or scope.name in self._ready[standing]):
                _remove(children[scope.parent], before)
                insort(children[scope.parent], level)
        return before

    def give_turns(self, scopes: Iterable[QuotaScope]) -> None:
        for scope in scopes:
            self.set_level(scope, (False, *self.level(scope)[1:]))

    def level(self, scope: QuotaScope) -> Level:
        if scope.name not in self._levels:
            self._levels[scope.name] = (False, (), 0, scope.name)
        self._scopes[scope.name] = scope
        return self._levels[scope.name]

    def _below(
        self, parent: QuotaScope, standing: Standing, worth: Callable[[QuotaScope], bool]
    ) -> Iterator[QueueState]:
        children = self._children[standing]
        for level in children[parent] if children.get(parent) and worth(parent) else ():
            if state := self._ready[standing].get(level[3]):
                yield state
            if (scope := self._scopes[level[3]]).children:
                yield from self._below(scope, standing, worth)

    def _widen(self, state: QueueState) -> None:
        for shape, line in state.lines.items():
            count = len(shape.wants)
            least, most = line.least[:count], line.most[:count]
            if (known := self._bounds.get(shape.wants)) and known != (least, most):
                least, most = tuple(map(min, least, known[0])), tuple(map(max, most, known[1]))
            self._bounds[shape.wants] = least, most


def _remove(levels: list[Level], level: Level) -> None:
    del levels[bisect_left(levels, level)]
