"""The list of pools, and a pool's page."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.pages import rows
from dashboard.pages.frame import page
from dashboard.pages.paging import paged
from queues.core.quota import resources
from queues.core.quota.pools import NO_POOL, by_pool, pool_of
from queues.core.quota.quantities import AT, resource_of
from queues.core.quota.resources import NOTHING, Resources
from queues.models import Pool, QueueStatus
from queues.models.observed import Totals
from queues.services.access import Actor
from queues.services.queries import visible
from queues.services.queries.pool_map import PoolMap
from queues.services.queries.quota_view import QuotaView
from queues.services.queues import pools


class PoolRow(NamedTuple):
    """Its amounts go by plain names."""

    pool: Pool
    clusters: list[str]
    # Those that it matches, each with the earlier pool that it belongs to.
    shadowed: list[tuple[str, str]]
    used: Resources
    wanted: Resources
    usable: Resources
    # What its bars are drawn against: the federation's capacity in it, or else what its clusters offer.
    room: Resources


def table(actor: Actor, quota: QuotaView, found: PoolMap, totals: Totals | None = None) -> dict[str, Any]:
    """The context of pools/table.html. `totals` are the actor's, if they were already read."""
    if not found.pools:
        return {"pool_rows": []}
    totals = totals or visible.federation_totals(actor, quota.status)
    used, wanted = by_pool(totals.used), by_pool(totals.wanted)
    limits, usable = by_pool(quota.federation.capacity), {name: found.usable(name) for name in found.pools}
    devices = ({name: n for name, n in each.items() if "/" in name} for each in usable.values())
    columns = rows.resource_columns(by_pool(quota.settings.limits).values(), devices)

    def row(name: str) -> PoolRow:
        taken, waiting = used.get(name, NOTHING), wanted.get(name, NOTHING)
        # A meter takes a missing resource to be unlimited.
        room = {**dict.fromkeys([*columns, *taken, *waiting], 0), **usable[name], **limits.get(name, NOTHING)}
        shadowed = [(cluster, found.pool_of(cluster)) for cluster in found.shadowed(name)]
        return PoolRow(found.pools[name], found.members(name), shadowed, taken, waiting, usable[name], room)

    return {"pool_rows": [row(name) for name in found.pools], "pool_columns": columns}


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    found = PoolMap()
    context = {**table(actor, QuotaView(actor), found), "unpooled": found.members(NO_POOL)}
    return render(request, "pools/list.html", context)


@page
def detail(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    found = PoolMap()
    if name not in found.pools:
        raise Pool.DoesNotExist
    naming = pools.named_by().get(name, {})
    queues = paged(request, sorted(filter(actor.sees, {*naming, *_queues_in(name)} - {""})))
    quota = QuotaView(actor, queues=queues.rows)
    every = table(actor, quota, found)
    [row] = (each for each in every["pool_rows"] if each.pool.name == name)
    lines = rows.of_queues(actor, quota, queues.rows)["queues"]
    limited = [each for line in lines for each in (*line.capacity, *line.share.guarantee)]
    columns = resources.in_order({*every["pool_columns"], *_plain_in(name, limited)})
    context = {
        **row._asdict(),
        "members": [(found.clusters[each], found.matching(each)[1:]) for each in row.clusters],
        "resources": resources.in_order({*columns, *row.used, *_plain_in(name, quota.settings.limits)}),
        "columns": [(each, f"{each}{AT}{name}") for each in columns],
        "queues": [(line, _preference(line, name)) for line in lines],
        "page": queues,
    }
    return render(request, "pools/detail.html", context)


def _queues_in(pool: str) -> list[str]:
    """Those with work that is charged in it, or waits for it."""
    totals = QueueStatus.objects.values_list("name", "used", "wanted")
    return [name for name, used, wanted in totals if pool in map(pool_of, (*used, *wanted))]


def _plain_in(pool: str, names: Iterable[str]) -> list[str]:
    return [resource_of(name) for name in names if pool_of(name) == pool]


def _preference(line: rows.QueueRow, pool: str) -> str:
    listed = line.queue.pools
    return f"choice {listed.index(pool) + 1} of {len(listed)}" if pool in listed else ""
