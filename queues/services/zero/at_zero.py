"""What is known of workloads at zero."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from queues.core.admission.reasons import Flag, Reason, State
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.zero.status import EVIDENCE, Presence, Safeguards, Why, on_members, why_by_count, word_why
from queues.models import Hold, Workload
from queues.models.zero import Sleep
from queues.services import holds
from queues.services.access import Actor
from queues.services.queries.quota_view import QuotaView
from queues.services.zero.sleep import known_count


@dataclass(frozen=True, slots=True)
class Zero:
    since: datetime
    why: Why
    why_text: str
    evidence: str
    evidence_text: str
    # None if no count is known. `cost` is then that of one replica, as is the question of room.
    wakes_to: int | None
    cost: Resources
    has_room: bool
    room_text: str
    parked: bool
    members: Presence
    members_text: str
    # Empty when there is nothing to mend.
    remedy: str


def describe(actor: Actor, workloads: Collection[Workload]) -> dict[str, Zero]:
    """By key, for those that are at zero. Takes a fixed number of queries, and none if none is."""
    rows = [workload for workload in workloads if workload.state == State.ZERO]
    if not rows:
        return {}
    uids = [row.uid for row in rows]
    quota, saved = QuotaView(actor, rows), Sleep.objects.in_bulk(uids)
    held = holds.on(Hold.Scope.WORKLOAD, uids)
    return {row.key: _describe(row, saved.get(row.uid), held.get(row.uid), quota) for row in rows}


def _describe(workload: Workload, saved: Sleep | None, hold: Hold | None, quota: QuotaView) -> Zero:
    why = Why(saved.why) if saved and saved.asleep else why_by_count(workload.last_replicas)
    wakes_to, parked, status = (
        known_count(workload, saved),
        Flag.PARKED in workload.flag_list,
        quota.status,
    )
    cost = resources.scaled(workload.replica_cost, wakes_to or 1) or NOTHING
    obstacle = _obstacle(workload, cost, hold, quota)
    members = on_members(
        [cluster["name"] for cluster in workload.clusters],
        parked=parked,
        born=why == Why.BORN,
        safeguards=Safeguards(
            observe_only=status.observe_only,
            gate_registered=bool(status.gate_registered),
            parks=settings.KQ.park_empty_workloads,
            keeps=status.gate_keeps_empty,
        ),
    )
    return Zero(
        since=workload.since,
        why=why,
        why_text=word_why(why, saved.who if saved else ""),
        evidence=workload.evidence,
        evidence_text=EVIDENCE.get(workload.evidence, ""),
        wakes_to=wakes_to,
        cost=cost,
        has_room=not obstacle,
        room_text=f"It would wait: {obstacle}."
        if obstacle
        else f"The queue {workload.queue} has room for it.",
        parked=parked,
        members=members.presence,
        members_text=members.text,
        remedy=members.remedy,
    )


def _obstacle(workload: Workload, cost: Resources, hold: Hold | None, quota: QuotaView) -> str:
    """Why it would wait if it woke now, in the words that it would then be given."""
    reasons = {
        Reason.UNKNOWN_QUEUE: workload.queue != workload.home and workload.queue not in quota.queues,
        Reason.NAMESPACE_NOT_ALLOWED: workload.queue != workload.home,
        Reason.WORKLOAD_HELD: hold,
    }
    woken = copy(workload)
    own = next((reason for reason, applies in reasons.items() if applies), None)
    woken.reason = own or quota.scope(workload.queue).why_not(cost, cost) or ""
    woken.wants = woken.demand = cost
    woken.detail = hold.wording if hold and woken.reason == Reason.WORKLOAD_HELD else workload.queue
    return quota.message(woken)
