"""Recording usage: each change of a charge closes an interval and opens the next.

All that is recorded is written in one transaction, with the time up to which it is complete. So the next leader
finds each moment either recorded whole or not at all, and fills in the rest once.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q

from queues.core.admission.reasons import State
from queues.core.quota import pools, resources
from queues.core.quota.queues import Charge
from queues.core.quota.resources import Resources
from queues.core.usage.records import Ending, Readiness, milliseconds, row_id
from queues.models import FederationStatus, bulk
from queues.models.usage import UsageGap, UsageInterval
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.rows import Row
from queues.worker.status.usage_intervals import COLUMNS, Interval
from queues.worker.status.usage_jobs import JobRecorder
from queues.worker.status.usage_terms import TermsRecorder

# A leader makes several passes a second. After this many milliseconds with none, it was frozen.
FROZEN = 30_000
# Karmada's timestamps are rounded down to the second.
ROUNDING = 1000


@dataclass(slots=True)
class _Run:
    """The intervals of a workload that has been charged without a break."""

    # One for each pool.
    open: tuple[Interval, ...] = ()
    # All of them, until a pod has been ready.
    not_ready: tuple[Interval, ...] = ()
    ready: bool = False


class UsageRecorder:
    def __init__(self, workloads: WorkloadCache) -> None:
        self._workloads, self._jobs, self._terms = workloads, JobRecorder(workloads), TermsRecorder(workloads)
        # By the binding's uid.
        self._runs: dict[str, _Run] = {}
        self._unwritten: dict[str, Interval] = {}
        self._gaps: list[Row] = []
        # The last moment at which the charges were known, and the last such moment that is stored.
        self._seen: int | None = None
        self._stored: int | None = None
        self._loaded = self._watching = False

    def observe(self, *, current: bool) -> None:
        """Note what a pass changed, once its patches have been sent. `current` is whether it knew Karmada's state."""
        if not current:
            self._watching = False
            return
        if not self._loaded:
            self._load()
        # Never backwards, as the daily sums may already hold all before `_seen`.
        now, changed = (
            max(milliseconds(self._workloads.clock.now()), self._seen or 0),
            self._workloads.take_placed(),
        )
        self._jobs.remember_deleted(changed.values())
        if self._seen is not None and (not self._watching or now - self._seen > FROZEN):
            self._fill_in(changed, self._seen, now)
        else:
            for uid, info in changed.items():
                self._follow(uid, info, now)
        self._terms.observe(now)
        self._seen, self._watching = now, True

    def write(self, events: Iterable[Row], *, caught_up: bool) -> Row:
        """Call it before the workload rows are written. Returns what to store in the federation's status."""
        if self._seen is None:
            return {}
        bulk.insert(UsageInterval, [each.as_row() for each in self._unwritten.values()], replace=True)
        bulk.insert(UsageGap, self._gaps, replace=True)
        self._terms.write()
        self._jobs.write(events, self._stored or 0, self._seen, caught_up=caught_up)
        self._unwritten, self._gaps, self._stored = {}, [], self._seen
        return {"usage_until": self._seen}

    def _load(self) -> None:
        self._seen = self._stored = FederationStatus.load().usage_until
        undecided = Q(readiness__gt=Readiness.READY, readiness=Readiness.NOT_YET)
        for row in UsageInterval.objects.filter(Q(end=None) | undecided).values(*COLUMNS).iterator():
            interval = Interval.of_row(row)
            run = self._runs.setdefault(interval.binding_uid, _Run(ready=not interval.readiness))
            if interval.end is None:
                run.open += (interval,)
                self._jobs.charged(interval)
            if interval.readiness:
                run.not_ready += (interval,)
        self._terms.load()
        self._loaded = True

    def _fill_in(self, changed: dict[str, WorkloadInfo], seen: int, now: int) -> None:
        """Date what changed while nobody watched by Karmada's timestamps."""
        if seen < now:
            self._gaps.append({"start": seen, "end": now})
        infos = changed | {info.binding.uid: info for info in self._workloads}
        for uid in infos.keys() | self._runs.keys():
            info = infos.get(uid)
            charge = self._charge(info)
            if info and not (charge or uid in self._runs):
                self._add_missed_run(info, seen, now)
                continue
            stamps = [at for at in _stamps(info, is_new=uid not in self._runs) if at > seen - ROUNDING]
            # A deletion leaves no timestamp. Nothing is charged past the last time that it was seen.
            at = stamps[0] if stamps else now if charge or self._watching else seen
            self._follow(uid, info, min(max(at, seen), now), unwatched=True)

    def _add_missed_run(self, info: WorkloadInfo, seen: int, now: int) -> None:
        """A job that both began and ended unseen."""
        binding, evaluation = info.binding, info.evaluation
        start, end = milliseconds(binding.released_at or binding.created), milliseconds(binding.ended_at or 0)
        if evaluation.state == State.FINISHED and seen < start < min(end, now):
            run = self._runs[binding.uid] = _Run(ready=True)
            self._open(run, info, Charge(evaluation.queue, evaluation.account.demand), start)
            self._follow(binding.uid, info, min(end, now))

    def _follow(self, uid: str, info: WorkloadInfo | None, at: int, *, unwatched: bool = False) -> None:
        charge, run = self._charge(info), self._runs.get(uid)
        if run and info and charge and _starts_again(info, run):
            self._end(uid, info, at)
            run = None
        if run is None:
            if not charge:
                return
            run = self._runs[uid] = _Run()
        # Of a run that ended unseen, we cannot say that it never became ready.
        if not run.ready and ((unwatched and not charge) or (info and _has_been_ready(info))):
            run.ready = True
            self._decide(run, Readiness.READY)
        if info and charge:
            self._open(run, info, charge, at)
        else:
            self._end(uid, info, at)

    def _end(self, uid: str, info: WorkloadInfo | None, at: int) -> None:
        run = self._runs.pop(uid)
        for interval in run.open:
            self._close(interval, at, self._ending(info))
        self._decide(run, Readiness.NEVER)

    def _open(self, run: _Run, info: WorkloadInfo, charge: Charge, at: int) -> None:
        """Replace the intervals that differ from the charge."""
        amounts, labels = _by_pool(charge.amount, info.evaluation.account.placed), info.template.usage_labels
        for interval in run.open:
            if info.template.error or info.template.absent or info.binding.unreadable:
                labels = interval.labels
            if interval.queue != charge.queue or interval.pool not in amounts:
                self._close(interval, at, Ending.MOVED)
            elif dict(interval.labels) != dict(labels):
                self._close(interval, at, Ending.RELABELLED)
            elif interval.amount != amounts[interval.pool]:
                self._close(interval, at, Ending.RESIZED)
        run.open = tuple(interval for interval in run.open if interval.end is None)
        for pool in sorted(amounts.keys() - {interval.pool for interval in run.open}):
            unit = info.evaluation.footprint.unit
            interval = Interval(
                id=row_id(info.binding.uid, pool, at),
                queue=charge.queue,
                namespace=info.binding.namespace,
                pool=sys.intern(pool),
                labels=labels,
                workload=info.key,
                binding_uid=info.binding.uid,
                amount=unit if unit == amounts[pool] else resources.interned(amounts[pool]),
                start=at,
                readiness=(Readiness.READY if run.ready else Readiness.NOT_YET).value,
            )
            self._unwritten[interval.id] = interval
            self._jobs.charged(interval)
            run.open += (interval,)
            if not run.ready:
                run.not_ready += (interval,)

    def _close(self, interval: Interval, at: int, ending: str) -> None:
        interval.end, interval.ending = at, str(ending)
        self._unwritten[interval.id] = interval

    def _decide(self, run: _Run, readiness: Readiness) -> None:
        for interval in run.not_ready:
            interval.readiness = readiness.value
            self._unwritten[interval.id] = interval
        run.not_ready = ()

    def _charge(self, info: WorkloadInfo | None) -> Charge | None:
        present = info and self._workloads.get(info.key) is info
        return self._workloads.scheduler.charges.get(info.key) if info and present else None

    def _ending(self, info: WorkloadInfo | None) -> str:
        if info and info.binding.ended:
            return Ending.FAILED if _has_failed(info) else Ending.SUCCEEDED
        if not info or info.binding.deleting or self._workloads.get(info.key) is not info:
            return Ending.DELETED
        if info.binding.stopped:
            return info.binding.stopped.cause
        return Ending.ZERO if info.evaluation.state == State.ZERO else Ending.UNCHARGED


def _by_pool(amount: Resources, placed: Resources) -> dict[str, Resources]:
    """Under plain names, with what is in no pool under `NO_POOL`.

    What is not placed yet may hold room in each pool that it could reach. It is in none of them.
    """
    whole = pools.plain(amount)
    for found in (pools.by_pool(amount), pools.by_pool(placed), {}):
        if not resources.excess(in_pools := resources.total(found.values()), whole):
            break
    rest = resources.excess(whole, in_pools)
    return found | {pools.NO_POOL: rest} if rest else found


def _stamps(info: WorkloadInfo | None, *, is_new: bool) -> list[int]:
    """The times at which its charge may have changed, the most telling first."""
    if info is None:
        return []
    binding = info.binding
    if reservation := info.record.reservation:
        return [milliseconds(reservation.at)]
    times = [binding.released_at, binding.scheduled_at]
    if is_new:
        return [milliseconds(at) for at in (*times, None if binding.suspended else binding.created) if at]
    times += binding.ended_at, binding.stopped.at if binding.stopped else None
    return sorted((milliseconds(at) for at in times if at), reverse=True)


def _starts_again(info: WorkloadInfo, run: _Run) -> bool:
    """It was stopped and given room again within one pass, so its charge was never seen to end."""
    stop, reservation = info.binding.stopped, info.record.reservation
    if not (stop and reservation and reservation.wants) or stop.keep:
        return False
    return any(interval.start < milliseconds(reservation.at) - 1 for interval in run.open)


def _has_been_ready(info: WorkloadInfo) -> bool:
    run = info.evaluation.run
    return not _has_failed(info) if info.binding.ended else run.started and run.placed_at is not None


def _has_failed(info: WorkloadInfo) -> bool:
    return any(target.report and target.report.failed for target in info.binding.targets)
