"""Storing admission records. Changes wait here until a transaction of the current term writes them."""

from itertools import islice

from queues import models
from queues.core.admission.record import NO_RECORD, AdmissionRecord
from queues.models import bulk


class RecordStore:
    def __init__(self) -> None:
        self._unwritten: dict[str, AdmissionRecord] = {}
        self._urgent: set[str] = set()

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def load(self) -> dict[str, AdmissionRecord]:
        return {row.uid: row.as_core() for row in models.AdmissionRecord.objects.iterator()}

    def put(self, uid: str, record: AdmissionRecord, *, urgent: bool = False) -> None:
        """`NO_RECORD` deletes. An urgent record is written by the very next commit, so before any patch is sent."""
        self._unwritten[uid] = record
        if urgent:
            self._urgent.add(uid)

    def write(self, *, others: int = 0) -> None:
        """Write the urgent records, and the oldest `others` of the rest."""
        uids, self._urgent = self._urgent.union(islice(self._unwritten, others)), set()
        records = {uid: self._unwritten.pop(uid) for uid in uids}
        kept = [models.AdmissionRecord.values_of(*item) for item in records.items() if item[1] != NO_RECORD]
        bulk.insert(models.AdmissionRecord, kept, replace=True)
        bulk.delete(models.AdmissionRecord, (uid for uid, record in records.items() if record == NO_RECORD))
