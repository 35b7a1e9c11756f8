"""Patches that take no room and so need no reservation, such as parking a workload that is at zero."""

from itertools import chain, islice

from queues.core.admission.decision import Action
from queues.worker.operations.executor import Operation, Outcome
from queues.worker.state.workloads import WorkloadCache

AT_ONCE = 4


class Adjustments:
    def __init__(self, workloads: WorkloadCache) -> None:
        self._workloads = workloads
        self._sent: set[str] = set()

    def operations(self, *, releasing: bool) -> list[Operation]:
        """These take one thread at most while there are releases to send. Parking, which nobody waits for, is last."""
        room = max((1 if releasing else AT_ONCE) - len(self._sent), 0)
        needed = chain(self._workloads.needing(Action.ADJUST), self._workloads.needing(Action.PARK))
        due = list(islice((i for i in needed if i.key not in self._sent), room))
        self._sent.update(info.key for info in due)
        return [Operation(info.binding, info.evaluation.decision.patch, self._on_outcome) for info in due]

    def _on_outcome(self, outcome: Outcome) -> None:
        key, error, found = outcome.operation.binding.key, outcome.error, outcome.binding
        self._sent.discard(key)
        # If the binding has moved on, whether by this patch or another's, it is simply evaluated again.
        moved_on = found and found.version != outcome.operation.binding.version
        undone = not error and outcome.operation.patch.suspended and found and not found.suspended
        if (info := self._workloads.get(key)) and (undone or not moved_on):
            self._workloads.back_off(info, str(error or "another webhook undid the patch"))
