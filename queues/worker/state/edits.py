"""Following what people change in the database."""

from dataclasses import replace

from django.db import connection

from queues.core.admission.case import is_managed
from queues.core.admission.decision import Action
from queues.core.admission.routing import Router
from queues.core.garbage import uncollected
from queues.core.objects.clusters import Members
from queues.models import Event, Federation, FederationStatus, Hold, KindRule, Override, Pool, Queue
from queues.services import holds
from queues.services.access import WORKER
from queues.services.usage import recent
from queues.worker.cache.informers import InformerCache
from queues.worker.state.sync import Sync
from queues.worker.state.workloads import WorkloadCache

NEW_DATABASE = (
    "this database is new, but Karmada has work that was released before. "
    "Restore or recreate the queues, then resume the federation"
)
STALE_DATABASE = (
    "this database is older than what Karmada shows, as after a restore. "
    "Check the queues and their holds, then resume the federation"
)


class Edits:
    def __init__(self, workloads: WorkloadCache, sync: Sync, cache: InformerCache) -> None:
        self._workloads, self._sync, self._cache = workloads, sync, cache
        self.revision = -1
        self._resyncs = Federation.load().resyncs
        self._settings = Federation()
        self._holds: list[Hold] = []
        self._members: Members | None = None
        self._unmanaged: dict[str, int] = {}

    def follow(self, *, leading: bool = True) -> bool:
        """Apply what has changed, and say whether anything has. A standby writes nothing."""
        if leading and any(
            hold.until and hold.until <= self._workloads.clock.moment() for hold in self._holds
        ):
            holds.expire()
        changed = False
        # Load again if an edit came while loading, so that the tables are read as of one revision.
        while (counters := _counters())[0] != self.revision:
            if counters[0] < self.revision:
                if leading:
                    self._hold_federation(STALE_DATABASE)
                self.revision, self._workloads.context.overrides = -1, {}
                self._workloads.reconsider(lambda info: True)
                continue
            with uncollected():
                self._load()
            self.revision, changed = counters[0], True
        if counters[1] != self._resyncs:
            self._resyncs = counters[1]
            self._cache.resync()
        room_moved = self._settings.follow_clusters and self._unmanaged != self._workloads.unmanaged
        if changed or room_moved or self._members is not self._workloads.context.members:
            self._configure_scheduler()
            return True
        return False

    def guard_stale_database(self, sent_at: float) -> None:
        """A lost or restored database lacks queues, so the work that waits in them would leave through `default`.

        Each release is stored before it is sent. So a binding released after all that is stored gives it away.
        `sent_at` covers a release whose reservation is gone, and that its leader did not live to log.
        """
        status, context = FederationStatus.load(), self._workloads.context
        last_event = (
            Event.objects.filter(action="released").order_by("-at").values_list("at", flat=True).first()
        )
        stored = [moment.timestamp() for moment in (status.synced_at, last_event) if moment]
        stored += [info.record.reservation.at for info in self._workloads if info.record.reservation]
        known = max([sent_at, *stored]) + 1e-3
        if any(
            (i.binding.released_at or 0) > known and is_managed(i.binding, context) for i in self._workloads
        ):
            self._hold_federation(STALE_DATABASE if status.has_listed else NEW_DATABASE)
        FederationStatus.objects.update(has_listed=True)

    def _hold_federation(self, why: str) -> None:
        if not Hold.objects.filter(scope=Hold.Scope.FEDERATION, until=None).exists():
            holds.hold(actor=WORKER, scope=Hold.Scope.FEDERATION, why=why)

    def _load(self) -> None:
        self._settings, self._holds = Federation.load(), list(Hold.objects.all())
        held = self._held(Hold.Scope.QUEUE)
        self._route(Router(queue.as_core(held=queue.name in held) for queue in Queue.objects.all()))
        self._sync.members.use_pools(tuple(pool.as_core() for pool in Pool.objects.all()))
        self._apply_decisions()
        known = self._workloads.context.kinds
        rules = {rule.kind: rule.as_core() for rule in KindRule.objects.all()}
        self._sync.catalog.set(replace(known, rules=rules))
        self._cache.use_rules(rules)

    def _held(self, scope: str) -> dict[str, str]:
        return {hold.target: hold.wording for hold in self._holds if hold.scope == scope}

    def _route(self, router: Router) -> None:
        context = self._workloads.context
        before, context.router = context.router, router

        def terms(of: Router) -> set[tuple[object, ...]]:
            return {
                (
                    queue.name,
                    queue.name in of.parents,
                    queue.namespaces,
                    queue.max_priority,
                    queue.start_timeout_seconds,
                    queue.max_attempts,
                    queue.max_runtime_seconds,
                    queue.elastic,
                    of.pools_of(queue.name),
                )
                for queue in of.queues.values()
            }

        queues = {term[0] for term in terms(before) ^ terms(router)}
        namespaces = {name for name in context.namespaces if before.listing(name) != router.listing(name)}
        if queues or namespaces:
            moved = {uid for uid, override in context.overrides.items() if override.queue in queues}
            self._workloads.reconsider(
                lambda info: (
                    info.binding.namespace in namespaces
                    or info.binding.workload_uid in moved
                    or not queues.isdisjoint(
                        (info.evaluation.queue, info.template.queue, info.binding.released_to)
                    )
                )
            )

    def _apply_decisions(self) -> None:
        context = self._workloads.context
        overrides = {row.uid: row.as_core() for row in Override.objects.filter(revision__gt=self.revision)}
        workloads, policies = self._held(Hold.Scope.WORKLOAD), self._held(Hold.Scope.POLICY)
        uids = {*overrides, *(uid for uid, _ in workloads.items() ^ context.held_workloads.items())}
        keys = {key for key, _ in policies.items() ^ context.held_policies.items()}
        context.overrides |= overrides
        context.held_workloads, context.held_policies = workloads, policies
        clusters, context.held_clusters = context.held_clusters, self._held(Hold.Scope.CLUSTER)
        if clusters.keys() != context.held_clusters.keys():
            self._workloads.reconsider(lambda info: info.binding.suspended or info.binding.is_altered)
        if uids or keys:
            self._workloads.reconsider(lambda e: e.binding.workload_uid in uids or e.binding.policy in keys)

    def _configure_scheduler(self) -> None:
        context = self._workloads.context
        self._members, self._unmanaged = context.members, dict(self._workloads.unmanaged)
        offered = context.members.allocatable() if context.members else {}
        context.federation = self._settings.as_core(
            held=bool(self._held(Hold.Scope.FEDERATION)),
            status=FederationStatus(offered=offered, unmanaged=self._unmanaged),
        )
        context.federation = recent.remembering(context.federation, context.router.queues.values())
        follows, context.follows_clusters = context.follows_clusters, self._settings.follow_clusters
        if follows != context.follows_clusters and context.members is None:
            self._workloads.reconsider(lambda info: info.binding.suspended)
        self._workloads.scheduler.configure(context.router.queues.values(), context.federation)
        # The scheduler does not know these workloads, but holds and capacities bear on some of them.
        for info in (*self._workloads.needing(Action.WAIT), *self._workloads.needing(Action.RELEASE)):
            self._workloads.mark_changed(info)


def _counters() -> tuple[int, int]:
    """Asked at every pass, where building a QuerySet would cost several times as much as the query."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT revision, resyncs FROM {Federation._meta.db_table}")
        revision, resyncs = cursor.fetchone()
    return revision, resyncs
