"""The answer to one AdmissionReview. The path says which rule applies, so the gate has no settings."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from queues.core import names
from queues.core.objects.binding import total_replicas

Json = Mapping[str, Any]
Patch = list[dict[str, Any]]


def hold_growth(new: Json, old: Json | None) -> Patch:
    grows = total_replicas(new) > (0 if old is None else total_replicas(old))
    # A binding with no `placement` key is a dependency, which follows its workload. `{}` is a real placement.
    return _suspend(new) if grows and (old is not None or "placement" in new) else []


def hold_everything(new: Json, old: Json | None) -> Patch:
    return _suspend(new) if old is None and "placement" in new else hold_growth(new, old)


def keep_at_zero(new: Json, old: Json | None) -> Patch:
    """On a scale to zero, set each cluster to zero and suspend, so the scheduler cannot delete members' copies."""
    if old is None or not total_replicas(old) or total_replicas(new) or not new.get("clusters"):
        return []
    counted = (index for index, cluster in enumerate(new["clusters"]) if "replicas" in cluster)
    return [
        *({"op": "remove", "path": f"/spec/clusters/{index}/replicas"} for index in counted),
        *_suspend(new),
    ]


RULES: Mapping[str, Callable[[Json, Json | None], Patch]] = {
    names.GATE_GROWTH: hold_growth,
    names.GATE_EVERYTHING: hold_everything,
    names.GATE_KEEP: keep_at_zero,
}


def answer(path: str, review: Json) -> Json:
    request = review["request"]
    response = {"uid": request["uid"], "allowed": True}
    if path.startswith(names.GATE_PROBE):
        # A probe is a dry run. Refusing it with its own path proves to the sender that it reached this gate.
        response |= {"allowed": False, "status": {"code": 403, "message": f"the gate heard {path}"}}
    elif patch := RULES[path](_spec(request["object"]), _old_spec(request)):
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(orjson.dumps(patch)).decode()}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


def _spec(binding: Json) -> Json:
    return binding.get("spec") or {}


def _old_spec(request: Json) -> Json | None:
    return None if request["operation"] == "CREATE" else _spec(request["oldObject"])


def _suspend(spec: Json) -> Patch:
    if spec.get("suspension") is None:
        return [{"op": "add", "path": "/spec/suspension", "value": {"scheduling": True}}]
    # A policy's `dispatching` sits beside our field, and must be kept.
    return [{"op": "add", "path": "/spec/suspension/scheduling", "value": True}]
