import django_filters
from django import forms
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages import rows
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.api.framework.filters import EventFilter
from queues.models import Event
from queues.services.access import Actor

FIELDS = {
    "search": ("Search", ""),
    "who": ("Who", ""),
    "action": ("Action", "released"),
    "queue": ("Queue", ""),
    "workload": ("Workload", "namespace/binding"),
    "after": ("From (UTC)", "2030-01-31 18:00"),
    "before": ("To (UTC)", ""),
}


class Filter(EventFilter):
    # The form says that its times are UTC, so unlike the API it takes one with no zone.
    after = django_filters.IsoDateTimeFilter("at", lookup_expr="gte")
    before = django_filters.IsoDateTimeFilter("at", lookup_expr="lt")
    people = django_filters.BooleanFilter(method="by_people", widget=forms.CheckboxInput)

    def by_people(self, events: QuerySet[Event], _: str, wanted: bool) -> QuerySet[Event]:
        return events.exclude(who="") if wanted else events


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = Filter(request.GET, actor.events())
    for name, (label, example) in FIELDS.items():
        filters.form.fields[name].label = label
        filters.form.fields[name].widget.attrs["placeholder"] = example
    context = {
        "filters": filters,
        "fields": [filters.form[name] for name in FIELDS],
        "page": paged(request, rows.filtered(filters)),
        "days": settings.KQ.history_days,
    }
    return render(request, "events.html", context)
