from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Endpoint
from queues.api.framework.parsing import BodyParser
from queues.api.framework.shapes import EtaSerializer, Quantities, Shape
from queues.services.forecast.what_if_manifests import ManifestsInput, predict

_POD = {"containers": [{"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "2"}}}]}
_JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "metadata": {"name": "train"},
    "spec": {"template": {"spec": _POD}},
}


class ManifestParser(BodyParser):
    """Reads numbers as the worker reads those of a stored object."""

    max_depth = 64
    fraction = float


@shapes.example({"namespace": "default", "objects": [_JOB]})
class ManifestsSerializer(ManifestsInput):
    pass


class PredictionSerializer(Shape):
    api_version = serializers.CharField()
    kind = serializers.CharField()
    namespace = serializers.CharField()
    name = serializers.CharField()
    queue = serializers.CharField()
    priority = serializers.IntegerField()
    policy = serializers.CharField(help_text="As namespace/name. Empty if none matches.")
    parts = shapes.SizePartSerializer(many=True)
    copies = serializers.IntegerField(help_text="How many clusters would each run all of it.")
    demand = Quantities(help_text="All that it needs.")
    reason = serializers.CharField(help_text="Empty if it would be released now.")
    message = serializers.CharField()
    blocked = serializers.BooleanField(help_text="It would not start until someone changed something.")
    position = serializers.IntegerField(allow_null=True)
    queue_position = serializers.IntegerField(allow_null=True)
    eta = EtaSerializer()
    advice = shapes.words(help_text="What would help.")
    notes = shapes.words(help_text="What else to know about its size and its start.")


class PredictionsSerializer(Shape):
    workloads = PredictionSerializer(many=True)
    warnings = shapes.words(help_text="Reasons to doubt the answer.")


class WhatIfManifests(Endpoint):
    serializer_class = PredictionsSerializer
    parser_classes = [ManifestParser]
    for_tenants = True

    @extend_schema(request=ManifestsSerializer, operation_id="what_if_manifests")
    def ask(self, request: Request) -> Response:
        """The queue, true size and expected start of manifests, if they were applied now. Nothing is written."""
        return self.show(predict(actor=self.actor, question=self.body(ManifestsSerializer)))
