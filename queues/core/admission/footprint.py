"""A workload's own size and Karmada's figure for it, reduced to the one thing that is multiplied."""

from enum import StrEnum
from typing import NamedTuple

from queues.core.objects.binding import Binding
from queues.core.objects.kinds import Kinds
from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.core.sharing import shared
from queues.core.sizing.size import Size

ONE_POD: Resources = {"pods": 1}


class Per(StrEnum):
    # Karmada tells each cluster how many replicas to run.
    REPLICA = "replica"
    # Karmada cannot divide it, so each chosen cluster gets the whole.
    CLUSTER = "cluster"
    NODE = "node"


class Footprint(NamedTuple):
    per: Per = Per.REPLICA
    # What it requests for each replica, cluster or node.
    unit: Resources = ONE_POD
    completions: int | None = None
    # Its owner has suspended it, with the kind's own field.
    paused: bool = False
    # The workload's generation, for the kinds that run again when they are edited after they have ended.
    generation: int = 0
    # It has been edited since it ended, and its status does not show the new run yet.
    rerun: bool = False

    def __hash__(self) -> int:
        return hash((self.per, frozenset(self.unit.items()), self[2:]))


def of(binding: Binding, size: Size | None, kinds: Kinds, generation: int = 0) -> Footprint:
    """Each resource counts at the larger of the two figures. With no `size`, Karmada's stands alone."""
    each = binding.parts[0].each if len(binding.parts) == 1 else ONE_POD
    if size is None:
        by_karmada = (Per.CLUSTER, _one_copy(binding)) if binding.multi_part else (Per.REPLICA, each)
        return shared(Footprint(*by_karmada))
    if size.per_node:
        per, unit = Per.NODE, resources.larger(size.total(), each)
    elif _is_divisible(binding, size, kinds):
        per, unit = Per.REPLICA, resources.larger(size.parts[0].requests, each)
    else:
        per, unit = Per.CLUSTER, resources.larger(size.total(), _one_copy(binding))
    return shared(Footprint(per, unit, size.completions, size.suspended, generation))


def _one_copy(binding: Binding) -> Resources:
    return resources.total(resources.scaled(part.each, part.replicas) for part in binding.parts)


def _is_divisible(binding: Binding, size: Size, kinds: Kinds) -> bool:
    """Whether the counts in `spec.clusters` decide how many pods there are."""
    counted = binding.parts or binding.placed_replicas or not kinds.may_go_uncounted(binding.kind)
    simple = len(size.parts) == 1 and not (size.estimate or binding.multi_part)
    return bool(counted) and simple and kinds.can_hold_growth(binding.kind)
