"""The writes that we make to bindings. Each names the version that was judged, or it is not applied."""

from collections.abc import Mapping
from datetime import UTC, datetime

from queues.core import names
from queues.core.objects.binding import Binding
from queues.karmada import paths
from queues.karmada.client import Client, Json

TIMEOUT = 15


def release(client: Client, binding: Binding, queue: str = "", at: float = 0) -> Json:
    """With `queue`, the binding is marked as released to it."""
    marks = {names.QUEUE: queue, names.RELEASED_AT: _stamp(at)} if queue else {}
    return _patch(client, binding, marks, {"spec": {"suspension": {"scheduling": False}}})


def park(client: Client, binding: Binding) -> Json:
    return _patch(client, binding, {}, {"spec": {"suspension": {"scheduling": True}}})


def cancel(client: Client, binding: Binding, at: float) -> Json:
    """Change the binding, so that a release that is still on its way can no longer land."""
    return _patch(client, binding, {names.CANCELLED_AT: _stamp(at)}, {})


def _patch(client: Client, binding: Binding, marks: Mapping[str, str], change: Json) -> Json:
    metadata = {"resourceVersion": binding.version, **({"annotations": marks} if marks else {})}
    path = paths.binding(binding.namespace, binding.name)
    return client.patch(path, {"metadata": metadata, **change}, timeout=TIMEOUT)


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
