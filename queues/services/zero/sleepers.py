"""What is known of the workloads that we have put to sleep, at zero or above it."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, OuterRef, QuerySet, Subquery

from queues.core.zero.status import Why, word_stranded, word_why
from queues.models import Workload
from queues.models.zero import Sleep
from queues.services.zero import records, stranded


class Sleeper(NamedTuple):
    method: str
    # What it slept down to.
    replicas: int
    wakes_to: int | None
    since: datetime
    why: Why
    why_text: str
    # A `Stranded` code, or empty.
    stranded: str
    stranded_text: str


def describe(workloads: Collection[Workload]) -> dict[str, Sleeper]:
    """By key, for those that are asleep, in one query."""
    saved = stranded.sleeps().filter(asleep=True).in_bulk([row.uid for row in workloads])
    return {row.key: _sleeper(row, saved[row.uid]) for row in workloads if row.uid in saved}


def _sleeper(row: Workload, saved: Sleep) -> Sleeper:
    why, cause = Why(saved.why), getattr(saved, "stranded", "")
    return Sleeper(
        method=saved.method,
        replicas=saved.sleep_replicas,
        wakes_to=records.known_count(row, saved),
        since=saved.changed,
        why=why,
        why_text=word_why(why, saved.who),
        stranded=cause,
        stranded_text=word_stranded(cause, why),
    )


def counts(workloads: QuerySet[Workload]) -> dict[tuple[str, ...], int]:
    """How many of them are asleep, by queue and method."""
    asleep = Sleep.objects.filter(asleep=True)
    rows = workloads.filter(uid__in=asleep.values("uid")).annotate(
        method=Subquery(asleep.filter(uid=OuterRef("uid")).values("method"))
    )
    found = rows.values_list("home", "method").annotate(Count("key"))
    return {(queue, method): count for queue, method, count in found}
