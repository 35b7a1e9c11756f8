"""Deleting old history, and the holds and overrides of workloads that no longer exist."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from queues.models import Event, FederationStatus, Hold, Override, Run, Workload
from queues.models.dependencies import SeenSteps

# Small enough that the leader never waits long for SQLite's one write lock.
BATCH = 500
# Holds and overrides outlive their binding this long, since replacing a policy can remove it for a while.
KEEP_DECISIONS = timedelta(days=7)


def prune() -> None:
    now = timezone.now()
    horizon = now - timedelta(days=settings.KQ.history_days)
    delete_in_batches(Event.objects.filter(at__lt=horizon))
    delete_in_batches(Run.objects.filter(ended__lt=horizon))
    if rows_are_complete():
        present, old = Workload.objects.values("uid"), now - KEEP_DECISIONS
        delete_in_batches(Override.objects.filter(changed__lt=old).exclude(uid__in=present))
        delete_in_batches(SeenSteps.objects.filter(changed__lt=old).exclude(uid__in=present))
        holds = Hold.objects.filter(scope=Hold.Scope.WORKLOAD, since__lt=old)
        delete_in_batches(holds.exclude(target__in=present))
    if connection.vendor == "sqlite":
        # SQLite gathers no statistics by itself, and without them picks the wrong index for some lists.
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA analysis_limit=1000")
            cursor.execute("ANALYZE")


def rows_are_complete() -> bool:
    """Whether a missing workload row means that the workload is gone, and not that rows are being rebuilt."""
    status = FederationStatus.load()
    return status.is_current and Workload.objects.count() >= status.workloads


def delete_in_batches(rows: QuerySet[Any]) -> None:
    while keys := list(rows.order_by().values_list("pk", flat=True)[:BATCH]):
        rows.filter(pk__in=keys).delete()
