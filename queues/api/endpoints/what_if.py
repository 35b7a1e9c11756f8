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
    standing = serializers.CharField(
        help_text="entitled, entitled-above or borrower. Empty if no guarantee bears on it."
    )
    preemptible = serializers.BooleanField(
        help_text="Once it runs, it may be stopped or shrunk for other work."
    )
    pods_wanted = serializers.IntegerField()
    pods_released = serializers.IntegerField(
        help_text="Elastic work may get a part now, and wait for the rest."
    )
    preempts = serializers.BooleanField(help_text="Running work would give it room now.")
    victims = shapes.words(help_text="That work, as far as you may see it.")
    pools = shapes.words(help_text="Those in which it would take room, now or when its turn comes.")
    pool = serializers.CharField(help_text="The one that it would run in. Empty if that is left to Karmada.")


class StoppedSerializer(Shape):
    workload = serializers.CharField(source="key", help_text="As namespace/binding.")
    queue = serializers.CharField()
    cause = serializers.CharField(help_text="preempted, time-limit or not-started.")
    frees = Quantities()
    sheds = serializers.IntegerField(allow_null=True, help_text="Replicas. Null if it is stopped whole.")
    for_workload = serializers.CharField(source="beneficiary", help_text="Empty if you may not see it.")
    not_before = serializers.DateTimeField(allow_null=True, help_text="When its minimum run time is over.")
    message = serializers.CharField(source="text")


class AnswerSerializer(Shape):
    summary = serializers.CharField(help_text="The warnings, the outcome, and how much would be stopped.")
    warnings = shapes.words(help_text="Reasons to doubt that the question is what was meant.")
    effects = shapes.words(help_text="What the change does besides releasing work.")
    stops = StoppedSerializer(
        many=True, source="stops.work", help_text="The running work that it would stop or shrink."
    )
    stops_hidden = serializers.BooleanField(
        source="stops.hidden", help_text="It would also stop work that you may not see."
    )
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
    for_tenants = True

    @extend_schema(request=QuestionSerializer, operation_id="what_if")
    def ask(self, request: Request) -> Response:
        """What a change would release and stop now, and when the rest would go. Nothing is written."""
        return self.show(
            what_if(actor=self.actor, question=self.body(QuestionSerializer), shape=QuestionSerializer)
        )
