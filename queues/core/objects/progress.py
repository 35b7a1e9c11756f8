"""What one member reports of a workload's pods, from the status that Karmada copies into the binding."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from queues.core import names
from queues.core.objects.kinds import Ending

# Fields that count pods or runs that are under way, in the statuses of the kinds that can be suspended.
_ACTIVE = frozenset({"active", "terminating", "running", "readyWorkerReplicas"})
# The field that counts each kind's ready pods. It is left out when it is zero.
_READY = {
    **dict.fromkeys(
        (
            "Deployment.apps",
            "StatefulSet.apps",
            "ReplicaSet.apps",
            "ReplicationController",
            "CloneSet.apps.kruise.io",
        ),
        "readyReplicas",
    ),
    "DaemonSet.apps": "numberReady",
    "Job.batch.volcano.sh": "running",
}
# The fields in which kinds say when they ended.
_END_TIMES = ("completionTime", "terminationTime", "endTime", "finishedAt")
_FAILURE = re.compile("fail|error|abort|terminat|cancel|kill", re.IGNORECASE)


class Report(NamedTuple):
    # The pods that exist, with those that are terminating where it says. None if it has reported no status.
    pods: int | None = None
    # None if the kind does not report readiness.
    ready: int | None = None
    # A pod is ready or, where readiness is not reported, nothing shows that none is.
    started: bool = False
    failed_pods: int = 0
    # It has ended, and not well.
    failed: bool = False
    # Why the member does not take the workload as it is now.
    refusal: str = ""


def read(
    item: Mapping[str, Any], kind: str, ending: Ending | None
) -> tuple[bool, int, int, int | None, Report]:
    """From an item of `aggregatedStatus`, the fields of a `Target` after its replicas."""
    status = item.get("status") or {}
    # A DaemonSet reports zero nodes until its controller has seen it.
    desired = (
        status.get("desiredNumberScheduled")
        if status.get("observedGeneration")
        else status.get("desired") or None
    )
    ended, active, ready = ending.met_by(status) if ending else "", _active(status), _ready(status, kind)
    refusal = "" if item.get("applied") else names.printable(item.get("appliedMessage", ""), 300)
    # Of a kind whose pods we cannot count, such as a CronJob, an empty status is all that there may ever be.
    counted = ready is not None or kind == "Job.batch"
    is_silent = refusal or (counted and "status" not in item)
    report = _shared(
        None
        if is_silent
        else max(active, _count(status.get("replicas")) + _count(status.get("terminatingReplicas"))),
        ready,
        bool(desired == 0 or (active if ready is None else ready) if counted else not refusal),
        _count(status.get("failed")),
        # A RayJob is "Complete" however its job ended.
        bool(
            ended and _FAILURE.search(f"{ended} {status.get('jobStatus') if kind == 'RayJob.ray.io' else ''}")
        ),
        refusal,
    )
    return (
        bool(ended),
        _count(status.get("succeeded")),
        active,
        None if desired is None else _count(desired),
        report,
    )


def end_times(item: Mapping[str, Any]) -> list[str]:
    """For a workload that has ended on this member, timestamps of which the latest says when."""
    status = item.get("status") or {}
    if own := [str(status[name]) for name in _END_TIMES if status.get(name)]:
        return own
    conditions = found if isinstance(found := status.get("conditions"), list) else []
    return [str(each.get("lastTransitionTime")) for each in conditions if isinstance(each, dict)]


_shared = lru_cache(maxsize=4096)(Report)


def _ready(status: Mapping[str, Any], kind: str) -> int | None:
    if kind in _READY:
        return _count(status.get(_READY[kind]))
    if kind == "Job.batch":
        # Karmada reflects this only if it is told to.
        return _count(status["ready"]) if "ready" in status else None
    if kind == "Pod":
        return int(status.get("phase") == "Running")
    if kind.endswith("Job.kubeflow.org"):
        # These count a pod as active only once it is running.
        return _active(status.get("replicaStatuses"))
    if isinstance(jobs := status.get("replicatedJobsStatus") or status.get("jobsStatus"), list):
        return sum(_count(each.get("ready")) + _count(each.get("succeeded")) for each in jobs)
    return None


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
