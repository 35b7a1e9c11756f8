"""Dry runs that show what the API server really does with the gate. They store no binding."""

import secrets
import time
from collections.abc import Callable

from queues.core import names
from queues.core.objects.binding import is_suspended
from queues.karmada import paths, registration
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.registration import Address

PROBE = "karmada-queues-probe"
PROBE_LABEL = "karmada-queues/probe"

# How long a new registration may take to come into force, and a gate that is starting to answer.
PATIENCE = 10.0


def why_unreachable(client: Client, address: Address, patience: float = PATIENCE) -> str | None:
    """None if the API server reaches the gate there. Uses a webhook that matches only its own dry run."""
    nonce = secrets.token_hex(8)
    path = names.GATE_PROBE + nonce
    hook = registration.hook(
        "probe.gate.karmada-queues.dev", address, path, "CREATE", ["clusterresourcebindings"]
    )
    hook["objectSelector"] = {"matchLabels": {PROBE_LABEL: nonce}}
    # With no placement, so that a registration that is in place and broken does not answer first.
    sample = _sample(names.CLUSTER_SCOPE, {}, {PROBE_LABEL: nonce})

    def attempt() -> str | None:
        try:
            client.create(paths.CLUSTER_BINDINGS, sample, dryRun="All")
        except ApiError as error:
            if f"the gate heard {path}" in str(error):
                return None
            if "failed calling webhook" not in str(error):
                raise
            return str(error).rpartition("failed to call webhook: ")[2].replace(path, "")
        return "the API server did not call it; is its admission plugin MutatingAdmissionWebhook on?"

    registration.put(client, registration.configuration(PROBE, [hook], {}))
    try:
        return _persist(attempt, patience)
    finally:
        client.delete(f"{paths.WEBHOOKS}/{PROBE}")


def why_ungated(client: Client, namespace: str, patience: float = PATIENCE) -> str | None:
    """None if a new workload in this namespace would be suspended."""
    sample = _sample(namespace, {"placement": {}, "replicas": 1}, {})

    def attempt() -> str | None:
        try:
            made = client.create(paths.bindings(namespace), sample, dryRun="All")
        except ApiError as error:
            return str(error)
        return None if is_suspended(made) else "a dry run of a new binding came back unsuspended"

    return _persist(attempt, patience)


def _persist(attempt: Callable[[], str | None], patience: float) -> str | None:
    deadline = time.monotonic() + patience
    while (problem := attempt()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return problem


def _sample(namespace: str, spec: Json, labels: dict[str, str]) -> Json:
    return {
        "apiVersion": "work.karmada.io/v1alpha2",
        "kind": "ClusterResourceBinding" if namespace == names.CLUSTER_SCOPE else "ResourceBinding",
        "metadata": {"generateName": f"{PROBE}-", "labels": labels},
        "spec": {"resource": {"apiVersion": "apps/v1", "kind": "Deployment", "name": PROBE}, **spec},
    }
