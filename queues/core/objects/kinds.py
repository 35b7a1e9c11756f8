"""What we know about kinds of object: which are workloads, and when one has ended.

A kind is written as kubectl writes it: `Deployment.apps`, or plain `Pod` in the core group.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from queues.core.sizing.rules import SizeRule


def kind_id(api_version: str, kind: str) -> str:
    group = api_version.rpartition("/")[0]
    return f"{kind}.{group}" if group else kind


@dataclass(frozen=True, slots=True)
class Ending:
    """Ended when one of `conditions` is True, or the status field at the dotted `path` is in `values`."""

    conditions: tuple[str, ...] = ()
    path: str = ""
    values: tuple[str, ...] = ()

    @property
    def status_fields(self) -> frozenset[str]:
        """The top-level fields of the status that it reads."""
        return frozenset({"conditions" if self.conditions else "", self.path.partition(".")[0]} - {""})

    def met(self, status: Mapping[str, Any]) -> bool:
        return bool(self.met_by(status))

    def met_by(self, status: Mapping[str, Any]) -> str:
        """The condition or the value that shows that it has ended, or "" if it has not."""
        for condition in status.get("conditions") or ():
            if condition.get("type") in self.conditions and condition.get("status") == "True":
                return str(condition["type"])
        found: Any = status
        for step in self.path.split("."):
            found = found.get(step) if isinstance(found, dict) else None
        return str(found) if found in self.values else ""


_FLINK = "FlinkDeployment.flink.apache.org"
_KUBEFLOW = [f"{name}Job.kubeflow.org" for name in ("PyTorch", "TF", "MPI", "XGBoost", "Paddle", "JAX", "MX")]

# Each reads only what Karmada copies into aggregatedStatus by default. `reflection` lists what that is.
ENDINGS: Mapping[str, Ending] = {
    "Job.batch": Ending(conditions=("Complete", "Failed")),
    "Pod": Ending(path="phase", values=("Succeeded", "Failed")),
    **dict.fromkeys(_KUBEFLOW, Ending(conditions=("Succeeded", "Failed"))),
    "TrainJob.trainer.kubeflow.org": Ending(conditions=("Complete", "Failed")),
    "Job.batch.volcano.sh": Ending(
        path="state.phase", values=("Completed", "Failed", "Terminated", "Aborted")
    ),
    "RayJob.ray.io": Ending(path="jobDeploymentStatus", values=("Complete", "Failed", "ValidationFailed")),
    "SparkApplication.sparkoperator.k8s.io": Ending(
        path="applicationState.state", values=("COMPLETED", "FAILED")
    ),
    "Workflow.argoproj.io": Ending(path="phase", values=("Succeeded", "Failed", "Error")),
    "JobSet.jobset.x-k8s.io": Ending(conditions=("Completed", "Failed")),
    "BroadcastJob.apps.kruise.io": Ending(("Complete", "Failed"), "phase", ("completed", "failed")),
    _FLINK: Ending(path="jobStatus.state", values=("FINISHED", "FAILED")),
}

# These end only as batch runs. A streaming Flink job also passes through FINISHED, whenever it is upgraded.
BATCH_ONLY = frozenset({_FLINK})

# Karmada counts these kinds' replicas with no configuration.
NATIVE = frozenset({"Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "Job.batch", "Pod"})

# Karmada's bundled interpreters count these kinds' replicas, but cannot rewrite them.
_NOT_REVISED = frozenset({"Notebook.kubeflow.org", _FLINK})

# The kinds that `queues.core.sizing` can size with no rule from an admin.
SIZED = NATIVE.union(
    _KUBEFLOW[:-1],
    ("ReplicationController", "DaemonSet.apps", "CronJob.batch", "TrainJob.trainer.kubeflow.org"),
    ("JobSet.jobset.x-k8s.io", "LeaderWorkerSet.leaderworkerset.x-k8s.io", "Job.batch.volcano.sh"),
    ("RayJob.ray.io", "RayCluster.ray.io", "RayService.ray.io", "SparkApplication.sparkoperator.k8s.io"),
    (_FLINK, "Workflow.argoproj.io", "CloneSet.apps.kruise.io", "BroadcastJob.apps.kruise.io"),
)
RUNS_PODS = SIZED | {_KUBEFLOW[-1], "DaemonSet.apps.kruise.io", "AdvancedCronJob.apps.kruise.io"}

# Their operators start these again if they are edited after they have ended.
RERUN_ON_EDIT = frozenset({"SparkApplication.sparkoperator.k8s.io", "Job.batch.volcano.sh", _FLINK})


def remedy_for_unmetered(kind: str) -> str:
    if kind in SIZED:
        return "give get and list on its kind to the role karmada-queues-observe"
    return "give its kind a size rule on the Kinds page, and add the kind to KQ_GATE_KINDS"


class Evidence(StrEnum):
    """The test that made an object a workload."""

    RULE = "rule"
    BINDING = "binding"
    NATIVE = "native"
    INTERPRETER = "interpreter"
    SCALE = "scale"
    RUNS_PODS = "runs-pods"


@dataclass(frozen=True, slots=True)
class Rule:
    """An operator's word on a kind. None leaves the question to the other tests."""

    workload: bool | None = None
    ending: Ending | None = None
    size: SizeRule | None = None


@dataclass(frozen=True, slots=True)
class Interpreted:
    """Patterns, as (group, kind) with `*` for any, that custom interpreters count and rewrite."""

    counted: frozenset[tuple[str, str]] = frozenset()
    revised: frozenset[tuple[str, str]] = frozenset()


def read_interpreter(raw: Mapping[str, Any]) -> Interpreted:
    """From a ResourceInterpreterCustomization or a ResourceInterpreterWebhookConfiguration."""
    spec = raw.get("spec") or {}
    target, scripts = spec.get("target") or {}, spec.get("customizations") or {}
    own = {(target.get("apiVersion", "").rpartition("/")[0], target.get("kind", ""))}
    rules = [rule for hook in raw.get("webhooks") or () for rule in hook.get("rules") or ()]

    def patterns(script: str, operation: str) -> frozenset[tuple[str, str]]:
        served = [rule for rule in rules if {operation, "*"} & set(rule.get("operations") or ())]
        pairs = {(g, k) for r in served for g in r.get("apiGroups") or () for k in r.get("kinds") or ()}
        return frozenset(pairs | own if scripts.get(script) else pairs)

    return Interpreted(
        patterns("replicaResource", "InterpretReplica"), patterns("replicaRevision", "ReviseReplica")
    )


def merge(interpreters: Iterable[Interpreted]) -> Interpreted:
    every = list(interpreters)
    return Interpreted(
        frozenset(pattern for each in every for pattern in each.counted),
        frozenset(pattern for each in every for pattern in each.revised),
    )


def _named(patterns: frozenset[tuple[str, str]], kind: str) -> bool:
    name, _, group = kind.partition(".")
    return bool(patterns) and not patterns.isdisjoint({(group, name), (group, "*"), ("*", name), ("*", "*")})


@dataclass(frozen=True, slots=True)
class Kinds:
    rules: Mapping[str, Rule] = field(default_factory=dict)
    interpreted: Interpreted = field(default_factory=Interpreted)
    # Those with a `scale` subresource.
    scalable: frozenset[str] = frozenset()

    def ending(self, kind: str, *, batch: bool = False) -> Ending | None:
        """None for a service. `batch` is the workload's `Size.batch`."""
        rule = self.rules.get(kind)
        return (rule and rule.ending) or (ENDINGS.get(kind) if batch or kind not in BATCH_ONLY else None)

    def size_rule(self, kind: str) -> SizeRule | None:
        """An admin's rule, to give to `read_size`."""
        rule = self.rules.get(kind)
        return rule.size if rule else None

    def size_rule_for(self, raw: Mapping[str, Any]) -> SizeRule | None:
        return self.size_rule(kind_id(raw["apiVersion"], raw["kind"]))

    def can_size(self, kind: str) -> bool:
        return kind in SIZED or self.size_rule(kind) is not None

    def evidence(self, kind: str, *, sized: bool) -> Evidence | None:
        """Why this is a workload, or None if it is not. `sized`: its binding has a size or requests."""
        rule = self.rules.get(kind)
        if rule and rule.workload is not None:
            return Evidence.RULE if rule.workload else None
        if rule and rule.size:
            return Evidence.RULE
        if sized:
            return Evidence.BINDING
        if kind in NATIVE:
            return Evidence.NATIVE
        if _named(self.interpreted.counted, kind):
            return Evidence.INTERPRETER
        if kind in RUNS_PODS:
            return Evidence.RUNS_PODS
        return Evidence.SCALE if kind in self.scalable else None

    def may_go_uncounted(self, kind: str) -> bool:
        """Whether a binding of this kind that has no size may still run pods."""
        # Karmada counts a ReplicaSet's replicas only from 1.16.
        counted = (kind in NATIVE and kind != "ReplicaSet.apps") or _named(self.interpreted.counted, kind)
        return not counted and self.evidence(kind, sized=False) is not None

    def can_hold_growth(self, kind: str) -> bool:
        """A suspension holds a scale-up only if Karmada can write the old count into the members' copies."""
        if kind in NATIVE or _named(self.interpreted.revised, kind):
            return True
        return kind not in _NOT_REVISED and not _named(self.interpreted.counted, kind)
