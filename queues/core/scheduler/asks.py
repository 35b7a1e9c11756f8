"""What a job asks of the scheduler: all that it wants or, if it is elastic, the fewest replicas that are of use."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from queues.core.quota import pools, resources
from queues.core.quota.preemptibility import Terms
from queues.core.quota.resources import NOTHING, Resources
from queues.core.quota.tree import QuotaScope
from queues.core.scheduler.jobs import Job


class Ask(NamedTuple):
    wants: Resources
    # Its whole size with `wants`.
    demand: Resources
    terms: Terms
    # How many replicas it would take beyond `wants`.
    more: int = 0
    # All that it wants, with those replicas.
    full: Resources = NOTHING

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
        return self._short_by(self.more - replicas)

    def _short_by(self, replicas: int) -> "Ask":
        wants = _fewer(self.full, self.terms, replicas)
        demand = resources.excess(resources.total([self.demand, wants]), self.wants)
        return Ask(wants, demand, self.terms, replicas, self.full)

    def most(self, allows: Callable[["Ask"], object]) -> "Ask":
        """With as many more replicas as `allows` takes."""
        return self.plus(bisect_left(range(1, self.more + 1), True, key=lambda n: not allows(self.plus(n))))

    def exactly(self, wants: Resources) -> "Ask | None":
        """None if `wants` is not an amount that it can take."""
        extra = self.terms.count(resources.excess(wants, self.wants)) if self.more else 0
        found = self.plus(min(extra, self.more))
        return found if found.wants == wants else None


def in_each_pool(job: Job, terms: Terms) -> list[Ask]:
    """The least in each pool that it could go to, in order of preference."""
    sizes = [option[1:] for option in job.options] or [(job.wants, job.demand)]
    return [_least(wants, demand, terms, whole=job.whole) for wants, demand in sizes]


def most_hopeful(asks: Sequence[Ask], quota: QuotaScope) -> Ask:
    """In the first pool that has room, or else in the first where it is in line."""

    def hindrance(ask: Ask) -> tuple[bool, bool]:
        return bool(quota.why_not_in_line(ask.wants, ask.demand, ask.fixed)), not quota.has_room(ask.wants)

    return min(asks, key=hindrance) if len(asks) > 1 else asks[0]


def _least(wants: Resources, demand: Resources, terms: Terms, *, whole: bool) -> Ask:
    ask = Ask(wants, demand, terms, full=wants)
    if whole or not (wanted := terms.whole_replicas(wants)):
        return ask
    running = terms.count(demand) - wanted
    return ask._short_by(max(wanted - max(terms.floor - running, 1), 0))


def _fewer(wants: Resources, terms: Terms, replicas: int) -> Resources:
    """The worst case in each pool, with so many replicas fewer."""
    count, total = terms.count(wants), pools.plain(wants)
    found = dict(left := resources.excess(total, resources.scaled(terms.replica, replicas)))
    for pool, part in pools.by_pool(wants).items():
        pods = part.get("pods", 0)
        if pods > total["pods"]:
            # What it already runs may move there too.
            found |= pools.named(part, pool)
        elif pods % count:
            found |= pools.named({name: min(n, left.get(name, n)) for name, n in part.items()}, pool)
        else:
            found |= pools.named({name: n * (count - replicas) // count for name, n in part.items()}, pool)
    return found
