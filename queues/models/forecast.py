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
    # The workload's `queue` and `since` when this was made. If either has changed, this row no longer applies.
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
    """The inputs of the stored forecast, and when the next may be made. The row is created on first use."""

    fingerprint = models.CharField(max_length=64, blank=True)
    # When the first running job is expected to end. If nothing has changed by then, it has overrun.
    good_until = models.FloatField(null=True)
    # No worker starts a forecast before this time. It covers a forecast under way, and the pause after it.
    not_before = models.FloatField(default=0)
