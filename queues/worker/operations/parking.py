"""Suspending workloads that are at zero, so that a cluster that joins gets nothing."""

from itertools import islice

from queues.core.admission.evaluation import Action
from queues.karmada import suspension
from queues.worker.operations.executor import Outcome, Patcher
from queues.worker.state.workloads import WorkloadCache

AT_ONCE = 4


class Parking:
    def __init__(self, ledger: WorkloadCache, patcher: Patcher) -> None:
        self._ledger, self._patcher = ledger, patcher
        self._sent: set[str] = set()

    def park(self, *, idle: bool) -> None:
        """Nobody waits for this, so it takes one thread at most while there are releases to send."""
        room = max((AT_ONCE if idle else 1) - len(self._sent), 0)
        for key in list(
            islice((key for key in self._ledger.due[Action.PARK] if key not in self._sent), room)
        ):
            self._sent.add(key)
            self._patcher.send(self._ledger.entries[key].binding, suspension.park, parking=True)

    def take(self, outcome: Outcome) -> None:
        self._sent.discard(outcome.sent_for.key)
        entry = self._ledger.entries.get(outcome.sent_for.key)
        lost_a_race = outcome.error and outcome.error.status == 409 and outcome.binding
        if entry and not lost_a_race and not (outcome.binding and outcome.binding.suspended):
            self._ledger.set_back(entry, str(outcome.error or "another webhook undid the suspension"))
