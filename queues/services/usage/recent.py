"""Each queue's recent use, for the order `usage-share`.

It is stored, and the leader and the forecasts only read it. So they agree, and a restart changes nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace

from queues.core.orders import USAGE_SHARE
from queues.core.quota import pools, queues
from queues.core.usage import fading, tallies
from queues.core.usage.records import DAY, QUARTER, Series, quarter_start
from queues.core.usage.tallies import Measure
from queues.models import Federation, FederationStatus
from queues.models.usage import UsageProgress
from queues.services.edits import editing
from queues.services.usage import reading

# Older use counts for less than a thousandth, and is left out when all is worked out again.
HALF_LIVES = 10


def refresh() -> None:
    """Bring it up to the leader's time if a step has passed, or work it out again for a new half-life."""
    federation, progress = Federation.load(), UsageProgress.objects.defer("recent").get()
    now = FederationStatus.objects.values_list("usage_until", flat=True).get()
    half_life, since = federation.usage_half_life_seconds, progress.recent_at
    since = since if progress.recent_half_life == half_life else None
    if now is None or (since is not None and now - since < 1000 * fading.step(half_life)):
        return

    def weight(at: int) -> float:
        return fading.remaining((now - at) / 1000, half_life)

    found: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    if since is not None:
        for queue, use in progress.recent.items():
            found[queue].update(fading.after(use, {}, (now - since) / 1000, half_life))
    for series, start, end, amount in _use(since or now - HALF_LIVES * 1000 * half_life, now, progress):
        for name, value in pools.in_pool(amount, series.pool).items():  # type: ignore[arg-type]
            found[series.queue][name] += value * (weight(end) - weight(start))
    recent = {queue: dict(use) for queue, use in found.items() if use}
    # An edit is how the leader learns of it.
    with editing() if federation.order == USAGE_SHARE and recent != progress.recent else nullcontext():
        unchanged = UsageProgress.objects.filter(recent_at=progress.recent_at)
        unchanged.update(recent=recent, recent_at=now, recent_half_life=half_life)


def remembering(federation: queues.Federation, tree: Iterable[queues.Queue]) -> queues.Federation:
    """With the recent use of each queue, if the order needs it. A parent has its children's too."""
    if federation.order != USAGE_SHARE:
        return federation
    parents = {queue.name: queue.parent for queue in tree}
    recent: dict[str, dict[str, float]] = {}
    for queue, use in sorted(UsageProgress.load().recent.items()):
        path: list[str] = []
        while queue in parents and queue not in path:
            path.append(queue)
            queue = parents[queue]
        for each in path:
            own = recent.setdefault(each, {})
            own |= {name: own.get(name, 0) + value for name, value in use.items()}
    return replace(federation, recent=recent)


def _use(start: int, end: int, progress: UsageProgress) -> Iterator[tuple[Series, int, int, fading.Use]]:
    """Stretches of time, each with what was held during it. A long one comes from the daily sums, as averages."""
    summed = min(progress.summed_until or 0, quarter_start(end))
    if summed - start > DAY:
        start = max(quarter_start(start), 0)
        # Some hundreds of slices are fine enough, and whole days are the quickest to read.
        width = DAY if summed - start > 30 * DAY else QUARTER * ((summed - start) // (300 * QUARTER) + 1)
        cuts = [start, *range(start - start % width + width, summed, width), summed]
        for series, index, tally in reading.daily_sums(reading.every_series(), cuts, start, summed):
            length, held = cuts[index + 1] - cuts[index], tallies.part(tally.sums, Measure.HELD)
            yield (
                series,
                cuts[index],
                cuts[index + 1],
                {n: v * tallies.unit_of(n) / length for n, v in held.items()},
            )
        start = summed
    for group in reading.queue_groups(start, end):
        yield from reading.intervals(reading.intervals_between(start, end, group), start, end)
