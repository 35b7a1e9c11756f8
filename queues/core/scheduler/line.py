"""Jobs in order, kept so that the first to fit a given room is found without looking at each.

The jobs are in short blocks, and each block knows the least that any of its jobs asks for. If that does not fit, the
block is skipped. Likewise, if its least and its most wait for the same reason, so do all of its jobs.
"""

import math
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter, le
from typing import NamedTuple

from queues.core.admission.reasons import PendingReason
from queues.core.orders import Rank
from queues.core.quota.resources import Resources

BLOCK = 32

# A job's rank, how long it has waited, its key, and how many pools it prefers to this one: the order within a queue.
Place = tuple[Rank, float, str, int]
# The amounts of a job's wants, then of its demand, then of its fixed part, in the order of its line's `Shape`.
Vector = tuple[int, ...]
# Upper limits on a vector.
Box = Sequence[float]
# Why jobs of a size wait, and a mark of which test they fail.
Verdict = tuple[PendingReason, object]

# Thousands of jobs wait for a handful of reasons.
_shared = lru_cache(maxsize=1024)(PendingReason)


class Shape(NamedTuple):
    """What the jobs of one line share: the names of the resources in each amount."""

    wants: tuple[str, ...]
    # None for new work, whose demand is just what it wants.
    demand: tuple[str, ...] | None
    fixed: tuple[str, ...]
    is_elastic_growth: bool

    def vector(self, wants: Resources, demand: Resources, fixed: Resources) -> Vector:
        parts = (wants, self.wants), (demand, self.demand or ()), (fixed, self.fixed)
        return tuple([amount[name] for amount, names in parts for name in names])

    def box(self, wants: Resources, demand: Resources, fixed: Resources) -> Box:
        if self.demand is None:
            limits = [min(wants.get(name, math.inf), demand.get(name, math.inf)) for name in self.wants]
        else:
            limits = [wants.get(name, math.inf) for name in self.wants]
            limits += [demand.get(name, math.inf) for name in self.demand]
        for name in self.fixed:
            limits.append(fixed.get(name, math.inf))
        return limits

    def amounts(self, vector: Vector) -> tuple[Resources, Resources, Resources]:
        values = iter(vector)
        wants, demand, fixed = (dict(zip(names or (), values, strict=False)) for names in self[:3])
        return wants, wants if self.demand is None else demand, fixed


@dataclass(slots=True, eq=False)
class Entry:
    """A job in a line. One that could go to several pools has an entry for each."""

    # These four are its `Place`.
    rank: Rank
    since: float
    key: str
    choice: int
    wants: Resources
    demand: Resources
    fixed: Resources
    line: "Line"
    vector: Vector
    pending_reason: PendingReason | None = None


place_of: Callable[[Entry], Place] = attrgetter("rank", "since", "key", "choice")


class _Span:
    """Bounds on some entries. A removal leaves them loose, which is safe, until they are next worked out."""

    __slots__ = ("least", "loose", "most", "reason")

    def __init__(self) -> None:
        self.least: Vector = ()
        self.most: Vector = ()
        self.loose = False
        # The reason that all of its entries were last given, if they have the same.
        self.reason: PendingReason | None = None

    def widen(self, vector: Vector) -> None:
        self.reason = None
        if not self.least:
            self.least = self.most = vector
        elif not vector == self.least == self.most:
            self.least, self.most = tuple(map(min, self.least, vector)), tuple(map(max, self.most, vector))

    def tighten(self) -> None:
        if self.loose and self.least != self.most:
            lows, highs = self._parts()
            self.least = tuple(map(min, zip(*lows, strict=True)))
            self.most = tuple(map(max, zip(*highs, strict=True)))
        self.loose = False

    def shared_reason(self, why: Callable[[Vector], Verdict]) -> PendingReason | None:
        if why(self.least) != why(self.most):
            self.tighten()
        return why(self.least)[0] if why(self.least) == why(self.most) else None

    def _parts(self) -> tuple[list[Vector], list[Vector]]:
        raise NotImplementedError


class _Block(_Span):
    __slots__ = ("entries",)

    def __init__(self, entries: list[Entry]) -> None:
        super().__init__()
        self.entries = entries
        for entry in entries:
            self.widen(entry.vector)

    def _parts(self) -> tuple[list[Vector], list[Vector]]:
        vectors = [entry.vector for entry in self.entries]
        return vectors, vectors


class Line(_Span):
    __slots__ = ("_blocks", "shape")

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self._blocks: list[_Block] = []

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for block in self._blocks for entry in block.entries)

    def add(self, entry: Entry) -> None:
        self.widen(entry.vector)
        if not self._blocks:
            self._blocks.append(_Block([entry]))
            return
        index = self._index_of(entry)
        block = self._blocks[index]
        insort(block.entries, entry, key=place_of)
        block.widen(entry.vector)
        if len(block.entries) > 2 * BLOCK:
            self._blocks[index : index + 1] = _Block(block.entries[:BLOCK]), _Block(block.entries[BLOCK:])

    def remove(self, entry: Entry) -> None:
        index = self._index_of(entry)
        block = self._blocks[index]
        block.entries.remove(entry)
        self.loose = block.loose = True
        if not block.entries:
            del self._blocks[index]

    def first(self, box: Box) -> Entry | None:
        if not all(map(le, self.least, box)):
            return None
        for block in self._blocks:
            if all(map(le, block.least, box)):
                for entry in block.entries:
                    if all(map(le, entry.vector, box)):
                        return entry
                block.tighten()
        self.tighten()
        return None

    def explain(self, why: Callable[[Vector], Verdict]) -> Iterator[str]:
        """Give each entry its reason, and yield the keys of those whose reason has changed.

        `why` must run its tests in a fixed order, and each must be one that a smaller size passes if a larger does.
        """
        before, self.reason = self.reason, self.shared_reason(why)
        for block in () if self.reason and self.reason == before else self._blocks:
            before, block.reason = block.reason, self.reason or block.shared_reason(why)
            for entry in () if block.reason and block.reason == before else block.entries:
                if (reason := block.reason or why(entry.vector)[0]) != entry.pending_reason:
                    entry.pending_reason = _shared(*reason)
                    yield entry.key

    def _index_of(self, entry: Entry) -> int:
        last = len(self._blocks) - 1
        return bisect_left(
            self._blocks, place_of(entry), hi=last, key=lambda block: place_of(block.entries[-1])
        )

    def _parts(self) -> tuple[list[Vector], list[Vector]]:
        self._blocks[0].tighten()
        return [block.least for block in self._blocks], [block.most for block in self._blocks]
