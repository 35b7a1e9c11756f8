"""Where a waiting workload stands in line, and when it is likely to go. `forecaster` keeps these fresh."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db.models import Case, F, OrderBy, OuterRef, QuerySet, Subquery, When

from queues.core.admission.reasons import Reason, State
from queues.core.forecast import prospects
from queues.core.forecast.prospects import Basis, Prospect
from queues.models import Workload
from queues.models import forecast as stored
from queues.services.access import Actor
from queues.services.forecast.snapshot import JOIN_LATER
from queues.services.workloads.release_requests import IN_LINE

# A workload's overall position, to order by. Null where `outlooks` would give none.
POSITION = Case(
    When(
        state=State.PENDING,
        reason__in=IN_LINE,
        prospect__since=F("since"),
        prospect__queue=F("queue"),
        then="prospect__position",
    )
)
# By reason, for a workload that no replay has given a prospect.
_BASES: dict[str, Basis] = {
    **dict.fromkeys((*IN_LINE, Reason.BLOCKED_BY_SERVICES), Basis.NOT_YET),
    Reason.RELEASING: Basis.NOW,
    Reason.CANNOT_BORROW: Basis.PROMISED,
    Reason.BACKOFF: Basis.RETRY,
    Reason.AWAITING_DEPENDENCY: Basis.DEPENDENCY,
    Reason.DEPENDENCY_FAILED: Basis.DEPENDENCY,
    Reason.NO_CLUSTER: Basis.NO_CLUSTER,
    Reason.TIME_LIMIT: Basis.OUT_OF_TIME,
}


@dataclass(frozen=True, slots=True)
class Eta:
    """An expected release. The three times are all set or all None, and `basis` explains either in words."""

    earliest: datetime | None
    likely: datetime | None
    latest: datetime | None
    basis: str
    # A value of `queues.core.forecast.prospects.Basis`.
    code: str
    # The key of the workload that `basis` names, if it names one.
    holder: str = ""


@dataclass(frozen=True, slots=True)
class Outlook:
    """Positions count from 1. They are None if the workload is not in line, or no forecast has reached it yet."""

    position: int | None
    queue_position: int | None
    eta: Eta
    as_of: datetime | None = None


def outlooks(actor: Actor, workloads: Iterable[Workload]) -> dict[str, Outlook]:
    """The outlook of each pending workload that the actor may see, by key, in two queries at most."""
    pending = {
        each.key: each
        for each in workloads
        if each.state == State.PENDING and actor.sees_work(each.key, each.home)
    }
    rows = {
        row.pk: row
        for row in stored.Prospect.objects.filter(pk__in=pending)
        if _applies(row, pending[row.pk])
    }
    holders = {row.holder for row in rows.values() if row.holder}
    if actor.limited:
        holders = set(actor.workloads().filter(key__in=holders).values_list("key", flat=True))
    found = {}
    for key, workload in pending.items():
        if row := rows.get(key):
            prospect = Prospect._make(getattr(row, name) for name in Prospect._fields)
            if workload.reason not in IN_LINE:
                prospect = prospect._replace(position=None, queue_position=None)
            found[key] = outlook_of(actor, prospect, row.made, sees_holder=row.holder in holders)
        else:
            found[key] = outlook_of(actor, without_prospect(workload.reason), None, sees_holder=False)
    return found


def line(actor: Actor, *queues: str) -> QuerySet[Workload]:
    """These queues' pending workloads in release order. Those with no position come last."""
    pending = actor.workloads().filter(home__in=queues, state=State.PENDING)
    return pending.order_by(POSITION.asc(nulls_last=True), "-priority", "since", "key")


def keys_by_position(rows: QuerySet[Any]) -> QuerySet[Any] | None:
    """For rows ordered by `POSITION`, the keys of those with a position, read in index order. Else None."""
    first = next(iter(rows.query.order_by), None)
    if not isinstance(first, OrderBy) or first.expression != POSITION:
        return None
    same_wait = {"pk": OuterRef("pk"), "since": OuterRef("since"), "queue": OuterRef("queue")}
    in_line = rows.filter(state=State.PENDING, reason__in=IN_LINE, **same_wait)
    sign = "-" if first.descending else ""
    # A subquery, because PostgreSQL would turn EXISTS into a join of the two whole tables.
    joined = stored.Prospect.objects.alias(row=Subquery(in_line.order_by().values("pk")))
    placed = joined.filter(row__isnull=False, position__isnull=False)
    return placed.order_by(f"{sign}position", f"{sign}pk").values("pk")


def outlook_of(actor: Actor, prospect: Prospect, made: float | None, *, sees_holder: bool) -> Outlook:
    holder = prospect.holder if sees_holder else ""
    name = holder or (prospect.holder and "a workload in another queue")
    # A stored time may have passed while the workload still waits, so show the present instead.
    now = time.time()
    earliest, likely, latest = (
        _moment(at and max(at, now)) for at in (prospect.earliest, prospect.likely, prospect.latest)
    )
    eta = Eta(earliest, likely, latest, prospects.word(prospect.basis, name), str(prospect.basis), holder)
    # The overall position would tell a limited actor how much waits in other queues.
    position = None if actor.limited else prospect.position
    return Outlook(position, prospect.queue_position, eta, _moment(made))


def _applies(row: stored.Prospect, workload: Workload) -> bool:
    if (row.since, row.queue) != (workload.since, workload.queue):
        return False
    # A workload keeps its `since` as it leaves the line and joins it, so the position tells which this was made for.
    if workload.reason in JOIN_LATER:
        return row.position is None
    if row.basis in (Basis.NO_END, Basis.PROMISED, Basis.NO_MORE):
        return workload.reason in (*IN_LINE, Reason.BLOCKED_BY_SERVICES, Reason.CANNOT_BORROW)
    # A job that services keep out is released in a replay only if it can preempt them.
    return workload.reason in (*IN_LINE, Reason.BLOCKED_BY_SERVICES) and row.position is not None


def without_prospect(reason: str) -> Prospect:
    return Prospect(_BASES.get(reason, Basis.NOT_IN_LINE))


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(round(seconds), UTC)
