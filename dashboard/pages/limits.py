"""The editor of capacities and guarantees: a row for each resource, over all clusters or in one pool.

A form's `capacity` and `guarantee` stay fields of text, with one resource to a line. Rows that are posted are turned
into that text, and a post that has the text itself is taken as it is.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django import forms

from queues.core.quota import capacity, pools, resources
from queues.core.quota.quantities import AT, resource_of, to_words
from queues.core.quota.resources import Resources
from queues.services.queries.pool_map import PoolMap

AMOUNTS = ("guarantee", "capacity")
# Rows with no figures: for what the clusters have, and then to type into.
MOST_OFFERED, SPARE = 12, 6

_POSTED = re.compile(r"limit-(\d{1,3})-resource")


@dataclass(slots=True)
class Row:
    resource: str = ""
    pool: str = ""
    amounts: dict[str, str] = field(default_factory=dict)
    # By the column at fault.
    errors: dict[str, list[str]] = field(default_factory=dict)
    use: str = ""

    @property
    def name(self) -> str:
        return f"{self.resource}{AT}{self.pool}" if self.pool else self.resource

    def mistake(self) -> str:
        """What would be lost or misread as the row became a line of text."""
        if re.search(r"[:=,;]|\s\d", self.resource):
            return "Give one resource in a row, and its figures in their own columns."
        if any(self.amounts.values()) and not self.resource:
            return "Name the resource, such as cpu."
        if any(re.search(r"[:=;]|,(?!\d)", amount) for amount in self.amounts.values()):
            return "Give one quantity in each column, such as 4, 500m or 32Gi."
        return ""


class LimitsForm(forms.Form):
    def __init__(self, data: Any = None, **options: Any) -> None:
        self.rows = list(_posted_rows(data or {}))
        lines = {name: _lines(self.rows, name) for name in AMOUNTS if self.rows and name in self.base_fields}
        if lines.keys() & (data or {}):
            self.rows = []
        super().__init__(lines | dict(data.items()) if lines else data, **options)

    def clean(self) -> None:
        for row in self.rows:
            if mistake := row.mistake():
                self.add_error("capacity", f"{row.name[:80]}: {mistake}".removeprefix(": "))


def editor(form: LimitsForm, used: Resources, found: PoolMap) -> dict[str, Any]:
    """The context of queues/limits.html. `used` is what the queue or the federation is charged."""
    columns = [name for name in AMOUNTS if name in form.fields]
    offered = resources.total(
        pools.in_pool(cluster.usable(), found.pool_of(name)) for name, cluster in found.clusters.items()
    )
    rows = [row for row in form.rows if row.resource or any(row.amounts.values())]
    rows = rows or _rows_of({name: str(form[name].value() or "") for name in columns}, _worth_a_row(offered))
    use = {name: _use(name, used, offered) for name in {*offered, *used}}
    for row in rows:
        row.use = use.get(row.name, "")
    problems = [text for name in columns for text in _not_placed(form, name, rows)]
    every = list(enumerate([*rows, *(Row() for _ in range(SPARE))]))
    return {
        "rows": every[: len(rows) + 1],
        "spare": every[len(rows) + 1 :],
        "problems": problems,
        "has_guarantee": "guarantee" in columns,
        # With any that were typed and do not exist, so that the row comes back as it was sent.
        "pools": sorted({*found.pools, *(row.pool for row in rows)} - {""}),
        "resources": resources.in_order({"cpu", "memory", "pods", *map(resource_of, use)}),
        "use": use,
    }


def _posted_rows(data: Mapping[str, Any]) -> Iterator[Row]:
    numbers = sorted(int(match[1]) for key in data if (match := _POSTED.fullmatch(key)))
    for number in numbers:
        resource, pool, *amounts = (
            " ".join(data.get(f"limit-{number}-{part}", "").split())
            for part in ("resource", "pool", *AMOUNTS)
        )
        yield Row(resource, pool, dict(zip(AMOUNTS, amounts, strict=True)))


def _lines(rows: list[Row], column: str) -> str:
    return "\n".join(f"{row.name}: {row.amounts[column]}" for row in rows if row.amounts[column])


def _rows_of(texts: Mapping[str, str], offered: Collection[str]) -> list[Row]:
    """A row for each resource that the texts name, and an empty one for each other that is offered."""
    rows: dict[str, list[Row]] = {}
    for column, text in texts.items():
        for name, amount in _entries(text):
            # A resource that is given twice keeps both its lines, so that neither is dropped unseen.
            same = rows.setdefault(name, [])
            if not same or column in same[-1].amounts:
                same.append(Row(resource_of(name), pools.pool_of(name)))
            same[-1].amounts[column] = amount
    for name in islice((name for name in offered if name not in rows), MOST_OFFERED):
        rows[name] = [Row(resource_of(name), pools.pool_of(name))]
    return [row for name in resources.in_order(rows) for row in rows[name]]


def _entries(text: str) -> Iterator[tuple[str, str]]:
    for line in text.splitlines()[: 2 * capacity.MAX_RESOURCES]:
        try:
            yield from capacity.split_text(line)[: 2 * capacity.MAX_RESOURCES]
        except capacity.CapacityError:
            # It is shown to be corrected. With a figure of its own, it is refused until it is.
            yield line.strip(), "?"


def _worth_a_row(offered: Resources) -> list[str]:
    """CPU, memory and devices. For a pool: its devices, or its CPU if it has none."""
    names = ["cpu", "memory", *resources.in_order(name for name in pools.plain(offered) if "/" in name)]
    for pool, amount in pools.by_pool(offered).items():
        names += [f"{name}{AT}{pool}" for name in [name for name in amount if "/" in name] or ["cpu"]]
    return names


def _use(name: str, used: Resources, offered: Resources) -> str:
    return " of ".join(to_words(name, each.get(name, 0)) for each in (used, offered))


def _not_placed(form: forms.Form, column: str, rows: list[Row]) -> Iterator[str]:
    """Put each of a column's errors on the row that it starts by naming, and yield the others."""
    for text in map(str, form.errors.get(column, ())):
        at_fault = [row for row in rows if row.name and text.lower().startswith(f"{row.name.lower()}:")]
        if at_fault:
            at_fault[-1].errors.setdefault(column, []).append(text)
        else:
            yield text
