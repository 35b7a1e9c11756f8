"""The clusters, with what each queue has placed on them."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages import rows
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.models import Cluster, Hold
from queues.services import holds
from queues.services.access import Actor
from queues.services.queries import visible
from queues.services.queries.pool_map import PoolMap


class ClusterRow(NamedTuple):
    cluster: Cluster
    hold: Hold | None
    placed: Resources
    # A resource that it lacks is zero here, as a meter takes a missing one to be unlimited.
    room: Resources
    # Each queue's name and amount. The one that takes the largest share of any resource comes first.
    queues: list[tuple[str, Resources]]
    # The pools that match it. It belongs to the first.
    matching: list[str]


def _rows(actor: Actor, clusters: list[Cluster], columns: list[str]) -> list[ClusterRow]:
    held, pools = holds.on(Hold.Scope.CLUSTER, [each.name for each in clusters]), PoolMap()
    return [
        _row(each, held.get(each.name), visible.placed_on(actor, each), columns, pools) for each in clusters
    ]


def _row(
    cluster: Cluster, hold: Hold | None, placed: dict[str, Resources], columns: list[str], pools: PoolMap
) -> ClusterRow:
    total = resources.total(placed.values())
    room = dict.fromkeys([*columns, *total], 0) | cluster.allocatable

    def share(amount: Resources) -> float:
        return max((each / room[name] for name, each in amount.items() if room[name]), default=0)

    queues = sorted(placed.items(), key=lambda item: -share(item[1]))
    return ClusterRow(cluster, hold, total, room, queues, pools.matching(cluster.name))


def _columns(clusters: list[Cluster]) -> list[str]:
    devices = (
        {name: amount for name, amount in each.allocatable.items() if "/" in name} for each in clusters
    )
    return [*rows.resource_columns((), devices), "pods"]


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = paged(request, Cluster.objects.all())
    columns = _columns(found.rows)
    context = {"page": found, "rows": _rows(actor, found.rows, columns), "columns": columns}
    return render(request, "clusters/list.html", context)


@page
def detail(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    clusters = [Cluster.objects.get(name=name)]
    [row] = _rows(actor, clusters, usual := _columns(clusters))
    columns = resources.in_order({*usual, *row.placed})
    queues: list[Any] = row.queues
    context = {**row._asdict(), "page": paged(request, queues), "columns": columns}
    return render(request, "clusters/detail.html", context)
