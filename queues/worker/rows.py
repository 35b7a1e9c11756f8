"""A workload's row, from its entry."""

import hashlib
from typing import Any

from queues.core import accounting, resources
from queues.core.reasons import State
from queues.core.resources import NOTHING
from queues.worker.entry import Entry
from queues.worker.ledger import Ledger

Row = dict[str, Any]


def build(entry: Entry, ledger: Ledger) -> Row:
    binding, judgement, ticket, world = entry.binding, entry.judgement, entry.ticket, ledger.world
    verdict, charge = ledger.verdict(entry), ledger.board.charges.get(entry.key)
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
        "queue": judgement.queue,
        "home": world.router.by_namespace(binding.namespace) if judgement.unroutable else judgement.queue,
        "priority": judgement.priority,
        "state": str(judgement.state),
        "reason": str(verdict.reason) if verdict else "",
        "detail": verdict.detail if verdict else "",
        "flags": " ".join(judgement.flags),
        "evidence": str(judgement.evidence or ""),
        "service": judgement.service,
        "replicas": binding.replicas,
        "placed_replicas": binding.placed_replicas,
        "demand": _sorted(judgement.account.demand),
        "charged": _sorted(charge.amount if charge else NOTHING),
        "wants": _sorted(NOTHING if ticket.reservation else judgement.account.wants),
        "replica_cost": _sorted(resources.scaled(one_replica, accounting.copies(binding, world.members))),
        "clusters": [{"name": t.cluster, "replicas": t.replicas, "ended": t.ended} for t in binding.targets],
        "created": binding.created,
        "since": _since(entry),
        "released_at": binding.released_at,
        "expected_runtime": entry.template.expected_runtime,
        "last_replicas": ticket.last_replicas,
    }
    row["digest"] = int.from_bytes(hashlib.blake2b(repr(row).encode(), digest_size=7).digest())
    return row


def _since(entry: Entry) -> float:
    ticket, binding = entry.ticket, entry.binding
    entered = {
        State.PENDING: ticket.waiting_since,
        State.ZERO: ticket.zero_since,
        State.FINISHED: ticket.ended_at,
    }
    state = entry.judgement.state
    return (entered.get(state) if state else None) or binding.released_at or binding.created


def _sorted(amount: resources.Resources) -> dict[str, int]:
    """So that equal amounts have one digest."""
    return dict(sorted(amount.items()))
