"""Adds the error responses to every operation in the OpenAPI schema."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import Direction

_DETAIL = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_BY_FIELD = {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "string"}}}

_READ_ERRORS = {
    "400": "Bad input: the causes, by field.",
    "401": "The token is missing or not valid.",
    "404": "It does not exist, or is not yours to see.",
    "503": "Karmada or the database cannot be reached.",
}
_WRITE_ERRORS = {
    "403": "Your role does not allow it.",
    "409": "It cannot be done as things stand.",
    "413": "The body is too large.",
    "415": "The body is not sent as application/json.",
}


class Schema(AutoSchema):
    def _get_response_bodies(self, direction: Direction = "response") -> dict[str, Any]:
        bodies: dict[str, Any] = super()._get_response_bodies(direction)
        errors = _READ_ERRORS if self.method == "GET" else _READ_ERRORS | _WRITE_ERRORS
        for status, meaning in sorted(errors.items()):
            content = {"application/json": {"schema": _BY_FIELD if status == "400" else _DETAIL}}
            bodies.setdefault(status, {"description": meaning, "content": content})
        return bodies
