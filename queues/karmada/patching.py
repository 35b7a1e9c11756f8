"""Sending a patch to a binding."""

from queues.core import names
from queues.core.admission.patches import Patch
from queues.core.objects import marks, steering
from queues.core.objects.binding import Binding
from queues.karmada import paths
from queues.karmada.client import Client, Json

TIMEOUT = 15


def apply(client: Client, binding: Binding, patch: Patch) -> Json:
    """It lands on the version of the binding that it was decided for, or gets a 409."""
    spec: Json = {}
    body: Json = {"metadata": {"resourceVersion": binding.version}, "spec": spec}
    if patch.annotations:
        body["metadata"]["annotations"] = dict(patch.annotations)
    if patch.lifts_edit and binding.edit_hold is not None:
        body["metadata"]["annotations"] = {**patch.annotations, names.EDIT_HELD: None}
        spec["suspension"] = marks.read_policy_suspension(binding.edit_hold)
    if patch.suspended is not None:
        spec.setdefault("suspension", {})["scheduling"] = patch.suspended
    if patch.replicas is not None:
        spec["replicas"] = patch.replicas
    if binding.placement and patch.steering is not None and patch.steering != binding.steering:
        spec["placement"] = steering.merge_patch(binding.placement.source, patch.steering)
    if patch.clusters is not None:
        spec["clusters"] = [
            {"name": t.cluster, **({"replicas": t.replicas} if t.replicas else {})} for t in patch.clusters
        ]
    return client.patch(paths.binding(binding.namespace, binding.name), body, timeout=TIMEOUT)
