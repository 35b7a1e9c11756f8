"""Namespaces, and a queue sized from what one has used."""

import re
from typing import NamedTuple

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import TextField
from django.db.models.functions import Cast
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from dashboard.pages import rows
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.api.framework.filters import NameFilter
from queues.core.admission.routing import Router
from queues.core.names import CLUSTER_SCOPE
from queues.core.quota import pools, quantities, resources
from queues.core.quota.resources import Resources
from queues.models import Namespace, Queue
from queues.services.access import Actor
from queues.services.queries import visible
from queues.services.queues import definitions, rerouting

HEADROOM_PERCENT = 20


class Row(NamedTuple):
    namespace: Namespace
    totals: Namespace
    queue: str
    proposed: Resources


def sized(peak: Resources) -> Resources:
    """A capacity from a peak. CPU and bytes get headroom and are rounded up; devices are costly, and get none."""
    peak = pools.plain(peak)
    units = {
        name: 1000 if name == "cpu" else 2**30 for name in peak if name == "cpu" or quantities.is_bytes(name)
    }
    padded = {
        name: -(-peak[name] * (100 + HEADROOM_PERCENT) // (100 * unit)) * unit for name, unit in units.items()
    }
    return {name: amount for name, amount in {**peak, **padded}.items() if name != "pods"} or peak


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = NameFilter(request.GET, visible.namespaces(actor))
    found = paged(request, rows.filtered(filters))
    totals = visible.namespace_totals(actor, found.rows)
    router = _router([namespace.name for namespace in found.rows])
    table = []
    for namespace in found.rows:
        queue = router.by_namespace(namespace.name)
        unclaimed = actor.is_admin and namespace.name != CLUSTER_SCOPE and not router.listing(namespace.name)
        proposed = sized(namespace.peak) if unclaimed else {}
        table.append(Row(namespace, totals[namespace.name], queue if actor.sees(queue) else "", proposed))
    columns = rows.resource_columns(
        (), (amount for each in totals.values() for amount in (each.used, each.peak))
    )
    context = {
        "filters": filters,
        "page": found,
        "rows": table,
        "columns": columns,
        "headroom": HEADROOM_PERCENT,
    }
    return render(request, "namespaces.html", context)


def _router(names: list[str]) -> Router:
    """A router that knows only the queues that could list these namespaces, as loading all is slow."""
    pattern = "|".join(["[*?]", *(f'"{re.escape(name)}"' for name in names)])
    listed = Queue.objects.alias(text=Cast("namespaces", TextField())).filter(text__regex=pattern)
    return rerouting.stored_router(listed)


@page
def make_queue(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """Create a queue sized from the namespace's peak. If that is refused, open the form with its values."""
    actor.require_admin("create a queue")
    capacity = resources.to_text(sized(Namespace.objects.get(name=name).peak))
    typed = "\n".join(f"{resource}: {amount}" for resource, amount in capacity.items())
    values = {"name": name, "namespaces": name, "capacity": typed}
    if request.method == "POST":
        said = [f"Created the queue {name}, sized from the namespace's peak."]
        try:
            move = {"move_running": "move_running" in request.POST}
            definitions.create(actor=actor, values=values | move, tell=said.extend)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        else:
            messages.success(request, " ".join(said))
            return redirect("queue", name)
    return redirect(reverse("queue-new", query=values))
