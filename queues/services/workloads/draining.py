"""Requeueing all that runs on one cluster, and the preview of that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils import timezone

from queues.core.admission.reasons import Reason, State
from queues.models import Cluster, Hold, Workload
from queues.services import fields, holds
from queues.services.access import Actor
from queues.services.edits import editing, record
from queues.services.workloads import requeueing

# A cluster can run tens of thousands of workloads, so only these columns are read.
COLUMNS = (
    *("key", "namespace", "binding", "uid", "kind", "name", "home", "state", "flags", "clusters", "charged"),
    *("reason", "placed_at", "stop_method", "stop_obstacle", "movable", "wants", "demand"),
    *("queue", "policy", "held_by_annotation"),
)


class Affected(NamedTuple):
    workload: Workload
    # A workload stops whole, so its pods on these end too.
    other_clusters: list[str]
    # Why it cannot be stopped. Empty if it can.
    why: str
    # What would keep it from starting again on any cluster.
    warning: str


@dataclass(slots=True)
class Plan:
    hold: Hold | None
    # Stopped, and placed afresh elsewhere.
    moves: list[Affected] = field(default_factory=list)
    # Stopped, and then waiting for this cluster, which has their volumes or progress.
    waits: list[Affected] = field(default_factory=list)
    # Left running.
    stays: list[Affected] = field(default_factory=list)
    # Already stopped, and waiting for their pods to end.
    stopping: list[Affected] = field(default_factory=list)

    @property
    def stops(self) -> list[Affected]:
        return self.moves + self.waits

    @property
    def summary(self) -> str:
        return (
            f"{len(self.moves):,} to move, {len(self.waits):,} to wait for the cluster, "
            f"{len(self.stays):,} left running"
        )


def preview(*, actor: Actor, cluster: Cluster) -> Plan:
    actor.require_admin("drain a cluster")
    plan = Plan(_hold_on(cluster))
    for each in _running_on(cluster.name):
        if each.workload.reason == Reason.STOPPING:
            plan.stopping.append(each)
        elif each.why:
            plan.stays.append(each)
        else:
            (plan.moves if each.workload.movable else plan.waits).append(each)
    return plan


def drain(*, actor: Actor, cluster: Cluster, hold: Mapping[str, object]) -> Plan:
    """Hold the cluster, and requeue what can be stopped. A hold that it has is kept, unless `hold` gives another.

    A tainted cluster is held too: work that tolerates the taint would go straight back.
    """
    actor.require_admin("drain a cluster")
    given = fields.clean(hold, holds.HoldInput)
    requeueing.require_writing()
    # Read first, to keep SQLite's write lock short. A request names its run, so a stale one does nothing.
    plan = preview(actor=actor, cluster=cluster)
    # One transaction, so that the worker never learns of a requeue before the hold.
    with editing() as revision:
        plan.hold = _hold_on(cluster)
        if plan.hold is None or given.get("why") or given.get("until"):
            plan.hold = holds.hold(actor=actor, scope=Hold.Scope.CLUSTER, target=cluster.name, **hold)
        workloads = [each.workload for each in plan.stops]
        requeueing.ask(actor, workloads, revision, purpose=f", to drain {cluster.name}")
        record(actor, "drain asked", f"cluster {cluster.name}: {plan.summary}")
    return plan


def _hold_on(cluster: Cluster) -> Hold | None:
    rows = Hold.objects.filter(scope=Hold.Scope.CLUSTER, target=cluster.name)
    return rows.exclude(until__lte=timezone.now()).first()


def _running_on(name: str) -> Iterator[Affected]:
    # SQLite cannot test whether a JSON list contains an object, so the text narrows the rows down first.
    named = Workload.objects.alias(text=Cast("clusters", TextField())).filter(text__contains=f'"{name}"')
    held = requeueing.held_things()
    for workload in named.exclude(state=State.FINISHED).only(*COLUMNS).order_by("key"):
        clusters = _clusters_in_use(workload)
        if name in clusters:
            why = requeueing.obstacle(workload)
            yield Affected(
                workload, sorted(clusters - {name}), why, "" if why else requeueing.delay(workload, held)
            )


def _clusters_in_use(workload: Workload) -> set[str]:
    """Work that is stopped, suspended or at zero still names its clusters, but has no pods on them."""
    if not (workload.charged or workload.state == State.RUNNING):
        return set()
    counted = any(each["replicas"] for each in workload.clusters)
    return {
        each["name"] for each in workload.clusters if not each["ended"] and (each["replicas"] or not counted)
    }
