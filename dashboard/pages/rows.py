"""What the tables of queues and workloads show, read in a fixed number of queries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.core.quota.tree import QuotaScope
from queues.models import Hold, Override, Queue, QueueStatus, Workload
from queues.services import holds
from queues.services.access import Actor
from queues.services.forecast.outlook import Outlook, outlooks
from queues.services.queries.quota_view import QuotaView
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
    # The resources that it limits and the table has no column for.
    others: list[str]

    @property
    def is_full(self) -> bool:
        return bool(self.status.head) and not self.status.has_room

    @property
    def is_over(self) -> bool:
        return bool(QuotaScope(self.queue.name, self.capacity, self.status.used).over())


def filtered(filters: Any) -> QuerySet[Any]:
    """The matching rows. An invalid filter matches none, as ignoring it would show rows not asked for."""
    found: QuerySet[Any] = filters.qs if filters.is_valid() else filters.queryset.none()
    return found


def of_workloads(actor: Actor, workloads: Sequence[Workload]) -> list[WorkloadRow]:
    quota, ahead = QuotaView(actor, workloads), outlooks(actor, workloads)
    asked = release_requests.standing(workloads)
    return [
        WorkloadRow(
            each, quota.message(each), ahead.get(each.key), asked.get(each.key), actor.manages(each.home)
        )
        for each in workloads
    ]


def of_queues(queues: Sequence[Queue]) -> dict[str, Any]:
    """The context of queues/table.html."""
    names = [queue.name for queue in queues]
    statuses, held = QueueStatus.objects.in_bulk(names), holds.on(Hold.Scope.QUEUE, names)
    limits = {queue.name: queue.limits for queue in queues}
    columns = resource_columns(limits.values(), (status.used for status in statuses.values()))
    rows = [
        QueueRow(
            queue,
            limits[name],
            statuses.get(name) or QueueStatus(),
            held.get(name),
            resources.in_order(limits[name].keys() - columns),
        )
        for name, queue in zip(names, queues, strict=True)
    ]
    return {"queues": rows, "columns": columns, "has_others": any(row.others for row in rows)}


def resource_columns(limits: Iterable[Resources], amounts: Iterable[Resources] = ()) -> list[str]:
    """The resources most often limited, then those most often used. Pods never get a column."""
    limited = Counter(name for each in limits for name in each)
    used = Counter(name for each in amounts for name in each)
    names = resources.in_order({"cpu", "memory", *limited, *used} - {"pods"})
    return resources.in_order(
        sorted(names, key=lambda name: (-limited[name], -used[name]))[:RESOURCE_COLUMNS]
    )
