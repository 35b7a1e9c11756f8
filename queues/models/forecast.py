"""Positions and forecasts. They can all be worked out again from the other tables."""

from django.db import models

from queues.models.observed import Workload
from queues.models.singleton import Singleton


class Prospect(models.Model):
    """`queues.core.forecast.prospects.Prospect`, stored. Times are seconds since the epoch, but for `since`."""

    # No constraint, so that the leader deletes workloads without a look at this table.
    workload = models.OneToOneField(
        Workload, models.DO_NOTHING, primary_key=True, db_column="workload", db_constraint=False
    )
    # The wait that this is about. Once the workload's own two differ, it is void.
    queue = models.CharField(max_length=253)
    since = models.DateTimeField()
    basis = models.CharField(max_length=32)
    position = models.IntegerField(null=True)
    queue_position = models.IntegerField(null=True)
    earliest = models.FloatField(null=True)
    likely = models.FloatField(null=True)
    latest = models.FloatField(null=True)
    holder = models.CharField(max_length=320, blank=True)
    made = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["position", "workload"], name="prospect_by_position")]

    def __str__(self) -> str:
        return str(self.pk)


class Forecaster(Singleton):
    """What the stored prospects rest on, and when they may next be worked out. Made on first use."""

    fingerprint = models.CharField(max_length=64, blank=True)
    # When a job is expected to have ended. If nothing has changed by then, it has overrun.
    good_until = models.FloatField(null=True)
    # Ahead of the clock while one is being made, and for a rest after it.
    not_before = models.FloatField(default=0)
