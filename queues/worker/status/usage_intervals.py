"""A usage interval as the leader keeps it. There is one for all that runs, so it is smaller than a row."""

import sys
from dataclasses import dataclass, fields

from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.worker.status.rows import Row


@dataclass(slots=True)
class Interval:
    """Its fields are the columns of `UsageInterval`."""

    id: str
    queue: str
    namespace: str
    pool: str
    labels: tuple[tuple[str, str], ...]
    workload: str
    binding_uid: str
    amount: Resources
    start: int
    readiness: str
    end: int | None = None
    ending: str = ""

    @classmethod
    def of_row(cls, row: Row) -> "Interval":
        names: Row = {name: sys.intern(row[name]) for name in ("queue", "namespace", "pool", "readiness")}
        parsed: Row = {"labels": tuple(row["labels"].items()), "amount": resources.interned(row["amount"])}
        return cls(**row | names | parsed)

    def as_row(self) -> Row:
        row = {name: getattr(self, name) for name in COLUMNS}
        return row | {"labels": dict(self.labels), "amount": dict(sorted(self.amount.items()))}


COLUMNS = tuple(each.name for each in fields(Interval))
