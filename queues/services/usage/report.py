"""A usage report: whole quarters of an hour from the daily sums, and the rest from the intervals."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from django.core.exceptions import ValidationError

from queues.core.quota import pools, resources
from queues.core.quota.resources import Resources
from queues.core.usage import periods, tallies
from queues.core.usage.costs import PriceList
from queues.core.usage.periods import PERIODS
from queues.core.usage.records import QUARTER, Readiness, Records, Series, milliseconds, quarter_start
from queues.core.usage.tallies import Measure, Tally
from queues.models import FederationStatus
from queues.models.observed import STALE_AFTER
from queues.models.usage import Price, UsageProgress
from queues.services.access import Actor
from queues.services.usage import reading
from queues.services.usage.query import LABEL, Query
from queues.services.usage.rows import GUARANTEED, PRICED, UNPRICED, Row

MOST_PERIODS = 1500
MOST_INTERVALS = 100_000

# A row's values for the groupings, and its queue's ancestors.
_Place = tuple[tuple[str, ...], tuple[str, ...]]


def seen_path(actor: Actor, queue: str, parents: tuple[str, ...]) -> tuple[str, ...]:
    """The queue and its ancestors, from the highest that the actor may see. Empty if that is none of them."""
    path = (*parents, queue)
    return next((path[depth:] for depth, name in enumerate(path) if actor.sees(name)), ())


class Report:
    def __init__(self, actor: Actor, query: Query, now: int) -> None:
        self._actor, self._progress = actor, UsageProgress.objects.defer("recent").get()
        self._recorded_until, self._now = FederationStatus.load().usage_until, now
        self.query = query = self._within_what_is_kept(query)
        # Running work counts up to now.
        self.start, self.end = query.start, max(min(query.end, now), query.start)
        self.prices = PriceList(
            (row.resource, row.pool, milliseconds(row.since.timestamp()), row.per_hour)
            for row in Price.objects.all()
        )
        made_up = self._progress.made_up_until
        self.made_up_until = made_up if made_up and made_up > self.start else None
        self._cuts = self._where_to_cut()
        self._terms = reading.terms(self.start, self.end)
        self._periods = [
            {name: periods.name(name, at, query.zone) for name in PERIODS if name in query.group_by}
            for at in self._cuts
        ]
        self._places = cache(self._place)
        self.total = Row()
        self._rows: dict[tuple[tuple[str, ...], bool], Row] = {}
        if self.start < self.end:
            self._add_use()
            self._add_guarantees()
        self.rows = self._sorted()

    def _within_what_is_kept(self, query: Query) -> Query:
        kept = self._progress.pruned_until
        if query.by_workload and query.start < kept:
            since = periods.local(kept, query.zone).isoformat(timespec="minutes")
            raise ValidationError(
                {"from": f"Single workloads are kept only from {since}: see KQ_USAGE_DAYS."}
            )
        start, end = (quarter_start(at) if at < kept else at for at in (query.start, query.end))
        return replace(query, start=start, end=end)

    def _where_to_cut(self) -> list[int]:
        cuts = {self.start, self.end, *(at for at in self.prices.changes() if self.start < at < self.end)}
        if period := next((name for name in PERIODS if name in self.query.group_by), None):
            starts = list(islice(periods.starts(period, self.start, self.end, self.query.zone), MOST_PERIODS))
            if len(starts) == MOST_PERIODS:
                raise ValidationError(
                    {"group_by": f"A report has at most {MOST_PERIODS} {period}s. Shorten it."}
                )
            # Until 1979, a few zones began their days at other minutes.
            cuts.update(max(quarter_start(at), self.start) for at in starts)
        return sorted(cuts)

    # Reading.

    def _tallies(self) -> Iterator[tuple[Series, int, Tally]]:
        first = quarter_start(self.start + QUARTER - 1)
        last = min(quarter_start(self.end), self._progress.summed_until or 0)
        if self.query.by_workload or last <= first:
            yield from self._from_intervals(self.start, self.end)
            return
        wanted = {key: series for key, series in reading.every_series().items() if self._places(series)}
        yield from reading.daily_sums(wanted, self._cuts, first, last)
        undecided = reading.intervals_between(first, last).filter(
            reading.NOT_READY, readiness__in=[Readiness.NOT_YET, Readiness.NEVER]
        )
        never_ready = Records(never_ready=reading.intervals(undecided, first, last), terms=self._terms)
        yield from self._tallied(never_ready, first, last)
        yield from self._from_intervals(self.start, first)
        yield from self._from_intervals(last, self.end)

    def _from_intervals(self, start: int, end: int) -> Iterator[tuple[Series, int, Tally]]:
        if start == end:
            return
        queues = self._queues(start, end) if self.query.by_workload else None
        records = reading.records(start, end, queues, by_workload=self.query.by_workload)
        known = self._recorded_until
        if known and self._now - known > milliseconds(STALE_AFTER.total_seconds()):
            records = replace(
                records, gaps=[*(gap for gap in records.gaps if gap[0] < known), (known, self._now)]
            )
        yield from self._tallied(records, start, end)

    def _queues(self, start: int, end: int) -> set[str] | None:
        """Those whose intervals must be read, or None for all. What a workload borrowed depends on its whole queue."""
        query, queues = self.query, None
        if tenant := self._actor.tenant:
            queues = reading.queues_of(tenant.namespaces, start, end)
        elif query.queue or self._actor.limited:
            tops = {query.queue} if query.queue else self._actor.named_queues
            below = (name for name, each in self._terms.items() if any(tops & set(t.parents) for t in each))
            queues = {*tops, *below}
        elif query.namespace or query.workload:
            namespace = query.namespace or query.workload.partition("/")[0]
            queues = reading.queues_of([namespace], start, end)
        if reading.intervals_between(start, end, queues)[MOST_INTERVALS:].exists():
            cause = f"A report by workload reads at most {MOST_INTERVALS:,} intervals."
            raise ValidationError({"group_by": f"{cause} Shorten it, or choose one queue."})
        return queues

    def _tallied(self, records: Records, start: int, end: int) -> Iterator[tuple[Series, int, Tally]]:
        found = tallies.tally(records, self._cuts, start, end)
        return ((series, index, tally) for (series, index), tally in found.items() if self._places(series))

    # Grouping.

    def _place(self, series: Series) -> tuple[dict[str, str], tuple[str, ...]] | None:
        """Its values for the groupings, and the ancestors that are shown. None if it is not in the report."""
        path = seen_path(self._actor, series.queue, series.parents)
        if (tenant := self._actor.tenant) and series.namespace in tenant.namespaces:
            path = (series.queue,)
        if not (path and self.query.covers(series._replace(parents=path[:-1]))):
            return None
        path = path[path.index(self.query.queue) :] if self.query.queue else path
        values = series._asdict() | {LABEL + key: value for key, value in series.labels}
        return {name: values.get(name, "") for name in self.query.group_by}, path[:-1]

    def _add_use(self) -> None:
        merged: dict[tuple[Series, int], Tally] = {}
        for series, index, tally in self._tallies():
            if known := merged.get((series, index)):
                known.add(tally.sums, tally.waits)
            else:
                merged[series, index] = tally
        groups: dict[_Place, Row] = {}
        price = cache(self._price_sum)
        for (series, index), tally in merged.items():
            if any(tally.sums.values()) and (place := self._places(series)):
                keys = tuple((place[0] | self._periods[index]).values())
                row = groups.get((keys, place[1])) or groups.setdefault((keys, place[1]), Row())
                row.waits.update(tally.waits)
                for name, value in tally.sums.items():
                    row.sums[name] = row.sums.get(name, 0) + value
                    if name.startswith(Measure.HELD):
                        priced = price(name, series.pool, index)
                        row.sums[priced] = row.sums.get(priced, 0) + value
        for (keys, parents), row in groups.items():
            self._add_group(dict(zip(self.query.group_by, keys, strict=True)), parents, row)

    def _price_sum(self, held: str, pool: str, index: int) -> str:
        resource = held.removeprefix(Measure.HELD)
        price = self.prices.at(resource, pool, self._cuts[index])
        return UNPRICED + resource if price is None else PRICED + price

    def _add_group(self, keys: dict[str, str], parents: tuple[str, ...], use: Row) -> None:
        self.total.add(use)
        self._row(keys, subtotal=False).add(use)
        if "queue" in keys and self.query.subtotals and not self.query.by_workload:
            for parent in parents:
                self._row(keys | {"queue": parent}, subtotal=True).add(use)

    def _add_guarantees(self) -> None:
        """A guarantee belongs to a whole queue, so a row for part of one has none."""
        query = self.query
        if not {"queue"} <= set(query.group_by) <= {"queue", "pool", *PERIODS}:
            return
        parents = {name for each in self._terms.values() for terms in each for name in terms.parents}
        for queue, terms in ((queue, terms) for queue, each in self._terms.items() for terms in each):
            for pool, amount in self._guarantees(terms.guarantee).items():
                place = self._places(Series(queue, "", pool, (), parents=terms.parents))
                if not (place and amount) or query.labels or (queue in parents and not query.subtotals):
                    continue
                for index, start, end in tallies.slices(self._cuts, terms.start, terms.end):
                    hours = {
                        GUARANTEED + n: v * (end - start) // tallies.unit_of(n) for n, v in amount.items()
                    }
                    self._row(place[0] | self._periods[index], subtotal=queue in parents).add(Row(sums=hours))

    def _guarantees(self, guarantee: Resources) -> dict[str, Resources]:
        by_pool = pools.by_pool(guarantee)
        if "pool" in self.query.group_by or self.query.pool is not None:
            return by_pool
        return {pools.NO_POOL: resources.larger(pools.plain(guarantee), resources.total(by_pool.values()))}

    def _row(self, keys: dict[str, str], *, subtotal: bool) -> Row:
        if (key := (tuple(keys.values()), subtotal)) not in self._rows:
            self._rows[key] = Row(
                keys, subtotal, self._last_parents(keys["queue"]) if "queue" in keys else ()
            )
        return self._rows[key]

    def _last_parents(self, queue: str) -> tuple[str, ...]:
        terms = self._terms.get(queue)
        return seen_path(self._actor, queue, terms[-1].parents if terms else ())[:-1]

    def _sorted(self) -> list[Row]:
        """By the groupings in turn, with each parent before the queues below it."""

        def position(row: Row) -> list[tuple[str, ...]]:
            return [
                (*row.parents, value) if name == "queue" else (value,) for name, value in row.keys.items()
            ]

        return sorted(self._rows.values(), key=lambda row: (position(row), not row.subtotal))
