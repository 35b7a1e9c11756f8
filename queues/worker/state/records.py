"""Storing admission records. Changes wait here until a transaction of the current term writes them."""

import json
from itertools import islice

from django.db.models import JSONField, TextField
from django.db.models.functions import Cast

from queues import models
from queues.core.admission.record import NO_RECORD, AdmissionRecord
from queues.models import bulk


class RecordStore:
    def __init__(self) -> None:
        self._unwritten: dict[str, AdmissionRecord] = {}
        self._urgent: set[str] = set()
        # By uid: the records as last loaded, and the hash of the row that each came from.
        self._loaded: dict[str, AdmissionRecord] = {}
        self._hashes: dict[str, int] = {}

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def load(self) -> dict[str, AdmissionRecord]:
        """Every stored record. Parsing takes most of the time, so an unchanged row gives the same object as before."""
        fields = models.AdmissionRecord._meta.concrete_fields
        names = [field.attname for field in fields]
        key = names.index("uid")
        is_json = [isinstance(field, JSONField) for field in fields]
        columns = (Cast(f.name, TextField()) if isinstance(f, JSONField) else f.name for f in fields)
        loaded, hashes = {}, {}
        for row in models.AdmissionRecord.objects.values_list(*columns).iterator():
            uid = row[key]
            hashes[uid] = hash(row)
            if hashes[uid] == self._hashes.get(uid):
                loaded[uid] = self._loaded[uid]
            else:
                values = [
                    json.loads(each) if parse else each for each, parse in zip(row, is_json, strict=True)
                ]
                loaded[uid] = models.AdmissionRecord.from_db(None, names, values).as_core()
        self._loaded, self._hashes = loaded, hashes
        return loaded

    def hand_over(self) -> dict[str, AdmissionRecord]:
        """What was last loaded. A leader loads no more, so it is not kept."""
        loaded, self._loaded, self._hashes = self._loaded, {}, {}
        return loaded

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
