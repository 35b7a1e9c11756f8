"""A workload's row, from what the leader knows of it."""

import hashlib
from typing import Any

from queues.core.admission import accounting
from queues.core.admission.context import EvaluationContext
from queues.core.admission.footprint import Per
from queues.core.admission.reasons import Outcome, State
from queues.core.quota import pools, resources
from queues.core.quota.preemptibility import RIGID
from queues.core.quota.queues import Charge
from queues.core.quota.resources import NOTHING
from queues.core.scheduler.stored import StoredScheduling
from queues.core.stopping.methods import Candidate, Choice
from queues.core.stopping.stopper import time_limit
from queues.worker.state import scheduling
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache

Row = dict[str, Any]


def build(info: WorkloadInfo, workloads: WorkloadCache) -> Row:
    binding, evaluation, record, context = info.binding, info.evaluation, info.record, workloads.context
    pending_reason, charge = workloads.pending_reason(info), workloads.scheduler.charges.get(info.key)
    footprint, (replicas, placed_replicas) = evaluation.footprint, _counts(info)
    one_replica = footprint.unit if footprint.per is not Per.CLUSTER else _share(footprint.unit, info)
    copies = accounting.Meter(binding, footprint, context.members, binding.steering.avoids).copies()
    row = {
        "key": info.key,
        "namespace": binding.namespace,
        "binding": binding.name,
        "binding_uid": binding.uid,
        "uid": binding.workload_uid,
        "api_version": binding.resource.api_version,
        "kind": binding.resource.kind,
        "name": binding.resource.name,
        "labels": info.template.label_text,
        "policy": binding.policy,
        "queue": evaluation.queue,
        "home": context.router.by_namespace(binding.namespace) if evaluation.unroutable else evaluation.queue,
        "routed_queue": evaluation.routed_queue,
        "asked_queue": info.template.queue,
        "asked_priority": evaluation.asked_priority,
        "priority": evaluation.priority,
        "state": str(evaluation.state),
        "reason": str(pending_reason.reason) if pending_reason else "",
        "detail": pending_reason.detail if pending_reason else "",
        "held_by_annotation": info.template.hold is not None,
        "flags": " ".join(evaluation.flags),
        "evidence": str(evaluation.evidence or ""),
        "service": evaluation.service,
        "scalable": binding.kind in context.kinds.scalable,
        "replicas": replicas,
        "placed_replicas": placed_replicas,
        "demand": _sorted(evaluation.account.demand),
        "charged": _sorted(charge.amount if charge else NOTHING),
        "wants": _sorted(NOTHING if record.reservation else evaluation.account.wants),
        "replica_cost": _sorted(pools.counted(one_replica, copies, _copies_on_waking(info, context, copies))),
        "clusters": [{"name": t.cluster, "replicas": t.replicas, "ended": t.ended} for t in binding.targets],
        "created": binding.created,
        "since": _since(info),
        "released_at": binding.released_at,
        "expected_runtime": info.template.expected_runtime,
        "last_replicas": record.last_replicas,
        "never_placed": record.never_placed,
        "pool": binding.steered.pool if binding.steered and (binding.targets or charge) else "",
        **_run(info, context),
        "dependencies": workloads.dependencies.shown(info.key),
        **_sharing(info, charge, workloads),
    }
    row["digest"] = int.from_bytes(hashlib.blake2b(repr(row).encode(), digest_size=7).digest())
    return row


def _run(info: WorkloadInfo, context: EvaluationContext) -> Row:
    binding, evaluation, run, mark = info.binding, info.evaluation, info.record.run, info.binding.stopped
    reports = [target.report for target in binding.targets if target.report]
    ready = [report.ready for report in reports if report.ready is not None]
    finished, service = evaluation.state == State.FINISHED, evaluation.service
    limit = time_limit(
        context.router.queues.get(evaluation.queue), info.template.max_runtime, service=service
    )
    candidate = Candidate(binding, info.template, evaluation.footprint, run, context)
    choice = (
        candidate.choose()
        if run.placed_at
        else Choice(mark.method if mark else None, evaluation.stop_obstacle)
    )
    return {
        "ready_replicas": sum(ready) if ready else None,
        "attempts": run.attempts,
        "outcome": str(Outcome.FAILED if binding.failed else Outcome.SUCCEEDED) if finished else "",
        "placed_at": run.placed_at,
        "runtime_left": None if finished else run.seconds_left(limit),
        "retry_at": run.retry_at,
        "stopped": str(mark.cause) if mark else "",
        "stop_method": str(choice.method or ""),
        "stop_obstacle": choice.obstacle,
        "movable": bool(binding.targets) and not finished and candidate.is_movable(service=service),
    }


def _copies_on_waking(info: WorkloadInfo, context: EvaluationContext, copies: int) -> dict[str, int]:
    """For work at zero: the most copies of a replica that each pool could get."""
    binding, members = info.binding, context.members
    if not (context.pools and members and binding.placement and info.evaluation.state == State.ZERO):
        return {}
    allowed = context.router.pools_of(info.evaluation.queue)
    placed = [target.cluster for target in binding.targets]
    barred = members.outside(allowed).difference(placed) if allowed else ()
    reach = members.reach(binding.placement, api=binding.api, placed=placed, barred=barred)
    return {pool: min(len(clusters), copies) for pool, clusters in members.by_pool(reach.clusters).items()}


def _sharing(info: WorkloadInfo, charge: Charge | None, workloads: WorkloadCache) -> Row:
    traits = info.evaluation.traits._replace(replica=_sorted(info.evaluation.traits.replica))
    job = workloads.scheduler.jobs.get(info.key)
    return {
        "traits": {name: value for name, value in traits._asdict().items() if value != getattr(RIGID, name)},
        "preempted_by": scheduling.preempted_by(info),
        "scheduling": StoredScheduling.of(
            job, info.evaluation.barriers, charge, info.record.run.first_waiting
        ).as_json(),
    }


def _counts(info: WorkloadInfo) -> tuple[int, int]:
    """The replicas that it asks for and has placed. Where Karmada counts none, its own count or its pods serve."""
    binding, evaluation, own = info.binding, info.evaluation, info.template.replicas
    if evaluation.footprint.per is Per.REPLICA:
        return binding.lowered_from or binding.replicas or own or 0, binding.placed_replicas
    pods = evaluation.account.placed.get("pods", 0)
    if evaluation.footprint.per is Per.NODE:
        return evaluation.account.demand.get("pods", 0), pods
    if own is not None:
        return own, own * len(binding.targets)
    return evaluation.footprint.unit.get("pods", 0), pods


def _share(whole: resources.Resources, info: WorkloadInfo) -> resources.Resources:
    """One replica of a kind that Karmada cannot divide, if the kind has replicas."""
    parts, own = info.template.size.parts if info.template.size else (), info.template.replicas
    if len(parts) == 1:
        return parts[0].requests
    return {name: amount // own for name, amount in whole.items()} if own else NOTHING


def _since(info: WorkloadInfo) -> float:
    record, binding = info.record, info.binding
    entered = {
        State.PENDING: record.waiting_since or record.zero_since,
        State.ZERO: record.zero_since,
        State.FINISHED: record.ended_at,
    }
    state = info.evaluation.state
    return (entered.get(state) if state else None) or binding.released_at or binding.created


def _sorted(amount: resources.Resources) -> dict[str, int]:
    """So that equal amounts have one digest."""
    return dict(sorted(amount.items()))
