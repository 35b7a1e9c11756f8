"""What an actor may know of things that several queues share: totals, the round, namespaces and policies."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce

from queues.core.admission.reasons import HELD_SCALE_UP
from queues.core.quota import pools, resources
from queues.core.quota.resources import Resources
from queues.models import (
    Cluster,
    Event,
    FederationStatus,
    Hold,
    Lease,
    Namespace,
    Policy,
    QueueStatus,
    Workload,
)
from queues.models.observed import (
    FAILED_START,
    FAILED_TO_START,
    RUNNING_WITH_HELD_EDIT,
    RUNS_WITH_EDIT_HELD,
    SCALE_UP_HELD,
    Totals,
)
from queues.services.access import Actor


class VisibleRound(NamedTuple):
    number: int | None
    served: list[str]


class Beneficiary(NamedTuple):
    workload: str
    queue: str


def federation_totals(actor: Actor, status: FederationStatus) -> Totals:
    """For a limited actor, the sum of their own queues."""
    if not actor.limited:
        return status
    own = actor.tenant.queues if actor.tenant else actor.named_queues
    return QueueStatus.summed(list(QueueStatus.objects.filter(name__in=own)))


def unmanaged(actor: Actor, status: FederationStatus) -> Resources:
    return {} if actor.limited else status.unmanaged


def placed_on(actor: Actor, cluster: Cluster) -> dict[str, Resources]:
    """By queue, in the order of their names."""
    return {
        queue: pools.plain(cluster.placed[queue]) for queue in sorted(cluster.placed) if actor.sees(queue)
    }


def own_capacity(actor: Actor) -> Resources:
    """What a limited actor's queues may use together. A resource that any of them leaves out is unlimited."""
    limits = [queue.limits for queue in actor.queues() if not (queue.parent and actor.sees(queue.parent))]
    together = resources.total(limits)
    return {
        name: together.get(name, 0)
        for each in limits[:1]
        for name in each
        if all(name in it for it in limits)
    }


def round_of(actor: Actor, lease: Lease) -> VisibleRound:
    """A limited actor gets no round number, as it would reveal other queues' activity."""
    return VisibleRound(None if actor.limited else lease.round, sorted(filter(actor.sees, lease.served)))


def namespaces(actor: Actor) -> QuerySet[Namespace]:
    rows = Namespace.objects.order_by("name")
    if actor.tenant:
        return rows.filter(name__in=actor.tenant.namespaces)
    return rows.filter(name__in=actor.workloads().values("namespace")) if actor.limited else rows


def namespace_totals(actor: Actor, rows: Collection[Namespace]) -> dict[str, Namespace]:
    """Totals by name. Queues can share a namespace, so a limited actor's add up only their own workloads."""
    if not actor.limited:
        return {row.name: row for row in rows}
    totals = {row.name: Namespace(name=row.name, counts=Counter()) for row in rows}
    own = actor.workloads().filter(namespace__in=totals)
    derived = Case(
        When(SCALE_UP_HELD, then=Value(HELD_SCALE_UP)),
        When(RUNS_WITH_EDIT_HELD, then=Value(RUNNING_WITH_HELD_EDIT)),
        When(Q(**FAILED_START), then=Value(FAILED_TO_START)),
        default=Value(""),
    )
    for name, charged, wants, *codes in own.values_list(
        "namespace", "charged", "wants", "state", "reason", "flags", derived
    ):
        resources.add_into(totals[name].used, charged)
        resources.add_into(totals[name].wanted, wants)
        totals[name].counts.update(" ".join(codes).split())
    return totals


def policies(actor: Actor) -> QuerySet[Policy]:
    rows = Policy.objects.order_by("key")
    return rows.filter(key__in=actor.workloads().values("policy")) if actor.limited else rows


def holds(actor: Actor) -> QuerySet[Hold]:
    """Newest first. A workload's hold also has its queue as `home`, and `workload_key` while it exists.

    `gone` says that the workload or cluster that is held no longer exists.
    """
    own, held = actor.workloads(), Workload.objects.filter(uid=OuterRef("target"))
    rows = Hold.objects.order_by("-since", "-id").annotate(
        workload_key=Subquery(held.values("key")[:1]),
        home=Coalesce(Subquery(held.values("home")[:1]), "queue"),
        gone=Q(~Exists(held), scope=Hold.Scope.WORKLOAD)
        | Q(~Exists(Cluster.objects.filter(name=OuterRef("target"))), scope=Hold.Scope.CLUSTER),
    )
    if actor.tenant:
        return rows.filter(scope=Hold.Scope.WORKLOAD, target__in=own.values("uid"))
    if actor.limited:
        rows = rows.filter(
            Q(scope__in=(Hold.Scope.FEDERATION, Hold.Scope.CLUSTER))
            | Q(scope=Hold.Scope.QUEUE, target__in=actor.named_queues)
            | Q(scope=Hold.Scope.POLICY, target__in=own.values("policy"))
            | Q(scope=Hold.Scope.WORKLOAD, home__in=actor.named_queues)
        )
    return rows


def beneficiary(actor: Actor, event: Event) -> Beneficiary | None:
    """Who got the room of a preemption, if the actor may know."""
    known = event.for_workload and actor.sees_work(event.for_workload, event.for_queue)
    return Beneficiary(event.for_workload, event.for_queue) if known else None


def timeline(actor: Actor, key: str, workload: Workload | None) -> QuerySet[Event]:
    """The events of the workload with this key, or of the last that had it, and not of its namesakes."""
    events = actor.events().filter(workload=key)
    if workload:
        # An event with no uid was recorded by an older release, so only its time can tell.
        return events.filter(Q(uid=workload.uid) | Q(uid="", at__gte=workload.created))
    return events.filter(uid=events.exclude(uid="").values_list("uid", flat=True).first() or "")
