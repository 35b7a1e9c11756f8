"""Reading a request's body."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import IO, Any

from rest_framework.exceptions import APIException, UnsupportedMediaType, ValidationError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 10


class Number(float):
    """A JSON number that remembers its spelling, as a float would round a quantity or make it infinite."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


class TooLarge(APIException):
    status_code = 413
    default_detail = f"A body can be at most {MAX_BYTES} bytes."


class BodyParser(BaseParser):
    """Parses a JSON object of limited size and depth, without rounding its numbers."""

    media_type = "application/json"
    max_depth = MAX_DEPTH
    fraction: type[float] = Number

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        raw = stream.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise TooLarge
        too_deep = f"A body can be nested at most {self.max_depth} deep."
        try:
            body = json.loads(raw, parse_float=self.fraction, object_pairs_hook=_without_repeats)
        except RecursionError as error:
            raise _bad_body(too_deep) from error
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise _bad_body(f"This is not JSON: {error}.") from error
        except ValueError as error:
            raise _bad_body("A number has too many digits.") from error
        if not isinstance(body, dict):
            raise _bad_body('Send a JSON object, such as {"name": "research"}.')
        if _deeper_than(body, self.max_depth):
            raise _bad_body(too_deep)
        return body


class AlwaysJson(DefaultContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        if parser := super().select_parser(request, parsers):
            return parser
        raise UnsupportedMediaType("", "Send the body as JSON, with Content-Type: application/json.")

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        """If a view has only one renderer, use it whatever the Accept header asks for."""
        first, *others = renderers
        if others:
            return super().select_renderer(request, renderers, format_suffix)
        return first, first.media_type


def _bad_body(cause: str) -> ValidationError:
    return ValidationError({"body": [cause]})


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise _bad_body(f"The key {name[:80]!r} is given twice.")
    return found


def _deeper_than(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inside = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(each, levels - 1) for each in inside)
