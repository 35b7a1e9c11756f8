"""Sending patches from a pool of threads, and reporting how each ended.

One fencing rule covers every patch. It is sent only after a commit that proves that this worker still leads,
and it names the version of the binding that it was decided for, so it cannot land once the binding has changed.
"""

from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from typing import NamedTuple

from queues.core.admission.patches import Patch
from queues.core.objects.binding import Binding
from queues.karmada import patching, paths
from queues.karmada.client import ApiError, Client, Json
from queues.worker.lease import Term
from queues.worker.state.workloads import WorkloadCache


class Operation(NamedTuple):
    binding: Binding
    patch: Patch
    # Called in the leader's thread.
    on_outcome: Callable[["Outcome"], None]


class Outcome(NamedTuple):
    operation: Operation
    error: ApiError | None
    # As the patch left it or, after a conflict or an unclear answer, as a GET found it.
    binding: Binding | None


class Executor:
    def __init__(
        self,
        client: Client,
        term: Term,
        workloads: WorkloadCache,
        pool: futures.Executor,
        read: Callable[[Json], Binding],
        post: Callable[[Outcome], None],
    ) -> None:
        self._client, self._term, self._workloads = client, term, workloads
        self._pool, self._read, self._post = pool, read, post

    def commit_and_send(self, operations: list[Operation]) -> None:
        """The commit stores the round, new turns, and every reservation that was made or given back."""
        self._workloads.record_turns()
        if operations:
            self._term.sent_at = max(self._term.sent_at, self._workloads.clock.stamp())
        with self._term.transaction(self._workloads.scheduler.round):
            self._workloads.records.write()
        for operation in operations:
            self._pool.submit(self._send, operation)

    def _send(self, operation: Operation) -> None:
        binding, error, found = operation.binding, None, None
        try:
            found = self._read(patching.apply(self._client, binding, operation.patch))
        except Exception as failure:  # An outcome that is never posted would keep its room for ever.
            error = failure if isinstance(failure, ApiError) else ApiError(0, repr(failure))
            if error.status == 409 or error.outcome_unknown:
                with suppress(Exception):
                    found = self._read(
                        self._client.get(paths.binding(binding.namespace, binding.name), timeout=5)
                    )
        self._post(Outcome(operation, error, found))
