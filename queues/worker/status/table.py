"""Keeping the workload rows equal to the ledger, by writing only those that differ."""

import time
from itertools import islice

from queues.models import Workload, bulk
from queues.worker.state.workloads import Keys, WorkloadCache
from queues.worker.status import rows
from queues.worker.status.audit_log import AuditLog, phase
from queues.worker.status.totals import Totals


class Table:
    def __init__(self, ledger: WorkloadCache, journal: AuditLog, totals: Totals) -> None:
        self._ledger, self._journal, self._totals = ledger, journal, totals
        self._digests: dict[str, int] = {}
        self._phases: dict[str, str] = {}
        # Rows in which only the reason may differ. One edit or ending can reword them all, and reword them
        # back a moment later, so they wait until no release is under way.
        self.reworded: Keys = {}
        # Until every row has been counted once, the totals are not fit to show.
        self.counted = False
        self._changed: list[rows.Row] = []
        self._gone: list[str] = []

    def check(self) -> None:
        """Find the stored rows that are missing, stale or left over."""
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

    def prepare(self, most: int, *, releasing: bool) -> None:
        """Build the next rows. It is done before the transaction, to leave SQLite's write lock mostly free."""
        ledger = self._ledger
        self.reworded.update(dict.fromkeys(ledger.scheduler.explain(time.time())))
        keys = list(islice(ledger.unwritten, most))
        if not releasing:
            keys += islice(self.reworded, most - len(keys))
        for key in dict.fromkeys(keys):
            ledger.unwritten.pop(key, None)
            self.reworded.pop(key, None)
            if releasing and self._is_on_its_way(key):
                self.reworded[key] = None
            else:
                self._prepare(key)
        self.counted |= not ledger.unwritten

    def write(self) -> bool:
        """Write what was prepared, and say whether there was any."""
        changed, gone, self._changed, self._gone = self._changed, self._gone, [], []
        bulk.insert(Workload, changed, replace=True)
        bulk.delete(Workload, gone)
        return bool(changed or gone)

    def _is_on_its_way(self, key: str) -> bool:
        """Its row is about to change again, so the one that is stored will do."""
        entry = self._ledger.entries.get(key)
        return bool(
            entry and entry.ticket.reservation and not entry.setback and key in self._digests and self.counted
        )

    def _prepare(self, key: str) -> None:
        entry = self._ledger.entries.get(key)
        row = rows.build(entry, self._ledger) if entry and entry.evaluation.state else None
        self._totals.count(key, row)
        if entry and row:
            self._phases[key] = self._journal.compare(entry, self._phases.get(key, ""), row)
            if self._digests.get(key) != row["digest"]:
                self._digests[key] = row["digest"]
                self._changed.append(row)
        else:
            self._phases.pop(key, None)
            if self._digests.pop(key, None) is not None:
                self._gone.append(key)
