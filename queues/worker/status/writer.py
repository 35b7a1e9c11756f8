"""What the leader writes to the database: tickets before a release, and everything else a little after."""

import time
from collections.abc import Iterable
from itertools import islice

from django.db.models import F

from queues.core.admission.record import NO_TICKET
from queues.models import FederationStatus, Ticket, bulk
from queues.worker.lease import Term
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.sync import Sync
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.audit_log import AuditLog
from queues.worker.status.events import EventRecorder
from queues.worker.status.summaries import Summaries
from queues.worker.status.table import Table
from queues.worker.status.totals import Totals

# Changes gather for this long, so that a row that changes thrice on its way to running is written once.
GATHER = 0.1
GATHER_WHILE_RELEASING = 0.25
# Few enough that writing them keeps no release waiting for long.
BATCH = 200
HEARTBEAT = 2.0


class StatusWriter:
    def __init__(self, term: Term, ledger: WorkloadCache, sync: Sync, notices: EventRecorder) -> None:
        self._term, self._ledger, self._sync = term, ledger, sync
        totals = Totals()
        self.journal = AuditLog(notices)
        self._table = Table(ledger, self.journal, totals)
        self._summaries = Summaries(ledger, sync, totals)
        self._lists_checked = -1
        self._revision = -1
        self._due = 0.0

    def due(self) -> float:
        return self._due

    def store_tickets(self, entries: Iterable[WorkloadInfo] = ()) -> None:
        """Commit these entries' tickets, with the round and any new turns."""
        uids = {entry.binding.uid for entry in (*entries, *self._ledger.collect_turns())}
        with self._term.transaction(self._ledger.scheduler.round):
            self._write_tickets(uids)

    def write(self, revision: int, *, releasing: bool) -> None:
        """Write one batch, if one is due."""
        now, ledger, table = time.monotonic(), self._ledger, self._table
        judged = ledger.is_open and self._sync.is_whole()
        if now < self._due:
            if judged and self._has_news(revision):
                self._due = min(self._due, now + (GATHER_WHILE_RELEASING if releasing else GATHER))
            return
        if judged:
            self._check_after_a_list()
            table.prepare(BATCH, releasing=releasing)
            ledger.collect_turns()
        caught_up = judged and not (ledger.unwritten or table.reworded)
        with self._term.transaction(ledger.scheduler.round):
            status = self._summaries.federation(counted=table.counted)
            if table.write():
                status["row_changes"] = F("row_changes") + 1
            self._write_tickets(list(islice(ledger.unstored, BATCH)))
            self.journal.write()
            if table.counted:
                self._summaries.write_parts(every_queue=revision != self._revision)
            FederationStatus.objects.update(**status, **({"revision": revision} if caught_up else {}))
        self._revision = revision
        more = ledger.unwritten or ledger.unstored or (table.reworded and not releasing)
        self._due = 0 if judged and more else time.monotonic() + HEARTBEAT

    def _has_news(self, revision: int) -> bool:
        alarm = self._ledger.scheduler.next_alarm()
        moved = self._ledger.unwritten or self._table.reworded or revision != self._revision
        return bool(moved or (alarm and alarm <= time.time()))

    def _check_after_a_list(self) -> None:
        if self._lists_checked != self._sync.binding_lists:
            self._lists_checked = self._sync.binding_lists
            self._table.check()
            self._summaries.distrust()

    def _write_tickets(self, uids: Iterable[str]) -> None:
        unstored = self._ledger.unstored
        tickets = {uid: unstored.pop(uid) for uid in uids if uid in unstored}
        kept = [Ticket.values_of(uid, ticket) for uid, ticket in tickets.items() if ticket != NO_TICKET]
        bulk.insert(Ticket, kept, replace=True)
        bulk.delete(Ticket, (uid for uid, ticket in tickets.items() if ticket == NO_TICKET))
