"""Keeping a workload's objects and volumes on the members while we scale it down.

Karmada's scheduler takes a workload that has requests off its members at zero, and its propagated volume claims
with it. Above zero it does the same on each cluster that is left with no replica. So the binding is suspended
before the scale-down, and the counts of its clusters are lowered after it.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from queues.core.admission import patches
from queues.core.objects import binding as bindings
from queues.core.objects.binding import Binding
from queues.core.objects.kinds import Kinds
from queues.core.objects.stoppability import RETAIN_REPLICAS
from queues.karmada import patching, paths
from queues.karmada.client import ApiError, Client
from queues.karmada.scale import TIMEOUT, Scale
from queues.models import Workload
from queues.services.errors import Conflict, Contended

ATTEMPTS = 8
# Long enough for Karmada's scheduler to finish with a binding.
PAUSE = 0.25


class Keeper:
    """Serves one sleep of one workload."""

    def __init__(self, client: Client, workload: Workload) -> None:
        self._client, self._workload = client, workload
        # The binding before we first marked it, and the workload's version in the latest mark.
        self._before: Binding | None = None
        self._version = 0

    def before_scaling(self, scale: Scale, awake: int, keep: int) -> None:
        """Raises Conflict if the workload cannot go down to `keep` without loss. It wakes to `awake`."""
        self._refuse_retained(scale)
        for _ in range(ATTEMPTS):
            binding = self._read()
            if binding is None:
                return
            _refuse_unsafe(binding)
            if not (binding.targets and binding.parts):
                return
            # The scheduler looks at the suspension only as it queues a binding, so it must be done with this one.
            if not (binding.suspended or binding.observed):
                time.sleep(PAUSE)
                continue
            before, self._version = self._before or binding, int(scale.version)
            if self._send(binding, patches.before_sleep(binding, self._version, awake, keep)):
                self._before = before
                return
        raise Contended(f"Karmada is still placing {self._workload.key}, so it cannot sleep safely just now.")

    def after_scaling(self) -> None:
        """Stop the pods. If this fails, the worker does it."""
        with suppress(ApiError):
            self._follow_up(patches.stop_in_place)

    def after_refusal(self) -> None:
        if before := self._before:
            self._follow_up(lambda binding: patches.sleep_refused(binding, before))

    def withdraw(self, scale: Scale) -> None:
        """For a sleep that was cut short. `scale` shows that the workload was not scaled down."""
        binding = self._read()
        if binding and binding.asleep and binding.asleep.version <= int(scale.version):
            patching.apply(self._client, binding, patches.NOT_ASLEEP)

    def _follow_up(self, patch: Callable[[Binding], patches.Patch]) -> None:
        for _ in range(ATTEMPTS if self._before else 0):
            binding = self._read()
            still_ours = binding and binding.asleep and binding.asleep.version == self._version
            if not (binding and still_ours) or self._send(binding, patch(binding)):
                return

    def _refuse_retained(self, scale: Scale) -> None:
        if self._workload.kind_id == "Deployment.apps":
            raw = self._client.get(scale.path.removesuffix("/scale"), timeout=TIMEOUT)
            if (raw["metadata"].get("labels") or {}).get(RETAIN_REPLICAS) == "true":
                raise Conflict(
                    f"{self._workload.key} has the label {RETAIN_REPLICAS}, so its members keep their own "
                    "counts and its pods would go on running. Remove the label first."
                )

    def _read(self) -> Binding | None:
        raw = self._client.find(
            paths.binding(self._workload.namespace, self._workload.binding), timeout=TIMEOUT
        )
        return bindings.read(raw, Kinds()) if raw else None

    def _send(self, binding: Binding, patch: patches.Patch) -> bool:
        try:
            patching.apply(self._client, binding, patch)
        except ApiError as error:
            if error.status == 409:
                return False
            raise
        return True


def _refuse_unsafe(binding: Binding) -> None:
    if binding.unreadable:
        raise Conflict(
            f"The binding {binding.key} cannot be read, so it cannot sleep safely: {binding.unreadable}"
        )
    if not binding.schedulable or binding.placement is None:
        raise Conflict(
            f"No propagation policy places {binding.key}, so its objects could not be kept on the members. "
            "It is another workload's dependency, or its policy was deleted. Give it a policy first."
        )
    if binding.targets and binding.edit_held:
        raise Conflict(
            f"An edit of {binding.key} is held, and no change reaches its members without that edit, not even "
            "a scale-down. Undo the edit or wait for its release, then put it to sleep."
        )
    if binding.targets and binding.retried and binding.replicas > binding.placed_replicas:
        raise Conflict(
            f"Karmada keeps trying to place more replicas of {binding.key}, and at zero would take it and its "
            f"volumes off the members. Scale it to the {binding.placed_replicas} that run, then put it to sleep."
        )
