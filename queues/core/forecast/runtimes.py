"""How long a job is expected to run. Run times are modelled as log-normal, since estimates miss by a factor."""

import math
from collections.abc import Sequence
from enum import IntFlag
from statistics import NormalDist, fmean, median
from typing import NamedTuple

# Only the newest runs count, so that a job that has changed is soon forecast as it is now.
RUNS_KEPT = 30
# The spread that is assumed with no history. Once there is history, it counts as two more runs.
USUAL_SPREAD = 0.35
# A stated run time is corrected once this many jobs of its family have stated one and ended.
RUNS_TO_CORRECT = 3
# In the mean, a run counts as at most this many times the median, so that one job that hung does not dominate.
OUTLIER = 3
# Each time that a job outlasts its expected run time, that time is multiplied by this.
EXTENSION = 1.25

_NORMAL = NormalDist()


class Source(IntFlag):
    NONE = 0
    STATED = 1
    HISTORY = 2
    LIMIT = 4
    RETRY = 8
    # A queue's `min_runtime_seconds`.
    PROTECTION = 16


class PastRun(NamedTuple):
    seconds: float
    expected: float | None = None


class Runtime(NamedTuple):
    """The distribution of one job's run time, in seconds."""

    median: float
    # The standard deviation of the run time's logarithm.
    spread: float = USUAL_SPREAD
    source: Source = Source.STATED
    runs: int = 0
    # The mean of the past runs. Run times add up along a line, and a sum of medians would fall short.
    mean: float | None = None

    @property
    def doubt(self) -> float:
        """The standard error of the median. A whole family shares this error, so it does not average out."""
        return self.spread / math.sqrt(self.runs + 1)

    def is_overdue(self, elapsed: float) -> bool:
        """Whether the job has run so much longer than expected that its run time counts as unknown."""
        return elapsed > self.median * math.exp(4 * self.spread) + 300

    def expected(self, elapsed: float) -> float:
        """The whole run time to plan with. It changes only when the job outlasts it, so forecasts stay still."""
        seconds = self.mean or self.median
        while seconds <= elapsed:
            seconds *= EXTENSION
        return seconds

    def remaining(self, elapsed: float, chance: float = 0.5, bias: float = 0) -> float:
        """The seconds within which the job ends with this `chance`, given that it has run for `elapsed`."""
        centre = math.log(self.median) + bias
        passed = _NORMAL.cdf((math.log(elapsed) - centre) / self.spread) if elapsed > 0 else 0
        quantile = min(max(passed + (1 - passed) * chance, 1e-9), 1 - 1e-9)
        return max(math.exp(centre + self.spread * _NORMAL.inv_cdf(quantile)) - elapsed, 1)


def estimate(expected: float | None, history: Sequence[PastRun]) -> Runtime | None:
    """Use the stated run time, scaled by how the family's jobs kept to theirs; without one, their run times."""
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
    mean = fmean(min(math.exp(each), OUTLIER * math.exp(centre)) for each in logs)
    return Runtime(math.exp(centre), min(spread, 2), source, len(logs), mean)
