"""The gate's real rules, behind a Python copy of its registration's conditions, which tests/gate tries for real."""

from copy import deepcopy

from queues import config
from queues.core import names
from queues.core.objects.kinds import kind_id
from queues.gate import review

GATE = config.load({}).gate


def through_gate(new, old, *, is_up):
    spec = new["spec"]
    kind = kind_id(spec["resource"]["apiVersion"], spec["resource"]["kind"])
    rules = [review.hold_everything if kind in GATE.kinds else review.hold_growth]
    if old and is_up:
        before, annotations = old["spec"], new["metadata"].get("annotations", {})
        live = before.get("clusters") or not before.get("suspension", {}).get("scheduling")
        edited = spec["resource"] != before["resource"] and (
            kind in GATE.edited_kinds or names.HOLD_EDITS in annotations
        )
        was_held = names.EDIT_HELD in annotations and names.EDIT_HELD_CLUSTER in str(before.get("suspension"))
        copied = kind in GATE.kinds or (spec.get("replicas") and "replicaScheduling" not in spec["placement"])
        copied = copied or names.STEERED in annotations
        rules += [review.keep_steering] * (spec["placement"] != before["placement"])
        rules += [review.hold_edit] * bool((edited and live) or was_held)
        rules += [review.hold_raise] * bool(live) + [review.hold_placement] * bool(live and copied)
    for rule in rules:
        new = _patched(new, rule(new, old))
    return new


def _patched(raw, operations):
    raw = deepcopy(raw) if operations else raw
    for operation in operations:
        *parents, last = operation["path"].split("/")[1:]
        target = raw
        for step in parents:
            target = target[step]
        target[last] = operation["value"]
    return raw
