"""Pools of clusters, and amounts that name them.

Work on a pool's clusters counts twice in one vector: as `nvidia.com/gpu`, and as `nvidia.com/gpu@h100`. So a capacity
or a guarantee in a pool is one more resource to the quota tree.
"""

import sys
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from queues.core.objects.selectors import Selector
from queues.core.quota import resources
from queues.core.quota.quantities import AT
from queues.core.quota.resources import Resources

# The pool of a cluster that matches none.
NO_POOL = ""


class Pool(NamedTuple):
    name: str
    selector: Selector


class Barrier(StrEnum):
    """Why a workload cannot go to a pool that its queue may use."""

    POLICY = "policy"
    STAYS = "stays"


def matching(pools: Iterable[Pool], labels: Mapping[str, str]) -> list[str]:
    """The pools that a cluster with these labels matches. It belongs to the first."""
    return sorted(pool.name for pool in pools if pool.selector.matches(labels))


def pool_of(name: str) -> str:
    """`h100` for `cpu@h100`, and `NO_POOL` for `cpu`."""
    return name.partition(AT)[2]


def plain(amount: Resources) -> Resources:
    """The totals over all clusters."""
    return {name: value for name, value in amount.items() if AT not in name}


def pooled(amount: Resources) -> Resources:
    """The entries that name a pool."""
    return {name: value for name, value in amount.items() if AT in name}


def by_pool(amount: Resources) -> dict[str, Resources]:
    """What is in each pool, under plain names."""
    found: dict[str, dict[str, int]] = {}
    for name, value in pooled(amount).items():
        resource, _, pool = name.partition(AT)
        found.setdefault(pool, {})[resource] = value
    return dict(sorted(found.items()))


def named(amount: Resources, pool: str) -> Resources:
    """A plain amount, under the pool's names alone."""
    return (
        {sys.intern(f"{name}{AT}{pool}"): value for name, value in amount.items()}
        if pool
        else resources.NOTHING
    )


def in_pool(amount: Resources, pool: str) -> Resources:
    """What a plain amount counts as on a cluster of this pool."""
    return {**amount, **named(amount, pool)} if pool else amount


def counted(unit: Resources, total: int, counts: Mapping[str, int]) -> Resources:
    """`total` of a plain `unit`, with so many of them in each pool."""
    found = dict(resources.scaled(unit, total))
    for pool, count in sorted(counts.items()):
        found.update(named(resources.scaled(unit, min(count, total)), pool))
    return {name: value for name, value in found.items() if value}


def in_proportion(amount: Resources, pods: int) -> Resources:
    """What would be left in each pool if work that has `amount` kept `pods` of its pods, on all clusters alike."""
    left: dict[str, int] = {}
    for pool, part in by_pool(amount).items():
        kept = -(-part.get("pods", 0) * pods // amount["pods"])
        left |= named(
            {name: value * kept // part["pods"] for name, value in part.items()} if kept else {}, pool
        )
    return left


def with_implied(guarantee: Resources, names: Iterable[str]) -> Resources:
    """What is guaranteed in pools is also guaranteed in all, for each plain resource among `names`."""
    in_pools = resources.total(by_pool(guarantee).values())
    return resources.larger(guarantee, {name: in_pools[name] for name in names if name in in_pools})
