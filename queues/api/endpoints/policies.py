from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.endpoints.holding import Holdable
from queues.api.framework.base import Listing
from queues.api.framework.filters import PolicyFilter
from queues.api.framework.shapes import HoldSerializer, Shape, looked_up
from queues.core.names import key_of
from queues.models import FederationStatus, Hold, Policy
from queues.services import holds
from queues.services.queries import visible


class PolicySerializer(Shape):
    namespace = serializers.CharField(help_text="- for a ClusterPropagationPolicy.")
    name = serializers.CharField()
    exists = looked_up(
        serializers.BooleanField(help_text="False for one that is held before Karmada has it."),
        lambda row, _: not row._state.adding,
    )
    held = looked_up(
        serializers.BooleanField(), lambda row, c: row.held_by_annotation or row.key in c["holds"]
    )
    hold = looked_up(HoldSerializer(allow_null=True), lambda row, c: c["holds"].get(row.key))
    held_by_annotation = serializers.BooleanField()
    annotation_why = serializers.CharField(source="why")
    covers_all_kinds = looked_up(
        serializers.BooleanField(help_text="If false, a hold stops only the objects that have replicas."),
        lambda _, c: c["status"].gate_all_kinds,
    )


class Policies(Listing, Holdable):
    """PropagationPolicies and ClusterPropagationPolicies. One can be held before it exists."""

    serializer_class = PolicySerializer
    filterset_class = PolicyFilter
    hold_scope = Hold.Scope.POLICY

    def get_queryset(self) -> QuerySet[Policy]:
        return visible.policies(self.actor)

    def hold_target(self) -> str:
        return key_of(self.kwargs["namespace"], self.kwargs["name"])

    def get_object(self) -> Policy:
        key = self.hold_target()
        return self.get_queryset().filter(key=key).first() or Policy(key=key, **self.kwargs)

    def context_for(self, rows: Sequence[Policy]) -> dict[str, Any]:
        return {
            "holds": holds.on(Hold.Scope.POLICY, [row.key for row in rows]),
            "status": FederationStatus.load(),
        }

    def retrieve(self, request: Request, **_: str) -> Response:
        key = self.hold_target()
        if visible.holds(self.actor).filter(scope=self.hold_scope, target=key).exists():
            return self.show(self.get_object())
        return self.show(self.found("policy", key=key))
