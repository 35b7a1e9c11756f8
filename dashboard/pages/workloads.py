"""The list of workloads, and its export."""

from collections.abc import Iterator
from typing import Any

import django_filters
from django import forms
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse

from dashboard.pages import rounds, rows
from dashboard.pages.acting import ActionForm, can_act, move_targets, queue_names
from dashboard.pages.frame import frame_of, page, shared_page
from dashboard.pages.paging import paged, paged_in_parts
from queues.api.framework.filters import WorkloadFilter
from queues.core.admission.reasons import HELD_SCALE_UP, Flag, Reason, State
from queues.core.quota import pools, resources
from queues.models import Pool, Workload
from queues.models.observed import FAILED_START, FAILED_TO_START, RUNNING, SCALE_UP_HELD
from queues.services import spreadsheet
from queues.services.access import Actor
from queues.services.queries import attention_order, visible
from queues.services.queries.quota_view import QuotaView

COPIED = ("namespace", "binding", "kind", "name", "queue", "priority", "state", "reason", "flags", "replicas")
# These come last, so that the columns before them keep their places.
OF_ITS_RUN = ("ready_replicas", "attempts", "outcome")
CSV_BATCH = 500
# The filters that have a control of their own.
IN_FORM = {"search", "queue", "namespace", "reason", "pool"}


class Filter(WorkloadFilter):
    scale_up = django_filters.BooleanFilter(method="only", widget=forms.CheckboxInput)
    running = django_filters.BooleanFilter(method="only", widget=forms.CheckboxInput)

    def only(self, found: QuerySet[Workload], name: str, wanted: bool) -> QuerySet[Workload]:
        return found.filter({"scale_up": SCALE_UP_HELD, "running": RUNNING}[name]) if wanted else found


def address_of(code: str) -> str:
    """The list of the workloads that are counted under a reason or a flag."""
    if code == HELD_SCALE_UP:
        return reverse("workloads", query={"scale_up": "true"})
    if code == FAILED_TO_START:
        return reverse("workloads", query=FAILED_START)
    return reverse("workloads", query={"flag" if code in list(Flag) else "reason": code})


@shared_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = Filter(request.GET, actor.workloads())
    totals, matching = visible.federation_totals(actor, frame_of(request).status), rows.filtered(filters)
    if request.GET.get("ordering"):
        found = paged(request, matching)
    else:
        found = paged_in_parts(request, attention_order.parts(matching, totals.counts))
    table = rows.of_workloads(actor, found.rows, rounds.quota(request, actor, found.rows))
    given = {name: value for name, value in request.GET.items() if value and name in filters.filters}
    context = {
        "filters": filters,
        "page": found,
        "rows": table,
        "selectable": can_act(actor),
        "sortable": True,
        "is_filtered": bool(given.keys() - {"state", "ordering"}),
        "tabs": [("", totals.workloads), *((state, totals.counts.get(state, 0)) for state in State)],
        "reasons": list(Reason),
        "pools": sorted({*Pool.names(), given.get("pool", "")} - {""}),
        "carried": {name: given[name] for name in given.keys() - IN_FORM},
        "form": ActionForm(auto_id="bulk_%s"),
        "queue_names": queue_names(actor),
        "move_targets": move_targets(actor),
    }
    return render(request, "workloads/list.html", context)


@page
def export(request: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    filters = Filter(request.GET, actor.workloads())
    if not filters.is_valid():
        raise ValidationError([f"{name}: {' '.join(errors)}" for name, errors in filters.errors.items()])
    headers = {"Content-Disposition": 'attachment; filename="workloads.csv"'}
    return StreamingHttpResponse(
        _csv(actor, filters.qs), content_type=spreadsheet.CONTENT_TYPE, headers=headers
    )


def _csv(actor: Actor, found: QuerySet[Workload]) -> Iterator[str]:
    yield spreadsheet.BYTE_ORDER_MARK + spreadsheet.lines(
        [[*COPIED, "message", "charged", "wants", "clusters", "since", *OF_ITS_RUN, "pools"]]
    )
    keys = list(found.values_list("key", flat=True))
    for start in range(0, len(keys), CSV_BATCH):
        wanted = keys[start : start + CSV_BATCH]
        batch = actor.workloads().in_bulk(wanted)
        quota = QuotaView(actor, batch.values())
        yield spreadsheet.lines([_cells(batch[key], quota) for key in wanted if key in batch])


def _cells(workload: Workload, quota: QuotaView) -> list[Any]:
    amounts = (resources.to_text(pools.plain(each)).items() for each in (workload.charged, workload.wants))
    return [
        *(getattr(workload, name) for name in COPIED),
        quota.message(workload),
        *(", ".join(f"{name}: {amount}" for name, amount in each) for each in amounts),
        " ".join(cluster["name"] for cluster in workload.clusters),
        workload.since.isoformat(timespec="seconds"),
        *(getattr(workload, name) for name in OF_ITS_RUN),
        " ".join(workload.pool_names),
    ]
