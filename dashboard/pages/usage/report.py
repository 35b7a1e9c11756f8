"""The Usage page: one report as figures, a chart and a table, and as CSV."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from dashboard.pages.acting import queue_names
from dashboard.pages.forms import errors_on, render_form, text
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from dashboard.pages.usage import chart, words
from queues.core.usage import periods
from queues.core.usage.periods import PERIODS
from queues.services.access import Actor
from queues.services.usage import export, query
from queues.services.usage.query import LABEL, NO_POOL, Query
from queues.services.usage.report import Report
from queues.services.usage.rows import HOURS, Row

# Filters that only a link sets.
NARROWING = ("namespace", "pool", "workload", "labels")


class Picker(forms.Form):
    to = text("Until, not included")
    tz = text("Time zone", placeholder="UTC")
    group_by = forms.CharField(label="Group by", required=False, widget=forms.Select)
    then_by = forms.CharField(label="Then by", required=False, widget=forms.Select)
    queue = text("Queue", placeholder="any", list="queue-choices")

    def __init__(self, given: dict[str, str]) -> None:
        first, _, rest = given.get("group_by", "").partition(",")
        super().__init__(given | {"group_by": first or "queue", "then_by": rest})
        self.fields = {"from": text("From"), **self.fields}
        for name in ("from", "to"):
            if _is_date(given.get(name, "")):
                self.fields[name].widget = forms.DateInput({"type": "date"})
        names = [*query.GROUPINGS, *(LABEL + key for key in settings.KQ.usage_labels), first, rest]
        choices = [(name, words.grouping(name)) for name in dict.fromkeys(names) if name]
        self.fields["group_by"].widget.choices = choices
        self.fields["then_by"].widget.choices = [("", "nothing"), *choices]


@page
def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    given, now = _given(request), query.now()
    form = Picker(given)
    context = {
        "queue_names": queue_names(actor),
        "narrowed": {name: given[name] for name in NARROWING if given.get(name)},
    }
    if form.is_valid():
        with errors_on(form):
            report = Report(actor, query.parse(given, now), now)
            context |= _shown(request, actor, report, given, now)
            form = Picker(given | _period(report.query.start, report.query.end, report.query))
    return render_form(request, "usage/report.html", form, **context)


@page
def download(request: HttpRequest, actor: Actor) -> HttpResponse:
    now = query.now()
    try:
        return export.download(Report(actor, query.parse(_given(request), now), now))
    except ValidationError as error:
        raise ValidationError(
            [f"{name}: {' '.join(each)}" for name, each in error.message_dict.items()]
        ) from error


def _given(request: HttpRequest) -> dict[str, str]:
    given = query.given(request.GET)
    groupings = (given.get("group_by") or "queue", request.GET.get("then_by", ""))
    return given | {"group_by": ",".join(filter(None, groupings))}


def _shown(
    request: HttpRequest, actor: Actor, report: Report, given: dict[str, str], now: int
) -> dict[str, Any]:
    asked, used = report.query, report.total.hours()
    devices = [name for name in used if "/" in name]
    resource = request.GET.get("resource", "")
    resource = resource if resource in used else next(iter([*devices, *used, "cpu"]))
    rows = report.rows
    if asked.group_by == ("workload",):
        rows = sorted(rows, key=lambda row: -row.hours().get(resource, 0))
    found, made_up = paged(request, rows), report.made_up_until
    table = [
        _figures(row, resource) | _keys(row, asked, given | {"resource": resource}) for row in found.rows
    ]
    return {
        "presets": _presets(asked, now),
        "resources": list(used),
        "resource": resource,
        "unit": words.unit(resource),
        "groupings": [words.grouping(name) for name in asked.group_by],
        "page": found,
        "rows": table,
        "total": _figures(report.total, resource),
        "has_guarantees": any(row["guaranteed_hours"] for row in table),
        "has_prices": bool(report.prices),
        "unpriced": list(report.total.hours("unpriced_hours")),
        "chart": chart.draw(actor, report, resource, now),
        "made_up_until": made_up and f"{periods.local(made_up, asked.zone):%Y-%m-%d %H:%M}",
    }


def _figures(row: Row, resource: str) -> dict[str, Any]:
    hours = {name: row.hours(name).get(resource, 0) for name in HOURS}
    guaranteed = hours["guaranteed_hours"]
    return {name: words.hours(value) for name, value in hours.items()} | {
        "row": row,
        "of_guarantee": f"{hours['hours'] / guaranteed:,.0%}" if guaranteed else "",
        "cost": "" if row.cost is None else words.money(row.cost),
        "unpriced": list(row.hours("unpriced_hours")),
    }


def _keys(row: Row, asked: Query, given: dict[str, str]) -> dict[str, Any]:
    """The row's names, and the address of the workloads behind it."""
    start, end, below = asked.start, asked.end, given | {"group_by": "workload"}
    for name, value in row.keys.items():
        if name in PERIODS:
            first, last = periods.bounds(name, value, asked.zone)
            start, end = max(start, first), min(end, last)
        elif name.startswith(LABEL):
            below["labels"] = f"{below.get('labels', '')},{name.removeprefix(LABEL)}={value}".lstrip(",")
        else:
            below[name] = value or NO_POOL
    if "workload" in row.keys:
        below["group_by"] = "day,queue,pool"
    below = {name: value for name, value in (below | _period(start, end, asked)).items() if value}
    return {
        "keys": [words.key(name, value) for name, value in row.keys.items()],
        "depth": len(row.parents) if asked.group_by[0] == "queue" else 0,
        "address": "" if asked.workload else reverse("usage", query=below),
    }


def _presets(asked: Query, now: int) -> list[dict[str, Any]]:
    today = periods.local(now, asked.zone).date()
    tomorrow, month = today + timedelta(days=1), today.replace(day=1)
    spans = {
        "Today": (today, tomorrow),
        "Last 7 days": (tomorrow - timedelta(days=7), tomorrow),
        "Last 30 days": (tomorrow - timedelta(days=30), tomorrow),
        "This month": (month, periods.month_after(month)),
        "Last month": ((month - timedelta(days=1)).replace(day=1), month),
        "This year": (date(today.year, 1, 1), date(today.year + 1, 1, 1)),
    }
    return [
        {
            "label": label,
            "query": {"from": first.isoformat(), "to": last.isoformat()},
            "current": asked == replace(asked, start=start, end=end),
        }
        for label, (first, last) in spans.items()
        for start, end in [(periods.day_start(first, asked.zone), periods.day_start(last, asked.zone))]
    ]


def _period(start: int, end: int, asked: Query) -> dict[str, str]:
    """As dates, where they are."""
    return {
        name: (moment.date() if at == periods.day_start(moment.date(), asked.zone) else moment).isoformat()
        for name, at in (("from", start), ("to", end))
        for moment in [periods.local(at, asked.zone)]
    }


def _is_date(typed: str) -> bool:
    try:
        return not typed or date.fromisoformat(typed).isoformat() == typed
    except ValueError:
        return False
