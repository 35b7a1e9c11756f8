"""The events and run times that the leader adds to history."""

import sys
import time

from queues.core.admission import messages
from queues.core.admission.reasons import Flag, Reason, State
from queues.core.admission.record import Reservation
from queues.core.forecast.job_family import job_family
from queues.models import Event, Run, bulk
from queues.worker.state.info import WorkloadInfo
from queues.worker.status.events import EventRecorder
from queues.worker.status.rows import Row

# Reasons that last only for a moment, and are not worth telling anyone.
PASSING = (Reason.RELEASING, Reason.AWAITING_TURN)


class AuditLog:
    def __init__(self, notices: EventRecorder) -> None:
        self._notices = notices
        self._events: list[Row] = []
        self._runs: list[Row] = []

    def released(self, entry: WorkloadInfo, reservation: Reservation) -> None:
        text = messages.amounts(reservation.wants)
        if reservation.exception:
            text += f", whatever the capacity ({reservation.exception})"
        waited = max(reservation.at - (entry.ticket.waiting_since or reservation.at), 0)
        self._add("released", reservation.queue, entry, text, reservation.at, waited)
        self._notices.released(entry, reservation.queue, text)

    def refused(self, entry: WorkloadInfo, refusal: str) -> None:
        self._add("refused", entry.evaluation.queue, entry, refusal, time.time())

    def compare(self, entry: WorkloadInfo, before: str, row: Row) -> str:
        """Record what happened between two versions of a row. `before` is what this returned the last time."""
        if row["state"] == State.PENDING and row["reason"] in PASSING:
            return before
        after = phase(row["state"], row["reason"], row["flags"])
        if after == before:
            return before
        was, subject = before.partition(" ")[0], (row["home"], entry)
        if row["state"] == State.PENDING:
            self._notices.waiting(entry, row)
            if was != State.PENDING:
                self._add(
                    "waiting",
                    *subject,
                    f"{row['reason']}, wanting {messages.amounts(row['wants'])}",
                    row["since"],
                )
        elif was and row["state"] == State.FINISHED:
            self._add("finished", *subject, "", row["since"])
            self._add_run(entry, row)
        elif was and row["state"] == State.ZERO and was != State.ZERO:
            self._add("zero", *subject, f"from {row['last_replicas'] or 'some'} replicas", row["since"])
        if was and after.endswith(Flag.PARKED):
            self._add("parked", *subject, "", time.time())
        return after

    def write(self) -> None:
        bulk.insert(Event, self._events)
        bulk.insert(Run, self._runs)
        self._events, self._runs = [], []

    def _add(
        self, action: str, queue: str, entry: WorkloadInfo, text: str, at: float, waited: float | None = None
    ) -> None:
        self._events.append(
            {
                "at": at,
                "who": "",
                "action": action,
                "queue": queue,
                "workload": entry.key,
                "uid": entry.binding.workload_uid,
                "text": text,
                "waited": waited,
            }
        )

    def _add_run(self, entry: WorkloadInfo, row: Row) -> None:
        # An end that a list showed could have come at any time while no worker was watching.
        if entry.watched and row["released_at"] and row["since"] > row["released_at"]:
            self._runs.append(
                {
                    "queue": row["queue"],
                    "job_family": job_family(row["namespace"], row["kind"], row["name"]),
                    "seconds": row["since"] - row["released_at"],
                    "expected": row["expected_runtime"],
                    "ended": row["since"],
                }
            )


def phase(state: str, reason: str, flags: str) -> str:
    """As much of a row as the journal tells of."""
    if state == State.PENDING:
        return "" if reason in PASSING else sys.intern(f"{state} {reason}")
    return sys.intern(f"{state} {Flag.PARKED}" if Flag.PARKED in flags else state)
