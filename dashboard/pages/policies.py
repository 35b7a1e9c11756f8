from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages import rows
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.api.framework.filters import PolicyFilter
from queues.core.names import key_of
from queues.models import Hold
from queues.services import holds
from queues.services.access import Actor
from queues.services.queries import visible


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = PolicyFilter(request.GET, visible.policies(actor))
    found = paged(request, rows.filtered(filters))
    held = holds.on(Hold.Scope.POLICY, [row.key for row in found.rows])
    policies = [(row, held.get(row.key)) for row in found.rows]
    return render(request, "policies/list.html", {"filters": filters, "page": found, "policies": policies})


@page
def detail(request: HttpRequest, actor: Actor, namespace: str, name: str) -> HttpResponse:
    """A policy can be held before it exists, and its page is then where that hold is lifted."""
    key = key_of(namespace, name)
    policy = visible.policies(actor).filter(key=key).first()
    hold = visible.holds(actor).filter(scope=Hold.Scope.POLICY, target=key).first()
    found = paged(request, actor.workloads().filter(policy=key).order_by("key"))
    if not (policy or hold or found.rows):
        raise Http404
    context = {"key": key, "namespace": namespace, "name": name, "policy": policy, "hold": hold}
    table = {"page": found, "rows": rows.of_workloads(actor, found.rows)}
    return render(request, "policies/detail.html", context | table)
