"""Reading one page of a long, ordered list. The pages use this too."""

from typing import TypeVar

from django.db.models import Model, QuerySet

from queues.services.forecast import outlook

Row = TypeVar("Row", bound=Model)

# With more rows than this, it is quicker to walk the index of positions than to sort them.
MANY = 1000


def between(rows: QuerySet[Row], start: int, end: int, *, at_least: int) -> list[Row]:
    """`rows[start:end]`, found by sorting only the keys. `at_least` is a lower bound on the number of rows."""
    # Drop the filters from the outer query, or SQLite would scan every matching row to find the page's keys.
    every = rows.all()
    every.query.clear_where()
    if at_least > MANY and (keys := outlook.keys_by_position(rows)) is not None:
        found = list(every.filter(pk__in=keys[start:end]))
        # A short page has reached the workloads with no position, which only the general query below finds.
        if len(found) == end - start:
            return found
    return list(every.filter(pk__in=rows.values("pk")[start:end]))
