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

from dashboard.pages import rows
from dashboard.pages.charts import Charts
from dashboard.pages.editing import as_typed
from dashboard.pages.frame import frame_of, page
from dashboard.pages.paging import paged
from queues.api.framework.filters import QueueFilter
from queues.core.admission.reasons import Flag, Reason, State
from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.models import Hold, QueueStatus, Workload
from queues.models.observed import RUNNING
from queues.services.access import Actor
from queues.services.forecast import outlook
from queues.services.history import samples
from queues.services.queries import attention

SHOWN = 12
TOP_USERS = 6


class User(NamedTuple):
    namespace: str
    workloads: int
    used: Resources
    # Of the resource that it has the largest part of.
    percent: int


# The names of the queues that each tab of the list shows.
TABS: dict[str, Callable[[Actor], Iterable[Any]]] = {
    "full": lambda _: QueueStatus.objects.filter(has_room=False).exclude(head="").values("name"),
    "over": attention.over_capacity,
    "held": lambda _: Hold.objects.filter(scope=Hold.Scope.QUEUE).values("target"),
}


@page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    queues, show = actor.queues(), request.GET.get("show", "")
    if show and show not in TABS:
        raise ValidationError(f"The filter show is one of {', '.join(TABS)}.")
    filters = QueueFilter(request.GET, queues.filter(name__in=TABS[show](actor)) if show else queues)
    found = paged(request, rows.filtered(filters))
    context = {
        "filters": filters,
        "page": found,
        "tabs": ["", *TABS],
        "show": show,
        "federation_hold": _federation_hold(),
    }
    return render(request, "queues/list.html", context | rows.of_queues(found.rows))


@page
def detail(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    queue = actor.queues().get(name=name)
    [row] = rows.of_queues([queue])["queues"]
    row.status.name, now = name, timezone.now()
    asked = request.GET.get("period") or "hour"
    period = samples.PERIODS.get(asked, samples.PERIODS["hour"])
    series = samples.series(row.status, period, now, current=frame_of(request).is_current)
    elsewhere = frame_of(request).status.counts.get(Flag.CHARGED_ELSEWHERE)
    own = actor.workloads().filter(home=name)
    active = own.filter(RUNNING | Q(state=State.RELEASED))
    line = rows.of_workloads(actor, list(outlook.line(actor, name)[:SHOWN]))
    context = {
        **row._asdict(),
        "row": row,
        "federation_hold": _federation_hold(),
        # The count reads every row, so it is made only while the totals show some such work.
        "strays": elsewhere and actor.workloads().filter(routed_queue=name).count(),
        # A newer forecast can land between the two reads.
        "line": sorted(line, key=lambda each: (each.outlook and each.outlook.queue_position) or math.inf),
        "running": active.order_by("since")[:SHOWN],
        "users": _top_users(own, row.capacity or row.status.used),
        "typed": as_typed(queue, [])["capacity"],
        "periods": list(samples.PERIODS),
        "period": asked,
        "charts": Charts(series, period, now, row.capacity) if len(series) > 1 else None,
        "events": actor.events().filter(queue=name, workload="")[:5],
    }
    return render(request, "queues/detail.html", context)


def _federation_hold() -> Hold | None:
    return Hold.objects.filter(scope=Hold.Scope.FEDERATION).first()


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
