"""A workload's row, from its entry."""

import hashlib
from typing import Any

from queues.core.admission import accounting
from queues.core.admission.reasons import State
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache

Row = dict[str, Any]


def build(entry: WorkloadInfo, ledger: WorkloadCache) -> Row:
    binding, evaluation, ticket, context = entry.binding, entry.evaluation, entry.ticket, ledger.context
    pending_reason, charge = ledger.pending_reason(entry), ledger.scheduler.charges.get(entry.key)
    one_replica = (
        binding.parts[0].each if len(binding.parts) == 1 else NOTHING if binding.parts else {"pods": 1}
    )
    row = {
        "key": entry.key,
        "namespace": binding.namespace,
        "binding": binding.name,
        "binding_uid": binding.uid,
        "uid": binding.workload_uid,
        "api_version": binding.resource.api_version,
        "kind": binding.resource.kind,
        "name": binding.resource.name,
        "policy": binding.policy,
        "queue": evaluation.queue,
        "home": context.router.by_namespace(binding.namespace) if evaluation.unroutable else evaluation.queue,
        "routed_queue": evaluation.routed_queue,
        "asked_queue": entry.template.queue,
        "asked_priority": evaluation.asked_priority,
        "priority": evaluation.priority,
        "state": str(evaluation.state),
        "reason": str(pending_reason.reason) if pending_reason else "",
        "detail": pending_reason.detail if pending_reason else "",
        "held_by_annotation": entry.template.hold is not None,
        "flags": " ".join(evaluation.flags),
        "evidence": str(evaluation.evidence or ""),
        "service": evaluation.service,
        "scalable": binding.kind in context.kinds.scalable,
        "replicas": binding.replicas,
        "placed_replicas": binding.placed_replicas,
        "demand": _sorted(evaluation.account.demand),
        "charged": _sorted(charge.amount if charge else NOTHING),
        "wants": _sorted(NOTHING if ticket.reservation else evaluation.account.wants),
        "replica_cost": _sorted(resources.scaled(one_replica, accounting.copies(binding, context.members))),
        "clusters": [{"name": t.cluster, "replicas": t.replicas, "ended": t.ended} for t in binding.targets],
        "created": binding.created,
        "since": _since(entry),
        "released_at": binding.released_at,
        "expected_runtime": entry.template.expected_runtime,
        "last_replicas": ticket.last_replicas,
    }
    row["digest"] = int.from_bytes(hashlib.blake2b(repr(row).encode(), digest_size=7).digest())
    return row


def _since(entry: WorkloadInfo) -> float:
    ticket, binding = entry.ticket, entry.binding
    entered = {
        State.PENDING: ticket.waiting_since,
        State.ZERO: ticket.zero_since,
        State.FINISHED: ticket.ended_at,
    }
    state = entry.evaluation.state
    return (entered.get(state) if state else None) or binding.released_at or binding.created


def _sorted(amount: resources.Resources) -> dict[str, int]:
    """So that equal amounts have one digest."""
    return dict(sorted(amount.items()))
