"""Which kinds' suspend fields we may set. The role is optional, and may be given or taken at any time."""

from contextlib import suppress

from queues.core.objects.binding import Ref
from queues.core.sizing.reading import suspend_field
from queues.karmada import suspending
from queues.karmada.client import ApiError, Client
from queues.worker.state.workloads import WorkloadCache

REFRESH_SECONDS = 60


class Permissions:
    def __init__(self, client: Client, workloads: WorkloadCache) -> None:
        self._client, self._workloads = client, workloads
        # For each kind: an object of it, and when to ask again.
        self._kinds: dict[str, tuple[Ref, float]] = {}

    def refresh(self) -> None:
        context, now = self._workloads.context, self._workloads.clock.monotonic()
        if context.observe_only:
            # The question is a POST, and an observer sends nothing but GETs.
            return
        for info in self._workloads.changed():
            if info.binding.kind not in self._kinds:
                self._kinds[info.binding.kind] = info.binding.resource, 0
        for kind, (ref, due) in self._kinds.items():
            if due <= now and suspend_field(kind, context.kinds.size_rule(kind)):
                self._kinds[kind] = ref, now + REFRESH_SECONDS
                with suppress(ApiError):
                    self._set(kind, allowed=suspending.may_patch(self._client, ref))

    def _set(self, kind: str, *, allowed: bool) -> None:
        known = self._workloads.context.may_patch
        if known.get(kind, False) != allowed:
            known[kind] = allowed
            self._workloads.reconsider(lambda info: info.binding.kind == kind)
