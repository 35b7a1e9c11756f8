"""Operators' rules for kinds: is it a workload, how large is it, and when has it ended."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from rest_framework import serializers

from queues.core.objects.kinds import ENDINGS, NATIVE, RUNS_PODS, Ending
from queues.core.sizing import rules as size_rules
from queues.core.sizing import short_yaml
from queues.core.sizing.reading import SIZED_KINDS
from queues.core.sizing.shipped import RULES
from queues.models import KindRule
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import editing, record
from queues.services.errors import Conflict

SHIPPED = frozenset({*ENDINGS, *NATIVE, *RUNS_PODS, *SIZED_KINDS})


def _words(help_text: str) -> fields.Words:
    return fields.Words(
        r"[-\w./]{1,100}", "a word such as Succeeded", 20, required=False, help_text=help_text
    )


class SizeRuleField(fields.Rule, serializers.DictField):
    cause = "Give an object, or YAML."

    def to_internal_value(self, data: Any) -> Any:
        try:
            given = short_yaml.load(data) if isinstance(data, str) else data
            size_rules.parse(given)
        except size_rules.RuleError as error:
            raise serializers.ValidationError(str(error)) from error
        except ValueError as error:
            raise serializers.ValidationError(f"The rule cannot be read: {error}.") from error
        return given


class RuleSerializer(fields.Input):
    workload = fields.Switch(
        required=False, allow_null=True, help_text="Null leaves the question to the other tests."
    )
    ended_conditions = _words("It has ended when one of these is True.")
    ended_path = fields.Text(
        r"\.?[-\w]+(\.[-\w]+)*",
        "Name a field of the status, with dots between the steps: state.phase.",
        max_length=200,
        required=False,
        allow_blank=True,
        help_text="A field of the status.",
    )
    ended_values = _words("It has ended when that field is one of these.")
    size = SizeRuleField(required=False, allow_null=True, help_text="Its pod templates and counts, by path.")

    def validate_ended_path(self, path: str) -> str:
        return path.removeprefix(".").removeprefix("status.")


class KindInput(RuleSerializer):
    kind = fields.Text(
        r"[A-Z][A-Za-z0-9]{0,62}(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*",
        "Write the kind and its API group, with no version: PyTorchJob.kubeflow.org.",
        max_length=317,
        help_text="With its API group: PyTorchJob.kubeflow.org.",
    )


def every() -> list[KindRule]:
    """Operators' rules, and an empty, unsaved one for each other kind that has a shipped rule."""
    rules = {kind: KindRule(kind=kind) for kind in SHIPPED} | {r.kind: r for r in KindRule.objects.all()}
    return [rules[kind] for kind in sorted(rules)]


def shipped(kind: str) -> KindRule | None:
    """What we know of the kind with no operator's rule, in the shape of one."""
    if kind not in SHIPPED:
        return None
    ending = ENDINGS.get(kind, Ending())
    return KindRule(
        kind=kind,
        workload=kind in NATIVE or kind in RUNS_PODS or None,
        ended_conditions=list(ending.conditions),
        ended_path=ending.path,
        ended_values=list(ending.values),
        size=RULES.get(kind),
    )


def proposed(values: Mapping[str, Any]) -> KindRule:
    """The rule for `values["kind"]` with the given fields changed. It is checked, but not saved."""
    cleaned = fields.clean(values, KindInput)
    rule = KindRule.objects.filter(kind=cleaned["kind"]).first() or KindRule()
    for name, value in cleaned.items():
        setattr(rule, name, value)
    if bool(rule.ended_path) != bool(rule.ended_values):
        missing = "ended_values" if rule.ended_path else "ended_path"
        raise ValidationError({missing: "Give both the status field and the values that mean ended."})
    # A rule's errors quote the values that it finds, so it must never be pointed at a Secret.
    if rule.size and "." not in rule.kind and rule.kind not in SIZED_KINDS:
        raise ValidationError(
            {"size": f"{rule.kind} runs no pods. If it is a custom kind, add its API group."}
        )
    return rule


def save(*, actor: Actor, values: Mapping[str, Any], new: bool = False) -> KindRule:
    """Create the rule for `values["kind"]`, or unless `new`, change the fields given of the one there is."""
    actor.require_admin("change the rules for kinds")
    with editing():
        rule = proposed(values)
        if new and rule.pk:
            raise ValidationError({"kind": f"There is already a rule for {rule.kind}."})
        rule.save()
        given = [f"{name} {getattr(rule, name)}" for name in values if name != "kind"]
        record(actor, "kind rule saved", "; ".join([rule.kind, *given]))
    return rule


def delete(*, actor: Actor, kind: str) -> None:
    actor.require_admin("change the rules for kinds")
    with editing():
        if kind in SHIPPED and not KindRule.objects.filter(kind=kind).exists():
            raise Conflict(
                f"The rule for {kind} is shipped. It cannot be deleted, but yours can override it."
            )
        KindRule.objects.get(kind=kind).delete()
        record(actor, "kind rule deleted", kind)
