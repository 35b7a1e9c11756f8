"""How long a job is expected to run. Run times are taken to be log-normal, as they err by factors."""

import math
from collections.abc import Sequence
from enum import IntFlag
from statistics import NormalDist, fmean, median
from typing import NamedTuple

# Only the newest runs count, so that a job that has changed is soon forecast as it is now.
RUNS_KEPT = 30
# The spread that is assumed with no history. It weighs as much as two runs.
USUAL_SPREAD = 0.35
RUNS_TO_CORRECT = 3

_NORMAL = NormalDist()


class Source(IntFlag):
    NONE = 0
    STATED = 1
    HISTORY = 2


class PastRun(NamedTuple):
    seconds: float
    expected: float | None = None


class Runtime(NamedTuple):
    median: float
    # The standard deviation of its logarithm.
    spread: float = USUAL_SPREAD
    source: Source = Source.STATED
    runs: int = 0

    @property
    def doubt(self) -> float:
        """The spread of the median itself: an error that all like jobs share, and so does not average out."""
        return self.spread / math.sqrt(self.runs + 1)

    def is_overdue(self, elapsed: float) -> bool:
        """So far past its time that the estimate says nothing about it any more."""
        return elapsed > self.median * math.exp(4 * self.spread) + 300

    def remaining(self, elapsed: float, chance: float = 0.5, bias: float = 0) -> float:
        """The seconds within which it ends with this `chance`, given that it has run for `elapsed`."""
        centre = math.log(self.median) + bias
        passed = _NORMAL.cdf((math.log(elapsed) - centre) / self.spread) if elapsed > 0 else 0
        quantile = min(max(passed + (1 - passed) * chance, 1e-9), 1 - 1e-9)
        return max(math.exp(centre + self.spread * _NORMAL.inv_cdf(quantile)) - elapsed, 1)


def estimate(expected: float | None, history: Sequence[PastRun]) -> Runtime | None:
    """From the stated run time, corrected by how like jobs kept to theirs; else from like jobs' own."""
    if not expected:
        return _fit([run.seconds for run in history], 1, Source.HISTORY) if history else None
    ratios = [run.seconds / run.expected for run in history if run.expected]
    if len(ratios) < RUNS_TO_CORRECT:
        return Runtime(expected)
    return _fit(ratios, expected, Source.STATED | Source.HISTORY)


def _fit(values: Sequence[float], unit: float, source: Source) -> Runtime:
    logs = [math.log(max(value * unit, 1)) for value in values]
    centre = median(logs)
    # The mean distance, scaled to a standard deviation, so that one crash at start does not dominate.
    seen = fmean(abs(each - centre) for each in logs) * math.sqrt(math.pi / 2)
    spread = math.sqrt((2 * USUAL_SPREAD**2 + (len(logs) - 1) * seen**2) / (len(logs) + 1))
    return Runtime(math.exp(centre), min(spread, 2), source, len(logs))
