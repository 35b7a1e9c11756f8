"""A queue, the federation and a charge, as the rules see them. Plugins are handed the first two."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from queues.core.quota.preemptibility import RIGID, Preemptible, Terms, Traits
from queues.core.quota.resources import NOTHING, Resources


@dataclass(frozen=True, slots=True)
class Queue:
    name: str
    priority: int = 0
    capacity: Resources = field(default_factory=dict)
    namespaces: tuple[str, ...] = ()
    max_priority: int | None = None
    held: bool = False
    backfill_seconds: int = 600
    order: str = "priority"
    weight: int = 1
    start_timeout_seconds: int | None = None
    max_attempts: int = 3
    max_runtime_seconds: int | None = None
    parent: str | None = None
    guarantee: Resources = field(default_factory=dict)
    preemptible: str = Preemptible.JOBS
    preempt_lower_priority: bool = False
    min_runtime_seconds: int = 0
    elastic: bool = False
    # The pools that its work may use, in order of preference. Empty for any cluster.
    pools: tuple[str, ...] = ()

    def terms(self, traits: Traits) -> Terms:
        return traits.terms(self.preemptible, elastic=self.elastic)

    def capped(self, priority: int) -> int:
        return priority if self.max_priority is None else min(priority, self.max_priority)


@dataclass(frozen=True, slots=True)
class Federation:
    capacity: Resources = field(default_factory=dict)
    held: bool = False
    order: str = "round-robin"
    # What fair shares are fractions of: the capacity, or for a resource with none, what the clusters offer.
    size: Resources = field(default_factory=dict)
    # The resources that any queue's guarantee names. The scheduler fills this in.
    guaranteed: frozenset[str] = frozenset()
    # For `usage-share`, in seconds. Only under that order, `recent` has each queue's recent use.
    half_life: int = 7 * 86400
    recent: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


class Charge(NamedTuple):
    """What one workload counts against its queue."""

    queue: str
    amount: Resources
    # It will not end by itself: a service, or the running part of a workload whose scale-up waits.
    service: bool = False
    traits: Traits = RIGID
    priority: int = 0
    # When its run began. None while it cannot be stopped or shrunk, as before it is placed.
    started: float | None = None
    # The part of `amount` that has been told to stop.
    leaving: Resources = NOTHING
    # When it last grew without waiting, as scale-ups pass in its namespace. 0 if it did not.
    grew_at: float = 0

    def counts_like(self, other: "Charge") -> bool:
        """Whether the two add the same to the quota tree."""
        return bool(_counted(self) == _counted(other))


_counted = attrgetter("queue", "amount", "service", "traits", "leaving")
