"""What is known of workloads at zero."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from queues.core.admission.reasons import Flag, State
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.zero.status import (
    EVIDENCE,
    Presence,
    Safeguards,
    Why,
    on_members,
    why_by_count,
    word_stranded,
    word_why,
)
from queues.models import Cluster, FederationStatus, Workload
from queues.models.zero import Sleep
from queues.services.access import Actor
from queues.services.queries.quota_view import QuotaView
from queues.services.zero import room, stranded
from queues.services.zero.records import known_count


@dataclass(frozen=True, slots=True)
class Zero:
    since: datetime
    why: Why
    why_text: str
    # A `Stranded` code, or empty.
    stranded: str
    stranded_text: str
    evidence: str
    evidence_text: str
    # None if no count is known. `cost` is then that of one replica, as is the question of room.
    wakes_to: int | None
    cost: Resources
    has_room: bool
    # The `Reason` that it would wait with, or empty.
    room_reason: str
    room_text: str
    parked: bool
    clusters: list[str]
    members: Presence
    members_text: str
    # Empty when there is nothing to mend.
    remedy: str


def describe(actor: Actor, workloads: Collection[Workload]) -> dict[str, Zero]:
    """By key, for those that are at zero. The number of queries does not grow with the number of workloads."""
    rows = [workload for workload in workloads if workload.state == State.ZERO]
    if not rows:
        return {}
    quota, saved = QuotaView(actor, rows), stranded.sleeps().in_bulk([row.uid for row in rows])
    counts = {row.key: known_count(row, saved.get(row.uid)) for row in rows}
    costs = {row.key: resources.scaled(row.replica_cost, counts[row.key] or 1) or NOTHING for row in rows}
    obstacles, departed = room.obstacles(actor, quota, rows, costs), _departed(rows, quota.status)
    safeguards = Safeguards(
        observe_only=quota.status.observe_only,
        gate_registered=bool(quota.status.gate_registered),
        parks=settings.KQ.park_empty_workloads,
        keeps=quota.status.gate_keeps_empty,
    )

    def one(row: Workload, sleep: Sleep | None) -> Zero:
        why = Why(sleep.why) if sleep and sleep.asleep else why_by_count(row.last_replicas)
        cause, (reason, message) = getattr(sleep, "stranded", ""), obstacles[row.key]
        clusters = [each["name"] for each in row.clusters if each["name"] not in departed]
        parked, left = Flag.PARKED in row.flag_list, len(clusters) < len(row.clusters)
        held = Flag.ASLEEP in row.flag_list
        born = row.never_placed or why == Why.BORN or held
        members = on_members(clusters, parked=parked or held, born=born, safeguards=safeguards, left=left)
        return Zero(
            since=row.since,
            why=why,
            why_text=word_why(why, sleep.who if sleep else ""),
            stranded=cause,
            stranded_text=word_stranded(cause, why),
            evidence=row.evidence,
            evidence_text=EVIDENCE.get(row.evidence, ""),
            wakes_to=counts[row.key],
            cost=costs[row.key],
            has_room=not reason,
            room_reason=reason,
            room_text=f"It would wait: {message}." if reason else f"The queue {row.queue} has room for it.",
            parked=parked,
            clusters=clusters,
            members=members.presence,
            members_text=members.text,
            remedy=members.remedy,
        )

    return {row.key: one(row, saved.get(row.uid)) for row in rows}


def _departed(rows: Collection[Workload], status: FederationStatus) -> set[str]:
    """Clusters that have left. Karmada does not take them out of a suspended binding."""
    named = {each["name"] for row in rows for each in row.clusters} if status.clusters_read else set()
    return named.difference(Cluster.objects.filter(name__in=named).values_list("name", flat=True))
