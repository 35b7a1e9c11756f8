from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Listing
from queues.api.framework.shapes import Shape, looked_up
from queues.models import KindRule
from queues.services.workloads import kind_preview, kinds


@shapes.example({"kind": "Widget.example.com", "workload": True, "ended_conditions": ["Succeeded"]})
class KindSerializer(kinds.KindInput):
    custom = looked_up(
        serializers.BooleanField(help_text="Whether an operator has a rule for it."),
        lambda row, _: row.pk is not None,
    )
    shipped = looked_up(
        kinds.RuleSerializer(
            allow_null=True, help_text="What applies where the operator's rule says nothing."
        ),
        lambda row, _: kinds.shipped(row.kind),
    )


class KindPreviewSerializer(Shape):
    served = serializers.BooleanField(allow_null=True, help_text="Null if Karmada could not be asked.")
    unlisted = serializers.IntegerField(help_text="Workloads at zero that would no longer be listed.")
    unparked = serializers.IntegerField(help_text="Those of them that are parked now.")
    warnings = serializers.ListField(child=serializers.CharField())
    effects = serializers.ListField(child=serializers.CharField())


class Kinds(Listing):
    """Whether a kind is a workload, and when it has ended: operators' rules, and those that are shipped."""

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

    def retrieve(self, request: Request, kind: str) -> Response:
        return self.show(self.get_object())

    def update(self, request: Request, kind: str) -> Response:
        """Change the fields given, making the operator's rule if there is none."""
        return self._save(self._values(kind))

    partial_update = update

    @extend_schema(request=kinds.RuleSerializer, responses=KindPreviewSerializer)
    def preview(self, request: Request, kind: str) -> Response:
        """What changing the fields given would do. Nothing is saved."""
        changes = kind_preview.preview(actor=self.actor, values=self._values(kind))
        return Response(KindPreviewSerializer(changes).data)

    def destroy(self, request: Request, kind: str) -> Response:
        """Delete the operator's rule. What is shipped applies again."""
        rule = self.get_object()
        changes = kind_preview.preview_deletion(actor=self.actor, rule=rule)
        kinds.delete(actor=self.actor, kind=rule.kind)
        return _warned(Response(status=204), changes)

    def _values(self, kind: str) -> dict[str, Any]:
        values = {"kind": kind, **self.body(KindSerializer)}
        if values["kind"] != kind:
            raise serializers.ValidationError({"kind": ["It differs from the kind in the path."]})
        return values

    def _save(self, values: dict[str, Any], *, new: bool = False) -> Response:
        changes = kind_preview.preview(actor=self.actor, values=values)
        rule = kinds.save(actor=self.actor, values=values, new=new)
        return _warned(self.show(rule, 201 if new else 200), changes)


def _warned(response: Response, changes: kind_preview.Preview) -> Response:
    """The warnings go in a header, in the form that Kubernetes' own API uses."""
    if changes.warnings:
        response["Warning"] = ", ".join(f'299 - "{text}"' for text in changes.warnings)
    return response
