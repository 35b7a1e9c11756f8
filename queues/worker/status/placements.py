"""What each queue has placed on each cluster, kept up as the workloads change."""

from collections import defaultdict
from typing import NamedTuple

from queues.core.admission.accounting import Meter
from queues.core.admission.context import EvaluationContext
from queues.core.quota import pools, resources
from queues.core.quota.resources import Resources
from queues.worker.state.info import WorkloadInfo


class Placement(NamedTuple):
    queue: str
    # By cluster. The amounts are tuples of items, so that equal placements can be stored once.
    amounts: tuple[tuple[str, tuple[tuple[str, int], ...]], ...]


class Placements:
    def __init__(self) -> None:
        self._sums: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
        self._counted: dict[str, Placement] = {}
        self._alike: dict[Placement, Placement] = {}
        # The clusters whose sums are yet to be written, the longest waiting first.
        self.moved: dict[str, None] = {}

    def on(self, cluster: str) -> dict[str, dict[str, int]]:
        return self._sums.get(cluster, {})

    def count(self, key: str, queue: str, amounts: dict[str, Resources]) -> None:
        before, after = self._counted.pop(key, None), None
        if amounts:
            if len(self._alike) > 10_000:
                self._alike.clear()
            after = Placement(queue, tuple((name, tuple(each.items())) for name, each in amounts.items()))
            self._counted[key] = self._alike.setdefault(after, after)
        if before != after:
            for placement, sign in ((before, -1), (after, 1)):
                if placement:
                    self._add(placement, sign)

    def _add(self, placement: Placement, sign: int) -> None:
        for cluster, amount in placement.amounts:
            queues = self._sums[cluster]
            resources.add_into(queues.setdefault(placement.queue, {}), dict(amount), sign)
            if not queues[placement.queue]:
                del queues[placement.queue]
            self.moved[cluster] = None


def by_cluster(info: WorkloadInfo, context: EvaluationContext) -> dict[str, Resources]:
    """The placed part of its charge, shared among its clusters in proportion to what each runs.

    The charge is shared out, not metered again, so that the clusters add up to it while an edit is held too.
    """
    binding, placed = info.binding, pools.plain(info.evaluation.account.placed)
    targets = (*binding.targets, *binding.evictions)
    if len(targets) == 1:
        return {targets[0].cluster: placed}
    weights: dict[str, dict[str, int]] = defaultdict(dict)
    meter = Meter(binding, info.evaluation.footprint, context.members)
    for target in targets:
        resources.add_into(weights[target.cluster], meter.footprint.unit, meter._count_on(target))
    for cluster, size in (context.overridden.get(info.key) or {}).items():
        resources.add_into(weights[cluster], meter.added_by({cluster: size}))
    shares: dict[str, dict[str, int]] = defaultdict(dict)
    for resource, left in placed.items():
        for cluster, share in _shared_out(left, _weights_of(resource, weights)).items():
            shares[cluster][resource] = share
    return dict(shares)


def _weights_of(resource: str, amounts: dict[str, dict[str, int]]) -> dict[str, int]:
    """A held edit may have dropped the resource, and work that is stopping has no replicas left in its binding."""
    for name in (resource, "pods"):
        if found := {cluster: each[name] for cluster, each in amounts.items() if name in each}:
            return found
    return dict.fromkeys(amounts, 1)


def _shared_out(amount: int, weights: dict[str, int]) -> dict[str, int]:
    shares, rest = {}, sum(weights.values())
    for name, weight in weights.items():
        if share := amount * weight // rest:
            shares[name] = share
        amount, rest = amount - share, rest - weight
    return shares
