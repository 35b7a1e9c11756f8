"""Storing admission records. Changes wait here until a transaction of the current term writes them."""

from collections.abc import Iterable
from itertools import islice

from queues import models
from queues.core.admission.record import NO_RECORD, AdmissionRecord
from queues.models import bulk


class RecordStore:
    def __init__(self) -> None:
        self._unwritten: dict[str, AdmissionRecord] = {}

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def load(self) -> dict[str, AdmissionRecord]:
        return {row.uid: row.as_core() for row in models.AdmissionRecord.objects.iterator()}

    def put(self, uid: str, record: AdmissionRecord) -> None:
        """`NO_RECORD` deletes."""
        self._unwritten[uid] = record

    def write(self, uids: Iterable[str]) -> None:
        records = {uid: self._unwritten.pop(uid) for uid in uids if uid in self._unwritten}
        kept = [models.AdmissionRecord.values_of(*item) for item in records.items() if item[1] != NO_RECORD]
        bulk.insert(models.AdmissionRecord, kept, replace=True)
        bulk.delete(models.AdmissionRecord, (uid for uid, record in records.items() if record == NO_RECORD))

    def write_oldest(self, most: int) -> None:
        self.write(list(islice(self._unwritten, most)))
