"""A usage report as CSV, with a column for each figure."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpResponse

from queues.core.usage import periods
from queues.core.usage.periods import PERIODS
from queues.services import spreadsheet
from queues.services.usage.report import Report
from queues.services.usage.rows import HOURS, Row


def download(report: Report) -> HttpResponse:
    """It has no rows for parents and no total, so a column's sum is right. `parents` lets a pivot table add them."""
    query = report.query
    first, last = (f"{periods.local(at, query.zone):%Y-%m-%d}" for at in (query.start, query.end - 1))
    name = f"{'made-up-' if report.made_up_until else ''}usage-{first}-to-{last}.csv"
    return HttpResponse(
        spreadsheet.BYTE_ORDER_MARK + spreadsheet.lines(_table(report)),
        content_type=spreadsheet.CONTENT_TYPE,
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def _table(report: Report) -> Iterator[list[Any]]:
    rows, group_by = [row for row in report.rows if not row.subtotal], report.query.group_by
    everything = Row()
    for row in rows:
        everything.add(row)
    columns = [(name, resource) for name in HOURS for resource in everything.hours(name)]
    has_parents = any(row.parents for row in rows)
    yield [
        *group_by,
        *(["parents"] if has_parents else []),
        "cost",
        *(f"{name}:{resource}" for name, resource in columns),
        *(f"jobs_{count}" for count in everything.jobs),
        "median_wait_seconds",
        "p95_wait_seconds",
    ]
    for row in rows:
        hours = {name: row.hours(name) for name in HOURS}
        yield [
            *(value if name in PERIODS else spreadsheet.as_text(value) for name, value in row.keys.items()),
            *([spreadsheet.as_text("/".join(row.parents))] if has_parents else []),
            row.cost,
            *(hours[name].get(resource, 0) for name, resource in columns),
            *row.jobs.values(),
            row.median_wait,
            row.p95_wait,
        ]
