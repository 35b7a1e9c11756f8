from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.endpoints.federation import FederationSerializer
from queues.api.endpoints.queues import QueueSerializer
from queues.api.framework import shapes
from queues.api.framework.base import Endpoint
from queues.api.framework.shapes import EtaSerializer, Shape
from queues.services.forecast.what_if import MAX_LISTED, what_if
from queues.services.forecast.what_if_question import QuestionInput, many


@shapes.example({"queues": [{"name": "default", "capacity": {"cpu": "64"}}]})
class QuestionSerializer(QuestionInput):
    # These know the read-only fields, so that an object from a GET can be changed and asked about.
    queues = many(QueueSerializer, "Changed or new ones.")
    federation = FederationSerializer(default=dict)


class EntrySerializer(Shape):
    workload = serializers.CharField(source="key", help_text="As namespace/binding.")
    queue = serializers.CharField()
    hypothetical = serializers.BooleanField(help_text="It is one of the question's own workloads.")
    reason = serializers.CharField(help_text="Empty if it would be released now.")
    message = serializers.CharField()
    position = serializers.IntegerField(allow_null=True)
    queue_position = serializers.IntegerField(allow_null=True)
    eta = EtaSerializer()


class AnswerSerializer(Shape):
    summary = serializers.CharField(help_text="The warnings, and then the outcome.")
    warnings = shapes.words(help_text="Reasons to doubt that the question is what was meant.")
    effects = shapes.words(help_text="What the change does besides releasing work.")
    released_count = serializers.IntegerField()
    newly_released_count = serializers.IntegerField(help_text="Of those, how many only with the change.")
    no_longer_released_count = serializers.IntegerField()
    waiting_count = serializers.IntegerField()
    released = EntrySerializer(many=True, help_text=f"The first {MAX_LISTED}, in order.")
    waiting = EntrySerializer(many=True, help_text=f"The first {MAX_LISTED}, in order.")
    asked = EntrySerializer(many=True, help_text="The workloads that the question names.")
    last_release = serializers.DateTimeField(allow_null=True)
    complete = serializers.BooleanField(help_text="False if time ran out.")


class WhatIf(Endpoint):
    serializer_class = AnswerSerializer

    @extend_schema(request=QuestionSerializer, operation_id="what_if")
    def ask(self, request: Request) -> Response:
        """What a change would release now, and when the rest would go. Nothing is written."""
        return self.show(
            what_if(actor=self.actor, question=self.body(QuestionSerializer), shape=QuestionSerializer)
        )
