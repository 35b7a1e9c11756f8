"""Who used what, and its prices. Times are milliseconds since the epoch, so that sums of them are exact.

The leader writes intervals, job events, queue terms and gaps. A periodic task adds them to the daily sums, which
are kept for good. Names are stored as text, so deleting a queue, a pool or a namespace changes nothing here.
"""

from django.db import models

from queues.models.singleton import Singleton


class Price(models.Model):
    """In force from `since` until the next price of the same resource and pool."""

    resource = models.CharField(max_length=253)
    # Empty for every cluster whose pool has no price of its own.
    pool = models.CharField(max_length=63, blank=True, default="")
    # A decimal number, as text, which keeps every digit on any database.
    per_hour = models.CharField(max_length=32)
    since = models.DateTimeField()

    class Meta:
        ordering = ["resource", "pool", "since"]
        constraints = [
            models.UniqueConstraint(fields=["resource", "pool", "since"], name="one_price_at_a_time")
        ]

    def __str__(self) -> str:
        return f"{self.resource} in {self.pool}" if self.pool else self.resource


class Attributed(models.Model):
    """What a report can group by."""

    id = models.CharField(max_length=32, primary_key=True)
    queue = models.CharField(max_length=253)
    namespace = models.CharField(max_length=63)
    pool = models.CharField(max_length=63, blank=True)
    # The workload's values for `KQ_USAGE_LABELS`.
    labels = models.JSONField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.id


class UsageInterval(Attributed):
    """A stretch of time in which one workload was charged one amount in one pool."""

    workload = models.CharField(max_length=320)
    binding_uid = models.CharField(max_length=253)
    amount = models.JSONField()
    start = models.BigIntegerField()
    end = models.BigIntegerField(null=True)
    # See `queues.core.usage.records` for these two.
    ending = models.CharField(max_length=16, blank=True)
    readiness = models.CharField(max_length=8, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["end", "start"], name="usage_by_end"),
            models.Index(fields=["readiness"], name="usage_not_ready", condition=models.Q(readiness__gt="")),
        ]


class UsageEvent(Attributed):
    """A job's release, preemption or end. Unlike an `Event`, it is kept as long as the intervals."""

    workload = models.CharField(max_length=320)
    at = models.BigIntegerField(db_index=True)
    what = models.CharField(max_length=16)
    # For a release: the seconds that it waited.
    waited = models.FloatField(null=True)


class UsageTerms(models.Model):
    """A queue's ancestors and guarantee over a stretch of time. A queue that has neither has no row."""

    id = models.CharField(max_length=32, primary_key=True)
    queue = models.CharField(max_length=253)
    # From the top of the tree down to its parent.
    parents = models.JSONField()
    guarantee = models.JSONField()
    # The resources of which use above the guarantee is borrowed.
    contested = models.JSONField()
    start = models.BigIntegerField()
    end = models.BigIntegerField(null=True, db_index=True)

    class Meta:
        verbose_name_plural = "usage terms"

    def __str__(self) -> str:
        return self.id


class UsageGap(models.Model):
    """A stretch of time that no leader watched. All use within it is estimated."""

    start = models.BigIntegerField(primary_key=True)
    end = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"{self.start} to {self.end}"


class UsageSeries(Attributed):
    """One combination of all that a report can group by."""

    parents = models.JSONField()
    # The sums of all its days, which the counters in the metrics start from.
    totals = models.JSONField()

    class Meta:
        verbose_name_plural = "usage series"


class UsageDay(models.Model):
    """The sums of one series over one UTC day. See `queues.core.usage.days`."""

    # Days since the epoch.
    day = models.IntegerField()
    series = models.ForeignKey(UsageSeries, models.CASCADE, db_index=False)
    totals = models.JSONField()
    waits = models.JSONField()
    # The same sums for each quarter of an hour, compressed.
    quarters = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["day", "series"], name="one_sum_per_day")]

    def __str__(self) -> str:
        return f"{self.series_id} on day {self.day}"


class UsageProgress(Singleton):
    """How far the periodic tasks have come. `FederationStatus.usage_until` says how far the leader has."""

    # The daily sums hold all before this, which is on a quarter of an hour.
    summed_until = models.BigIntegerField(null=True)
    # Intervals and job events before this may have been deleted.
    pruned_until = models.BigIntegerField(default=0)
    # The demo made up all usage before this.
    made_up_until = models.BigIntegerField(null=True)
    # By queue, its recent use as of `recent_at`, faded with `recent_half_life`. See `queues.core.usage.fading`.
    recent = models.JSONField(default=dict)
    recent_at = models.BigIntegerField(null=True)
    recent_half_life = models.PositiveIntegerField(null=True)

    class Meta:
        verbose_name_plural = "usage progress"
