"""What operators configure. Write these through `queues.services`, which tells the leader."""

from django.db import models

from queues.core.objects import kinds, selectors
from queues.core.quota import pools, queues, resources
from queues.core.quota.resources import Resources
from queues.core.sizing import rules
from queues.models.observed import FederationStatus
from queues.models.singleton import Singleton


class Limited(models.Model):
    # Quantity strings, which keep every digit on any database.
    capacity = models.JSONField(default=dict, blank=True)
    # Rises with each edit, so that a second editor can be told of the first.
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        abstract = True

    @property
    def limits(self) -> Resources:
        return resources.read_capacity(self.capacity)


class Queue(Limited):
    name = models.CharField(max_length=63, unique=True)
    priority = models.IntegerField(default=0)
    namespaces = models.JSONField(default=list, blank=True)
    max_priority = models.IntegerField(null=True, blank=True)
    backfill_seconds = models.PositiveIntegerField(default=600)
    order = models.CharField(max_length=100, default="priority")
    weight = models.PositiveIntegerField(default=1)
    start_timeout_seconds = models.PositiveIntegerField(null=True, blank=True)
    max_attempts = models.PositiveIntegerField(default=3, db_default=3)
    max_runtime_seconds = models.PositiveIntegerField(null=True, blank=True)
    # Another queue's name. Empty directly below the federation.
    parent = models.CharField(max_length=63, blank=True, default="", db_default="")
    # Quantity strings, as in `capacity`.
    guarantee = models.JSONField(default=dict, blank=True, db_default={})
    preemptible = models.CharField(max_length=8, default="jobs", db_default="jobs")
    preempt_lower_priority = models.BooleanField(default=False, db_default=False)
    min_runtime_seconds = models.PositiveIntegerField(default=0, db_default=0)
    elastic = models.BooleanField(default=False, db_default=False)
    # Names, in order of preference.
    pools = models.JSONField(default=list, blank=True, db_default=[])

    class Meta:
        ordering = ["-priority", "name"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def parents(cls) -> dict[str, str]:
        """By name, the parent of each queue that has one."""
        return dict(cls.objects.exclude(parent="").order_by().values_list("name", "parent"))

    @classmethod
    def leaves(cls) -> "models.QuerySet[Queue]":
        """The queues that can hold work."""
        return cls.objects.exclude(name__in=cls.objects.exclude(parent="").values("parent"))

    def as_core(self, *, held: bool) -> queues.Queue:
        return queues.Queue(
            name=self.name,
            priority=self.priority,
            capacity=self.limits,
            namespaces=tuple(self.namespaces),
            max_priority=self.max_priority,
            held=held,
            backfill_seconds=self.backfill_seconds,
            order=self.order,
            weight=self.weight,
            start_timeout_seconds=self.start_timeout_seconds,
            max_attempts=self.max_attempts,
            max_runtime_seconds=self.max_runtime_seconds,
            parent=self.parent or None,
            guarantee=resources.read(self.guarantee),
            preemptible=self.preemptible,
            preempt_lower_priority=self.preempt_lower_priority,
            min_runtime_seconds=self.min_runtime_seconds,
            elastic=self.elastic,
            pools=tuple(self.pools),
        )


class Federation(Singleton, Limited):
    follow_clusters = models.BooleanField(default=False)
    order = models.CharField(max_length=100, default="round-robin")
    # How fast the order usage-share forgets.
    usage_half_life_seconds = models.PositiveIntegerField(default=7 * 86400, db_default=7 * 86400)
    # The leader polls these two. Every edit raises the first, and beat raises the second.
    revision = models.BigIntegerField(default=0, editable=False)
    resyncs = models.BigIntegerField(default=0, editable=False)

    class Meta:
        verbose_name_plural = "federation"

    def as_core(self, *, held: bool, status: FederationStatus) -> queues.Federation:
        """With `follow_clusters`, a resource that is given no capacity gets what the clusters have for us."""
        ours = {name: max(n, 0) for name, n in resources.left(status.offered, status.unmanaged).items()}
        size = {**ours, **self.limits}
        return queues.Federation(
            size if self.follow_clusters else self.limits,
            held,
            self.order,
            size,
            half_life=self.usage_half_life_seconds,
        )


class Pool(models.Model):
    name = models.CharField(max_length=63, unique=True)
    # Over the clusters' labels, as `kubectl -l` takes it.
    selector = models.CharField(max_length=1000)
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def names(cls) -> list[str]:
        return sorted(cls.objects.values_list("name", flat=True))

    def as_core(self) -> pools.Pool:
        return pools.Pool(self.name, selectors.parse(self.selector))


class KindRule(models.Model):
    kind = models.CharField(max_length=320, unique=True)
    workload = models.BooleanField(null=True, blank=True)
    ended_conditions = models.JSONField(default=list, blank=True)
    ended_path = models.CharField(max_length=200, blank=True)
    ended_values = models.JSONField(default=list, blank=True)
    # Where its pod templates and counts are. See `queues.core.sizing.rules`.
    size = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["kind"]

    def __str__(self) -> str:
        return self.kind

    def as_core(self) -> kinds.Rule:
        ending = kinds.Ending(tuple(self.ended_conditions), self.ended_path, tuple(self.ended_values))
        size = rules.parse(self.size) if self.size else None
        return kinds.Rule(self.workload, ending if ending.conditions or ending.values else None, size)
