"""A waiting job, and the turn and round that fix its place. Plugins are handed the job."""

from dataclasses import dataclass
from typing import NamedTuple

from queues.core.quota.preemptibility import RIGID, Traits
from queues.core.quota.resources import Resources


class Turn(NamedTuple):
    """When a job was first at the head of its queue's line, and the round that it was due in."""

    since: float
    round: int


class Round(NamedTuple):
    number: int = 0
    served: frozenset[str] = frozenset()


class Option(NamedTuple):
    """What a job needs if it is steered into one pool."""

    pool: str
    wants: Resources
    demand: Resources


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
    traits: Traits = RIGID
    # It cannot take a part of `wants` just now, even if it is elastic.
    whole: bool = False
    # The room that work is being stopped for on its behalf.
    claim: Resources | None = None
    # If it could go to several pools: each, in order of preference. `wants` and `demand` are the first's.
    options: tuple[Option, ...] = ()
