"""All usage so far, by queue and pool, as sums that never fall."""

from collections import defaultdict

from queues.core.usage import tallies
from queues.core.usage.records import QUARTER, quarter_start
from queues.core.usage.tallies import Tally
from queues.models.usage import UsageProgress, UsageSeries
from queues.services.access import Actor
from queues.services.usage import reading, summing
from queues.services.usage.report import seen_path


def totals(actor: Actor, until: int | None) -> dict[tuple[str, str], Tally]:
    """`until` is how far the leader has recorded. What comes after may yet be corrected, so it is left out."""
    found: dict[tuple[str, str], Tally] = defaultdict(Tally)
    if until is None:
        return found
    progress = UsageProgress.objects.values_list("summed_until", flat=True)
    summed, before = progress.get(), None
    # Read again if a quarter of an hour was added meanwhile, or it would count twice.
    while before != [summed]:
        rows = list(UsageSeries.objects.values_list("queue", "parents", "pool", "totals"))
        before, summed = [summed], progress.get()
    start = quarter_start(summing.first_record(until)) if summed is None else summed
    if start < until:
        # Cut as the daily sums will cut it, so that it is rounded alike.
        cuts = range(start, until + QUARTER, QUARTER)
        for (series, _), tally in tallies.tally(reading.records(start, until), cuts, start, until).items():
            rows.append((series.queue, series.parents, series.pool, tally.sums))
    for queue, parents, pool, sums in rows:
        if seen_path(actor, queue, tuple(parents)):
            found[queue, pool].add(sums)
    return found
