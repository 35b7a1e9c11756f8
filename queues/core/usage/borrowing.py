"""How much of a queue's use was borrowed. At each moment, all of its work borrows in proportion to its size."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from queues.core.quota import pools, resources
from queues.core.quota.quantities import AT
from queues.core.quota.resources import Resources
from queues.core.usage.records import Interval, Terms

# Shares are whole numbers out of this many, so that a sum does not depend on how time was cut up.
WHOLE = 2**48


class Ramp:
    """The integral of a rate that changes in steps, and is zero before the first."""

    def __init__(self) -> None:
        self._times: list[int] = []
        self._steps: list[tuple[int, int]] = []

    def set_rate(self, at: int, rate: int) -> None:
        """Call it in order of time."""
        if rate != (self._steps[-1][1] if self._steps else 0):
            self._steps.append((self._until(at), rate))
            self._times.append(at)

    def between(self, start: int, end: int) -> int:
        return self._until(end) - self._until(start)

    def _until(self, at: int) -> int:
        if not (count := bisect_right(self._times, at)):
            return 0
        before, rate = self._steps[count - 1]
        return before + rate * (at - self._times[count - 1])


def borrowed_shares(intervals: Iterable[Interval], terms: Terms) -> dict[tuple[str, str], Ramp]:
    """By resource and pool: the borrowed share of the queue's use over time. `intervals` are all of that use."""
    contested = {name.partition(AT)[0] for name in terms.contested}
    changes: dict[str, list[tuple[int, str, int]]] = defaultdict(list)
    for series, start, end, amount in intervals if contested else ():
        for name in contested.intersection(amount):
            changes[name] += (start, series.pool, amount[name]), (end, series.pool, -amount[name])
    ramps: dict[tuple[str, str], Ramp] = defaultdict(Ramp)
    for name, steps in changes.items():
        used: dict[str, int] = defaultdict(int)
        steps.sort()
        for (at, pool, change), following in zip(steps, [*steps[1:], None], strict=True):
            used[pool] += change
            if not following or following[0] > at:
                for each, share in _shares(name, used, terms).items():
                    ramps[name, each].set_rate(at, share)
    return dict(ramps)


def _shares(name: str, used: Resources, terms: Terms) -> dict[str, int]:
    """By pool. What is above the guarantee in a pool is borrowed there, and any more in all pools alike."""
    amount = resources.total(pools.in_pool({name: value}, pool) for pool, value in used.items())
    over = resources.excess({n: v for n, v in amount.items() if n in terms.contested}, terms.guarantee)
    in_pools = sum(pools.pooled(over).values())
    more, within = max(over.get(name, 0) - in_pools, 0), max(amount.get(name, 0) - in_pools, 1)
    return {
        pool: WHOLE * (own * within + more * (value - own)) // (value * within) if value else 0
        for pool, value in used.items()
        for own in [over.get(f"{name}{AT}{pool}", 0)]
    }
