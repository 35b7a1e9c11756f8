"""Printing tables, descriptions, JSON and YAML as kubectl does."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import zip_longest

import click
import yaml

from queues.kubectl.api import Json
from queues.kubectl.errors import plain

# Each heading, with what gives a row's cell.
Columns = Mapping[str, Callable[[Json], object]]

DATA_FORMATS = ("json", "yaml")
NOTHING = "-"


class Table:
    """It remembers its widths, so that the rows that a watch adds line up. No cell is empty, for awk's sake."""

    def __init__(self, columns: Columns, *, headers: bool = True) -> None:
        self._columns, self._headers = columns, headers
        self._widths: list[int] = []

    def cells(self, row: Json) -> dict[str, str]:
        found = {heading: cell(row) for heading, cell in self._columns.items()}
        return {heading: NOTHING if each in (None, "") else plain(each) for heading, each in found.items()}

    def print(self, rows: Iterable[Json]) -> None:
        if not (lines := [list(self.cells(row).values()) for row in rows]):
            return
        if self._headers:
            lines, self._headers = [list(self._columns), *lines], False
        needed = (max(map(len, column)) for column in zip(*lines, strict=True))
        self._widths = [max(pair) for pair in zip_longest(needed, self._widths, fillvalue=0)]
        click.echo("\n".join("   ".join(map(str.ljust, line, self._widths)).rstrip() for line in lines))


def data(reply: Json, output: str) -> None:
    if output == "json":
        click.echo(json.dumps(reply, indent=4))
    else:
        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        click.echo(yaml.dump(reply, Dumper=dumper, sort_keys=False), nl=False)


def description(facts: Mapping[str, str | Sequence[str]]) -> None:
    """A label and its lines for each fact that has any."""
    width = max(map(len, facts)) + 3
    for label, fact in facts.items():
        for number, line in enumerate(filter(None, [fact] if isinstance(fact, str) else fact)):
            click.echo(("" if number else f"{label}:").ljust(width) + plain(line))
