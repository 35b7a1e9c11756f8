"""Writing the leader's view to the database in batches, a little after it changes."""

from django.db.models import F

from queues.models import FederationStatus
from queues.worker.lease import Term
from queues.worker.state.sync import Sync
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.audit_log import AuditLog
from queues.worker.status.summaries import Summaries
from queues.worker.status.table import Table
from queues.worker.status.totals import Totals
from queues.worker.status.usage import UsageRecorder

# Changes gather for this long, so that a row that changes thrice on its way to running is written once.
GATHER = 0.1
GATHER_WHILE_RELEASING = 0.25
# Few enough that writing them keeps no release waiting for long.
BATCH = 200
HEARTBEAT = 2.0


class StatusWriter:
    def __init__(self, term: Term, workloads: WorkloadCache, sync: Sync, audit_log: AuditLog) -> None:
        self._term, self._workloads, self._sync = term, workloads, sync
        totals = Totals()
        self._audit_log, self._clock = audit_log, workloads.clock
        self._table = Table(workloads, self._audit_log, totals)
        self._summaries = Summaries(workloads, sync, totals)
        self._usage = UsageRecorder(workloads)
        self._lists_checked = -1
        self._revision = -1
        self._due = 0.0

    def due(self) -> float:
        return self._due

    def write(self, revision: int, *, releasing: bool) -> None:
        """Write one batch, if one is due."""
        now, workloads, table = self._clock.monotonic(), self._workloads, self._table
        evaluated = workloads.is_open and self._sync.has_synced()
        self._usage.observe(current=evaluated)
        if now < self._due:
            if evaluated and self._has_news(revision):
                self._due = min(self._due, now + (GATHER_WHILE_RELEASING if releasing else GATHER))
            return
        if evaluated:
            self._check_after_a_list()
            table.prepare(BATCH, releasing=releasing)
            workloads.record_turns()
        caught_up = evaluated and not table.has_work()
        with self._term.transaction(workloads.scheduler.round):
            status = self._summaries.federation(counted=table.counted)
            status |= self._usage.write(self._audit_log.unwritten, caught_up=caught_up)
            if table.write():
                status["row_changes"] = F("row_changes") + 1
            workloads.records.write(others=BATCH)
            self._audit_log.write()
            if table.counted:
                self._summaries.write_parts(every_queue=revision != self._revision)
            FederationStatus.objects.update(**status, **({"revision": revision} if caught_up else {}))
        self._revision = revision
        more = table.has_work(releasing=releasing) or workloads.records.has_unwritten
        self._due = 0 if evaluated and more else self._clock.monotonic() + HEARTBEAT

    def _has_news(self, revision: int) -> bool:
        alarm = self._workloads.scheduler.next_alarm()
        moved = self._table.has_work() or revision != self._revision
        return bool(moved or (alarm and alarm <= self._clock.now()))

    def _check_after_a_list(self) -> None:
        if self._lists_checked != self._sync.binding_lists:
            self._lists_checked = self._sync.binding_lists
            self._table.check()
            self._summaries.rewrite_all()
