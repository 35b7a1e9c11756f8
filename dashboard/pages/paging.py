"""Pages of rows, without counting all the rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

from queues.api.framework import slices

Row = TypeVar("Row")

PER_PAGE = 50
# Counting stops this far past the page, so that a page costs the same however many rows there are.
COUNT_AHEAD = 1000


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    number: int
    first: int
    total: int
    # There are more than `total`.
    more: bool
    problem: str

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1

    @property
    def has_next(self) -> bool:
        return self.last < self.total


def paged(request: HttpRequest, rows: QuerySet[Any, Row] | Sequence[Row], size: int = PER_PAGE) -> Page[Row]:
    """The page that `?page=` names; failing that the nearest, with a `problem` that says why."""
    number, problem = _asked(request)
    limit = (number - 1) * size + COUNT_AHEAD
    rows, found = _counted(rows, limit + 1) if isinstance(rows, QuerySet) else (rows, len(rows))
    if number > (last := max(1, -(-found // size))):
        number, problem = last, f"There is no page {number}, so this is the last page."
    start = (number - 1) * size
    if isinstance(rows, QuerySet):
        every: QuerySet[Any] = rows
        shown: list[Any] = slices.between(every, start, start + size, at_least=found)
    else:
        shown = list(rows[start : start + size])
    return Page(shown, number, start + 1, min(found, limit), found > limit, problem)


def paged_in_parts(request: HttpRequest, parts: Sequence[QuerySet[Any, Row]]) -> Page[Row]:
    """A page of one part after another. A row is listed under the first part that has it."""
    most = (_asked(request)[0] - 1) * PER_PAGE + COUNT_AHEAD + 1
    keys: dict[Any, None] = {}
    for part in parts:
        if len(keys) < most:
            keys |= dict.fromkeys(part.values_list("pk", flat=True)[:most])
    found = paged(request, list(keys))
    rows = parts[0].model.objects.in_bulk(found.rows)
    return replace(found, rows=[rows[key] for key in found.rows if key in rows])


def _asked(request: HttpRequest) -> tuple[int, str]:
    asked = request.GET.get("page", "").strip() or "1"
    if re.fullmatch(r"0{0,6}[1-9][0-9]{0,3}", asked):
        return int(asked), ""
    return 1, f"{asked[:20]!r} is not a page number from 1 to 9999, so this is the first page."


def _counted(rows: QuerySet[Any], most: int) -> tuple[QuerySet[Any], int]:
    """Count up to `most` rows. A few are then fetched by key, or the database would scan a whole index."""
    keys = list(rows.order_by().values_list("pk", flat=True)[:most])
    return rows.filter(pk__in=keys) if len(keys) <= slices.MANY else rows, len(keys)
