"""Writing the small tables: totals, namespaces, clusters, policies and the state of the sync."""

from collections.abc import Iterable
from itertools import islice

from django.db.models import Model

from queues import models
from queues.core import names
from queues.core.objects.binding import MOST_RESOURCES
from queues.core.objects.clusters import Cluster
from queues.core.quota import pools, resources
from queues.core.quota.resources import Resources
from queues.models import bulk
from queues.worker.state.clusters import FIELDS
from queues.worker.state.sync import Sync
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.placements import Placements, by_cluster
from queues.worker.status.rows import Row
from queues.worker.status.totals import Total, Totals

POLICIES_AT_ONCE = 2000
# A cluster's row has a sum for each queue on it. The clusters past this many sums wait for the next batch.
CLUSTER_SUMS_AT_ONCE = 5000


class Summaries:
    def __init__(self, workloads: WorkloadCache, sync: Sync, totals: Totals) -> None:
        self._workloads, self._sync, self._totals = workloads, sync, totals
        self._placements = Placements()
        self._peaks: dict[str, Resources] = dict(models.Namespace.objects.values_list("name", "peak"))

    def rewrite_all(self) -> None:
        """Write every row again, and delete those that are left over."""
        self._totals.moved_queues.update(self._totals.queues, _keys(models.QueueStatus))
        self._totals.moved_namespaces.update(self._workloads.context.namespaces, _keys(models.Namespace))
        policies = self._sync.policies
        stored = models.Policy.objects.values_list("key", "held_by_annotation", "why")
        known = ((key, each.hold is not None, each.hold or "") for key, each in policies.known.items())
        policies.unwritten.update(key for key, *_ in set(stored).symmetric_difference(known))
        self._sync.members.unwritten = True
        self._placements.moved.update(dict.fromkeys(_keys(models.Cluster)))

    def write_parts(self, *, every_queue: bool) -> None:
        totals, namespaces, policies = self._totals, self._sync.namespaces, self._sync.policies
        queues = totals.moved_queues.union(totals.queues if every_queue else ())
        _replace(models.QueueStatus, {name: self._queue(name) for name in queues})
        _replace(
            models.Namespace,
            {name: self._namespace(name) for name in totals.moved_namespaces | namespaces.unwritten},
        )
        totals.moved_queues, totals.moved_namespaces, namespaces.unwritten = set(), set(), set()
        keys = set(islice(policies.unwritten, POLICIES_AT_ONCE))
        _replace(models.Policy, {key: self._policy(key) for key in keys})
        policies.unwritten -= keys
        self._write_placed()

    def federation(self, *, counted: bool) -> Row:
        """The new values of the federation's status. Writes the clusters, if they have changed."""
        sync, context, scheduler = self._sync, self._workloads.context, self._workloads.scheduler
        values: Row = {
            "sync_error": names.printable(sync.essential_error() or "", 1000),
            "clusters_error": names.printable(sync.errors.get("clusters", ""), 1000),
            "observe_only": context.observe_only,
            "slow_kinds": {names.printable(kind): count for kind, count in sync.reads.slow_kinds().items()},
            "plugin_faults": {
                name: names.printable(fault, 500) for name, fault in scheduler.orders.faults.items()
            },
        }
        self._count_placements()
        if counted:
            values |= self._totals.federation.values() | {
                "used": scheduler.quota.root.used,
                "service_usage": scheduler.quota.root.service_usage,
                "unmanaged": self._workloads.unmanaged,
            }
        if counted and sync.has_synced() and not sync.relisting:
            values |= {
                "synced_at": self._workloads.clock.moment(),
                "gate_registered": bool(context.gate) if context.gate_known else None,
                "gate_all_kinds": bool(context.gate and context.gate.all_kinds),
                "gate_keeps_empty": bool(context.gate and context.gate.keep_empty),
            }
        if context.members and sync.members.unwritten:
            sync.members.unwritten = False
            rows = {name: _cluster(cluster) for name, cluster in context.members.by_name.items()}
            stored = dict.fromkeys(_keys(models.Cluster))
            _replace(models.Cluster, {**stored, **rows})
            self._placements.moved.update(dict.fromkeys(rows.keys() - stored))
            values |= {"clusters_read": True, "offered": context.members.allocatable()}
        return values

    def _count_placements(self) -> None:
        keys, self._totals.moved_placements = self._totals.moved_placements, set()
        for key in keys:
            if (queue := self._totals.queue_of(key)) is not None and (info := self._workloads.get(key)):
                self._placements.count(info.key, queue, by_cluster(info, self._workloads.context))
            else:
                self._placements.count(key, "", {})

    def _write_placed(self) -> None:
        members, moved = self._workloads.context.members, self._placements.moved
        rows, sums = [], 0
        while members and moved and sums < CLUSTER_SUMS_AT_ONCE:
            del moved[name := next(iter(moved))]
            if cluster := members.by_name.get(name):
                rows.append(_cluster(cluster) | {"placed": self._placements.on(name)})
                sums += len(self._placements.on(name))
        bulk.insert(models.Cluster, rows, replace=True)

    def _queue(self, name: str) -> Row | None:
        if not self._totals.queues[name].counts.total():
            del self._totals.queues[name]
            return None
        row = {"name": name, **self._totals.queues[name].values(), "head": "", "has_room": False}
        row |= {"fixed_usage": {}, "entitled_since": None}
        if state := self._workloads.scheduler.queues.get(name):
            head = state.head.key if state.head else ""
            row |= {
                "used": state.quota.used,
                "service_usage": state.quota.service_usage,
                "fixed_usage": state.quota.fixed_usage,
                "entitled_since": state.entitled and state.entitled[1],
                "head": head,
                "has_room": state.has_room,
            }
        return row

    def _namespace(self, name: str) -> Row | None:
        known, owned = self._workloads.context.namespaces.get(name), name in self._sync.namespaces.owned
        total = self._totals.namespaces.get(name) or Total()
        unused_scope = name == names.CLUSTER_SCOPE and not total.counts.total()
        if known is None or not (known.managed or owned) or unused_scope:
            self._peaks.pop(name, None)
            return None
        peak = resources.larger(self._peaks.get(name, {}), pools.plain(total.placed))
        in_use_first = sorted(resources.in_order(peak), key=lambda each: each not in total.placed)
        self._peaks[name] = {each: peak[each] for each in in_use_first[: MOST_RESOURCES + 1]}
        return {
            "name": name,
            **total.values(),
            "managed": known.managed,
            "owned": owned,
            "passes_scale_ups": known.passes_scale_ups,
            "peak": self._peaks[name],
        }

    def _policy(self, key: str) -> Row | None:
        if (policy := self._sync.policies.known.get(key)) is None:
            return None
        namespace, _, name = key.partition("/")
        held = {"held_by_annotation": policy.hold is not None, "why": policy.hold or ""}
        return {"key": key, "namespace": namespace, "name": name, **held}


def _cluster(cluster: Cluster) -> Row:
    return {name: getattr(cluster, name) for name in FIELDS}


def _keys(model: type[Model]) -> Iterable[str]:
    return model._default_manager.values_list("pk", flat=True)


def _replace(model: type[Model], rows: dict[str, Row | None]) -> None:
    """Write the rows by key. None deletes."""
    bulk.insert(model, [row for row in rows.values() if row], replace=True)
    bulk.delete(model, (key for key, row in rows.items() if row is None))
