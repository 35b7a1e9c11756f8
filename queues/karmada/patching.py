"""Sending a patch to a binding."""

from queues.core import names
from queues.core.admission.patches import Patch
from queues.core.objects import marks, steering
from queues.core.objects.binding import APPLIED, Binding
from queues.karmada import paths, suspending
from queues.karmada.client import ApiError, Client, Json

TIMEOUT = 15


def apply(client: Client, binding: Binding, patch: Patch) -> Json:
    """It lands on the version of the binding that it was decided for, or gets a 409."""
    if patch.suspends_workload is None or not (
        switch := suspending.read(client, binding.resource, patch.field)
    ):
        return _send(client, binding, patch)
    # The workload is read before the binding's version is checked, so a write that comes late gets a 409 too.
    # And the binding is marked for as long as the field is set, so that it always shows what to undo.
    if patch.suspends_workload:
        marked = _send(client, binding, patch)
        suspending.write(client, switch, suspended=True)
        return marked
    current = client.get(paths.binding(binding.namespace, binding.name), timeout=TIMEOUT)
    if current["metadata"]["resourceVersion"] != binding.version:
        raise ApiError(409, "the binding has changed")
    suspending.write(client, switch, suspended=False)
    return _send(client, binding, patch)


def _send(client: Client, binding: Binding, patch: Patch) -> Json:
    spec: Json = {}
    body: Json = {"metadata": {"resourceVersion": binding.version}, "spec": spec}
    if patch.annotations:
        body["metadata"]["annotations"] = dict(patch.annotations)
        if binding.edit_held:
            # The mark stays as long as the hold. Without it, the gate would let Karmada's next reset through.
            body["metadata"]["annotations"].pop(names.EDIT_HELD, None)
    if patch.lifts_edit and binding.edit_hold is not None:
        body["metadata"]["annotations"] = {**patch.annotations, names.EDIT_HELD: None}
        spec["suspension"] = marks.read_policy_suspension(binding.edit_hold)
    if patch.suspended is not None:
        spec.setdefault("suspension", {})["scheduling"] = patch.suspended
    if patch.replicas is not None:
        spec["replicas"] = patch.replicas
    if binding.placement and patch.steering is not None and patch.steering != binding.steering:
        spec["placement"] = steering.merge_patch(binding.placement.source, patch.steering)
        stays_placed = binding.targets and patch.clusters != () and not patch.steering.nowhere
        if binding.placement_applied and stays_placed:
            # At any change of placement, Karmada shares weighted work out afresh, wherever it runs.
            applied = steering.as_json(binding.placement.source, patch.steering)
            body["metadata"].setdefault("annotations", {})[APPLIED] = applied
    if patch.clusters is not None:
        spec["clusters"] = [
            {"name": t.cluster, **({"replicas": t.replicas} if t.replicas else {})} for t in patch.clusters
        ]
    return client.patch(paths.binding(binding.namespace, binding.name), body, timeout=TIMEOUT)
