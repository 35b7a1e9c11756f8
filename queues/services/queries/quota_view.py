"""Today's figures for queues and the federation, and the messages that are worded from them."""

from collections.abc import Collection, Iterable

from django.db.models import OuterRef, Q, Subquery

from queues.core.admission import messages
from queues.core.admission.messages import Facts
from queues.core.admission.reasons import Reason, State
from queues.core.quota.resources import Resources
from queues.core.quota.tree import FEDERATION, QuotaScope
from queues.models import Federation, FederationStatus, Hold, Queue, QueueStatus, Workload
from queues.services.access import Actor


class QuotaView:
    """Reads what a page of workloads needs in a fixed number of queries. `queues` names more to load."""

    def __init__(
        self, actor: Actor, workloads: Collection[Workload] = (), queues: Iterable[str] = ()
    ) -> None:
        self._actor = actor
        names = {workload.queue for workload in workloads}.union(queues)
        self.settings, self.status = Federation.load(), FederationStatus.load()
        self.queues = {queue.name: queue for queue in Queue.objects.filter(name__in=names)}
        self.statuses = QueueStatus.objects.in_bulk(names)
        wanted = Q(scope=Hold.Scope.FEDERATION) | Q(scope=Hold.Scope.QUEUE, target__in=names)
        # By queue name; the federation's is under "".
        self.holds = {hold.target: hold for hold in Hold.objects.filter(wanted)}
        self.federation = QuotaScope(
            FEDERATION,
            self.settings.as_core(held=False, status=self.status).capacity,
            self.status.used,
            self.status.service_usage,
            self._hold(""),
        )
        self._savers = self._read_savers({w.detail for w in workloads if w.reason == Reason.ROOM_SAVED})

    def scope(self, name: str) -> QuotaScope:
        """The queue's node of the quota tree, with the federation as its parent."""
        queue, status = self.queues.get(name), self.statuses.get(name) or QueueStatus()
        capacity = queue.limits if queue else {}
        return QuotaScope(
            name, capacity, status.used, status.service_usage, self._hold(name), self.federation
        )

    def assume(self, name: str, amount: Resources) -> None:
        """Count `amount` as charged to this queue, in this view only."""
        self.statuses.setdefault(name, QueueStatus())
        self.scope(name).add(amount)

    def message(self, workload: Workload) -> str:
        detail, occupant = workload.detail, ""
        if workload.reason == Reason.ROOM_SAVED:
            detail, occupant = self._savers.get(detail, ("", ""))
        facts = Facts(
            queue=self.scope(workload.queue),
            federation=self.federation.without_use() if self._actor.limited else self.federation,
            namespace=workload.namespace,
            wants=workload.wants,
            demand=workload.demand,
            detail=detail,
            occupant=occupant,
        )
        return messages.word(workload.reason, facts)

    def _hold(self, name: str) -> str | None:
        return self.holds[name].wording if name in self.holds else None

    def _read_savers(self, keys: set[str]) -> dict[str, tuple[str, str]]:
        """For each job that room is saved for and that the actor may see: the oldest job in its way."""
        if not keys:
            return {}
        running = self._actor.workloads().filter(state=State.RUNNING, service=False).order_by("since")
        savers = self._actor.workloads().filter(key__in=keys)
        rows = savers.annotate(
            in_queue=Subquery(running.filter(queue=OuterRef("queue")).values("key")[:1]),
            anywhere=Subquery(running.values("key")[:1]),
        ).values_list("key", "reason", "in_queue", "anywhere")
        return {
            key: (key, (in_queue if reason == Reason.QUEUE_FULL else anywhere) or "")
            for key, reason, in_queue, anywhere in rows
        }
