"""The answer to one AdmissionReview. The path says which rule applies, so the gate has no settings."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from queues.core import names
from queues.core.objects import marks, steering
from queues.core.objects.binding import is_suspended, total_replicas
from queues.core.quota import resources
from queues.core.quota.resources import Resources

Json = Mapping[str, Any]
Patch = list[dict[str, Any]]

# Each rule is given the incoming binding, and the stored one, which is None on creation.


def hold_growth(new: Json, old: Json | None) -> Patch:
    # A release puts back the count that the worker lowered or, for elastic work, as much of it as there is room for.
    after, before = _annotations(new), _annotations(old)
    ours = names.LOWERED not in after or after.get(names.RELEASED_AT) != before.get(names.RELEASED_AT)
    restores = _is_release(new, old) and names.LOWERED in before and ours
    grows = _replicas(new) > _replicas(old) and not restores
    # A binding with no `placement` key is a dependency, which follows its workload. `{}` is a real placement.
    return _suspend(new) if grows and (old is not None or "placement" in _spec(new)) else []


def hold_everything(new: Json, old: Json | None) -> Patch:
    return _suspend(new) if old is None and "placement" in _spec(new) else hold_growth(new, old)


def hold_edit(new: Json, old: Json | None) -> Patch:
    """Suspend dispatching too, so that the members keep the workload as it was.

    Karmada's detector resets both dispatching fields to the policy's at each update. The made-up cluster
    name makes every such reset a visible change, so the annotation always has the policy's current values.
    """
    suspension = _spec(new).get("suspension") or {}
    if names.EDIT_HELD_CLUSTER in ((suspension.get("dispatchingOnClusters") or {}).get("clusterNames") or ()):
        return []
    own = {key: suspension[key] for key in ("dispatching", "dispatchingOnClusters") if key in suspension}
    held = {
        "scheduling": True,
        "dispatching": True,
        "dispatchingOnClusters": {"clusterNames": [names.EDIT_HELD_CLUSTER]},
    }
    annotations = {**_annotations(new), names.EDIT_HELD: orjson.dumps(own).decode()}
    return [
        {"op": "add", "path": "/spec/suspension", "value": suspension | held},
        {"op": "add", "path": "/metadata/annotations", "value": annotations},
    ]


def hold_raise(new: Json, old: Json | None) -> Patch:
    """Hold the edit if a replica requests more of anything, or the components do in total."""
    after, before = _spec(new), _spec(old)
    try:
        rose = any(resources.excess(read(after), read(before)) for read in (_requests, _component_totals))
    except ValueError:
        # A request that cannot be read may be any size.
        rose = True
    return hold_edit(new, old) if rose else []


def hold_placement(new: Json, old: Json | None) -> Patch:
    """Steering it round more clusters is no change."""
    (own, steered), (own_before, steered_before) = _placement(new), _placement(old)
    changed = own != own_before or not steered.avoids >= steered_before.avoids
    return _suspend(new) if changed and not _is_release(new, old) else []


def keep_steering(new: Json, old: Json | None) -> Patch:
    """Karmada's detector writes the policy's placement at each edit. Steer it again, in that same update.

    Not if the policy's placement has changed: with the old steering it might match no cluster, and lose its pods.
    """
    (own, steered), text = _placement(new), _annotations(new).get(names.STEERED)
    if text is None or steered != steering.UNSTEERED or own != _placement(old)[0]:
        return []
    placed = (cluster["name"] for cluster in _spec(new).get("clusters") or ())
    avoids = frozenset(marks.read_steered(text).avoids).difference(placed)
    value = steering.steered(own, steering.Steering(avoids))
    return [{"op": "add", "path": "/spec/placement", "value": value}] if avoids else []


def keep_at_zero(new: Json, old: Json | None) -> Patch:
    """On a scale to zero, set each cluster to zero and suspend, so the scheduler cannot delete members' copies."""
    clusters = _spec(new).get("clusters")
    if not _replicas(old) or _replicas(new) or not clusters:
        return []
    counted = (index for index, cluster in enumerate(clusters) if "replicas" in cluster)
    return [
        *({"op": "remove", "path": f"/spec/clusters/{index}/replicas"} for index in counted),
        *_suspend(new),
    ]


RULES: Mapping[str, Callable[[Json, Json | None], Patch]] = {
    names.GATE_GROWTH: hold_growth,
    names.GATE_EVERYTHING: hold_everything,
    names.GATE_EDIT: hold_edit,
    names.GATE_RAISE: hold_raise,
    names.GATE_PLACEMENT: hold_placement,
    names.GATE_STEERING: keep_steering,
    names.GATE_KEEP: keep_at_zero,
}


def answer(path: str, review: Json) -> Json:
    request = review["request"]
    response = {"uid": request["uid"], "allowed": True}
    if path.startswith(names.GATE_PROBE):
        # A probe is a dry run. Refusing it with its own path proves to the sender that it reached this gate.
        response |= {"allowed": False, "status": {"code": 403, "message": f"the gate heard {path}"}}
    elif patch := RULES[path](request["object"], _stored(request)):
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(orjson.dumps(patch)).decode()}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


def _stored(request: Json) -> Json | None:
    return None if request["operation"] == "CREATE" else request["oldObject"]


def _is_release(new: Json, old: Json | None) -> bool:
    return old is not None and is_suspended(old) and not is_suspended(new)


def _annotations(binding: Json | None) -> Json:
    return {} if binding is None else binding["metadata"].get("annotations") or {}


def _spec(binding: Json | None) -> Json:
    return {} if binding is None else binding.get("spec") or {}


def _placement(binding: Json | None) -> tuple[Json, steering.Steering]:
    """The policy's own, and what we have added."""
    own, added = steering.split(_spec(binding).get("placement") or {})
    # Taking our steering out also takes out an empty affinity, which means the same as none.
    return {
        key: value for key, value in orjson.loads(own).items() if value or key != "clusterAffinity"
    }, added


def _replicas(binding: Json | None) -> int:
    return total_replicas(_spec(binding))


def _requests(part: Json) -> Resources:
    return resources.read((part.get("replicaRequirements") or {}).get("resourceRequest") or {})


def _component_totals(spec: Json) -> Resources:
    return resources.total(
        resources.scaled({**_requests(each), "pods": 1}, total_replicas(each))
        for each in spec.get("components") or ()
    )


def _suspend(binding: Json) -> Patch:
    if _spec(binding).get("suspension") is None:
        return [{"op": "add", "path": "/spec/suspension", "value": {"scheduling": True}}]
    # A policy's `dispatching` sits beside our field, and must be kept.
    return [{"op": "add", "path": "/spec/suspension/scheduling", "value": True}]
