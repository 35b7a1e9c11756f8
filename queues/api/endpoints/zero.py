"""Schedules, idle rules and Prometheus's address."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Endpoint, Listing
from queues.api.framework.shapes import Shape, looked_up
from queues.models.zero import IdleRule, Schedule
from queues.services import fields
from queues.services.zero import idle, schedules

_WAKE_SLEEPERS = OpenApiParameter("wake_sleepers", bool, description="First wake what it put to sleep.")


def _shown(field: Any, name: str) -> Any:
    return looked_up(field, lambda row, context: getattr(context["shown"][row.pk], name))


class ChangeSerializer(Shape):
    at = serializers.DateTimeField()
    action = serializers.CharField(help_text="sleep or wake.")


@shapes.example(
    {
        "scope": "queue",
        "target": "default",
        "sleep": "Mon-Fri 20:00",
        "wake": "Mon-Fri 07:00",
        "time_zone": "Europe/Berlin",
    }
)
class ScheduleSerializer(schedules.ScheduleInput):
    id = serializers.IntegerField(read_only=True)
    upcoming = _shown(ChangeSerializer(many=True, help_text="The next changes."), "upcoming")
    last_action = serializers.CharField(read_only=True, help_text="The change last taken up. Empty if none.")
    last_at = serializers.DateTimeField(read_only=True, allow_null=True)
    remaining = _shown(serializers.IntegerField(help_text="Workloads that it has yet to reach."), "remaining")
    asleep = _shown(serializers.IntegerField(help_text="Workloads that it has put to sleep."), "asleep")
    problem = _shown(serializers.CharField(), "problem")


@shapes.example(
    {"workload": "shop/web-deployment", "query": "sum(rate(http_requests_total[5m]))", "idle_seconds": 900}
)
class IdleRuleSerializer(idle.IdleRuleInput):
    id = serializers.IntegerField(read_only=True)
    state = _shown(serializers.CharField(help_text=f"One of {', '.join(idle.STATES)}."), "state")
    value = serializers.FloatField(read_only=True, allow_null=True, help_text="At the last check.")
    checked_at = serializers.DateTimeField(read_only=True, allow_null=True)
    idle_since = serializers.DateTimeField(read_only=True, allow_null=True)
    problem = serializers.CharField(read_only=True, help_text="The last thing that went wrong.")
    problem_at = serializers.DateTimeField(read_only=True, allow_null=True)


@shapes.example({"url": "http://prometheus.monitoring:9090"})
class PrometheusSerializer(Shape):
    url = serializers.CharField(allow_blank=True, help_text="It must answer a query. Empty for none.")


class Numbered(Listing):
    """A list of things that are known by an id."""

    filter_backends = ()
    parameters = {"destroy": ["wake_sleepers"]}

    def wakes_sleepers(self) -> bool:
        given = self.request.query_params.get("wake_sleepers", False)
        return bool(fields.clean_one(serializers.BooleanField(), given, "wake_sleepers"))


class Schedules(Numbered):
    """Times to sleep and to wake, for a workload, or for the services of a namespace or a queue."""

    serializer_class = ScheduleSerializer
    what = "schedule"

    def get_queryset(self) -> QuerySet[Schedule]:
        return schedules.every(self.actor)

    def context_for(self, rows: Sequence[Schedule]) -> dict[str, Any]:
        return {"shown": schedules.show(self.actor, rows)}

    @extend_schema(responses={201: ScheduleSerializer})
    def create(self, request: Request) -> Response:
        return self.show(schedules.save(actor=self.actor, values=self.body(ScheduleSerializer)), 201)

    def update(self, request: Request, **_: int) -> Response:
        """Change the fields given. It carries on from its next change."""
        row = self.get_object()
        return self.show(schedules.save(actor=self.actor, values=self.body(ScheduleSerializer), schedule=row))

    @extend_schema(parameters=[_WAKE_SLEEPERS])
    def destroy(self, request: Request, **_: int) -> Response:
        """What it put to sleep stays asleep, unless `wake_sleepers` is true."""
        schedules.delete(actor=self.actor, schedule=self.get_object(), wake_sleepers=self.wakes_sleepers())
        return Response(status=204)


class IdleRules(Numbered):
    """Put a workload to sleep while a Prometheus query says that it is idle, and wake it afterwards."""

    serializer_class = IdleRuleSerializer
    what = "idle rule"

    def get_queryset(self) -> QuerySet[IdleRule]:
        return idle.every(self.actor)

    def context_for(self, rows: Sequence[IdleRule]) -> dict[str, Any]:
        return {"shown": idle.show(self.actor, rows)}

    @extend_schema(responses={201: IdleRuleSerializer})
    def create(self, request: Request) -> Response:
        return self.show(idle.save(actor=self.actor, values=self.body(IdleRuleSerializer)), 201)

    def update(self, request: Request, **_: int) -> Response:
        """Change the fields given. The idle period begins again."""
        row = self.get_object()
        return self.show(idle.save(actor=self.actor, values=self.body(IdleRuleSerializer), rule=row))

    @extend_schema(parameters=[_WAKE_SLEEPERS])
    def destroy(self, request: Request, **_: int) -> Response:
        """A workload that it put to sleep stays asleep, unless `wake_sleepers` is true."""
        idle.delete(actor=self.actor, rule=self.get_object(), wake_sleepers=self.wakes_sleepers())
        return Response(status=204)


class ThePrometheus(Endpoint):
    """Where idle rules are asked. For admins only."""

    serializer_class = PrometheusSerializer

    def get_object(self) -> dict[str, str]:
        return {"url": idle.address(self.actor)}

    def update(self, request: Request) -> Response:
        idle.set_address(actor=self.actor, **self.get_object() | self.body(PrometheusSerializer))
        return self.retrieve(request)
