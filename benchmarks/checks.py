"""What every drain is checked for: a fast wrong answer stops the benchmark."""

from collections.abc import Iterable
from itertools import zip_longest

from benchmarks.federation import Seen
from benchmarks.layouts import Flat, Placed


def capacity(layout: Flat, placed: Iterable[Placed]) -> None:
    """That this work fits every queue, at every level and in every pool."""
    used = layout.used(placed)
    for queue, limits in layout.capacities().items():
        for resource, limit in limits.items():
            if used[queue][resource] > limit:
                raise SystemExit(
                    f"{queue} passed its capacity: {used[queue][resource]} {resource} of {limit}."
                )


def drain(layout: Flat, due: list[Placed], releases: list[Seen]) -> None:
    """That the releases since the layout last grew were within capacity, and just those that were due, in order."""
    made = [
        Placed(layout.size.job(seen.namespace, int(seen.name.strip("job-"))), seen.pool)
        for seen in sorted(releases, key=lambda seen: seen.stamp)
    ]
    capacity(layout, layout.placed[: -len(due)] + made)
    for number, (found, expected) in enumerate(zip_longest(map(_words, made), map(_words, due)), 1):
        if found != expected:
            raise SystemExit(f"Release {number} was {found or 'missing'}, when {expected or 'none'} was due.")


def _words(placed: Placed) -> str:
    return f"{placed.job.namespace}/{placed.job.name}{placed.pool and ' in '}{placed.pool}"
