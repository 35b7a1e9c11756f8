"""The whole set-up as one file, for `apply` and `export` where there is no database."""

from collections.abc import Mapping
from typing import IO, Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Endpoint
from queues.api.framework.parsing import TooLarge
from queues.api.framework.shapes import Shape
from queues.services import fields
from queues.services.queues import declarative
from queues.services.queues.queue_file import MAX_BYTES, TOO_LARGE, FileError
from queues.services.setup import schema

_SWITCHES = {
    "dry_run": "Give the difference, and change nothing.",
    "prune": "In each section that the file has, delete what it does not list.",
    "move_running": "Charge running work to the queue that it is routed to now.",
}


class FileParser(BaseParser):
    """Keeps the bytes, whatever they are sent as, so that a refusal can name the line."""

    media_type = "*/*"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, bytes]:
        if len(raw := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise TooLarge(TOO_LARGE)
        return {"file": raw}


class SetupChangeSerializer(Shape):
    action = serializers.CharField(help_text="create, change or delete.")
    name = serializers.CharField(help_text="A queue's name, or words such as `pool h100`.")
    differences = serializers.DictField(
        source="fields",
        child=serializers.ListField(child=serializers.JSONField(allow_null=True)),
        help_text="By field, the value before and the value after.",
    )


class AppliedSerializer(Shape):
    changes = SetupChangeSerializer(many=True)
    notes = shapes.words(help_text="Side effects and doubts.")


class Setup(Endpoint):
    parser_classes = (FileParser,)
    parameters = {"export": ["all"], "apply": [*_SWITCHES, "move_to"]}

    @extend_schema(
        parameters=[OpenApiParameter("all", bool, description="Every section, and not only `queues`.")],
        responses=OpenApiTypes.OBJECT,
    )
    def export(self, request: Request) -> Response:
        """The set-up, as a file that can be applied."""
        return Response(declarative.export(self.actor, everything=self._switch("all")))

    @extend_schema(
        parameters=[
            *(OpenApiParameter(name, bool, description=about) for name, about in _SWITCHES.items()),
            OpenApiParameter(
                "move_to", description="With `prune`: the queue that takes the deleted ones' work."
            ),
        ],
        request={"application/json": {"type": "object", "example": {"queues": [{"name": "research"}]}}},
        responses=AppliedSerializer,
    )
    def apply(self, request: Request) -> Response:
        """Make the set-up match the body, which is a file in YAML or JSON. It makes every change or none."""
        switches = {name: self._switch(name) for name in _SWITCHES}
        move_to = fields.clean_one(fields.Note(), request.query_params.get("move_to"), "move_to") or None
        if move_to and not switches["prune"]:
            raise serializers.ValidationError({"move_to": ["It goes with prune."]})
        raw = dict(request.data).get("file", b"")
        notes: list[str] = []
        try:
            changes = declarative.apply(
                actor=self.actor, raw=raw, move_to=move_to, tell=notes.extend, **switches
            )
        except FileError as error:
            raise serializers.ValidationError({"file": error.causes}) from error
        return Response(AppliedSerializer({"changes": changes, "notes": notes}).data)

    @extend_schema(operation_id="setup_schema_retrieve", responses=OpenApiTypes.OBJECT)
    def file_schema(self, request: Request) -> Response:
        """The file's JSON Schema, with the orders that are installed here."""
        return Response(schema.json_schema())

    def _switch(self, name: str) -> bool:
        return bool(
            fields.clean_one(serializers.BooleanField(), self.request.query_params.get(name, False), name)
        )
