"""A queue's **recent use**: its average use, in which a moment counts half as much for each half-life since."""

from collections.abc import Mapping

Use = Mapping[str, float]

# Recent use is brought up to date this many times in a half-life, but within these seconds.
STEPS, SHORTEST_STEP, LONGEST_STEP = 100, 10, 300
# Less than this of a millicore, a byte or a device is forgotten.
LEAST = 1e-9


def step(half_life: float) -> float:
    return min(max(half_life / STEPS, SHORTEST_STEP), LONGEST_STEP)


def remaining(seconds: float, half_life: float) -> float:
    """The weight of all that is older than so many seconds."""
    return float(0.5 ** (seconds / half_life))


def after(recent: Use, used: Use, seconds: float, half_life: float) -> dict[str, float]:
    """What recent use becomes once `used` has been held for so many seconds."""
    kept = remaining(seconds, half_life)
    return {
        name: value
        for name in {**recent, **used}
        if (value := recent.get(name, 0) * kept + used.get(name, 0) * (1 - kept)) > LEAST
    }
