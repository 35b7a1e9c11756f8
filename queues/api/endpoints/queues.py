from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.endpoints.holding import Holdable
from queues.api.framework import shapes
from queues.api.framework.base import Listing, warned
from queues.api.framework.filters import QueueFilter
from queues.api.framework.shapes import HoldSerializer, Limits, Quantities, QuantitiesByPool, looked_up
from queues.core.admission.reasons import State
from queues.models import Hold, Queue, QueueStatus
from queues.services.forecast.edit_preview import foreseen
from queues.services.queries.quota_view import QuotaView
from queues.services.queues import definitions

_SWITCH = {"true": True, "false": False}


def _status(queue: Queue, context: dict[str, Any]) -> QueueStatus:
    quota: QuotaView = context["quota"]
    return quota.totals(queue.name)


def _share(name: str, meaning: str) -> Any:
    return looked_up(Limits(help_text=meaning), lambda queue, c: getattr(c["quota"].share(queue.name), name))


def _held_above(queue: Queue, context: dict[str, Any]) -> str:
    hold = context["quota"].covering_hold(queue.name)
    return hold.target if hold else ""


def _count(state: State) -> Any:
    return looked_up(serializers.IntegerField(), lambda *given: _status(*given).counts.get(state, 0))


@shapes.example({"name": "research", "priority": 100, "capacity": {"cpu": "10", "memory": "32Gi"}})
class QueueSerializer(definitions.QueueChange):
    version = shapes.version()
    hold = looked_up(HoldSerializer(allow_null=True), lambda queue, c: c["quota"].holds.get(queue.name))
    held_above = looked_up(
        serializers.CharField(help_text="The ancestor whose hold covers it. Empty if none does."), _held_above
    )
    used = looked_up(Quantities(help_text="With all below it."), lambda *given: _status(*given).used)
    used_by_pool = looked_up(QuantitiesByPool(), lambda *given: _status(*given).used)
    effective_guarantee = _share("guarantee", "The guarantee that applies now.")
    effective_pools = looked_up(
        shapes.words(help_text="`pools`, as inherited from its ancestors and limited by them."),
        lambda queue, c: c["quota"].allowed_pools(queue.name),
    )
    borrowed = _share("borrowed", "Its use above that guarantee.")
    lent = _share("lent", "The part of that guarantee that other queues use.")
    wanted = looked_up(Quantities(help_text="By all that waits."), lambda *given: _status(*given).wanted)
    wanted_by_pool = looked_up(QuantitiesByPool(), lambda *given: _status(*given).wanted)
    pending = _count(State.PENDING)
    running = _count(State.RUNNING)
    counts = looked_up(shapes.counts(), lambda *given: _status(*given).counts)

    def to_representation(self, queue: Queue) -> dict[str, Any]:
        shown = super().to_representation(queue)
        if tenant := self.context["actor"].tenant:
            shown["namespaces"] = tenant.own_patterns(shown["namespaces"])
        return shown | {"held": shown["hold"] is not None}


class Queues(Listing, Holdable):
    serializer_class = QueueSerializer
    filterset_class = QueueFilter
    parameters = {"destroy": ["move_to", "move_namespaces", "move_hold"]}
    hold_scope = Hold.Scope.QUEUE
    what = "queue named"
    for_tenants = True

    def get_queryset(self) -> QuerySet[Queue]:
        return self.actor.queues()

    def hold_target(self) -> str:
        return str(self.get_object().name)

    def context_for(self, rows: Sequence[Queue]) -> dict[str, Any]:
        return {"quota": QuotaView(self.actor, queues=[queue.name for queue in rows]), "actor": self.actor}

    @extend_schema(responses={201: QueueSerializer})
    def create(self, request: Request) -> Response:
        """Create a queue. Only `name` is needed."""
        values = self.body(QueueSerializer)
        values.pop("version", None)
        with foreseen(self.actor, may_stop=True) as stops:
            queue = definitions.create(actor=self.actor, values=values)
        return warned(self.show(queue, 201), stops)

    def update(self, request: Request, name: str) -> Response:
        """Change the fields given, and keep the others. A what-if first names any work that this would stop."""
        self.get_object()
        values = self.body(QueueSerializer)
        version = values.pop("version", None)
        with foreseen(self.actor, may_stop=True) as stops:
            queue = definitions.update(actor=self.actor, name=name, values=values, version=version)
        return warned(self.show(queue), stops)

    @extend_schema(
        parameters=[
            OpenApiParameter("move_to", description="The queue that takes its work."),
            OpenApiParameter("move_namespaces", bool, description="That queue also takes its namespaces."),
            OpenApiParameter("move_hold", bool, description="That queue also takes its hold."),
        ]
    )
    def destroy(self, request: Request, name: str) -> Response:
        """Delete a queue. One that has work needs `move_to`. A what-if with `deletion` previews it."""
        self.get_object()
        given = request.query_params
        follow = {
            key: _SWITCH.get(given[key], given[key])
            for key in ("move_namespaces", "move_hold")
            if key in given
        }
        with foreseen(self.actor, may_stop=True) as stops:
            definitions.delete(actor=self.actor, name=name, move_to=given.get("move_to"), **follow)
        return warned(Response(status=204), stops)
