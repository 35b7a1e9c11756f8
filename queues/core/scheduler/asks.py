"""What a job asks of the scheduler: all that it wants or, if it is elastic, the fewest replicas that are of use."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from queues.core.quota import resources
from queues.core.quota.preemptibility import Terms
from queues.core.quota.resources import NOTHING, Resources
from queues.core.scheduler.jobs import Job


class Ask(NamedTuple):
    wants: Resources
    # Its whole size with `wants`.
    demand: Resources
    terms: Terms
    # How many replicas it would take beyond `wants`.
    more: int = 0

    @property
    def fixed(self) -> Resources:
        """The part of `wants` that could not be preempted."""
        if not self.terms.shrinks:
            return NOTHING if self.terms.stops else self.wants
        running = resources.excess(self.demand, self.wants)
        return resources.excess(self.terms.fixed(self.demand), self.terms.fixed(running))

    @property
    def is_elastic_growth(self) -> bool:
        return bool(self.terms.floor) and self.terms.count(self.demand) > self.terms.floor

    def plus(self, replicas: int) -> "Ask":
        if not replicas:
            return self
        extra = resources.scaled(self.terms.replica, replicas)
        wants, demand = resources.total([self.wants, extra]), resources.total([self.demand, extra])
        return Ask(wants, demand, self.terms, self.more - replicas)

    def most(self, allows: Callable[["Ask"], object]) -> "Ask":
        """With as many more replicas as `allows` takes."""
        return self.plus(bisect_left(range(1, self.more + 1), True, key=lambda n: not allows(self.plus(n))))

    def exactly(self, wants: Resources) -> "Ask | None":
        """None if `wants` is not an amount that it can take."""
        extra = self.terms.count(resources.excess(wants, self.wants)) if self.more else 0
        found = self.plus(min(extra, self.more))
        return found if found.wants == wants else None


def least(job: Job, terms: Terms) -> Ask:
    if job.whole or not (wanted := terms.whole_replicas(job.wants)):
        return Ask(job.wants, job.demand, terms)
    running = terms.count(job.demand) - wanted
    more = max(wanted - max(terms.floor - running, 1), 0)
    spared = resources.scaled(terms.replica, more)
    return Ask(resources.excess(job.wants, spared), resources.excess(job.demand, spared), terms, more)
