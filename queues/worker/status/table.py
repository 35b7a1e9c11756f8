"""Keeping the workload rows equal to what the leader knows, by writing only those that differ."""

from dataclasses import replace
from itertools import islice

from queues.core.admission.reasons import State
from queues.models import Workload, bulk
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import Keys, WorkloadCache
from queues.worker.status import rows
from queues.worker.status.audit_log import AuditLog, Milestone
from queues.worker.status.totals import Share, Totals


class Table:
    def __init__(self, workloads: WorkloadCache, audit_log: AuditLog, totals: Totals) -> None:
        self._workloads, self._audit_log, self._totals = workloads, audit_log, totals
        self._digests: dict[str, int] = {}
        self._milestones: dict[str, Milestone] = {}
        self._to_build: Keys = {}
        # Rows in which only the reason may differ. When a job ends, every reason in its queue can change and
        # change back a moment later, so these rows wait until no release is under way.
        self._reworded: Keys = {}
        self._may_be_reworded = False
        # Until every row has been counted once, the totals are not fit to show.
        self.counted = False
        self._changed: list[rows.Row] = []
        self._gone: list[str] = []

    def has_work(self, *, releasing: bool = False) -> bool:
        self._to_build |= self._workloads.take_touched()
        return bool(self._to_build or ((self._reworded or self._may_be_reworded) and not releasing))

    def check(self) -> None:
        """Find the stored rows that are missing, stale or left over."""
        believed, self._digests = self._digests, {}
        stored = Workload.objects.values_list("key", "digest", "uid", "home", "state", "reason", "flags")
        for key, digest, *shown in stored.iterator():
            info = self._workloads.get(key)
            key = info.key if info else key
            self._digests[key] = digest
            self._milestones.setdefault(key, Milestone.of(*shown))
            if believed.pop(key, None) != digest:
                self._to_build[key] = None
        self._to_build.update(dict.fromkeys(believed))

    def prepare(self, most: int, *, releasing: bool) -> None:
        """Build the next rows. It is done before the transaction, to leave SQLite's write lock mostly free."""
        workloads = self._workloads
        self._to_build |= workloads.take_touched()
        keys = list(islice(self._to_build, most))
        # The rows of a drain are those of released work, which need no reasons.
        self._may_be_reworded = releasing and workloads.scheduler.jobs.keys().isdisjoint(keys)
        if self._may_be_reworded:
            workloads.scheduler.refresh(workloads.clock.now())
        else:
            self._reworded.update(dict.fromkeys(workloads.scheduler.explain(workloads.clock.now())))
        if not releasing:
            keys += islice(self._reworded, most - len(keys))
        for key in dict.fromkeys(keys):
            self._to_build.pop(key, None)
            self._reworded.pop(key, None)
            if releasing and self._is_on_its_way(key):
                self._reworded[key] = None
            else:
                self._prepare(key)
        self.counted |= not self._to_build
        # An emptied dictionary keeps its memory.
        self._to_build, self._reworded = self._to_build or {}, self._reworded or {}

    def write(self) -> bool:
        """Write what was prepared, and say whether there was any."""
        changed, gone, self._changed, self._gone = self._changed, self._gone, [], []
        bulk.insert(Workload, changed, replace=True)
        bulk.delete(Workload, gone)
        return bool(changed or gone)

    def _is_on_its_way(self, key: str) -> bool:
        """Its row is about to change again, so the one that is stored will do."""
        info = self._workloads.get(key)
        return bool(
            info and info.record.reservation and not info.backoff and key in self._digests and self.counted
        )

    def _prepare(self, key: str) -> None:
        info = self._workloads.get(key)
        row = rows.build(info, self._workloads) if info and info.evaluation.state else None
        self._totals.count(key, Share.of(row, info.evaluation.account) if info and row else None)
        self._record_deletions(key, info, listed=row is not None)
        if info and row:
            self._milestones[key] = self._audit_log.compare(info, self._milestones.get(key), row)
            if self._digests.get(key) != row["digest"]:
                self._digests[key] = row["digest"]
                self._changed.append(row)
        else:
            self._milestones.pop(key, None)
            if self._digests.pop(key, None) is not None:
                self._gone.append(key)

    def _record_deletions(self, key: str, present: WorkloadInfo | None, *, listed: bool) -> None:
        """Record the end of each workload that had this key. Losing its row, as with its namespace, is no end."""
        workloads, audit_log = self._workloads, self._audit_log
        last = self._milestones.get(key)
        for info, at in workloads.take_deleted(key):
            if last and not last.is_of(info):
                audit_log.deleted(key, last, at)
                last = None
            if info.binding.ended:
                last = audit_log.compare(info, last, rows.build(_as_finished(info, at), workloads))
            last = last or Milestone.of_row(rows.build(info, workloads))
            # Karmada makes a binding again if its workload is still there.
            if not (present and last.is_of(present)):
                audit_log.deleted(key, last, at)
                last = None
        if last and present and last.is_of(present) and (listed or not present.binding.deleting):
            self._milestones[key] = last
            return
        self._milestones.pop(key, None)
        if last:
            audit_log.deleted(key, last, workloads.clock.now())


def _as_finished(info: WorkloadInfo, at: float) -> WorkloadInfo:
    """A Job that is deleted as soon as it ends may never have been evaluated as finished."""
    record = info.record._replace(ended_at=info.record.ended_at or at)
    return replace(info, record=record, evaluation=info.evaluation._replace(state=State.FINISHED))
