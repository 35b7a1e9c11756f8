"""What the leader writes to the database: tickets before a release, and everything else a little after."""

import time
from collections.abc import Iterable
from itertools import islice

from queues.core.ticket import NO_TICKET
from queues.models import Ticket, Workload, bulk
from queues.worker import rows
from queues.worker.entry import Entry
from queues.worker.journal import Journal, phase
from queues.worker.lease import Term
from queues.worker.ledger import Keys, Ledger
from queues.worker.notices import Notices
from queues.worker.summaries import Summaries
from queues.worker.sync import Sync
from queues.worker.totals import Totals

# Changes gather for this long, so that a row that changes thrice on its way to running is written once.
GATHER = 0.1
# Few enough that writing them keeps no release waiting for long.
BATCH = 200
HEARTBEAT = 2.0


class Records:
    def __init__(self, term: Term, ledger: Ledger, sync: Sync, notices: Notices) -> None:
        self._term, self._ledger, self._sync = term, ledger, sync
        self.journal = Journal(notices)
        self._totals = Totals()
        self._summaries = Summaries(ledger, sync, self._totals)
        self._digests: dict[str, int] = {}
        self._phases: dict[str, str] = {}
        # Rows in which only the reason may differ. One edit or ending can reword them all, and reword them
        # back a moment later, so they wait until no release is under way.
        self._reworded: Keys = {}
        self._lists_checked = -1
        # Until every row has been counted once, the totals are not fit to show.
        self._counted = False
        self._revision = -1
        self._due = 0.0

    def due(self) -> float:
        return self._due

    def store_tickets(self, entries: Iterable[Entry] = ()) -> None:
        """Commit these entries' tickets, with the round and any new turns."""
        uids = {entry.binding.uid for entry in (*entries, *self._ledger.collect_turns())}
        with self._term.transaction(self._ledger.board.round):
            self._write_tickets(uids)

    def write(self, revision: int, *, releasing: bool) -> None:
        now, ledger = time.monotonic(), self._ledger
        if now < self._due:
            alarm = ledger.board.next_alarm()
            if (
                ledger.unwritten
                or self._reworded
                or revision != self._revision
                or (alarm and alarm <= time.time())
            ):
                self._due = min(self._due, now + GATHER)
            return
        judged = ledger.is_open and self._sync.is_whole()
        with self._term.transaction(ledger.board.round):
            if judged:
                self._write_batch(releasing=releasing)
                self._counted |= not ledger.unwritten
            if self._counted:
                self._summaries.write_parts(every_queue=revision != self._revision)
            caught_up = judged and not (ledger.unwritten or self._reworded)
            self._summaries.write_federation(counted=self._counted, revision=revision if caught_up else None)
        self._revision = revision
        more = ledger.unwritten or ledger.unstored or (self._reworded and not releasing)
        self._due = 0 if judged and more else time.monotonic() + HEARTBEAT

    def _write_batch(self, *, releasing: bool) -> None:
        ledger = self._ledger
        if self._lists_checked != self._sync.binding_lists:
            self._lists_checked = self._sync.binding_lists
            self._check_rows()
        self._reworded.update(dict.fromkeys(ledger.board.explain(time.time())))
        ledger.collect_turns()
        keys = list(islice(ledger.unwritten, BATCH))
        if not releasing:
            keys += islice(self._reworded, BATCH - len(keys))
        changed, gone = [], []
        for key in keys:
            ledger.unwritten.pop(key, None)
            self._reworded.pop(key, None)
            entry = ledger.entries.get(key)
            row = rows.build(entry, ledger) if entry and entry.judgement.state else None
            self._totals.count(key, row)
            if entry and row:
                self._phases[key] = self.journal.compare(entry, self._phases.get(key, ""), row)
                if self._digests.get(key) != row["digest"]:
                    self._digests[key] = row["digest"]
                    changed.append(row)
            else:
                self._phases.pop(key, None)
                if self._digests.pop(key, None) is not None:
                    gone.append(key)
        bulk.insert(Workload, changed, replace=True)
        bulk.delete(Workload, gone)
        self._write_tickets(list(islice(ledger.unstored, BATCH)))
        self.journal.write()

    def _check_rows(self) -> None:
        """After each full list: find the rows that are missing, stale or left over."""
        believed, self._digests = self._digests, {}
        stored = Workload.objects.values_list("key", "digest", "state", "reason", "flags")
        for key, digest, *shown in stored.iterator():
            entry = self._ledger.entries.get(key)
            key = entry.key if entry else key
            self._digests[key] = digest
            self._phases.setdefault(key, phase(*shown))
            if believed.pop(key, None) != digest:
                self._ledger.unwritten[key] = None
        self._ledger.unwritten.update(dict.fromkeys(believed))
        self._summaries.distrust()

    def _write_tickets(self, uids: Iterable[str]) -> None:
        unstored = self._ledger.unstored
        tickets = {uid: unstored.pop(uid) for uid in uids if uid in unstored}
        kept = [Ticket.values_of(uid, ticket) for uid, ticket in tickets.items() if ticket != NO_TICKET]
        bulk.insert(Ticket, kept, replace=True)
        bulk.delete(Ticket, (uid for uid, ticket in tickets.items() if ticket == NO_TICKET))
