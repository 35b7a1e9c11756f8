from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.endpoints.federation import FederationSerializer
from queues.api.endpoints.queues import QueueSerializer
from queues.api.framework import shapes
from queues.api.framework.base import Endpoint
from queues.api.framework.shapes import EtaSerializer, Quantities, Shape
from queues.services.forecast.what_if import MAX_LISTED, what_if


class NewWorkloadSerializer(Shape):
    namespace = serializers.CharField()
    queue = serializers.CharField(required=False, help_text="Its namespace's, unless given.")
    replicas = serializers.IntegerField(required=False, min_value=1)
    requests = Quantities(required=False, help_text="For each replica.")
    priority = shapes.priority(required=False)
    expected_runtime = serializers.CharField(required=False, help_text="Such as 90s or 1h30m.")


@shapes.example({"queues": [{"name": "default", "capacity": {"cpu": "64"}}]})
class QuestionSerializer(Shape):
    queues = QueueSerializer(many=True, required=False, help_text="Changed or new ones.")
    federation = FederationSerializer(required=False)
    priorities = serializers.DictField(
        child=shapes.priority(), required=False, help_text="For waiting workloads, by namespace/binding."
    )
    workloads = NewWorkloadSerializer(many=True, required=False, help_text="Ones that do not exist yet.")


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
    summary = serializers.CharField()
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
        question = self.body(QuestionSerializer)
        if isinstance(queues := question.get("queues"), list):
            question["queues"] = [_settings(each, _QUEUE_EXTRAS) for each in queues]
        question["federation"] = _settings(question.get("federation"), _FEDERATION_EXTRAS)
        return self.show(what_if(actor=self.actor, question=question))


_QUEUE_EXTRAS = {"version", *shapes.read_only_in(QueueSerializer)}
_FEDERATION_EXTRAS = {"version", *shapes.read_only_in(FederationSerializer)}


def _settings(given: object, extras: set[str]) -> object:
    """So that an object from a GET can be changed and asked about."""
    return {k: v for k, v in given.items() if k not in extras} if isinstance(given, dict) else given
