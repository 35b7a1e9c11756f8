"""The plain lists: namespaces, events and holds."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Listing
from queues.api.framework.filters import EventFilter, HoldFilter, NameFilter
from queues.api.framework.shapes import HoldSerializer, Quantities, QuantitiesByPool, Shape, looked_up
from queues.models import Event, Hold, Namespace
from queues.services import holds
from queues.services.queries import visible


def _total(field: Any, name: str) -> Any:
    return looked_up(field, lambda row, context: getattr(context["totals"][row.name], name))


class NamespaceSerializer(Shape):
    name = serializers.CharField()
    managed = serializers.BooleanField(help_text="False while its work is being let go.")
    passes_scale_ups = serializers.BooleanField()
    used = _total(Quantities(), "used")
    used_by_pool = _total(QuantitiesByPool(), "used")
    wanted = _total(Quantities(help_text="By all that waits."), "wanted")
    peak = _total(Quantities(help_text="Empty for a user who is limited to queues."), "peak")
    counts = _total(shapes.counts(), "counts")


class Namespaces(Listing):
    """The managed namespaces, with their present and peak use."""

    serializer_class = NamespaceSerializer
    filterset_class = NameFilter
    what = "managed namespace named"
    for_tenants = True

    def get_queryset(self) -> QuerySet[Namespace]:
        return visible.namespaces(self.actor)

    def context_for(self, rows: Sequence[Namespace]) -> dict[str, Any]:
        return {"totals": visible.namespace_totals(self.actor, rows)}


def _beneficiary(name: str, meaning: str) -> Any:
    return looked_up(
        serializers.CharField(help_text=f"For a preemption: {meaning}, if you may see it."),
        lambda row, context: getattr(visible.beneficiary(context["actor"], row), name, ""),
    )


class EventSerializer(Shape):
    id = serializers.IntegerField()
    at = serializers.DateTimeField()
    who = serializers.CharField(help_text="Empty for the worker.")
    action = serializers.CharField()
    queue = serializers.CharField()
    workload = serializers.CharField(help_text="As namespace/binding, if it concerns one.")
    uid = serializers.CharField(help_text="That workload's uid. Empty if it was not recorded.")
    text = serializers.CharField()
    waited = serializers.FloatField(allow_null=True, help_text="For a release: the seconds that it waited.")
    outcome = serializers.CharField(help_text="For a workload's end: succeeded, failed or deleted.")
    for_workload = _beneficiary("workload", "the workload that got the room")
    for_queue = _beneficiary("queue", "that workload's queue")


class Events(Listing):
    """Who did what, when and why. The newest comes first."""

    serializer_class = EventSerializer
    filterset_class = EventFilter
    for_tenants = True

    def get_queryset(self) -> QuerySet[Event]:
        return self.actor.events()

    def context_for(self, rows: Sequence[Event]) -> dict[str, Any]:
        return {"actor": self.actor}


class ListedHoldSerializer(HoldSerializer):
    id = serializers.IntegerField()
    scope = serializers.ChoiceField(Hold.Scope.values)
    target = looked_up(
        serializers.CharField(help_text="A queue, a cluster, or namespace/name of a policy or a binding."),
        lambda row, _: row.workload_key or row.workload or row.target,
    )
    gone = serializers.BooleanField(help_text="It is on a workload or a cluster that no longer exists.")


class Holds(Listing):
    """The holds made from the pages or the API. The newest comes first."""

    serializer_class = ListedHoldSerializer
    filterset_class = HoldFilter
    for_tenants = True

    def get_queryset(self) -> QuerySet[Hold]:
        return visible.holds(self.actor)

    def destroy(self, request: Request, id: int) -> Response:
        """Lift the hold, even if what it held has been deleted."""
        row = self.found("hold with the id", pk=str(id))
        holds.resume(actor=self.actor, scope=row.scope, target=row.target)
        return Response(status=204)
