"""Sending patches from a pool of threads, and reporting how each ended."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from queues.core.admission.context import EvaluationContext
from queues.core.objects import binding as bindings
from queues.core.objects.binding import Binding
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json


class Outcome(NamedTuple):
    sent_for: Binding
    parking: bool
    error: ApiError | None
    # As the patch left it or, after a conflict or a doubt, as a GET found it.
    binding: Binding | None


class Patcher:
    def __init__(
        self, client: Client, context: EvaluationContext, post: Callable[[Outcome], None], threads: int
    ) -> None:
        self._client, self._context, self._post = client, context, post
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="patcher")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def send(
        self, binding: Binding, write: Callable[[Client, Binding], Json], *, parking: bool = False
    ) -> None:
        self._pool.submit(self._attempt, binding, write, parking)

    def _attempt(self, binding: Binding, write: Callable[[Client, Binding], Json], parking: bool) -> None:
        error, found = None, None
        try:
            found = bindings.read(write(self._client, binding), self._context.kinds)
        except Exception as failure:  # An outcome that is never posted would keep its room for ever.
            error = failure if isinstance(failure, ApiError) else ApiError(0, repr(failure))
            if error.status == 409 or error.outcome_unknown:
                with suppress(Exception):
                    raw = self._client.get(paths.binding(binding.namespace, binding.name), timeout=5)
                    found = bindings.read(raw, self._context.kinds)
        self._post(Outcome(binding, parking, error, found))
