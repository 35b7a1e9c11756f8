"""Whether a workload at zero would be released at once if it woke now."""

from collections.abc import Collection, Mapping
from copy import copy
from functools import cached_property

from django.db.models import OuterRef, Q, Subquery
from django.utils import timezone

from queues.core.admission.deciding import by_annotation
from queues.core.admission.reasons import PendingReason, Reason
from queues.core.quota import pools
from queues.core.quota.resources import Resources
from queues.core.scheduler.inputs import SchedulerInputs
from queues.core.scheduler.jobs import Job, Option, Round, Turn
from queues.core.scheduler.scheduler import Scheduler
from queues.models import AdmissionRecord, Hold, Lease, Policy, Queue, QueueStatus, Workload
from queues.services.access import Actor
from queues.services.forecast.snapshot import job_of
from queues.services.queries.quota_view import QuotaView


def obstacles(
    actor: Actor, quota: QuotaView, rows: Collection[Workload], costs: Mapping[str, Resources]
) -> dict[str, tuple[str, str]]:
    """By key, the reason and the message that each would be given if it woke alone. Both are empty if none."""
    room, woken = _Room(quota, rows), [copy(row) for row in rows]
    for row in woken:
        options = _options(row, costs[row.key], quota.allowed_pools(row.queue))
        row.wants = row.demand = options[0].wants if options else costs[row.key]
        row.scheduling = {**row.scheduling, "options": options}
        row.reason, row.detail = room.obstacle(row) or ("", "")
    if any(row.reason == Reason.ROOM_SAVED for row in woken):
        # A view names the job that room is saved for only if it is given the workloads that wait for it.
        quota = QuotaView(actor, woken)
    return {row.key: (row.reason, quota.message(row)) for row in woken}


def _options(row: Workload, cost: Resources, allowed: list[str]) -> list[Option]:
    """What it would need in each pool that it could be steered into. Empty if it would be copied to several."""
    whole, parts = pools.plain(cost), pools.by_pool(cost)
    if any(part != whole for part in parts.values()):
        return []
    reached = [pool for pool in allowed if pool in parts]
    sizes = {pool: pools.in_pool(whole, pool) for pool in ([row.pool] if row.pool in reached else reached)}
    return [Option(pool, size, size) for pool, size in sizes.items()]


class _Room:
    def __init__(self, quota: QuotaView, rows: Collection[Workload]) -> None:
        self._quota, self._now = quota, timezone.now().timestamp()
        policies = {row.policy for row in rows} - {""}
        own = Q(scope=Hold.Scope.WORKLOAD, target__in=[row.uid for row in rows])
        holds = Hold.objects.filter(own | Q(scope=Hold.Scope.POLICY, target__in=policies))
        annotated = Policy.objects.filter(key__in=policies, held_by_annotation=True)
        # Who holds it and why, by a workload's uid or a policy's key.
        self._holds = {policy.key: by_annotation(policy.why) for policy in annotated}
        self._holds |= {hold.target: hold.wording for hold in holds}

    def obstacle(self, row: Workload) -> PendingReason | None:
        if row.queue != row.home:
            if self._quota.scope(row.queue).children:
                return PendingReason(Reason.PARENT_QUEUE, row.queue)
            known = row.queue in self._quota.queues
            return PendingReason(Reason.NAMESPACE_NOT_ALLOWED if known else Reason.UNKNOWN_QUEUE, row.queue)
        for reason, why in (
            (Reason.WORKLOAD_HELD, self._holds.get(row.uid)),
            (Reason.WORKLOAD_HELD, by_annotation("") if row.held_by_annotation else None),
            (Reason.POLICY_HELD, self._holds.get(row.policy)),
        ):
            if why:
                return PendingReason(reason, why)
        if short := self._quota.why_not(row):
            return PendingReason(short)
        return self._saved_room(row)

    def _saved_room(self, row: Workload) -> PendingReason | None:
        if (scheduler := self._scheduler) is None:
            return None
        scheduler.put(job_of(row, self._now))
        scheduler.explain(self._now)
        found = scheduler.pending_reason(row.key)
        scheduler.remove(row.key)
        return found if found.reason == Reason.ROOM_SAVED else None

    @cached_property
    def _scheduler(self) -> Scheduler | None:
        """A scheduler with just the first job of each queue, as room is saved for no other. None if none waits."""
        quota = self._quota
        statuses = dict(quota.statuses)
        if quota.is_flat and quota.federation.capacity:
            statuses |= QueueStatus.objects.filter(has_room=True).in_bulk()
        if not (heads := [status.head for status in statuses.values() if status.head]):
            return None
        lease = Lease.load()
        scheduler = SchedulerInputs(
            queues=[
                each.as_core(held=False) for each in Queue.objects.filter(name__in={*quota.queues, *statuses})
            ],
            jobs=_jobs(heads),
            federation=quota.settings.as_core(held=False, status=quota.status),
            round=Round(lease.round, frozenset(lease.served)),
        ).scheduler()
        scheduler.quota.add_totals(statuses)
        root = scheduler.quota.root
        root.used, root.service_usage = dict(quota.status.used), dict(quota.status.service_usage)
        return scheduler


def _jobs(keys: Collection[str]) -> list[Job]:
    record = AdmissionRecord.objects.filter(uid=OuterRef("binding_uid"))
    rows = Workload.objects.filter(key__in=keys).annotate(
        turn_since=Subquery(record.values("turn_since")), turn_round=Subquery(record.values("turn_round"))
    )
    return [
        job_of(
            row,
            row.since.timestamp(),
            turn=None if row.turn_since is None else Turn(row.turn_since, row.turn_round or 0),
        )
        for row in rows
    ]
