from collections.abc import Sequence
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.endpoints.clusters import ClusterSerializer
from queues.api.endpoints.holding import Holdable
from queues.api.framework import shapes
from queues.api.framework.base import warned
from queues.api.framework.shapes import HoldSerializer, Limits, Quantities, QuantitiesByPool, Shape, looked_up
from queues.core.admission.reasons import State
from queues.models import Cluster, Federation, Hold, Lease
from queues.services.forecast.edit_preview import foreseen
from queues.services.queries import visible
from queues.services.queries.quota_view import QuotaView
from queues.services.queues import definitions


def _status(field: Any, name: str) -> Any:
    return looked_up(field, lambda _, context: getattr(context["quota"].status, name))


class RoundSerializer(Shape):
    number = serializers.IntegerField(allow_null=True, help_text="Null for a user who is limited to queues.")
    served = shapes.words()


@shapes.example({"follow_clusters": True})
class FederationSerializer(definitions.FederationInput):
    version = shapes.version()
    hold = looked_up(HoldSerializer(allow_null=True), lambda _, c: c["quota"].holds.get(""))
    effective_capacity = looked_up(Limits(), lambda _, c: c["quota"].federation.capacity)
    oversold = looked_up(
        Limits(help_text="The sum of the guarantees, where it passes that. Empty for a limited user."),
        lambda _, c: c["oversold"],
    )
    used = looked_up(Quantities(), lambda _, c: c["totals"].used)
    used_by_pool = looked_up(QuantitiesByPool(), lambda _, c: c["totals"].used)
    unmanaged = looked_up(
        Quantities(help_text="Placed from namespaces that are not managed. Empty for a limited user."),
        lambda _, c: c["unmanaged"],
    )
    wanted = looked_up(Quantities(help_text="By all that waits."), lambda _, c: c["totals"].wanted)
    wanted_by_pool = looked_up(QuantitiesByPool(), lambda _, c: c["totals"].wanted)
    pending = looked_up(serializers.IntegerField(), lambda _, c: c["totals"].counts.get(State.PENDING, 0))
    counts = looked_up(shapes.counts(), lambda _, c: c["totals"].counts)
    round = looked_up(RoundSerializer(), lambda _, c: c["round"])
    clusters = looked_up(ClusterSerializer(many=True), lambda _, c: Cluster.objects.defer("placed"))
    clusters_error = _status(serializers.CharField(), "clusters_error")
    synced_at = _status(
        serializers.DateTimeField(allow_null=True, help_text="When our view was last known to be current."),
        "synced_at",
    )
    sync_error = _status(serializers.CharField(), "sync_error")
    gate_registered = _status(
        serializers.BooleanField(allow_null=True, help_text="Null while that is not known."),
        "gate_registered",
    )
    worker_leading = looked_up(serializers.BooleanField(), lambda _, c: c["lease"].is_held)
    observe_only = _status(serializers.BooleanField(), "observe_only")
    plugin_faults = _status(serializers.DictField(child=serializers.CharField()), "plugin_faults")

    def to_representation(self, federation: Federation) -> dict[str, Any]:
        shown = super().to_representation(federation)
        return shown | {"held": shown["hold"] is not None}


class TheFederation(Holdable):
    serializer_class = FederationSerializer
    hold_scope = Hold.Scope.FEDERATION

    def get_object(self) -> Federation:
        return Federation.load()

    def hold_target(self) -> str:
        return ""

    def context_for(self, rows: Sequence[Federation]) -> dict[str, Any]:
        quota, lease = QuotaView(self.actor), Lease.load()
        return {
            "quota": quota,
            "lease": lease,
            "oversold": {} if self.actor.limited else quota.tree.oversold,
            "unmanaged": visible.unmanaged(self.actor, quota.status),
            "totals": visible.federation_totals(self.actor, quota.status),
            "round": visible.round_of(self.actor, lease),
        }

    def update(self, request: Request) -> Response:
        """Change the fields given, and keep the others."""
        values = self.body(FederationSerializer)
        version = values.pop("version", None)
        with foreseen(self.actor, may_stop=True) as stops:
            federation = definitions.update_federation(actor=self.actor, values=values, version=version)
        return warned(self.show(federation), stops)
