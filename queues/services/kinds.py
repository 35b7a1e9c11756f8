"""Operators' rules for kinds: is it a workload, and when has it ended."""

import re
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from queues.models import KindRule
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import editing, record


def _kind(value: object) -> str:
    text = value.strip() if isinstance(value, str) else ""
    if len(text) > 317 or not re.fullmatch(r"[A-Z][A-Za-z0-9]{0,62}(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*", text):
        raise ValidationError("Write the kind and its API group, with no version: PyTorchJob.kubeflow.org.")
    return text


def _path(value: object) -> str:
    text = fields.note(value).removeprefix(".").removeprefix("status.")
    if len(text) > 200 or not re.fullmatch(r"([-\w]+(\.[-\w]+)*)?", text, re.ASCII):
        raise ValidationError("Name a field of the status, with dots between the steps: state.phase.")
    return text


def _names(value: object) -> list[str]:
    return fields.words(value, most=20, pattern=r"[-\w./]{1,100}", expected="a word such as Succeeded")


RULE_FIELDS: dict[str, fields.Cleaner] = {
    "kind": _kind,
    "workload": fields.optional(fields.switch),
    "ended_conditions": _names,
    "ended_path": _path,
    "ended_values": _names,
}


def save(*, actor: Actor, values: Mapping[str, Any]) -> KindRule:
    """Create the rule for `values["kind"]`, or change the fields given of the one that there is."""
    actor.require_admin("change the rules for kinds")
    cleaned = fields.clean({"kind": None, **values}, RULE_FIELDS)
    with editing():
        rule, _ = KindRule.objects.update_or_create(kind=cleaned.pop("kind"), defaults=cleaned)
        if bool(rule.ended_path) != bool(rule.ended_values):
            missing = "ended_values" if rule.ended_path else "ended_path"
            raise ValidationError({missing: "Give both the status field and the values that mean ended."})
        record(actor, "kind rule saved", "; ".join([rule.kind, *(f"{k} {v}" for k, v in cleaned.items())]))
    return rule


def delete(*, actor: Actor, kind: str) -> None:
    actor.require_admin("change the rules for kinds")
    with editing():
        KindRule.objects.get(kind=kind).delete()
        record(actor, "kind rule deleted", kind)
