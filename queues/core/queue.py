"""A queue, the federation and a waiting job, as the rules see them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from queues.core.resources import Resources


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

    def capped(self, priority: int) -> int:
        return priority if self.max_priority is None else min(priority, self.max_priority)


@dataclass(frozen=True, slots=True)
class Federation:
    capacity: Resources = field(default_factory=dict)
    held: bool = False
    order: str = "round-robin"
    # All that there is, which shares are measured against: the capacity, else what the clusters offer.
    size: Resources = field(default_factory=dict)


class Turn(NamedTuple):
    """When a job was first at the head of its queue's line, and the round that it was due in."""

    since: float
    round: int


class Round(NamedTuple):
    number: int = 0
    served: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Job:
    """A workload that waits only for room and its turn. For a scale-up, `demand` is more than `wants`."""

    key: str
    queue: str
    wants: Resources
    demand: Resources
    priority: int = 0
    since: float = 0
    service: bool = False
    turn: Turn | None = None


class Charge(NamedTuple):
    """`lasting` is set for what will not end by itself: services, and what a held scale-up has placed."""

    queue: str
    amount: Resources
    lasting: bool = False
