"""The list of queues, and a queue's page."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.pages import rounds, rows
from dashboard.pages.charts import Charts
from dashboard.pages.editing import as_typed
from dashboard.pages.frame import frame_of, shared_page
from dashboard.pages.paging import paged
from queues.api.framework.filters import QueueFilter
from queues.core.admission.reasons import Flag, Reason, State
from queues.core.quota import pools, resources
from queues.core.quota.resources import Resources
from queues.models import Hold, Queue, QueueStatus, Workload
from queues.models.observed import RUNNING
from queues.services.access import Actor
from queues.services.forecast import outlook
from queues.services.history import samples
from queues.services.queries import attention, lineage
from queues.services.queries.quota_view import QuotaView

SHOWN = 12
TOP_USERS = 6


class User(NamedTuple):
    namespace: str
    workloads: int
    used: Resources
    # Of the resource that it has the largest part of.
    percent: int


def _borrowing(_: Actor, quota: QuotaView) -> list[str]:
    return [scope.name for scope in quota.federation.subtree() if scope.borrowed()]


def _held(*_: object) -> Iterable[str]:
    return lineage.below(Hold.objects.filter(scope=Hold.Scope.QUEUE).values_list("target", flat=True))


# The names of the queues that each tab of the list shows.
TABS: dict[str, Callable[[Actor, QuotaView], Iterable[Any]]] = {
    "full": lambda *_: QueueStatus.objects.filter(has_room=False).exclude(head="").values("name"),
    "over": attention.over_capacity,
    "held": _held,
    "borrowing": _borrowing,
    "overdue": attention.overdue,
}
# These are offered only while some queue has a guarantee.
SHARING_TABS = ("borrowing", "overdue")


@shared_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    queues, show = actor.queues(), request.GET.get("show", "")
    if show and show not in TABS:
        raise ValidationError(f"The filter show is one of {', '.join(TABS)}.")
    if show:
        queues = queues.filter(name__in=TABS[show](actor, rounds.quota(request, actor)))
    filters = QueueFilter(request.GET, queues)
    matching = rows.filtered(filters)
    is_sorted = bool(request.GET.get("ordering"))
    found = paged(
        request,
        list(matching.values_list("name", flat=True)) if is_sorted else lineage.in_tree_order(matching),
    )
    quota = rounds.quota(request, actor, queues=found.rows)
    context = {
        "filters": filters,
        "page": found,
        "tabs": ["", *(tab for tab in TABS if quota.tree.guaranteed or tab not in SHARING_TABS)],
        "show": show,
        "federation_hold": quota.holds.get(""),
    }
    return render(request, "queues/list.html", context | rows.of_queues(actor, quota, found.rows))


@shared_page
def detail(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    queue = actor.queues().get(name=name)
    below, now = lineage.below([name]), timezone.now()
    waiting = list(outlook.line(actor, *below)[:SHOWN])
    quota = rounds.quota(request, actor, waiting, [name])
    if name not in quota.queues:
        raise Queue.DoesNotExist
    [row] = rows.of_queues(actor, quota, [name])["queues"]
    asked = request.GET.get("period") or "hour"
    period = samples.PERIODS.get(asked, samples.PERIODS["hour"])
    series = samples.series(row.status, period, now, current=frame_of(request).is_current)
    elsewhere = frame_of(request).status.counts.get(Flag.CHARGED_ELSEWHERE)
    own = actor.workloads().filter(home__in=below)
    active = own.filter(RUNNING | Q(state=State.RELEASED))
    line = rows.of_workloads(actor, waiting, quota)
    context = {
        **row._asdict(),
        "row": row,
        "federation_hold": quota.holds.get(""),
        # The count reads every row, so it is made only while the totals show some such work.
        "strays": elsewhere and actor.workloads().filter(routed_queue=name).count(),
        # A newer forecast can land between the two reads.
        "line": line if row.is_parent else sorted(line, key=_place),
        "running": active.order_by("since")[:SHOWN],
        "users": _top_users(own, row.capacity or pools.plain(row.status.used)),
        "typed": as_typed(queue, [])["capacity"],
        "allowed_pools": quota.allowed_pools(name),
        "periods": list(samples.PERIODS),
        "period": asked,
        "charts": Charts(series, period, now, row.capacity) if len(series) > 1 else None,
        "events": actor.events().filter(queue=name, workload="")[:5],
    }
    if row.is_parent:
        found = paged(request, lineage.in_tree_order(actor.queues().filter(name__in=below - {name})), SHOWN)
        context |= {"page": found, **rows.of_queues(actor, quota, found.rows, under=name)}
    return render(request, "queues/detail.html", context | _sharing(quota, row))


def _place(row: rows.WorkloadRow) -> float:
    return (row.outlook and row.outlook.queue_position) or math.inf


def _sharing(quota: QuotaView, row: rows.QueueRow) -> dict[str, Any]:
    queue, contested = row.queue, quota.scope(row.queue.name).contested
    typed = resources.read(queue.guarantee)
    return {
        "shares": contested or queue.preempt_lower_priority or queue.elastic,
        "scaled_down": {name: typed[name] for name in typed if name in quota.tree.oversold},
        "uncontested": resources.in_order(typed.keys() - contested),
    }


def _top_users(own: QuerySet[Workload], room: Resources) -> list[User]:
    """Workloads of one size are counted by the database, so few rows come back."""
    charged = own.filter(
        Q(state__in=(State.RELEASED, State.RUNNING))
        | Q(Q(placed_replicas__gt=0) | Q(reason=Reason.STOPPING), state=State.PENDING)
    )
    used: dict[str, dict[str, int]] = defaultdict(dict)
    counts: Counter[str] = Counter()
    sizes = charged.exclude(charged={}).values_list("namespace", "charged")
    for namespace, amount, count in sizes.annotate(Count("key")):
        resources.add_into(used[namespace], amount, count)
        counts[namespace] += count
    users = [User(name, counts[name], amount, _percent(amount, room)) for name, amount in used.items()]
    return sorted(users, key=lambda user: (-user.percent, user.namespace))[:TOP_USERS]


def _percent(amount: Resources, room: Resources) -> int:
    return max((round(100 * amount.get(name, 0) / size) for name, size in room.items() if size), default=0)
