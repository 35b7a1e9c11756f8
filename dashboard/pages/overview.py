from typing import Any

from django.db.models import F, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from dashboard.pages import rounds, rows, workloads
from dashboard.pages.frame import Frame, frame_of, shared_page
from dashboard.pages.paging import paged
from dashboard.pages.pools import viewing
from queues.core.quota.pools import plain
from queues.models import QueueStatus
from queues.models.forecast import Prospect
from queues.services.access import Actor
from queues.services.queries import attention, lineage, visible
from queues.services.queries.pool_map import PoolMap

QUEUES = 15
RELEASES = 5
SERVED = 8
NEXT = 4
# The page, and its `show` filter, for each item of attention that is not a reason or a flag.
_LISTS = {
    attention.OVER_CAPACITY: ("queues", "over"),
    attention.OVERDUE: ("queues", "overdue"),
    attention.DESTINATION_PROBLEM: ("notifications", "problems"),
    attention.STRANDED: ("zero", "stranded"),
    attention.SCHEDULE_PROBLEM: ("schedules", "problems"),
    attention.IDLE_RULE_PROBLEM: ("idle-rules", "problems"),
}


@shared_page
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = paged(request, lineage.in_tree_order(actor.queues()), QUEUES)
    frame, quota = frame_of(request), rounds.quota(request, actor, queues=found.rows)
    totals = visible.federation_totals(actor, frame.status)
    needs = attention.items(actor, quota, counts=totals.counts, status=frame.status, lease=frame.lease)
    pools = PoolMap()
    needs += attention.of_pools(pools)
    context = {
        **viewing.table(actor, quota, pools, totals),
        "totals": totals,
        "capacity": visible.own_capacity(actor) if actor.limited else plain(quota.federation.capacity),
        "unmanaged": visible.unmanaged(actor, frame.status),
        "order": quota.settings.order,
        "hold": quota.holds.get(""),
        "attention": [(item, _address(item)) for item in needs],
        "releases": actor.events().filter(action="released")[:RELEASES],
        "page": found,
    }
    return render(
        request, "overview.html", context | rows.of_queues(actor, quota, found.rows) | _round(frame)
    )


def _address(item: attention.Item) -> str:
    if item.code in _LISTS:
        route, show = _LISTS[item.code]
        return reverse(route, query={"show": show})
    if item.code == attention.POOLS:
        return reverse("pools")
    if item.code:
        return workloads.address_of(item.code)
    return reverse("queue", args=[item.queue]) if item.queue else ""


def _round(frame: Frame) -> dict[str, Any]:
    """The queues with work in line, in the order that the forecast has their first jobs released."""
    current = visible.round_of(frame.actor, frame.lease)
    first_job = Prospect.objects.filter(pk=OuterRef("head")).values("position")
    in_line = QueueStatus.objects.exclude(head="").annotate(position=Subquery(first_job))
    if frame.actor.limited:
        in_line = in_line.filter(name__in=frame.actor.named_queues)
    ordered = in_line.order_by(F("position").asc(nulls_last=True), "name")
    return {
        "round": current,
        "served": current.served[:SERVED],
        "more_served": max(len(current.served) - SERVED, 0),
        "next": ordered.values("name", "head", "has_room")[:NEXT],
    }
