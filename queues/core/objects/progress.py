"""What one member reports of a workload's pods, from the status that Karmada copies into the binding."""

from collections.abc import Mapping
from typing import Any

from queues.core.objects.kinds import Ending

# Fields that count pods or runs that are under way, in the statuses of the kinds that can be suspended.
_ACTIVE = frozenset({"active", "terminating", "running", "readyWorkerReplicas"})


def read(status: Mapping[str, Any], ending: Ending | None) -> tuple[bool, int, int, int | None]:
    """Whether it has ended; its succeeded and its active pods; and the nodes that it wants, if it has said."""
    # A DaemonSet reports zero nodes until its controller has seen it.
    desired = (
        status.get("desiredNumberScheduled")
        if status.get("observedGeneration")
        else status.get("desired") or None
    )
    return (
        bool(ending and ending.met(status)),
        _count(status.get("succeeded")),
        _active(status),
        None if desired is None else _count(desired),
    )


def _active(value: object, depth: int = 3) -> int:
    """Kubeflow and JobSet nest their counts, one for each part."""
    if not depth or not isinstance(value, dict | list):
        return 0
    if isinstance(value, list):
        return sum(_active(each, depth - 1) for each in value)
    return sum(_count(each) if name in _ACTIVE else _active(each, depth - 1) for name, each in value.items())


def _count(value: object) -> int:
    """A CronJob lists its active runs."""
    return len(value) if isinstance(value, list) else max(value, 0) if type(value) is int else 0
