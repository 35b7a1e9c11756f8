"""The events and run times that the leader adds to history."""

import sys

from queues.clock import Clock
from queues.core.admission import messages
from queues.core.admission.phrases import PHRASES
from queues.core.admission.reasons import Flag, Reason, State
from queues.core.admission.record import Reservation
from queues.core.forecast.job_family import job_family
from queues.core.stopping.history import Happening
from queues.models import Event, Run, bulk
from queues.worker.state.info import WorkloadInfo
from queues.worker.status.events import EventRecorder
from queues.worker.status.rows import Row

# Reasons that last only for a moment, and are not worth telling anyone.
PASSING = (Reason.RELEASING, Reason.AWAITING_TURN)


class AuditLog:
    def __init__(self, recorder: EventRecorder, clock: Clock) -> None:
        self._recorder, self._clock = recorder, clock
        self._events: list[Row] = []
        self._runs: list[Row] = []

    def released(self, info: WorkloadInfo, reservation: Reservation) -> None:
        text = messages.amounts(reservation.wants)
        if reservation.exception:
            text += f", whatever the capacity ({PHRASES[reservation.exception]})"
        waited = max(reservation.at - (info.record.waiting_since or reservation.at), 0)
        self._add("released", reservation.queue, info, text, reservation.at, waited)
        self._recorder.released(info, reservation.queue, text)

    def interrupted(self, info: WorkloadInfo, happening: Happening) -> None:
        self._add(happening.action, info.evaluation.queue, info, happening.text, self._clock.now())
        self._recorder.interrupted(info, happening)

    def refused(self, info: WorkloadInfo, refusal: str) -> None:
        self._add("refused", info.evaluation.queue, info, refusal, self._clock.now())

    def compare(self, info: WorkloadInfo, before: str, row: Row) -> str:
        """Record what happened between two versions of a row. `before` is what this returned the last time."""
        if row["state"] == State.PENDING and row["reason"] in PASSING:
            return before
        after = milestone(row["state"], row["reason"], row["flags"])
        if after == before:
            return before
        was, subject = before.partition(" ")[0], (row["home"], info)
        if row["state"] == State.PENDING:
            self._recorder.waiting(info, row)
            if was != State.PENDING:
                self._add(
                    "waiting",
                    *subject,
                    f"{PHRASES[row['reason']]}, wanting {messages.amounts(row['wants'])}",
                    row["since"],
                )
        elif was and row["state"] == State.FINISHED:
            self._add("finished", *subject, "", row["since"])
            self._add_run(info, row)
        elif was and row["state"] == State.ZERO and was != State.ZERO:
            self._add("zero", *subject, f"from {row['last_replicas'] or 'some'} replicas", row["since"])
        if was and after.endswith(Flag.PARKED):
            self._add("parked", *subject, "", self._clock.now())
        return after

    def write(self) -> None:
        bulk.insert(Event, self._events)
        bulk.insert(Run, self._runs)
        self._events, self._runs = [], []

    def _add(
        self, action: str, queue: str, info: WorkloadInfo, text: str, at: float, waited: float | None = None
    ) -> None:
        self._events.append(
            {
                "at": at,
                "who": "",
                "action": action,
                "queue": queue,
                "workload": info.key,
                "uid": info.binding.workload_uid,
                "text": text,
                "waited": waited,
            }
        )

    def _add_run(self, info: WorkloadInfo, row: Row) -> None:
        # An end that a list showed could have come at any time while no worker was watching.
        if info.watched and row["released_at"] and row["since"] > row["released_at"]:
            self._runs.append(
                {
                    "queue": row["queue"],
                    "job_family": job_family(row["namespace"], row["kind"], row["name"]),
                    "seconds": row["since"] - row["released_at"],
                    "expected": row["expected_runtime"],
                    "ended": row["since"],
                }
            )


def milestone(state: str, reason: str, flags: str) -> str:
    """The part of a row whose change is worth an event."""
    if state == State.PENDING:
        return "" if reason in PASSING else sys.intern(f"{state} {reason}")
    return sys.intern(f"{state} {Flag.PARKED}" if Flag.PARKED in flags else state)
