"""Adding what the leader recorded to the daily sums, and deleting it once it is old."""

from collections.abc import Iterable
from dataclasses import replace

from django.conf import settings
from django.db import transaction
from django.db.models import Min

from queues.core.quota import resources
from queues.core.usage import tallies
from queues.core.usage.days import QUARTERS, Day
from queues.core.usage.records import DAY, QUARTER, Readiness, Records, Series, quarter_start, row_id
from queues.core.usage.tallies import Tallies
from queues.models import FederationStatus
from queues.models.usage import UsageDay, UsageEvent, UsageInterval, UsageProgress, UsageSeries
from queues.services.history.pruning import BATCH, delete_in_batches
from queues.services.usage import reading


def catch_up(until: int | None = None) -> None:
    """Sum each whole quarter of an hour that the leader has finished with, or that ends by `until`."""
    if (until := until or FederationStatus.load().usage_until) is None:
        return
    until = quarter_start(until)
    while (done := UsageProgress.load().summed_until) is None or done < until:
        start = quarter_start(first_record(until)) if done is None else done
        end = min(start - start % DAY + DAY, until)
        cuts = range(start, end + 1, QUARTER)
        # A run may yet become ready, so those hours are added only when it is over.
        found = [
            tallies.tally(replace(reading.records(start, end, queues), never_ready=()), cuts, start, end)
            for queues in reading.queue_groups(start, end)
        ]
        with transaction.atomic():
            # Of two runs at once, only one gets to add each stretch.
            if UsageProgress.objects.filter(summed_until=done).update(summed_until=end):
                for each in found:
                    _store(each, cuts)
    _add_never_ready(done)


def first_record(latest: int) -> int:
    firsts = UsageInterval.objects.aggregate(at=Min("start")), UsageEvent.objects.aggregate(at=Min("at"))
    return min([latest, *(each["at"] for each in firsts if each["at"] is not None)])


def prune(now: int) -> None:
    """Delete the intervals and job events that are older than `KQ_USAGE_DAYS`, if they have been summed."""
    progress = UsageProgress.load()
    horizon = min(quarter_start(now - settings.KQ.usage_days * DAY), progress.summed_until or 0)
    old = UsageInterval.objects.filter(end__lte=horizon, readiness__in=[Readiness.READY, Readiness.SUMMED])
    events = UsageEvent.objects.filter(at__lt=horizon)
    if old.exists() or events.exists():
        UsageProgress.objects.filter(pruned_until__lt=horizon).update(pruned_until=horizon)
        delete_in_batches(old)
        delete_in_batches(events)


def _add_never_ready(summed_until: int) -> None:
    waiting = UsageInterval.objects.filter(
        reading.NOT_READY, readiness=Readiness.NEVER, end__lte=summed_until
    )
    while waiting.exists():
        with transaction.atomic():
            UsageProgress.objects.select_for_update().get()
            keys = list(waiting.order_by("start").values_list("pk", flat=True)[:BATCH])
            rows = UsageInterval.objects.filter(pk__in=keys)
            if intervals := reading.intervals(rows, 0, summed_until):
                start = quarter_start(min(each.start for each in intervals))
                records = Records(never_ready=intervals, terms=reading.terms(start, summed_until))
                cuts = range(start, summed_until + 1, QUARTER)
                _store(tallies.tally(records, cuts, start, summed_until), cuts)
            rows.update(readiness=Readiness.SUMMED)


def _store(found: Tallies, cuts: range) -> None:
    """Call it while holding the lock on `UsageProgress`."""
    keys = {series: row_id(*series) for series in {series for series, _ in found}}
    stored = UsageSeries.objects.in_bulk(keys.values())
    rows = {series: stored.get(key) or _new_series(key, series) for series, key in keys.items()}
    days = _days({(cuts[index] // DAY, keys[series]) for series, index in found})
    for (series, index), tally in found.items():
        resources.add_into(rows[series].totals, tally.sums)
        days[cuts[index] // DAY, keys[series]].add(cuts[index] % DAY // QUARTER, tally)
    UsageSeries.objects.bulk_create(
        rows.values(), BATCH, update_conflicts=True, unique_fields=["id"], update_fields=["totals"]
    )
    UsageDay.objects.bulk_create(
        [
            UsageDay(
                day=day,
                series_id=key,
                totals=each.between(0, QUARTERS).sums,
                waits=each.waits,
                quarters=each.pack(),
            )
            for (day, key), each in days.items()
        ],
        BATCH,
        update_conflicts=True,
        unique_fields=["day", "series"],
        update_fields=["totals", "waits", "quarters"],
    )


def _days(wanted: Iterable[tuple[int, str]]) -> dict[tuple[int, str], Day]:
    days = {key: Day() for key in wanted}
    rows = UsageDay.objects.filter(day__in={day for day, _ in days})
    if len(series := {key for _, key in days}) <= reading.MOST_NAMED:
        rows = rows.filter(series__in=series)
    for day, key, quarters, waits in rows.values_list("day", "series", "quarters", "waits"):
        if (day, key) in days:
            days[day, key] = Day.unpack(quarters, waits)
    return days


def _new_series(key: str, series: Series) -> UsageSeries:
    return UsageSeries(
        id=key,
        queue=series.queue,
        namespace=series.namespace,
        pool=series.pool,
        labels=dict(series.labels),
        parents=list(series.parents),
        totals={},
    )
