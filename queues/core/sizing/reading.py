"""The entry point: a workload's JSON in, its size out."""

from collections.abc import Callable, Mapping
from typing import Any

from queues.core.objects.kinds import kind_id
from queues.core.sizing import by_paths, rules, shipped
from queues.core.sizing.fields import Field, Lookup
from queues.core.sizing.rules import SizeRule
from queues.core.sizing.size import Size
from queues.core.sizing.tools import argo, flink, ray, spark, trainer

MAX_PARTS = 128

_RULES = {kind: rules.parse(rule) for kind, rule in shipped.RULES.items()}
_TOOLS: Mapping[str, Callable[[Field], Size]] = {
    "RayCluster.ray.io": ray.read_cluster,
    "RayJob.ray.io": ray.read_job,
    "RayService.ray.io": ray.read_service,
    "SparkApplication.sparkoperator.k8s.io": spark.read,
    "FlinkDeployment.flink.apache.org": flink.read,
}
_REFERRING: Mapping[str, Callable[[Field, Lookup], Size]] = {
    "TrainJob.trainer.kubeflow.org": trainer.read,
    "Workflow.argoproj.io": argo.read,
}

SIZED_KINDS = frozenset({*_RULES, *_TOOLS, *_REFERRING})
# Their sizes depend on other objects too.
REFERRING_KINDS = frozenset(_REFERRING)

_SUSPENDED_BY_SPEC = (
    "RayCluster.ray.io",
    "RayJob.ray.io",
    "SparkApplication.sparkoperator.k8s.io",
    "TrainJob.trainer.kubeflow.org",
)


def suspend_field(kind: str, rule: SizeRule | None = None) -> str:
    """The dotted path of the field that, when true, has the kind's controller end its pods. "" if it has none."""
    if rule := rule or _RULES.get(kind):
        return rule.suspend.removeprefix("$.")
    return "spec.suspend" if kind in _SUSPENDED_BY_SPEC else ""


def read_size(
    raw: Mapping[str, Any], rule: SizeRule | None = None, lookup: Lookup = lambda _: None
) -> Size | None:
    """The size by an admin's `rule`, or else by the shipped one. None if its kind has neither.

    Raises `UnreadableSize`, which names the field. Only a TrainJob or a Workflow calls `lookup`.
    """
    root = Field(raw)
    kind = kind_id(root.key("apiVersion").text(), root.key("kind").text())
    if rule := rule or _RULES.get(kind):
        size = by_paths.read(rule, root)
    elif kind in _TOOLS:
        size = _TOOLS[kind](root)
    elif kind in _REFERRING:
        size = _REFERRING[kind](root, lookup)
    else:
        return None
    if len(size.parts) > MAX_PARTS:
        root.key("spec").fail(f"it has more than {MAX_PARTS} pod templates")
    return size
