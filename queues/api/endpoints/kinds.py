from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Listing, warned
from queues.api.framework.shapes import Shape, SizePartSerializer, looked_up
from queues.core.sizing.reading import SIZED_KINDS
from queues.models import KindRule
from queues.services.workloads import kind_preview, kinds, size_trial


@shapes.example({"kind": "Widget.example.com", "workload": True, "ended_conditions": ["Succeeded"]})
class KindSerializer(kinds.KindInput):
    custom = looked_up(
        serializers.BooleanField(help_text="Whether an operator has a rule for it."),
        lambda row, _: row.pk is not None,
    )
    sized = looked_up(
        serializers.BooleanField(
            help_text="Whether its size is read, by an operator's rule or a shipped one."
        ),
        lambda row, _: bool(row.size) or row.kind in SIZED_KINDS,
    )
    shipped = looked_up(
        kinds.RuleSerializer(
            allow_null=True, help_text="What applies where the operator's rule says nothing."
        ),
        lambda row, _: kinds.shipped(row.kind),
    )


class KindPreviewInput(kinds.RuleSerializer):
    try_on = size_trial.object_name()


class KindPreviewBody(KindSerializer, KindPreviewInput):
    """A preview also takes a rule as a GET gave it, with its kind and read-only fields."""


class SizeTrialSerializer(Shape):
    tried_on = serializers.CharField(help_text="Empty if no object could be had.")
    problem = serializers.CharField(
        help_text="Why there is no size, naming the field. Empty if there is one."
    )
    parts = SizePartSerializer(many=True)
    total = serializers.DictField(child=serializers.CharField())
    per_node = serializers.BooleanField()
    suspended = serializers.BooleanField()


class KindPreviewSerializer(Shape):
    served = serializers.BooleanField(allow_null=True, help_text="Null if Karmada could not be asked.")
    unlisted = serializers.IntegerField(help_text="Workloads at zero that would no longer be listed.")
    unparked = serializers.IntegerField(help_text="Those of them that are parked now.")
    warnings = serializers.ListField(child=serializers.CharField())
    effects = serializers.ListField(child=serializers.CharField())
    trial = SizeTrialSerializer(allow_null=True, help_text="The size rule, tried on a real object.")


class Kinds(Listing):
    """Whether a kind is a workload, its size, and when it has ended: operators' rules, and those that are shipped."""

    serializer_class = KindSerializer
    filter_backends = ()

    def get_queryset(self) -> Any:
        return KindRule.objects.none() if getattr(self, "swagger_fake_view", False) else kinds.every()

    def get_object(self) -> KindRule:
        for rule in kinds.every():
            if rule.kind == self.kwargs["kind"]:
                return rule
        raise NotFound(f"There is no rule for the kind {self.kwargs['kind'][:320]}.")

    @extend_schema(responses={201: KindSerializer})
    def create(self, request: Request) -> Response:
        return self._save(self.body(KindSerializer), new=True)

    def update(self, request: Request, kind: str) -> Response:
        """Change the fields given, making the operator's rule if there is none."""
        return self._save(self._values(kind))

    @extend_schema(request=KindPreviewInput, responses=KindPreviewSerializer)
    def preview(self, request: Request, kind: str) -> Response:
        """What changing the fields given would do. Nothing is saved."""
        values = self._values(kind, KindPreviewBody)
        try_on = values.pop("try_on", "")
        changes = kind_preview.preview(actor=self.actor, values=values, try_on=try_on)
        return Response(KindPreviewSerializer(changes).data)

    def destroy(self, request: Request, kind: str) -> Response:
        """Delete the operator's rule. What is shipped applies again."""
        rule = self.get_object()
        changes = kind_preview.preview_deletion(actor=self.actor, rule=rule)
        kinds.delete(actor=self.actor, kind=rule.kind)
        return warned(Response(status=204), changes.warnings)

    def _values(self, kind: str, shape: type[KindSerializer] = KindSerializer) -> dict[str, Any]:
        values = {"kind": kind, **self.body(shape)}
        if values["kind"] != kind:
            raise serializers.ValidationError({"kind": ["It differs from the kind in the path."]})
        return values

    def _save(self, values: dict[str, Any], *, new: bool = False) -> Response:
        changes = kind_preview.preview(actor=self.actor, values=values)
        rule = kinds.save(actor=self.actor, values=values, new=new)
        return warned(self.show(rule, 201 if new else 200), changes.warnings)
