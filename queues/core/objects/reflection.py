"""Which fields of a member's status Karmada copies into a binding, and so whether an ending can be seen."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from queues.core.objects.kinds import Ending, kind_id

# What the interpreters bundled with Karmada 1.18 copy, for the kinds that end. Of the other shipped kinds
# that end, and of any kind that it has no interpreter for, Karmada copies the whole status.
_BUNDLED = {
    "Job.batch": "active succeeded failed conditions startTime completionTime",
    "MPIJob.kubeflow.org": "replicaStatuses conditions startTime completionTime lastReconcileTime",
    "BroadcastJob.apps.kruise.io": "conditions startTime completionTime active succeeded failed desired phase",
    "Job.batch.volcano.sh": "state conditions minAvailable pending running succeeded failed terminating unknown "
    "version retryCount runningDuration taskStatusCount controlledResources",
    "SparkApplication.sparkoperator.k8s.io": "applicationState driverInfo executorState sparkApplicationId "
    "lastSubmissionAttemptTime submissionAttempts executionAttempts submissionID terminationTime",
    "FlinkDeployment.flink.apache.org": "jobStatus clusterInfo error jobManagerDeploymentStatus "
    "observedGeneration lifecycleState reconciliationStatus taskManager",
}


def read_scripts(customizations: Iterable[Mapping[str, Any]]) -> dict[str, tuple[str, str]]:
    """The name and Lua of each kind's own `statusReflection`. Karmada uses the first by name."""
    found: dict[str, tuple[str, str]] = {}
    for raw in sorted(customizations, key=lambda each: each["metadata"]["name"]):
        target, scripts = raw["spec"]["target"], raw["spec"].get("customizations") or {}
        if script := (scripts.get("statusReflection") or {}).get("luaScript"):
            found.setdefault(kind_id(target["apiVersion"], target["kind"]), (raw["metadata"]["name"], script))
    return found


def unreflected(kind: str, ending: Ending, script: str = "") -> list[str]:
    """The fields that the ending reads and Karmada drops. A script is judged by its words, and is not run."""
    if _copies_everything(script) if script else kind not in _BUNDLED:
        return []
    return sorted(ending.status_fields.difference(re.findall(r"[-\w]+", script or _BUNDLED[kind])))


def _copies_everything(script: str) -> bool:
    """Whether it returns or walks the status as a whole, directly or by a variable that holds it."""
    whole = [r"\w+\.status", *re.findall(r"\b(\w+)\s*=\s*\w+\.status\b(?![.\[])", script)]
    return bool(re.search(rf"(return\s+|pairs\s*\(\s*)({'|'.join(whole)})\b(?![.\[])", script))
