"""Reading YAML, and so JSON, with every value as it was written and the line that it is on.

YAML's own typing would turn the name `010` into 8 and the namespace `no` into false, so scalars stay text.
"""

import json
from collections.abc import Iterator
from typing import Any

import yaml

MAX_BYTES = 8 * 1024 * 1024
# A size rule with its deepest count takes 14.
MAX_DEPTH = 16
MAX_TEXT = 10_000
# Counted with every alias expanded.
MAX_VALUES = 500_000

TOO_LARGE = f"A file can be at most {MAX_BYTES // 2**20} MiB."

_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = (
    None,
    "!",
    *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")),
)


class FileError(Exception):
    """Each problem is a line's number, and the cause."""

    def __init__(self, *problems: tuple[int, str]) -> None:
        super().__init__(*problems)
        self.problems = sorted(problems, key=lambda problem: problem[0])

    @property
    def causes(self) -> list[str]:
        return [f"line {line}: {cause}" if line else cause for line, cause in self.problems]


class Block(dict[str, Any]):
    """A mapping that knows where it starts, and where each of its keys is."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}

    def line_of(self, key: str) -> int:
        return self.lines.get(key, self.line)


def read(raw: bytes) -> Any:
    """The one document in the file, as blocks, lists, strings and None."""
    if len(raw) > MAX_BYTES:
        raise FileError((0, TOO_LARGE))
    # A byte that cannot be decoded does no harm in a comment. In a value it is refused later.
    text = raw.decode(json.detect_encoding(raw), errors="replace")
    # Text that is pasted from a web page has these in place of spaces.
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    try:
        return _Reader(yaml.parse(text, yaml.CSafeLoader)).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from error
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise FileError((line, "There is a control character here. Save the file as plain text.")) from error


def sections(document: Block) -> list[str]:
    """As in a Compose file, a key that starts with x- is a place to keep anchors. `$schema` is for editors."""
    return [key for key in document if not key.startswith("x-") and key != "$schema"]


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> FileError:
    lines = text.splitlines() or [""]
    number = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    line = lines[number - 1]
    advice = ""
    if "\t" in line:
        advice = " Indent with spaces, not tabs."
    elif any(each.lstrip().startswith(("//", "```")) for each in lines[max(number - 2, 0) : number]):
        advice = " Remove the line that starts with // or ```; a comment starts with #."
    elif "alias" in (error.context or ""):
        advice = ' Put a pattern that starts with * in quotes: "*".'
    return FileError((number, f"This is not YAML or JSON: {error.problem}.{advice}"))


class _Reader:
    """Builds values from the parser's events, so that a limit stops the reading as soon as it is passed."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 1)) is not None:
                if found is not None:
                    raise _at(event, "A second document starts here. Put everything in one.")
                found = value
        return found

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag not in _PLAIN_TAGS:
            raise _at(event, f"Tags such as {event.tag[:80]} are not supported.")
        before = self._count
        self._add(event, 1)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif depth > MAX_DEPTH:
            raise _at(event, f"A file can be nested at most {MAX_DEPTH} deep.")
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(each, depth + 1) for each in self._children()]
        else:
            value = self._block(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._count - before)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            name = event.anchor[:80]
            raise _at(event, f'No anchor &{name} is complete before this. For a pattern, write "*{name}".')
        value, size = self._anchors[event.anchor]
        self._add(event, size)
        return value

    def _block(self, start: Any, depth: int) -> Block:
        block, merged = Block(start.start_mark.line + 1), []
        for event in self._children():
            key, value = self._value(event, depth + 1), self._value(next(self._events), depth + 1)
            if not isinstance(key, str):
                raise _at(event, "A key must be a word.")
            if key in block.lines:
                raise _at(event, f"{key[:80]} is given twice; the first is on line {block.lines[key]}.")
            block.lines[key] = event.start_mark.line + 1
            if key == "<<":
                merged = value if isinstance(value, list) else [value]
            else:
                block[key] = value
        for other in merged:
            if not isinstance(other, Block):
                raise FileError((block.lines["<<"], "Only mappings can be merged with <<."))
            for key in [key for key in other if key not in block]:
                block[key], block.lines[key] = other[key], other.lines[key]
        return block

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _add(self, event: Any, values: int) -> None:
        self._count += values
        if self._count > MAX_VALUES:
            raise _at(event, f"A file can have at most {MAX_VALUES} values, with its aliases expanded.")


def _scalar(event: Any) -> str | None:
    if len(event.value) > MAX_TEXT:
        raise _at(event, f"A value can have at most {MAX_TEXT} characters.")
    if "\N{REPLACEMENT CHARACTER}" in event.value:
        raise _at(event, "A character here cannot be read. Save the file as UTF-8.")
    return None if event.value in _NULLS and not event.style and not event.tag else str(event.value)


def _at(event: Any, cause: str) -> FileError:
    return FileError((event.start_mark.line + 1, cause))
