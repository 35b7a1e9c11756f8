"""Today's figures for queues and the federation, and the messages that are worded from them."""

from collections.abc import Collection, Iterable
from copy import copy
from functools import cache, cached_property
from typing import NamedTuple

from django.db.models import OuterRef, Q, Subquery

from queues.core.admission import messages
from queues.core.admission.messages import Facts
from queues.core.admission.reasons import Reason, State
from queues.core.quota import hierarchy, resources
from queues.core.quota import queues as core
from queues.core.quota.preemptibility import FIXED, Terms
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import QuotaScope, QuotaTree
from queues.core.scheduler.asks import Ask, in_each_pool, most_hopeful
from queues.core.scheduler.jobs import Job
from queues.core.scheduler.stored import StoredScheduling
from queues.models import Federation, FederationStatus, Hold, Queue, QueueStatus, Workload
from queues.services.access import Actor

# The queues that bear on others' room, beyond the federation's total.
IN_TREE = ~Q(parent="") | ~Q(guarantee={}) | Q(name__in=Queue.objects.exclude(parent="").values("parent"))
# The reasons that compare a size with the room.
_OF_ROOM = (Reason.QUEUE_FULL, Reason.FEDERATION_FULL, Reason.NEVER_FITS, Reason.BLOCKED_BY_SERVICES)


class Share(NamedTuple):
    """A queue's part in the room that it competes for."""

    # In force: scaled down if the clusters have shrunk, and without what has no capacity above it.
    guarantee: Resources = NOTHING
    borrowed: Resources = NOTHING
    lent: Resources = NOTHING
    ceiling: Resources = NOTHING


class QuotaView:
    """Reads what a page of workloads needs in a fixed number of queries. `queues` names more to load.

    While no queue has a parent or a guarantee, only the queues that are named are read.
    """

    def __init__(
        self,
        actor: Actor,
        workloads: Collection[Workload] = (),
        queues: Iterable[str] = (),
        *,
        like: "QuotaView | None" = None,
    ) -> None:
        """`like` is a view of the same queues with no edit since, whose definitions need not be read again."""
        self._actor, self._workloads = actor, workloads
        names = {workload.queue for workload in workloads}.union(queues)
        self.settings, self.status = Federation.load(), FederationStatus.load()
        rows = Queue.objects.filter(Q(name__in=names) | IN_TREE).order_by()
        self.queues: dict[str, Queue] = like.queues if like else {queue.name: queue for queue in rows}
        self.is_flat = not any(queue.parent or queue.guarantee for queue in self.queues.values())
        self.statuses = QueueStatus.objects.in_bulk(names if self.is_flat else None)
        of_queues = Q(scope=Hold.Scope.QUEUE, target__in=names) if self.is_flat else Q(scope=Hold.Scope.QUEUE)
        # By queue name; the federation's is under "".
        self.holds = {h.target: h for h in Hold.objects.filter(Q(scope=Hold.Scope.FEDERATION) | of_queues)}
        self._core: dict[str, core.Queue] = (
            like._core if like else {name: queue.as_core(held=False) for name, queue in self.queues.items()}
        )
        self.tree = self._build(names)
        self.federation = self.tree.root
        self._summed: dict[str, QueueStatus] = {}
        self._lent = cache(self.tree.lent)

    def seen_by(self, actor: Actor, workloads: Collection[Workload] = ()) -> "QuotaView":
        """The same reading, for another reader. They share the tree, so neither may `assume` or `forget`."""
        view = copy(self)
        view._actor, view._workloads = actor, workloads
        for name in ("_preemptors", "_savers"):
            vars(view).pop(name, None)
        return view

    def scope(self, name: str) -> QuotaScope:
        """The queue's node of the quota tree."""
        return self.tree.scope(name)

    def ancestors(self, name: str) -> list[str]:
        """From the top down, without the federation."""
        return [scope.name for scope in self.scope(name).path() if scope.parent][:0:-1]

    def totals(self, name: str) -> QueueStatus:
        """A leaf's status, or for a parent the sums of all below it."""
        scope = self.scope(name)
        if not scope.children:
            return self.statuses.get(name) or QueueStatus(name=name)
        if name not in self._summed:
            own = [self.statuses[name]] if name in self.statuses else []
            self._summed[name] = QueueStatus.summed(own + [self.totals(c.name) for c in scope.children], name)
        return self._summed[name]

    def covering_hold(self, name: str) -> Hold | None:
        """The hold on an ancestor that keeps this queue's work waiting, if there is one."""
        return next((self.holds[each] for each in self.ancestors(name) if each in self.holds), None)

    def share(self, name: str) -> Share:
        if self.is_flat:
            return Share()
        scope = self.scope(name)
        guarantee = {each: amount for each, amount in scope.guarantee.items() if each in scope.contested}
        return Share(guarantee, scope.borrowed(), self._lent().get(name, NOTHING), scope.ceiling())

    def allowed_pools(self, name: str) -> list[str]:
        """Those that its work may use, in order of preference. Empty for any cluster."""
        path = (self._core.get(scope.name) for scope in self.scope(name).path())
        return list(hierarchy.allowed_pools(queue for queue in path if queue))

    def parents(self) -> set[str]:
        return {queue.parent for queue in self.queues.values()} & self.queues.keys()

    def terms(self, workload: Workload, queue: str = "") -> Terms:
        """How it may be preempted in its queue, or in the one that is named."""
        found = self._core.get(queue or workload.home)
        return found.terms(workload.core_traits) if found else FIXED

    def borrows(self, workload: Workload) -> list[str]:
        """The resources that it holds and in which its queue is above its guarantee."""
        return resources.in_order(self.scope(workload.queue).borrowed().keys() & workload.charged.keys())

    def asks(self, workload: Workload, *, whole: bool = False) -> list[Ask]:
        """What the scheduler seeks room for in each pool: all that it wants or, if it is elastic, the least."""
        stored = StoredScheduling(**workload.scheduling)
        options = stored.job_options() if workload.wants else ()
        sizes = workload.wants, workload.demand
        job = Job(workload.key, workload.queue, *sizes, whole=whole or stored.whole, options=options)
        return in_each_pool(job, self.terms(workload))

    def ask(self, workload: Workload, *, whole: bool = False) -> Ask:
        return most_hopeful(self.asks(workload, whole=whole), self.scope(workload.queue))

    def why_not(self, workload: Workload, *, whole: bool = False) -> Reason | None:
        """Why it could not be released now, leaving aside the other jobs that wait."""
        ask = self.ask(workload, whole=whole)
        return self.scope(workload.queue).why_not(ask.wants, ask.demand, ask.fixed)

    def assume(self, name: str, amount: Resources, fixed: Resources = NOTHING) -> None:
        """Count `amount` as charged to this queue, in this view only. `fixed` of it cannot be preempted."""
        self.tree.add(core.Charge(name, amount), fixed)

    def forget(self, workload: Workload) -> None:
        """Take its charge off its queue, in this view only."""
        charge = core.Charge(workload.queue, workload.charged)
        self.tree.remove(charge, self.terms(workload).fixed(workload.charged))

    def preemptor(self, workload: Workload) -> str:
        """The key of the workload that it gave room to, if the actor may see that one."""
        return workload.preempted_by if workload.preempted_by in self._preemptors else ""

    def message(self, workload: Workload, *, whole: bool = False) -> str:
        """With `whole`, the figures of elastic work are for all that it wants."""
        whole = whole or workload.reason not in _OF_ROOM
        ask = self.ask(workload, whole=whole)
        detail, occupant = workload.detail, ""
        if workload.reason == Reason.ROOM_SAVED:
            detail, occupant = self._savers.get(detail, ("", ""))
        elif workload.reason == Reason.PREEMPTED and detail not in self._preemptors:
            detail = ""
        facts = Facts(
            queue=self.scope(workload.queue),
            federation=self.federation.without_use() if self._actor.limited else self.federation,
            namespace=workload.namespace,
            wants=ask.wants,
            demand=ask.demand,
            detail=detail,
            occupant=occupant,
            hidden=[name for name in self.ancestors(workload.queue) if not self._actor.sees(name)],
            options=[each.wants for each in self.asks(workload, whole=whole)],
            barriers=StoredScheduling(**workload.scheduling).barriers,
        )
        least = "; it is elastic, and can take no less" if ask.more else ""
        return messages.word(workload.reason, facts) + least

    def _build(self, names: set[str]) -> QuotaTree:
        tree = QuotaTree()
        # What is known of a queue that was deleted, or that was not read, is its use.
        others = (core.Queue(name) for name in names.union(self.statuses).difference(self._core))
        tree.configure((*self._core.values(), *others), self.settings.as_core(held=False, status=self.status))
        tree.add_totals(self.statuses)
        tree.root.used, tree.root.service_usage = dict(self.status.used), dict(self.status.service_usage)
        for name, hold in self.holds.items():
            (tree.scope(name) if name else tree.root).hold = hold.wording
        return tree

    @cached_property
    def _preemptors(self) -> set[str]:
        keys = {each.preempted_by for each in self._workloads}
        keys |= {each.detail for each in self._workloads if each.reason == Reason.PREEMPTED}
        keys.discard("")
        if not self._actor.limited:
            return keys
        return set(self._actor.workloads().filter(key__in=keys).values_list("key", flat=True))

    @cached_property
    def _savers(self) -> dict[str, tuple[str, str]]:
        """For each job that room is saved for and that the actor may see: the oldest job in its way."""
        keys = {each.detail for each in self._workloads if each.reason == Reason.ROOM_SAVED}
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
