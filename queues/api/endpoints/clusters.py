from collections.abc import Sequence
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.endpoints.holding import Holdable
from queues.api.framework import shapes
from queues.api.framework.base import Listing
from queues.api.framework.filters import NameFilter
from queues.api.framework.shapes import HoldSerializer, Quantities, Shape, looked_up
from queues.core.objects.marks import StopMethod
from queues.core.quota import resources
from queues.models import Cluster, Hold
from queues.services import holds
from queues.services.queries import visible
from queues.services.queries.pool_map import PoolMap
from queues.services.workloads import draining

TAINT = ("key", "value", "effect")


class TaintSerializer(Shape):
    key = serializers.CharField()
    value = serializers.CharField()
    effect = serializers.CharField()


class ClusterSerializer(Shape):
    name = serializers.CharField()
    ready = serializers.BooleanField()
    terminating = serializers.BooleanField()
    allocatable = Quantities()
    usable = looked_up(
        Quantities(help_text="The part that `follow_clusters` counts."), lambda row, _: row.as_core().usable()
    )
    why_not_counted = looked_up(
        serializers.CharField(help_text="Empty if all of its room counts."),
        lambda row, _: row.as_core().why_not_counted(),
    )
    labels = serializers.DictField(child=serializers.CharField())
    taints = looked_up(
        TaintSerializer(many=True, help_text="Those that keep new work away."),
        lambda row, _: [dict(zip(TAINT, each, strict=True)) for each in row.taints],
    )


class ClusterUseSerializer(ClusterSerializer):
    placed = looked_up(
        Quantities(help_text="By managed workloads. For a limited user, by their own queues."),
        lambda row, c: resources.total(c["placed"][row.name].values()),
    )
    placed_by_queue = looked_up(
        serializers.DictField(child=Quantities()), lambda row, c: c["placed"][row.name]
    )
    hold = looked_up(HoldSerializer(allow_null=True), lambda row, c: c["holds"].get(row.name))
    pool = looked_up(
        serializers.CharField(help_text="Empty if it is in none."),
        lambda row, c: c["pools"].pool_of(row.name),
    )
    matching_pools = looked_up(
        shapes.words(help_text="It belongs to the first."), lambda row, c: c["pools"].matching(row.name)
    )


class AffectedSerializer(Shape):
    namespace = serializers.CharField(source="workload.namespace")
    binding = serializers.CharField(source="workload.binding")
    kind = serializers.CharField(source="workload.kind")
    name = serializers.CharField(source="workload.name")
    queue = serializers.CharField(source="workload.home")
    stop_method = serializers.ChoiceField(
        [method.value for method in StopMethod], allow_blank=True, source="workload.stop_method"
    )
    other_clusters = shapes.words(help_text="A workload stops whole, so its pods on these end too.")
    why = serializers.CharField(help_text="Why it cannot be stopped. Empty if it can.")
    warning = serializers.CharField(help_text="What would keep it from starting again on any cluster.")


class DrainSerializer(Shape):
    hold = HoldSerializer(allow_null=True)
    moves = AffectedSerializer(many=True, help_text="Stopped, and placed afresh elsewhere.")
    waits = AffectedSerializer(many=True, help_text="Stopped, to wait for the cluster that has their data.")
    stays = AffectedSerializer(many=True, help_text="Left running.")
    stopping = AffectedSerializer(many=True, help_text="Already being stopped.")


class Clusters(Listing, Holdable):
    """The member clusters, as Karmada last listed them, and what is placed on each."""

    serializer_class = ClusterUseSerializer
    filterset_class = NameFilter
    queryset = Cluster.objects.all()
    what = "cluster named"
    hold_scope = Hold.Scope.CLUSTER

    def hold_target(self) -> str:
        return str(self.get_object().name)

    def context_for(self, rows: Sequence[Cluster]) -> dict[str, Any]:
        return {
            "placed": {row.name: visible.placed_on(self.actor, row) for row in rows},
            "holds": holds.on(Hold.Scope.CLUSTER, [row.name for row in rows]),
            "pools": PoolMap(),
        }

    @extend_schema(responses=DrainSerializer)
    def preview_drain(self, request: Request, **_: str) -> Response:
        """What a drain would do to each workload that runs on it. Nothing is changed."""
        return Response(DrainSerializer(draining.preview(actor=self.actor, cluster=self.get_object())).data)

    @extend_schema(request=HoldSerializer, responses=DrainSerializer)
    def drain(self, request: Request, **_: str) -> Response:
        """Hold it, and requeue all that runs on it and can be stopped."""
        plan = draining.drain(actor=self.actor, cluster=self.get_object(), hold=self.body(HoldSerializer))
        return Response(DrainSerializer(plan).data)
