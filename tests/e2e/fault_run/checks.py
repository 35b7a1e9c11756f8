"""What must hold after every fault, while work keeps coming."""

from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.e2e.fault_run.watcher import cpus, stop_of
from tests.e2e.production import sql
from tests.e2e.stack import eventually

# A workload passes through these states and reasons without waiting for any other work to end.
PASSING = {"released", "AwaitingTurn", "Releasing", "ReleaseRefused", "ReadFailed", "Stopping", "Preempting"}
ROWS = """
    SELECT binding_uid, coalesce(nullif(reason, ''), state), stopped, coalesce((charged->>'cpu')::int, 0),
        (SELECT coalesce(sum((amount->>'cpu')::int), 0) FROM queues_usageinterval AS open
            WHERE open."end" IS NULL AND open.binding_uid = workload.binding_uid)
    FROM queues_workload AS workload
"""
ORPHANED = """
    SELECT workload FROM queues_usageinterval
    WHERE "end" IS NULL AND binding_uid NOT IN (SELECT binding_uid FROM queues_workload)
"""
OVERLAPS = """
    SELECT workload FROM (
        SELECT workload, start, lag(coalesce("end", 1e18)) OVER (
            PARTITION BY binding_uid, pool ORDER BY start, "end"
        ) AS last_end FROM queues_usageinterval
    ) AS each WHERE start < last_end
"""
CORE_HOURS = """
    SELECT coalesce(sum((amount->>'cpu')::bigint * (least("end", {0}) - start)), 0) / 3.6e9
    FROM queues_usageinterval WHERE start < {0}
"""


class Checks:
    def __init__(self, stack, watcher):
        self._stack, self._watcher = stack, watcher
        # A moment up to which usage was complete, in milliseconds, and the core-hours before it.
        self._recorded = (0, 0)

    def all(self):
        assert self._watcher.breaches == []
        self._all_clears_up()
        self._usage_adds_up()
        assert (self._watcher.breaches, self._watcher.losses) == ([], [])

    def _all_clears_up(self):
        """Something is always under way, so each thing that is amiss now must be seen to end."""
        since = datetime.now(UTC)
        eventually(lambda: sql(self._stack, "SELECT synced_at FROM queues_federationstatus")[0][0] > since)
        amiss = self._amiss()

        def cleared():
            amiss.intersection_update(self._amiss())
            assert not amiss

        eventually(cleared)

    def _amiss(self):
        rows = {uid: rest for uid, *rest in sql(self._stack, ROWS)}
        found = {(key, "uses room with no row") for (key,) in sql(self._stack, ORPHANED)}
        for binding in self._watcher.all():
            name = "{namespace}/{name}".format_map(binding["metadata"])
            if binding["metadata"]["uid"] not in rows:
                found.add((name, "has no row"))
                continue
            status, stopped, charged, recorded = rows.pop(binding["metadata"]["uid"])
            faults = {
                f"stays {status}": status in PASSING,
                "is wrongly charged": charged != 1000 * cpus(binding)["cpu"],
                "has usage that is not its charge": recorded != charged,
                "is wrongly shown as stopped, or not": status != "finished"
                and bool(stopped) != bool(stop_of(binding)),
            }
            found |= {(name, words) for words, is_so in faults.items() if is_so}
        return found | {(uid, "has a row and no binding") for uid in rows}

    def _usage_adds_up(self):
        """No moment counts twice, the past stays as it was, and the report is the sum of the intervals."""
        assert sql(self._stack, OVERLAPS) == []
        assert self._core_hours(self._recorded[0]) == self._recorded[1]
        until = sql(self._stack, "SELECT usage_until / 1000 FROM queues_federationstatus")[0][0]
        self._recorded = (1000 * until, self._core_hours(1000 * until))
        start, end = (
            f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%S}" for at in (until - 7 * 86400, until)
        )
        report = eventually(lambda: self._stack.api.get(f"usage/?from={start}&to={end}"))
        reported = Counter(report["total"]["hours"])["cpu"]
        assert float(reported) == pytest.approx(float(self._recorded[1]), abs=2e-6)

    def _core_hours(self, until):
        return sql(self._stack, CORE_HOURS.format(until))[0][0]
