"""What the tables of queues and workloads show, read in a fixed number of queries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from queues.core.quota import pools, resources
from queues.core.quota.resources import Resources
from queues.models import Hold, Override, Queue, QueueStatus, Workload
from queues.services.access import Actor
from queues.services.forecast.outlook import Outlook, outlooks
from queues.services.queries.quota_view import QuotaView, Share
from queues.services.workloads import release_requests

RESOURCE_COLUMNS = 3


class WorkloadRow(NamedTuple):
    workload: Workload
    message: str
    outlook: Outlook | None
    release_request: Override | None
    # Whether the reader may act on it.
    managed: bool


class QueueRow(NamedTuple):
    queue: Queue
    capacity: Resources
    status: QueueStatus
    hold: Hold | None
    hold_above: Hold | None
    share: Share
    # The ancestors that the reader may see, from the top down, and how many of them head it in the table.
    path: list[str]
    depth: int
    is_parent: bool
    is_over: bool
    # The resources that it limits and the table has no column for.
    others: list[str]

    @property
    def is_full(self) -> bool:
        return bool(self.status.head) and not self.status.has_room


def filtered(filters: Any) -> QuerySet[Any]:
    """The matching rows. An invalid filter matches none, as ignoring it would show rows not asked for."""
    found: QuerySet[Any] = filters.qs if filters.is_valid() else filters.queryset.none()
    return found


def of_workloads(
    actor: Actor, workloads: Sequence[Workload], quota: QuotaView | None = None
) -> list[WorkloadRow]:
    """`quota` is a view that was already read for these workloads."""
    quota, ahead = quota or QuotaView(actor, workloads), outlooks(actor, workloads)
    asked = release_requests.standing(workloads)
    return [
        WorkloadRow(
            each, quota.message(each), ahead.get(each.key), asked.get(each.key), actor.manages(each.home)
        )
        for each in workloads
    ]


def of_queues(actor: Actor, quota: QuotaView, names: Sequence[str], under: str = "") -> dict[str, Any]:
    """The context of queues/table.html. A queue is indented under its parent, if that leads down to it.

    `under` is the ancestor of them all whose page this is.
    """
    queues = [quota.queues[name] for name in names if name in quota.queues]
    figures = [(quota.scope(each.name), quota.totals(each.name), quota.share(each.name)) for each in queues]
    limits = [{**share.guarantee, **scope.capacity} for scope, _, share in figures]
    columns = resource_columns(limits, (status.used for _, status, _ in figures))
    rows: list[QueueRow] = []
    above: list[str] = []
    for queue, (scope, status, share), limited in zip(queues, figures, limits, strict=True):
        above = above[: above.index(queue.parent) + 1] if queue.parent in above else []
        path = [name for name in quota.ancestors(queue.name) if actor.sees(name)]
        row = QueueRow(
            queue=queue,
            capacity=scope.capacity,
            status=status,
            hold=quota.holds.get(queue.name),
            hold_above=quota.covering_hold(queue.name),
            share=share,
            path=path[path.index(under) + 1 :] if under in path else path,
            depth=len(above),
            is_parent=bool(scope.children),
            is_over=bool(scope.over()),
            others=resources.in_order(limited.keys() - columns),
        )
        rows.append(row)
        above.append(queue.name)
    return {
        "queues": rows,
        "columns": columns,
        "has_others": any(row.others for row in rows),
        "has_guarantees": any(row.share.guarantee or row.share.borrowed for row in rows),
    }


def resource_columns(limits: Iterable[Resources], amounts: Iterable[Resources] = ()) -> list[str]:
    """The resources most often limited, then those most often used. Pods never get a column."""
    limited = Counter(name for each in limits for name in each)
    used = Counter(name for each in amounts for name in pools.plain(each))
    names = resources.in_order({"cpu", "memory", *limited, *used} - {"pods"})
    return resources.in_order(
        sorted(names, key=lambda name: (-limited[name], -used[name]))[:RESOURCE_COLUMNS]
    )
