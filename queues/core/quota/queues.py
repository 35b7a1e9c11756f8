"""A queue, the federation and a charge, as the rules see them. Plugins are handed the first two."""

from dataclasses import dataclass, field
from typing import NamedTuple

from queues.core.quota.resources import Resources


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

    def capped(self, priority: int) -> int:
        return priority if self.max_priority is None else min(priority, self.max_priority)


@dataclass(frozen=True, slots=True)
class Federation:
    capacity: Resources = field(default_factory=dict)
    held: bool = False
    order: str = "round-robin"
    # What fair shares are fractions of: the capacity, or for a resource with none, what the clusters offer.
    size: Resources = field(default_factory=dict)


class Charge(NamedTuple):
    """What one workload counts against its queue."""

    queue: str
    amount: Resources
    # It will not end by itself: a service, or the running part of a workload whose scale-up waits.
    service: bool = False
