"""The queues of a drain, and the releases that are then due. Nothing here uses the product's scheduler.

A layout gives room for exactly the next so many jobs of each queue. So although sizes differ, the documented rules
allow only one outcome, and `checks` can compare a drain with it release by release.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from benchmarks.load import POOLS, PROBE, Job, Size, pools_of
from queues.karmada.client import Json

FEDERATION = "the federation"
COMPANY = "company"
# Whole CPUs and KiB, by resource.
Amount = Counter[str]


class Placed(NamedTuple):
    job: Job
    # Empty where no pools are defined.
    pool: str = ""
    entitled: bool = False

    @property
    def amount(self) -> Amount:
        in_pool = {f"cpu@{self.pool}": self.job.cpus} if self.pool else {}
        return Counter({"cpu": self.job.cpus, "memory": self.job.kibibytes, **in_pool})


class Flat:
    """Queues side by side, each with a capacity and a priority of its own."""

    def __init__(self, size: Size) -> None:
        self.size, self.teams = size, size.namespaces()
        # Each queue's parent. Siblings are listed from the highest priority down.
        self.parents = self._parents()
        # How many jobs of each team have room, and those jobs.
        self.count = size.running
        self.placed = [self._running(job) for job in size.jobs(range(size.running))]
        self.guarantees: dict[str, Amount] = {}
        # The order that is due is that of a drain in which no room is saved.
        self.backfill_seconds = 600
        self._served: dict[str, set[str]] = defaultdict(set)

    def grow(self, count: int) -> list[Placed]:
        """Make room for the next `count` jobs of each team, and return them."""
        added = [
            self._place(self.size.job(team, self.count + index), index, count)
            for index in range(count)
            for team in self.teams
        ]
        self.count += count
        self.placed += added
        return added

    def in_order(self, added: list[Placed]) -> list[Placed]:
        """As the worker must release them: entitled jobs first, and siblings in rounds by priority."""
        return [
            each
            for entitled in (True, False)
            for each in self._in_turns(FEDERATION, [each for each in added if each.entitled == entitled])
        ]

    def path(self, queue: str) -> Iterator[str]:
        """From a queue up to the federation."""
        yield queue
        while queue != FEDERATION:
            yield (queue := self.parents[queue])

    def used(self, placed: Iterable[Placed]) -> dict[str, Amount]:
        """By queue, at every level."""
        teams: dict[str, Amount] = defaultdict(Counter)
        for each in placed:
            teams[each.job.namespace].update(each.amount)
        return self._summed(teams)

    def capacities(self) -> dict[str, Amount]:
        used = self.used(self.placed)
        return {team: _plain(used[team]) for team in self.teams}

    def setup(self) -> Json:
        """The file for `apply`."""
        capacities, guarantees = self.capacities(), self._summed(self.guarantees)
        queues = [
            {
                "name": name,
                "parent": None if parent == FEDERATION else parent,
                "priority": len(self.parents) - index,
                "capacity": quantities(capacities.get(name, {})),
                "guarantee": quantities(guarantees[name]),
                "backfill_seconds": self.backfill_seconds,
                **self._fields(name),
            }
            for index, (name, parent) in enumerate(self.parents.items())
        ]
        return {"queues": queues, "federation": {"capacity": quantities(capacities.get(FEDERATION, {}))}}

    def _parents(self) -> dict[str, str]:
        return dict.fromkeys([*self.teams, PROBE], FEDERATION)

    def _fields(self, name: str) -> Json:
        return {"namespaces": [name]}

    def _running(self, job: Job) -> Placed:
        return Placed(job)

    def _place(self, job: Job, index: int, count: int) -> Placed:
        return Placed(job)

    def _summed(self, leaves: dict[str, Amount]) -> dict[str, Amount]:
        sums: dict[str, Amount] = defaultdict(Counter)
        for leaf, amount in leaves.items():
            for queue in self.path(leaf):
                sums[queue].update(amount)
        return sums

    def _in_turns(self, queue: str, jobs: list[Placed]) -> Iterator[Placed]:
        below: dict[str, list[Placed]] = {child: [] for child, its in self.parents.items() if its == queue}
        if not below:
            yield from jobs
            return
        for each in jobs:
            below[next(name for name in self.path(each.job.namespace) if name in below)].append(each)
        lines = {child: deque(self._in_turns(child, its)) for child, its in below.items() if its}
        served = self._served[queue]
        while lines:
            if served >= lines.keys():
                served.clear()
            for child in [child for child in lines if child not in served]:
                served.add(child)
                yield lines[child].popleft()
                if not lines[child]:
                    del lines[child]


class Tree(Flat):
    """A company of two divisions, their departments and their teams, with guarantees and four pools.

    The divisions' capacities end a drain, as the queues below them have room to spare. Of each drain, a quarter is
    within the guarantees in the first division and half in the second. The last quarter of each team's jobs find
    its first pool full, and go to its second.
    """

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        self._guarantee(self.placed[: len(self.teams) * math.ceil(size.running / 2)])

    def grow(self, count: int) -> list[Placed]:
        before = list(self.placed)
        added = super().grow(count)
        self._guarantee(before + [each for each in added if each.entitled])
        return added

    def capacities(self) -> dict[str, Amount]:
        used = self.used(self.placed)
        capacities = {name: _plain(used[name], 2) for name in self.parents if name != PROBE}
        capacities |= {name: _plain(used[name]) for name, its in self.parents.items() if its == COMPANY}
        capacities[COMPANY].update({f"cpu@{pool}": used[COMPANY][f"cpu@{pool}"] for pool in POOLS})
        for team in self.teams:
            preferred = f"cpu@{pools_of(team)[0]}"
            capacities[team][preferred] = used[team][preferred]
        # With room for the probe's jobs.
        return capacities | {FEDERATION: _plain(used[FEDERATION], 2) + Counter(cpu=10**4, memory=10**10)}

    def setup(self) -> Json:
        return super().setup() | {"pools": [{"name": pool, "selector": f"pool={pool}"} for pool in POOLS]}

    def _parents(self) -> dict[str, str]:
        """The tree is even, so that its rounds give each team of a division as many releases."""
        half = len(self.teams) // 2
        departments = max(each for each in range(1, math.isqrt(half) + 1) if half % each == 0)
        return {
            COMPANY: FEDERATION,
            **{f"division{number}": COMPANY for number in range(2)},
            **{
                f"department{number}": f"division{number // departments}" for number in range(2 * departments)
            },
            **{team: f"department{index * departments // half}" for index, team in enumerate(self.teams)},
            PROBE: FEDERATION,
        }

    def _fields(self, name: str) -> Json:
        if name == PROBE:
            return {"namespaces": [name], "pools": POOLS}
        return {"namespaces": [name], "pools": pools_of(name)} if name.startswith("team") else {}

    def _running(self, job: Job) -> Placed:
        return Placed(job, pools_of(job.namespace)[0])

    def _place(self, job: Job, index: int, count: int) -> Placed:
        entitled = index < count // (4 if "division0" in self.path(job.namespace) else 2)
        return Placed(job, pools_of(job.namespace)[index >= count - count // 4], entitled)

    def _guarantee(self, placed: list[Placed]) -> None:
        used = self.used(placed)
        self.guarantees = {team: _plain(used[team]) for team in self.teams}


def quantities(amount: dict[str, int]) -> dict[str, str]:
    return {name: f"{count}Ki" if name == "memory" else str(count) for name, count in amount.items()}


def _plain(amount: Amount, times: int = 1) -> Amount:
    return Counter({name: times * amount[name] for name in ("cpu", "memory")})
