"""What a workload's own manifest says about how it can be stopped without loss."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import orjson

from queues.core.objects.kinds import kind_id

RETAIN_REPLICAS = "resourcetemplate.karmada.io/retain-replicas"
# Keys that name a claim or a template of one, wherever the kind nests them, or that point to pods that we cannot see.
_VOLUME_KEYS = (b'"persistentVolumeClaim', b'"volumeClaim', b'"runtimeRef"', b'"workflowTemplateRef"')


class Stoppability(NamedTuple):
    # Unless its manifest has been read, it must be taken to have volumes, and not to shrink.
    has_volumes: bool = True
    why_not_shrunk: str = "its manifest cannot be read"


_shared = cache(Stoppability)


def read(raw: Mapping[str, Any]) -> Stoppability:
    spec = orjson.dumps(raw.get("spec"))
    return _shared(any(key in spec for key in _VOLUME_KEYS), _why_not_shrunk(raw))


def deletes_volumes_when_scaled(raw: Mapping[str, Any]) -> bool:
    spec = raw.get("spec")
    if not (isinstance(spec, dict) and spec.get("volumeClaimTemplates")):
        return False
    policy = spec.get("persistentVolumeClaimRetentionPolicy") or {}
    return raw["kind"] == "CloneSet" or policy.get("whenScaled") == "Delete"


def _why_not_shrunk(raw: Mapping[str, Any]) -> str:
    kind = kind_id(raw["apiVersion"], raw["kind"])
    if kind == "Pod":
        return "a Pod has no count to lower"
    if (raw["metadata"].get("labels") or {}).get(RETAIN_REPLICAS) == "true":
        return f"its label {RETAIN_REPLICAS} lets the members keep their own counts"
    if deletes_volumes_when_scaled(raw):
        return "its volume claims are deleted when it is scaled down"
    if kind == "Job.batch" and raw["spec"].get("activeDeadlineSeconds"):
        return "its activeDeadlineSeconds would run out while it had no pods"
    return ""
