"""The leader's view of Karmada, for pages and the API. It can all be rebuilt from the bindings.

Amounts are JSON objects of integers, as `queues.core.quota.quantities` counts them. Beside its plain names, an amount
has those of the pools where it is: see `queues.core.quota.pools`.
"""

from collections.abc import Collection
from dataclasses import fields
from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from queues.core.admission.reasons import HELD_SCALE_UP, Flag, Reason, State
from queues.core.objects import clusters
from queues.core.objects.kinds import kind_id
from queues.core.objects.marks import StopCause
from queues.core.quota import pools, resources
from queues.core.quota.preemptibility import Traits
from queues.models.singleton import Singleton

# The leader reports every two seconds.
STALE_AFTER = timedelta(seconds=15)
# Workloads that run at their old size while their growth waits. Their state is pending, yet they run.
NOT_GROWING = (Reason.RELEASING, Reason.OWNER_SUSPENDED, Reason.STOPPING)
# Work that we stopped by its own suspend field stays placed, with no pods. Only a sleep leaves some running.
MAY_RUN = ("", StopCause.SLEEP)
_GROWING = models.Q(state=State.PENDING, placed_replicas__gt=0, stopped__in=MAY_RUN) & ~models.Q(
    reason__in=NOT_GROWING
)
_EDITED = models.Q(flags__contains=Flag.EDIT_HELD)
SCALE_UP_HELD = _GROWING & ~_EDITED
# A Job that waits to be resumed has a held edit and keeps its clusters, but runs nothing.
RUNS_WITH_EDIT_HELD = _GROWING & _EDITED & ~models.Q(charged={})
RUNNING = models.Q(state=State.RUNNING) | SCALE_UP_HELD | RUNS_WITH_EDIT_HELD
# What the totals count `RUNS_WITH_EDIT_HELD` under.
RUNNING_WITH_HELD_EDIT = "RunningWithHeldEdit"
# Counted in the totals: work that is held after a start that failed, as it is once its attempts are used up.
FAILED_TO_START = "FailedToStart"
FAILED_START = {"reason": Reason.WORKLOAD_HELD, "stopped": StopCause.NOT_STARTED}


class Workload(models.Model):
    key = models.CharField(max_length=320, primary_key=True)
    namespace = models.CharField(max_length=63)
    binding = models.CharField(max_length=253)
    binding_uid = models.CharField(max_length=253)
    uid = models.CharField(max_length=253, db_index=True)
    api_version = models.CharField(max_length=253)
    kind = models.CharField(max_length=253)
    name = models.CharField(max_length=253)
    # The workload's own, as `queues.core.objects.labels` writes them.
    labels = models.TextField(blank=True, default="", db_default="")
    # As namespace/name; the namespace of a ClusterPropagationPolicy is "-".
    policy = models.CharField(max_length=320, blank=True)
    # The two are equal, unless it asked for a queue that it cannot have: `home` is then its namespace's.
    queue = models.CharField(max_length=253)
    home = models.CharField(max_length=63)
    # Where new work like this would be routed today, if that is not the queue that it is charged to.
    routed_queue = models.CharField(max_length=253, blank=True, default="", db_default="")
    # What the workload itself asks for, before an override, the routing or a queue's `max_priority` apply.
    asked_queue = models.CharField(max_length=253, blank=True, default="", db_default="")
    asked_priority = models.IntegerField(null=True)
    priority = models.IntegerField()
    state = models.CharField(max_length=16, choices=[(each.value, each.value) for each in State])
    reason = models.CharField(
        max_length=32, blank=True, choices=[(each.value, each.value) for each in Reason]
    )
    detail = models.TextField(blank=True)
    # Its own annotation holds it, so no hold in our database needs to.
    held_by_annotation = models.BooleanField(default=False, db_default=False)
    # Separated by spaces.
    flags = models.CharField(max_length=200, blank=True)
    evidence = models.CharField(max_length=16, blank=True)
    service = models.BooleanField()
    # Its kind has a `scale` subresource, so it can be put to sleep.
    scalable = models.BooleanField(default=False, db_default=False)
    replicas = models.BigIntegerField()
    placed_replicas = models.BigIntegerField()
    demand = models.JSONField()
    charged = models.JSONField()
    wants = models.JSONField()
    # What one more replica costs, on all the clusters that would run it. At zero, with its worst case in each pool.
    replica_cost = models.JSONField()
    # Each is {"name", "replicas", "ended"}.
    clusters = models.JSONField()
    created = models.DateTimeField()
    # When it entered this state; for a pending workload, when its wait began.
    since = models.DateTimeField()
    released_at = models.DateTimeField(null=True)
    expected_runtime = models.FloatField(null=True)
    # At zero: the count that it had before, 0 if it was born there, or null if that was not seen.
    last_replicas = models.BigIntegerField(null=True)
    # At zero: it is known never to have been on a member, though it may have asked for replicas.
    never_placed = models.BooleanField(default=False, db_default=False)
    # Null if its kind does not report readiness.
    ready_replicas = models.BigIntegerField(null=True)
    # How many times it has been started: once, and once more after each stop.
    attempts = models.IntegerField(default=0, db_default=0)
    # Once it has finished: succeeded or failed.
    outcome = models.CharField(max_length=16, blank=True, default="", db_default="")
    # When its current run was placed. Null while it has none.
    placed_at = models.DateTimeField(null=True)
    # The seconds that its time limit leaves it, counted from `placed_at` while it runs. Null with no limit.
    runtime_left = models.FloatField(null=True)
    retry_at = models.DateTimeField(null=True)
    # From our stop until it is released again: the `StopCause`.
    stopped = models.CharField(max_length=16, blank=True, default="", db_default="")
    # While it is placed: the `StopMethod` that stopped it or would, or else why none does.
    stop_method = models.CharField(max_length=16, blank=True, default="", db_default="")
    stop_obstacle = models.TextField(blank=True, default="", db_default="")
    # It has no volume or progress on its clusters, or its owner accepts their loss, so it can resume elsewhere.
    movable = models.BooleanField(default=False, db_default=False)
    # `queues.core.quota.preemptibility.Traits`, without the fields that have their defaults.
    traits = models.JSONField(default=dict, db_default={})
    # The key of the workload that it gave room to, from the order to stop until its next release.
    preempted_by = models.CharField(max_length=320, blank=True, default="", db_default="")
    # The pool that we steered it into. Empty if it is not steered: `charged` says where any work is.
    pool = models.CharField(max_length=63, blank=True, default="", db_default="")
    # "after" has a [step, state, key] for each `queues.core.admission.dependencies.Link`. "dependents" has the keys
    # of the first workloads that name this one as a step, and "count" their number. Each is left out if empty.
    dependencies = models.JSONField(default=dict, db_default={})
    # What only a replay of the scheduler needs: see `queues.core.scheduler.stored`.
    scheduling = models.JSONField(default=dict, db_default={})
    # Of the other fields, so that a restart rewrites only the rows that differ.
    digest = models.BigIntegerField()

    class Meta:
        indexes = [
            # The columns after the key let a tab be sorted, searched and filtered without reading its rows.
            models.Index(
                fields=[
                    "state",
                    "since",
                    "key",
                    "name",
                    "queue",
                    "priority",
                    "reason",
                    "flags",
                    "placed_replicas",
                ],
                name="workload_by_state",
            ),
            models.Index(fields=["queue", "state", "since"]),
            models.Index(fields=["namespace", "state"]),
            models.Index(fields=["since", "key", "name", "queue"], name="workload_by_age"),
            models.Index(fields=["home", "state", "since"]),
            models.Index(fields=["policy", "key"], name="workload_by_policy"),
            models.Index(fields=["reason", "since", "key", "name", "priority"], name="workload_by_reason"),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def flag_list(self) -> list[str]:
        return self.flags.split()

    @property
    def pool_names(self) -> list[str]:
        """The pools that it is steered into, is charged in, or waits for room in."""
        return sorted({self.pool, *map(pools.pool_of, (*self.charged, *self.wants))} - {pools.NO_POOL})

    @property
    def time_limit_at(self) -> datetime | None:
        if self.placed_at is None or self.runtime_left is None:
            return None
        return self.placed_at + timedelta(seconds=self.runtime_left)

    @property
    def time_left(self) -> float | None:
        """The seconds that its time limit leaves it now."""
        if self.state == State.FINISHED:
            return None
        end = self.time_limit_at
        return max((end - timezone.now()).total_seconds(), 0) if end else self.runtime_left

    @property
    def core_traits(self) -> Traits:
        return Traits(**self.traits)

    @property
    def kind_id(self) -> str:
        return kind_id(self.api_version, self.kind)


class Totals(models.Model):
    """Sums over workloads, kept by the leader so that no page has to add rows up."""

    used = models.JSONField(default=dict)
    # The part of `used` that will not end by itself.
    service_usage = models.JSONField(default=dict, db_column="lasting")
    wanted = models.JSONField(default=dict)
    # Workloads by state, by reason and by flag, whose codes do not overlap; and by the other codes above.
    counts = models.JSONField(default=dict)

    class Meta:
        abstract = True

    @property
    def workloads(self) -> int:
        return sum(self.counts.get(state, 0) for state in State)

    @property
    def running(self) -> int:
        """How many match `RUNNING`."""
        return sum(
            self.counts.get(code, 0) for code in (State.RUNNING, HELD_SCALE_UP, RUNNING_WITH_HELD_EDIT)
        )


class QueueStatus(Totals):
    """There is a row only while some workload has this queue as its `home`."""

    name = models.CharField(max_length=253, primary_key=True)
    # The key of its first job in line, and whether the queue itself has room for any job in line.
    head = models.CharField(max_length=320, blank=True)
    has_room = models.BooleanField(default=False)
    # The part of `used` that cannot be preempted.
    fixed_usage = models.JSONField(default=dict, db_default={})
    # While its first job is within the queue's own guarantee: since when it has been first and entitled.
    entitled_since = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "queue statuses"

    def __str__(self) -> str:
        return self.name

    @classmethod
    def summed(cls, statuses: Collection["QueueStatus"], name: str = "") -> "QueueStatus":
        """Several queues as one. It is never stored."""
        sums = ("used", "service_usage", "fixed_usage", "wanted", "counts")
        return cls(
            name=name, **{key: resources.total(getattr(each, key) for each in statuses) for key in sums}
        )


class Namespace(Totals):
    """A managed namespace, or one whose work is still being let go."""

    name = models.CharField(max_length=63, primary_key=True)
    managed = models.BooleanField(default=True)
    # Whether a worker that was not just observing has managed it, so that its work must be let go afterwards.
    owned = models.BooleanField(default=False)
    passes_scale_ups = models.BooleanField(default=False)
    # The most of each resource that it has used since it became managed.
    peak = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.name


class FederationStatus(Singleton, Totals):
    # The last time that our view was known to be current. Null until the first full list.
    synced_at = models.DateTimeField(null=True)
    # Set at the first full list, which is when a lost database is noticed.
    has_listed = models.BooleanField(default=False)
    sync_error = models.TextField(blank=True)
    clusters_read = models.BooleanField(default=False)
    clusters_error = models.TextField(blank=True)
    # What the usable clusters offer, and what is placed on them from namespaces that we do not manage.
    offered = models.JSONField(default=dict)
    unmanaged = models.JSONField(default=dict, db_default={})
    # Null while the registration cannot be read.
    gate_registered = models.BooleanField(null=True)
    gate_all_kinds = models.BooleanField(default=False)
    gate_keeps_empty = models.BooleanField(default=False)
    observe_only = models.BooleanField(default=False)
    # The error of each order plugin that has failed, by name.
    plugin_faults = models.JSONField(default=dict)
    # The kinds that have been slow to read lately, and how many workloads of each are still unread.
    slow_kinds = models.JSONField(default=dict, db_default={})
    # Rises whenever workload rows are written, so that a reader can tell without looking at them.
    row_changes = models.BigIntegerField(default=0)
    # The last revision of the settings that these figures reflect.
    revision = models.BigIntegerField(default=0)
    # In milliseconds since the epoch. Usage is recorded up to here, and no leader will change what came before.
    usage_until = models.BigIntegerField(null=True)

    class Meta:
        verbose_name_plural = "federation status"

    @property
    def is_current(self) -> bool:
        return (
            self.synced_at is not None
            and not self.sync_error
            and timezone.now() - self.synced_at < STALE_AFTER
        )


class Cluster(models.Model):
    """The last Cluster list, kept so that a restart does not need that API. See `queues.core.objects.clusters`."""

    name = models.CharField(max_length=253, primary_key=True)
    ready = models.BooleanField()
    terminating = models.BooleanField()
    allocatable = models.JSONField()
    labels = models.JSONField()
    topology = models.JSONField()
    taints = models.JSONField()
    nodes = models.PositiveIntegerField(null=True)
    ready_nodes = models.PositiveIntegerField(null=True)
    apis = models.JSONField(null=True)
    # What managed workloads have placed on it, by queue.
    placed = models.JSONField(default=dict, db_default={})

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def as_core(self) -> clusters.Cluster:
        return clusters.Cluster(**{each.name: getattr(self, each.name) for each in fields(clusters.Cluster)})


class Policy(models.Model):
    """A PropagationPolicy, or with the namespace "-" a ClusterPropagationPolicy."""

    key = models.CharField(max_length=320, primary_key=True)
    namespace = models.CharField(max_length=63)
    name = models.CharField(max_length=253)
    held_by_annotation = models.BooleanField(default=False)
    why = models.CharField(max_length=500, blank=True)

    class Meta:
        verbose_name_plural = "policies"

    def __str__(self) -> str:
        return self.key
