"""Requests to release a workload out of turn. One stands until it is served or cancelled, or the wait ends."""

from collections.abc import Collection

from queues.core.admission.reasons import Reason, State
from queues.models import FederationStatus, Override, Workload
from queues.services.access import Actor
from queues.services.queries.quota_view import QuotaView

# Waiting for room or a turn, and for nothing else.
IN_LINE = (
    Reason.QUEUE_FULL,
    Reason.FEDERATION_FULL,
    Reason.ROOM_SAVED,
    Reason.AWAITING_TURN,
    Reason.PREEMPTING,
    Reason.PREEMPTED,
)
READS = 3


def standing(workloads: Collection[Workload]) -> dict[str, Override]:
    """The request of each of these workloads that has one, by key."""
    overrides = Override.objects.exclude(release_wait=None).in_bulk([each.uid for each in workloads])
    found = ((each, overrides[each.uid]) for each in workloads if each.uid in overrides)
    return {each.key: override for each, override in found if override.asks_to_release(each)}


def room_left(actor: Actor, workload: Workload) -> tuple[QuotaView, int]:
    """The figures once the worker has served the other requests, and how many it can serve."""
    asked = Override.objects.exclude(release_wait=None).values("uid")
    for _ in range(READS):
        changes = FederationStatus.load().row_changes
        others = (
            Workload.objects.filter(uid__in=asked, state=State.PENDING).exclude(key=workload.key).in_bulk()
        )
        quota = QuotaView(actor, [workload], [each.queue for each in others.values()])
        # Otherwise a release that the worker stored between these reads would be counted twice.
        if FederationStatus.load().row_changes == changes:
            break
    served = 0
    for key, request in sorted(standing(others.values()).items(), key=lambda item: item[1].revision):
        other = others[key]
        if request.force or (other.reason in IN_LINE and not quota.why_not(other, whole=True)):
            ask = quota.ask(other, whole=True)
            quota.assume(other.queue, ask.wants, ask.fixed)
            served += 1
    return quota, served
