"""One series' sums over one UTC day, by quarter of an hour.

Every time zone's days begin on a quarter of an hour. So these give any zone's days and months exactly, and take
the same room however many intervals went into them. Only the waits are kept one by one.
"""

import zlib
from dataclasses import dataclass, field

import orjson

from queues.core.usage.records import DAY, QUARTER, JobCount
from queues.core.usage.tallies import Measure, Tally

QUARTERS = DAY // QUARTER
_RELEASES = Measure.JOBS + JobCount.RELEASED
# JSON libraries differ on larger integers, and a float that is this large is whole too.
_LARGEST = 2**63


@dataclass(slots=True)
class Day:
    # By the name of a sum, its value in each quarter.
    quarters: dict[str, list[int]] = field(default_factory=dict)
    # In order of time, so the counts of releases say which belong to each quarter.
    waits: list[int] = field(default_factory=list)

    @classmethod
    def unpack(cls, packed: bytes | memoryview, waits: list[int]) -> "Day":
        return cls(orjson.loads(zlib.decompress(packed)), waits)

    def pack(self) -> bytes:
        return zlib.compress(orjson.dumps(self.quarters))

    def add(self, quarter: int, tally: Tally) -> None:
        after = sum(self.quarters.get(_RELEASES, ())[: quarter + 1])
        self.waits[after:after] = tally.waits
        for name, value in tally.sums.items():
            values = self.quarters.setdefault(name, [0] * QUARTERS)
            total = values[quarter] + value
            values[quarter] = total if total < _LARGEST else float(total)  # type: ignore[assignment]

    def between(self, first: int, last: int) -> Tally:
        """From the start of one quarter to the start of another."""
        sums = {name: int(sum(values[first:last])) for name, values in self.quarters.items()}
        before = sum(self.quarters.get(_RELEASES, ())[:first])
        return Tally(sums, self.waits[before : before + sums.get(_RELEASES, 0)])
