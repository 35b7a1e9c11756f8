"""One row of a usage report."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from math import ceil

from queues.core.quota import resources
from queues.core.usage import costs, tallies
from queues.core.usage.records import JobCount
from queues.core.usage.tallies import Measure

# Sums that only a report has, named as a `Measure`'s are. What is priced is named by its price.
PRICED, UNPRICED, GUARANTEED = "priced:", "unpriced:", "guaranteed:"
# The fields that give hours by resource, and the sums behind them.
HOURS = {
    "hours": Measure.HELD,
    "borrowed_hours": Measure.BORROWED,
    "guaranteed_hours": GUARANTEED,
    "never_ready_hours": Measure.NEVER_READY,
    "estimated_hours": Measure.ESTIMATED,
    "unpriced_hours": UNPRICED,
}


@dataclass
class Row:
    # By grouping. Empty text stands for no pool, or for a label that the work lacked.
    keys: dict[str, str] = field(default_factory=dict)
    # It is a parent's, and sums the rows of the queues that were below it.
    subtotal: bool = False
    # Its queue's ancestors, as they last were in the period.
    parents: tuple[str, ...] = ()
    sums: dict[str, int] = field(default_factory=dict)
    # How many jobs waited each number of milliseconds.
    waits: Counter[int] = field(default_factory=Counter)

    def add(self, other: "Row") -> None:
        resources.add_into(self.sums, other.sums)
        self.waits.update(other.waits)

    def hours(self, name: str = "hours") -> dict[str, float]:
        """`name` is one of `HOURS`."""
        found = tallies.hours(self.sums, HOURS[name])
        return {resource: found[resource] for resource in resources.in_order(found)}

    @cached_property
    def cost(self) -> Decimal | None:
        """Of what has a price. None if nothing has."""
        priced = tallies.part(self.sums, PRICED)
        return costs.cost(priced) if priced else None

    @property
    def jobs(self) -> dict[str, int]:
        return {str(each): self.sums.get(Measure.JOBS + each, 0) for each in JobCount}

    @property
    def median_wait(self) -> float | None:
        count = self.waits.total()
        return (self._wait((count + 1) // 2) + self._wait(count // 2 + 1)) / 2000 if count else None

    @property
    def p95_wait(self) -> float | None:
        count = self.waits.total()
        return self._wait(ceil(count * 95 / 100)) / 1000 if count else None

    def _wait(self, rank: int) -> int:
        waits, counts = self._ranked
        return waits[bisect_left(counts, rank)]

    @cached_property
    def _ranked(self) -> tuple[list[int], list[int]]:
        """Each wait, and how many jobs waited no longer."""
        waits = sorted(self.waits)
        return waits, list(accumulate(map(self.waits.__getitem__, waits)))
