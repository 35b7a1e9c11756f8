"""The audit trail."""

from datetime import UTC, datetime

import django_filters
from django import forms
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.pages import rows, zones
from dashboard.pages.acting import queue_names
from dashboard.pages.frame import STAMP, page
from dashboard.pages.paging import paged
from queues.api.framework.filters import WORKER_NAME, EventFilter
from queues.models import Event
from queues.services import fields
from queues.services.access import Actor

# The label and the placeholder of each filter.
FIELDS = {
    "search": ("Search", ""),
    "who": ("Who", "anyone"),
    "action": ("Action", "any"),
    "queue": ("Queue", "any"),
    "workload": ("Workload", "part of its name"),
    "after": ("From ({zone})", "2030-01-31 18:00"),
    "before": ("To ({zone})", ""),
}
# Choices come from this many of the newest events, and as many by people, so a long history costs no more.
SAMPLE = 1000


def _exists_in_utc(given: datetime) -> None:
    """A zone can push a time past the year 9999, or before the year 1, where no database can compare it."""
    with timezone.override(UTC):
        fields.clean_one(fields.Moment(), given)


class Filter(EventFilter):
    # The form names the zone of its times, so unlike the API it takes one with no zone.
    after = django_filters.IsoDateTimeFilter("at", lookup_expr="gte", validators=[_exists_in_utc])
    before = django_filters.IsoDateTimeFilter("at", lookup_expr="lt", validators=[_exists_in_utc])
    people = django_filters.BooleanFilter(method="by_people", widget=forms.CheckboxInput)

    def by_people(self, events: QuerySet[Event], _: str, wanted: bool) -> QuerySet[Event]:
        return events.exclude(who="") if wanted else events

    def about(self, events: QuerySet[Event], name: str, typed: str) -> QuerySet[Event]:
        """People also type namespace/name, or as much of a long key as the table shows."""
        whole = "/" in typed and self.queryset.filter(workload=typed).exists()
        return super().about(events, name, typed) if whole else events.filter(workload__icontains=typed)


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = Filter(request.GET, actor.events())
    choices = {} if STAMP in request.headers else _choices(actor)
    for name, (label, example) in FIELDS.items():
        field = filters.form.fields[name]
        field.label = label.format(zone=zones.current())
        field.widget.attrs |= {"placeholder": example, "list": name in choices and f"{name}-choices"}
    with timezone.override(zones.current()):
        found = rows.filtered(filters)
    context = {
        "filters": filters,
        "fields": [filters.form[name] for name in FIELDS],
        "choices": choices,
        "page": paged(request, found),
        "days": settings.KQ.history_days,
    }
    return render(request, "events.html", context)


def _choices(actor: Actor) -> dict[str, list[str]]:
    newest = actor.events().order_by("-id").values_list("who", "action")
    seen = {*newest[:SAMPLE], *newest.exclude(who="")[:SAMPLE]}
    return {
        "who": sorted({who or WORKER_NAME for who, _ in seen}),
        "action": sorted({action for _, action in seen}),
        "queue": queue_names(actor),
    }
