"""Whether a workload's room may be taken back, from what the workload allows and what its queue says."""

from enum import StrEnum
from typing import NamedTuple

from queues.core.quota import pools, resources
from queues.core.quota.resources import NOTHING, Resources


class Preemptible(StrEnum):
    NONE = "none"
    JOBS = "jobs"
    ALL = "all"


class Traits(NamedTuple):
    """What a workload allows, whatever its queue."""

    is_job: bool = False
    # A method stops it without loss. For work that waits: wherever Karmada may place it.
    stoppable: bool = False
    # Its own annotation, which overrides its queue.
    preemptible: bool | None = None
    # One replica, on all the clusters that would run it, under plain names.
    # Empty if it cannot run with fewer than it asks for.
    replica: Resources = NOTHING
    min_replicas: int | None = None

    @property
    def is_elastic_job(self) -> bool:
        """It can end while its growth waits."""
        return self.is_job and bool(self.replica and self.min_replicas)

    def terms(self, preemptible: str, *, elastic: bool) -> "Terms":
        """Under a queue with these settings."""
        allowed = self.preemptible
        if allowed is None:
            allowed = preemptible == Preemptible.ALL or (self.is_job and preemptible == Preemptible.JOBS)
        allowed &= self.stoppable
        floor = (self.min_replicas or int(elastic and not self.is_job)) if self.replica else 0
        if not floor:
            return STOPS if allowed else FIXED
        return Terms(allowed and self.is_job, allowed, self.replica, floor)


class Terms(NamedTuple):
    stops: bool = False
    shrinks: bool = False
    # Both are set only if it is elastic: one replica, and the fewest that it runs with.
    replica: Resources = NOTHING
    floor: int = 0

    @property
    def yields(self) -> bool:
        return self.stops or self.shrinks

    def count(self, amount: Resources) -> int:
        """How many replicas of an elastic workload an amount is."""
        return amount.get("pods", 0) // self.replica["pods"]

    def whole_replicas(self, amount: Resources) -> int:
        """The same, but 0 if it is not elastic, or if the amount is not just so many replicas."""
        count = self.count(amount) if self.floor else 0
        return count if count and resources.scaled(self.replica, count) == pools.plain(amount) else 0

    def spare(self, amount: Resources) -> int:
        """How many replicas it could be shrunk by."""
        return max(self.count(amount) - self.floor, 0) if self.shrinks else 0

    def fixed(self, amount: Resources) -> Resources:
        """The part of a charge that cannot be taken back."""
        if self.stops:
            return NOTHING
        return self.less(amount, self.spare(amount))

    def less(self, amount: Resources, replicas: int) -> Resources:
        """What is left of a charge that gives up so many replicas."""
        if not replicas:
            return amount
        left = resources.excess(pools.plain(amount), resources.scaled(self.replica, replicas))
        return {**left, **pools.in_proportion(amount, left.get("pods", 0))}


FIXED, STOPS = Terms(), Terms(stops=True)
RIGID = Traits()
