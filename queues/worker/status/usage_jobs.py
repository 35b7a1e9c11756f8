"""Copying jobs' releases, preemptions and ends from the audit log, with all that a usage report groups by."""

from collections.abc import Iterable

from queues.core.usage.records import JobCount, milliseconds, row_id
from queues.models import Workload, bulk
from queues.models.usage import UsageEvent
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.rows import Row
from queues.worker.status.usage_intervals import Interval

_COUNTED = frozenset(JobCount)


class JobRecorder:
    def __init__(self, workloads: WorkloadCache) -> None:
        self._workloads = workloads
        # By key: the newest interval of each workload that has not ended.
        self._latest: dict[str, Interval] = {}
        # By key and uid, until the audit log has their ends.
        self._deleted: dict[tuple[str, str], WorkloadInfo] = {}

    def charged(self, interval: Interval) -> None:
        self._latest[interval.workload] = interval

    def remember_deleted(self, changed: Iterable[WorkloadInfo]) -> None:
        for info in changed:
            if self._workloads.get(info.key) is not info:
                self._deleted[info.key, info.binding.workload_uid] = info

    def write(self, events: Iterable[Row], earliest: int, latest: int, *, caught_up: bool) -> None:
        """An event from before `earliest` is dated then, as the daily sums may already hold its own time."""
        rows = {row["id"]: row for event in events if (row := self._row(event))}
        # The last leader may have written a release that this one confirms again.
        if late := [key for key, row in rows.items() if row["at"] < earliest]:
            for key in UsageEvent.objects.only("id").in_bulk(late):
                del rows[key]
        for row in rows.values():
            row["at"] = min(max(row["at"], earliest), latest)
        bulk.insert(UsageEvent, list(rows.values()), replace=True)
        if caught_up:
            self._deleted = {}

    def _row(self, event: Row) -> Row | None:
        key, what = event["workload"], event["outcome"] or event["action"]
        if what not in _COUNTED:
            return None
        info = self._deleted.get((key, event["uid"])) or self._workloads.get(key)
        info = info if info and info.evaluation.state and info.binding.workload_uid == event["uid"] else None
        interval = self._latest.get(key)
        if event["outcome"] and interval and interval.end is not None:
            del self._latest[key]
        if info.evaluation.service if info else Workload.objects.filter(key=key, service=True).exists():
            return None
        return {
            "id": row_id(key, event["uid"], str(what), event["at"]),
            "queue": event["queue"],
            "namespace": key.partition("/")[0],
            "pool": interval.pool if interval else "",
            "labels": dict((info and info.template.usage_labels) or (interval.labels if interval else ())),
            "workload": key,
            "at": milliseconds(event["at"]),
            "what": str(what),
            "waited": event["waited"],
        }
