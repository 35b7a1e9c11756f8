from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Listing
from queues.api.framework.shapes import looked_up
from queues.models import KindRule
from queues.services.workloads import kinds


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
        return self.show(kinds.save(actor=self.actor, values=self.body(KindSerializer), new=True), 201)

    def retrieve(self, request: Request, kind: str) -> Response:
        return self.show(self.get_object())

    def update(self, request: Request, kind: str) -> Response:
        """Change the fields given, making the operator's rule if there is none."""
        values = {"kind": kind, **self.body(KindSerializer)}
        if values["kind"] != kind:
            raise serializers.ValidationError({"kind": ["It differs from the kind in the path."]})
        return self.show(kinds.save(actor=self.actor, values=values))

    partial_update = update

    def destroy(self, request: Request, kind: str) -> Response:
        """Delete the operator's rule. What is shipped applies again."""
        kinds.delete(actor=self.actor, kind=self.get_object().kind)
        return Response(status=204)
