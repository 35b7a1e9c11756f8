"""Whose turn it is. The children of each parent take turns among themselves, and only the top level's rounds count."""

from queues.core.quota.tree import QuotaScope, QuotaTree
from queues.core.scheduler.jobs import Round


class Rounds:
    """Each method returns the names of the queues that have got their turn back."""

    def __init__(self, quota: QuotaTree, stored: Round) -> None:
        self._quota, self.number, self.served = quota, stored.number, set(stored.served)
        # A queue that has since been deleted counts as one of the top level.
        for name in sorted(self.served):
            quota.scope(name)

    def serve(self, leaf: QuotaScope) -> set[str]:
        """A queue that is served a second time begins a new round for its siblings."""
        renewed: set[str] = set()
        for scope in leaf.path():
            if not (parent := scope.parent):
                break
            if scope.name in self.served:
                siblings = self._served_below(parent)
                self.served -= siblings
                renewed |= siblings
                self.number += parent.parent is None
            self.served.add(scope.name)
        return renewed

    def start_anew(self) -> set[str]:
        self.number += 1
        renewed, self.served = self.served, set()
        return renewed

    def give_back(self, leaf: QuotaScope, number: int) -> set[str]:
        renewed = self.served & {scope.name for scope in leaf.path()} if number == self.number else set()
        self.served -= renewed
        return renewed

    def _served_below(self, parent: QuotaScope) -> set[str]:
        if len(parent.children) < len(self.served):
            return {child.name for child in parent.children if child.name in self.served}
        return {name for name in self.served if self._quota.scope(name).parent is parent}
