"""Who used what, and the prices."""

from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Endpoint, Listing
from queues.api.framework.shapes import Quantities, Shape, looked_up
from queues.core.usage import costs, periods
from queues.core.usage.records import JobCount
from queues.models.usage import Price, UsageInterval
from queues.services.usage import export, prices, query, reading
from queues.services.usage.report import Report
from queues.services.usage.rows import Row

_PARAMETERS = query.QueryInput().fields
_INTERVAL_PARAMETERS = ("from", "to", "tz", "queue", "namespace", "workload")


def _described(*names: str) -> list[OpenApiParameter]:
    return [
        OpenApiParameter(
            name, bool if name == "subtotals" else str, description=_PARAMETERS[name].help_text or ""
        )
        for name in names
    ]


def _hours(name: str, meaning: str) -> Any:
    field = serializers.DictField(child=serializers.FloatField(), help_text=meaning)
    return looked_up(field, lambda row, _: row.hours(name))


def _key(meaning: str = "") -> serializers.CharField:
    return serializers.CharField(required=False, allow_null=True, help_text=meaning or None)


def _time(name: str) -> Any:
    return looked_up(
        serializers.DateTimeField(allow_null=name == "end"),
        lambda row, _: None if (at := getattr(row, name)) is None else datetime.fromtimestamp(at / 1000, UTC),
    )


class UsageSumsSerializer(Shape):
    hours = _hours("hours", "By resource: cores, GiB or devices, times hours.")
    borrowed_hours = _hours("borrowed_hours", "The part of `hours` that was above its queue's guarantee.")
    guaranteed_hours = _hours("guaranteed_hours", "The guarantee over the period, for a whole queue.")
    never_ready_hours = _hours("never_ready_hours", "The part held by runs in which no pod became ready.")
    estimated_hours = _hours("estimated_hours", "The part that no worker watched.")
    unpriced_hours = _hours("unpriced_hours", "The part that has no price, and is not in `cost`.")
    cost = looked_up(
        serializers.CharField(allow_null=True, help_text="A decimal number. Null if nothing had a price."),
        lambda row, _: None if row.cost is None else costs.money_text(row.cost),
    )
    jobs = serializers.DictField(
        child=serializers.IntegerField(), help_text=f"Counts: {', '.join(JobCount)}."
    )
    median_wait_seconds = serializers.FloatField(source="median_wait", allow_null=True)
    p95_wait_seconds = serializers.FloatField(source="p95_wait", allow_null=True)


class UsageRowSerializer(UsageSumsSerializer):
    """A row also has `label:KEY` for each label that it is grouped by."""

    queue, namespace, workload = _key(), _key(), _key()
    pool = _key("Null for what was in no pool.")
    hour, day, month = _key(), _key(), _key()
    parents = shapes.words(required=False, help_text="The queue's ancestors, from the top down.")
    subtotal = serializers.BooleanField(
        help_text="It is a parent's row, and repeats the sums of those below."
    )

    def to_representation(self, row: Row) -> dict[str, Any]:
        keys: dict[str, Any] = {name: value or None for name, value in row.keys.items()}
        keys |= {"parents": list(row.parents)} if "queue" in keys else {}
        return keys | {"subtotal": row.subtotal} | dict(self.context["sums"].to_representation(row))


@extend_schema_serializer(many=False)
class UsageReportSerializer(Shape):
    to = serializers.DateTimeField()
    tz = serializers.CharField()
    group_by = shapes.words()
    made_up_until = serializers.DateTimeField(
        allow_null=True, help_text="Set if the demo made up part of it."
    )
    total = UsageSumsSerializer(help_text="Of all pages.")
    count = serializers.IntegerField()
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    results = UsageRowSerializer(many=True)

    def get_fields(self) -> dict[str, Any]:
        return {"from": serializers.DateTimeField(), **super().get_fields()}


class Usage(Endpoint):
    """Hours, cost, waits and outcomes over a period. With `format=csv`, every row as CSV."""

    serializer_class = UsageReportSerializer
    for_tenants = True
    parameters = {"report": [*_PARAMETERS, "page", "page_size"]}

    @extend_schema(
        operation_id="usage_report",
        parameters=[
            *_described(*_PARAMETERS),
            OpenApiParameter("page", int),
            OpenApiParameter("page_size", int),
        ],
    )
    def report(self, request: Request) -> HttpResponse:
        now = query.now()
        report = Report(self.actor, query.parse(query.given(request.query_params), now), now)
        if request.query_params.get("format", "").lower() == "csv":
            return export.download(report)
        asked, sums = report.query, UsageSumsSerializer()
        start, end, made_up = (
            None if at is None else periods.local(at, asked.zone).isoformat()
            for at in (asked.start, asked.end, report.made_up_until)
        )
        rows = UsageRowSerializer(self.paginate_queryset(report.rows), many=True, context={"sums": sums})
        about = {
            "from": start,
            "to": end,
            "tz": asked.zone.key,
            "group_by": asked.group_by,
            "made_up_until": made_up,
        }
        page = self.get_paginated_response(rows.data).data
        return Response(about | {"total": sums.to_representation(report.total)} | page)


class UsageIntervalSerializer(Shape):
    workload = serializers.CharField()
    queue = serializers.CharField()
    namespace = serializers.CharField()
    pool = looked_up(serializers.CharField(allow_null=True), lambda row, _: row.pool or None)
    labels = serializers.DictField(child=serializers.CharField())
    amount = Quantities()
    start = _time("start")
    end = _time("end")
    ending = serializers.CharField(help_text="Why it ended. Empty while it lasts.")


class UsageIntervals(Listing):
    """The stretches in which one workload was charged one amount, and that overlap the period. Oldest first."""

    serializer_class = UsageIntervalSerializer
    for_tenants = True
    filter_backends = ()
    parameters = {"list": _INTERVAL_PARAMETERS}

    def get_queryset(self) -> QuerySet[UsageInterval]:
        if getattr(self, "swagger_fake_view", False):
            return UsageInterval.objects.none()
        asked = query.parse(query.given(self.request.query_params), query.now())
        if tenant := self.actor.tenant:
            rows = reading.intervals_between(asked.start, asked.end).filter(namespace__in=tenant.namespaces)
        else:
            queues = self.actor.named_queues if self.actor.limited else None
            rows = reading.intervals_between(asked.start, asked.end, queues)
        wanted = {
            name: value for name in ("queue", "namespace", "workload") if (value := getattr(asked, name))
        }
        return rows.filter(**wanted).order_by("start", "id")

    @extend_schema(parameters=_described(*_INTERVAL_PARAMETERS))
    def list(self, request: Request) -> Response:
        return super().list(request)


@shapes.example({"resource": "nvidia.com/gpu", "pool": "h100", "per_hour": "2.50", "since": "2030-01-01"})
class PriceSerializer(prices.PriceInput):
    id = serializers.IntegerField(read_only=True)


class Prices(Listing):
    """What an hour of a resource costs. Each price lasts until the next for the same resource and pool."""

    serializer_class = PriceSerializer
    filter_backends = ()
    what = "price"

    def get_queryset(self) -> QuerySet[Price]:
        return Price.objects.all()

    @extend_schema(responses={201: PriceSerializer})
    def create(self, request: Request) -> Response:
        """Add a price. The time before its `since` keeps the price that it had."""
        return self._saved(prices.save(actor=self.actor, values=self.body(PriceSerializer)), 201)

    def update(self, request: Request, **_: int) -> Response:
        """Correct the fields given. This changes the cost of all the time that the price covers."""
        values = self.body(PriceSerializer)
        return self._saved(prices.save(actor=self.actor, values=values, price=self.get_object()), 200)

    def destroy(self, request: Request, **_: int) -> Response:
        """The price before it then covers its time."""
        prices.delete(actor=self.actor, price=self.get_object())
        return Response(status=204)

    def _saved(self, price: Price, status: int) -> Response:
        response = self.show(price, status)
        for warning in prices.warnings([price]):
            response["Warning"] = f'299 - "{warning}"'
        return response
