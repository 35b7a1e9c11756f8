"""What all sections of the file share: reading entries, comparing them with what is stored, and refusing them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from rest_framework import serializers
from rest_framework.fields import Field, IntegerField

from queues.core.names import printable
from queues.core.quota.hierarchy import Setting
from queues.services import fields
from queues.services.access import Actor
from queues.services.queues.definitions import Tell
from queues.services.queues.queue_file import Block, FileError
from queues.services.setup.changes import Change

MAX_PROBLEMS = 50

Values = dict[str, Any]

_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Entry(NamedTuple):
    block: Block
    # Those that the file gives, as `export` would write them.
    values: Values


class Step(NamedTuple):
    """An entry that differs from what is stored."""

    entry: Entry
    # None for what is new.
    row: Any
    # The identity, and what differs.
    values: Values
    change: Change


@dataclass(frozen=True, slots=True)
class Run:
    """One application of a file."""

    actor: Actor
    tell: Tell
    # What has changed in the queue tree, which is checked once, at the end.
    changed: set[Setting] = field(default_factory=set)


class Section(ABC):
    """A top-level key of the file. It saves through the service that the API and the pages use."""

    key: str
    # What one entry is called, and how one starts.
    noun: str
    example: str
    shape: type[fields.Input]
    most: int
    # The fields that tell one entry from another.
    identity: tuple[str, ...] = ("name",)
    # What the API adds, which is ignored so that its objects can be pasted into a file.
    read_only: tuple[str, ...] = ()
    # Operators' switches. Left out, they stay as they are, where other fields go back to their defaults.
    kept: tuple[str, ...] = ()

    @abstractmethod
    def rows(self, actor: Actor) -> Iterable[Any]:
        """What is stored, in the order to export it."""

    @abstractmethod
    def blank(self) -> Any:
        """An unsaved row, which has the defaults."""

    def save(self, run: Run, values: Values, row: Any) -> None:
        """One `Step`, for the sections that `match` is called on."""
        raise NotImplementedError

    def delete(self, run: Run, row: Any) -> None:
        """For the sections that `prune` is called on."""
        raise NotImplementedError

    def prepare(self, run: Run, entries: list[Entry]) -> None:  # noqa: B027
        """Ask other servers about the entries. It comes before the transaction, which makes the leader wait."""

    def queues_named(self, values: Values) -> dict[str, str]:
        """By field, the queues that an entry needs."""
        return {}

    @cached_property
    def form(self) -> fields.Input:
        """One for all entries, as making it takes far longer than checking one."""
        return self.shape()

    @cached_property
    def fields(self) -> dict[str, Field[Any, Any, Any, Any]]:
        """The identity first. A write-only field asks for an action, and so has no place in a file."""
        found = self.form.fields
        return {
            name: found[name] for name in map(str, [*self.identity, *found]) if not found[name].write_only
        }

    def title(self, values: Mapping[str, Any]) -> str:
        """What names an entry, in a refusal and among the changes."""
        parts = [str(values[name])[:320] for name in self.identity if values.get(name)]
        return " ".join([self.noun, *parts])

    def change(self, action: str, values: Values, differing: dict[str, tuple[Any, Any]]) -> Change:
        return Change(action, self.title(values), differing)

    def export(self, actor: Actor) -> Any:
        return [self.values_of(row) for row in self.rows(actor)]

    def values_of(self, row: Any) -> Values:
        return self._written({name: getattr(row, name) for name in self.fields})

    def _written(self, stored: Mapping[str, Any]) -> Values:
        return {
            name: None if value is None else self.fields[name].to_representation(value)
            for name, value in stored.items()
        }

    def read(self, document: Block) -> list[Entry]:
        entries, problems = [], []
        for block in self.blocks(document):
            try:
                entries.append(Entry(block, self.cleaned(block)))
            except ValidationError as error:
                problems += self.located(error, block)
            if len(problems) >= MAX_PROBLEMS:
                break
        if problems := [*problems, *self.twins(entries)]:
            raise FileError(*problems)
        return entries

    def twins(self, entries: list[Entry]) -> Iterator[tuple[int, str]]:
        """A problem for each entry that repeats an earlier one."""
        seen: dict[object, Entry] = {}
        for entry in entries:
            if (first := seen.setdefault(self.unique(entry.values), entry)) is not entry:
                cause = f"It is listed twice; the first is on line {first.block.line}."
                yield from self.located(ValidationError({self.identity[0]: cause}), entry.block)

    def blocks(self, document: Block) -> list[Block]:
        found, line = document.get(self.key), document.line_of(self.key)
        if not isinstance(found, list) or not all(isinstance(entry, Block) for entry in found):
            raise FileError((line, f"{self.how_to_write} For none, write `{self.key}: []`."))
        if len(found) > self.most:
            raise FileError((line, f"There can be at most {self.most} {self.noun}s."))
        return found

    @property
    def how_to_write(self) -> str:
        entry = f"an entry such as `- {self.example}` for each {self.noun}"
        return f"Write `{self.key}:`, and below it a list with {entry}."

    def cleaned(self, block: Block) -> Values:
        given = {name: self.typed(name, value) for name, value in block.items() if name not in self.read_only}
        errors: dict[str, Any] = fields.unknown(given, self.fields, "field")
        try:
            cleaned = self.form.run_validation({name: given[name] for name in given if name in self.fields})
        except serializers.ValidationError as error:
            errors |= serializers.as_serializer_error(error)
        if errors:
            raise fields.refusal(errors)
        return self._written(cleaned)

    def typed(self, name: str, value: Any) -> Any:
        """A file's values are all text, which most fields read as it is."""
        if isinstance(self.fields.get(name), IntegerField) and isinstance(value, str):
            # Some tools write every number with a point.
            return value.removesuffix(".0")
        return as_switch(value) if isinstance(self.fields.get(name), fields.Switch) else value

    def identify(self, values: Values) -> object:
        return tuple(values.get(name) for name in self.identity)

    def unique(self, values: Values) -> object:
        """No two entries of a file may have the same."""
        return self.identify(values)

    def pair(self, actor: Actor, entries: list[Entry]) -> list[tuple[Entry, Any]]:
        """Each entry with the row that it describes, or None."""
        stored = {self.identify(self.values_of(row)): row for row in self.rows(actor)}
        return [(entry, stored.get(self.identify(entry.values))) for entry in entries]

    @cached_property
    def defaults(self) -> Values:
        return self.values_of(self.blank())

    def difference(self, entry: Entry, row: Any) -> dict[str, tuple[Any, Any]]:
        named = {name: entry.values[name] for name in self.identity if name in entry.values}
        before = self.values_of(row) if row else self.defaults | named
        after = self.defaults | {name: before[name] for name in self.kept} | entry.values
        return {name: (before[name], value) for name, value in after.items() if before[name] != value}

    def steps(self, actor: Actor, entries: list[Entry]) -> list[Step]:
        found = []
        for entry, row in self.pair(actor, entries):
            differing = self.difference(entry, row)
            if differing or not row:
                named = {name: entry.values[name] for name in self.identity if name in entry.values}
                values = named | {name: after for name, (_, after) in differing.items()}
                change = self.change("change" if row else "create", entry.values, differing)
                found.append(Step(entry, row, values, change))
        return found

    def match(self, run: Run, entries: list[Entry]) -> list[Change]:
        """Create and change what the entries describe."""
        steps = self.steps(run.actor, entries)
        for entry, row, values, _ in steps:
            with self.refusing(entry):
                self.save(run, values, row)
        return [step.change for step in steps]

    def unlisted(self, actor: Actor, entries: list[Entry]) -> list[Any]:
        listed = {row.pk for _, row in self.pair(actor, entries) if row}
        return [row for row in self.rows(actor) if row.pk not in listed]

    def prune(self, run: Run, entries: list[Entry]) -> list[Change]:
        """Delete what no entry describes."""
        changes = []
        for row in self.unlisted(run.actor, entries):
            changes.append(self.change("delete", self.values_of(row), {}))
            self.delete(run, row)
        return changes

    @contextmanager
    def refusing(self, entry: Entry) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            raise FileError(*self.located(error, entry.block)) from error

    def located(self, error: ValidationError, block: Block) -> list[tuple[int, str]]:
        title = self.title({name: value for name, value in block.items() if isinstance(value, str)})
        return located(error, block, f"{title}: ")


def as_switch(value: Any) -> Any:
    return _SWITCH.get(value.strip().lower(), value) if isinstance(value, str) else value


def located(error: ValidationError, block: Block, prefix: str = "") -> list[tuple[int, str]]:
    """Each cause, with the line of its field."""
    problems = []
    for name, causes in error.message_dict.items():
        inner = block.get(name)
        for cause in causes:
            # A capacity's causes each start with the resource, which has a line of its own.
            resource = cause.partition(":")[0]
            exact = inner.lines.get(resource) if isinstance(inner, Block) else None
            problems.append((exact or block.line_of(name), printable(f"{prefix}{name}: {cause}", 1500)))
    return problems
