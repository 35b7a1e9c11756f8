"""The events and run times that the leader adds to history."""

import sys
from typing import NamedTuple

from queues.clock import Clock
from queues.core.admission import messages
from queues.core.admission.phrases import PHRASES
from queues.core.admission.reasons import Flag, Outcome, Reason, State
from queues.core.admission.record import Reservation
from queues.core.forecast.job_family import job_family
from queues.core.quota import pools
from queues.core.stopping.history import Happening
from queues.models import Event, Run, bulk
from queues.worker.state.info import WorkloadInfo
from queues.worker.status.events import EventRecorder
from queues.worker.status.rows import Row

# Reasons that last only for a moment, and are not worth telling anyone.
PASSING = (Reason.RELEASING, Reason.AWAITING_TURN)


class Milestone(NamedTuple):
    """What history last knew of a workload: enough to notice a change, and to record its deletion."""

    uid: str
    home: str
    state: str
    # Why it waits, or Parked. Empty for a reason that is passing.
    detail: str

    @classmethod
    def of(cls, uid: str, home: str, state: str, reason: str, flags: str) -> "Milestone":
        if state == State.PENDING:
            detail = "" if reason in PASSING else reason
        else:
            detail = Flag.PARKED if Flag.PARKED in flags else ""
        return cls(uid, *(sys.intern(str(each)) for each in (home, state, detail)))

    @classmethod
    def of_row(cls, row: Row) -> "Milestone":
        return cls.of(row["uid"], row["home"], row["state"], row["reason"], row["flags"])

    @property
    def is_passing(self) -> bool:
        return self.state == State.PENDING and not self.detail

    def is_of(self, info: WorkloadInfo) -> bool:
        """A binding that cannot be read may give no uid."""
        return not self.uid or info.binding.workload_uid in (self.uid, "")


class AuditLog:
    def __init__(self, recorder: EventRecorder, clock: Clock) -> None:
        self._recorder, self._clock = recorder, clock
        self._events: list[Row] = []
        self._runs: list[Row] = []

    @property
    def unwritten(self) -> list[Row]:
        return self._events

    def released(self, info: WorkloadInfo, reservation: Reservation) -> None:
        text = messages.amounts(reservation.wants)
        if reached := pools.by_pool(reservation.wants):
            text += f" in {', '.join(reached)}"
        if reservation.exception:
            text += f", whatever the capacity ({PHRASES[reservation.exception]})"
        # Stopped work keeps its first waiting time as its place in line, but it did not wait while it ran.
        run = info.record.run
        since = max(info.record.waiting_since or reservation.at, run.stop_at or 0, run.shrunk_at or 0)
        waited = max(reservation.at - since, 0)
        self._add("released", reservation.queue, info, text, reservation.at, waited)
        self._recorder.released(info, reservation.queue, text)

    def interrupted(self, info: WorkloadInfo, happening: Happening) -> None:
        self._add(happening.action, info.evaluation.queue, info, happening.text, self._clock.now())
        self._events[-1] |= {"for_workload": happening.for_workload, "for_queue": happening.for_queue}
        self._recorder.interrupted(info, happening)

    def refused(self, info: WorkloadInfo, refusal: str) -> None:
        self._add("refused", info.evaluation.queue, info, refusal, self._clock.now())

    def compare(self, info: WorkloadInfo, before: Milestone | None, row: Row) -> Milestone:
        """Record what happened between two versions of a row. `before` is what this returned the last time."""
        after, subject = Milestone.of_row(row), (row["home"], info)
        # The members' reports go as a binding is deleted, which does not undo its end.
        ended = before and before.state == State.FINISHED and info.binding.deleting
        if before and (ended or after.is_passing):
            return before._replace(home=after.home)
        if after.is_passing or (before and (before.state, before.detail) == (after.state, after.detail)):
            return after
        was = before.state if before and not before.is_passing else ""
        if after.state == State.PENDING:
            self._recorder.waiting(info, row)
            # Work that we stopped or took back has an event for that, and its `since` is its first wait.
            if was != State.PENDING and not (
                row["stopped"] or row["preempted_by"] or info.record.run.take_backs
            ):
                wanting = f", wanting {messages.amounts(row['wants'])}" if row["wants"] else ""
                self._add("waiting", *subject, PHRASES[row["reason"]] + wanting, row["since"])
        elif after.state == State.FINISHED and was != State.FINISHED and (before or info.seen_new):
            self._add("finished", *subject, "", row["since"], outcome=row["outcome"])
            self._add_run(info, row)
        elif was and after.state == State.ZERO and was != State.ZERO:
            self._add("zero", *subject, f"from {row['last_replicas'] or 'some'} replicas", row["since"])
        if was and after.detail == Flag.PARKED:
            self._add("parked", *subject, "", self._clock.now())
        return after

    def deleted(self, key: str, last: Milestone, at: float) -> None:
        """A workload that had finished has its end already."""
        if last.state != State.FINISHED:
            text = f"last seen {'at zero' if last.state == State.ZERO else last.state}"
            self._events.append(_event("deleted", last.home, key, last.uid, text, at, None, Outcome.DELETED))

    def write(self) -> None:
        bulk.insert(Event, self._events)
        bulk.insert(Run, self._runs)
        self._events, self._runs = [], []

    def _add(
        self,
        action: str,
        queue: str,
        info: WorkloadInfo,
        text: str,
        at: float,
        waited: float | None = None,
        outcome: str = "",
    ) -> None:
        self._events.append(
            _event(action, queue, info.key, info.binding.workload_uid, text, at, waited, outcome)
        )

    def _add_run(self, info: WorkloadInfo, row: Row) -> None:
        # A job that failed, or that was stopped on the way, does not show how long its work takes.
        whole = row["outcome"] != Outcome.FAILED and row["attempts"] <= 1 and not row["stopped"]
        # Nor does an elastic one, whose last release may have been only its growth.
        whole = whole and not info.template.min_replicas
        # An end that a list showed could have come at any time while no worker was watching.
        if whole and info.watched and row["released_at"] and row["since"] > row["released_at"]:
            self._runs.append(
                {
                    "queue": row["queue"],
                    "job_family": job_family(row["namespace"], row["kind"], row["name"]),
                    "seconds": row["since"] - row["released_at"],
                    "expected": row["expected_runtime"],
                    "ended": row["since"],
                }
            )


def _event(
    action: str, queue: str, key: str, uid: str, text: str, at: float, waited: float | None, outcome: str
) -> Row:
    return {
        "at": at,
        "who": "",
        "action": action,
        "queue": queue,
        "workload": key,
        "uid": uid,
        "text": text,
        "for_workload": "",
        "for_queue": "",
        "waited": waited,
        "outcome": outcome,
    }
