"""Where a queue's notifications go."""

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Listing
from queues.api.framework.filters import MAX_TEXT
from queues.api.framework.shapes import NoFields, Shape, looked_up
from queues.models.notifications import Destination
from queues.services.notifications import destinations


class DestinationFilter(django_filters.FilterSet):
    queue = django_filters.CharFilter(max_length=MAX_TEXT, help_text="Those attached to this queue itself.")


@shapes.example(
    {
        "queue": "default",
        "name": "on call",
        "address": "https://hooks.example.com/queues",
        "events": ["failed"],
    }
)
class DestinationSerializer(destinations.DestinationInput):
    id = serializers.IntegerField(read_only=True)
    service = serializers.CharField(read_only=True, help_text="The kind of its address, such as Slack.")
    state = looked_up(
        serializers.CharField(help_text=f"One of {', '.join(destinations.STATES)}."),
        lambda row, _: destinations.state(row),
    )
    problem = serializers.CharField(
        read_only=True, help_text="Why the last attempt failed. Empty if it did not."
    )
    failing_since = serializers.DateTimeField(read_only=True, allow_null=True)
    sent_at = serializers.DateTimeField(read_only=True, allow_null=True, help_text="The last delivery.")
    unsent = looked_up(
        serializers.IntegerField(help_text="Notices that wait to be sent."),
        lambda row, _: destinations.unsent(row),
    )
    due = serializers.DateTimeField(read_only=True, allow_null=True, help_text="When they are next tried.")
    sent = serializers.IntegerField(read_only=True, help_text="Messages delivered.")
    failed = serializers.IntegerField(read_only=True, help_text="Attempts that failed.")
    dropped = serializers.IntegerField(read_only=True, help_text="Notices given up after a day of failures.")


class DeliverySerializer(Shape):
    delivered = serializers.BooleanField()
    problem = serializers.CharField(help_text="Why not. Empty if it was.")


class Destinations(Listing):
    """Slack, Teams, e-mail or a webhook, told of what happens in a queue and in all below it."""

    serializer_class = DestinationSerializer
    filterset_class = DestinationFilter
    what = "destination"

    def get_queryset(self) -> QuerySet[Destination]:
        return destinations.every(self.actor)

    @extend_schema(responses={201: DestinationSerializer})
    def create(self, request: Request) -> Response:
        return self.show(destinations.save(actor=self.actor, values=self.body(DestinationSerializer)), 201)

    def update(self, request: Request, **_: int) -> Response:
        """Change the fields given."""
        row, values = self.get_object(), self.body(DestinationSerializer)
        return self.show(destinations.save(actor=self.actor, values=values, destination=row))

    def destroy(self, request: Request, **_: int) -> Response:
        destinations.delete(actor=self.actor, destination=self.get_object())
        return Response(status=204)

    @extend_schema(request=None, responses=DeliverySerializer)
    def test(self, request: Request, **_: int) -> Response:
        """Send a test message now, and say whether it was delivered."""
        row = self.get_object()
        self.body(NoFields)
        problem = destinations.send_test(actor=self.actor, destination=row)
        return Response({"delivered": not problem, "problem": problem})
