"""Reserve, commit, patch; and what to do about a patch that did not plainly succeed."""

import time
from dataclasses import dataclass
from functools import partial
from itertools import islice

from queues.core import names
from queues.core.admission.evaluation import Action
from queues.core.admission.record import Reservation
from queues.core.quota import resources
from queues.karmada import suspension
from queues.karmada.client import ApiError
from queues.worker.operations.executor import Outcome, Patcher
from queues.worker.state.info import Backoff, WorkloadInfo
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.writer import StatusWriter

# After this many failures a release keeps its room but not its place, so that the ones behind it can go.
QUICK_TRIES = 3


@dataclass(slots=True)
class InFlightAdmission:
    """A reservation that has not yet become a charge or been dropped."""

    entry: WorkloadInfo
    # A patch for the reserved version may have been sent, by us or an earlier leader, and may yet land.
    in_doubt: bool = False
    landed: bool = False
    cancelling: bool = False
    # Set once Karmada has plainly said no.
    refusal: str = ""
    failures: int = 0


class Releases:
    def __init__(
        self, ledger: WorkloadCache, patcher: Patcher, records: StatusWriter, concurrency: int
    ) -> None:
        self._ledger, self._patcher, self._records = ledger, patcher, records
        # Few enough that a hold takes effect within a second. With one, Karmada sees the exact order.
        self._window = 1 if concurrency == 1 else 4 * concurrency
        self._flights: dict[str, InFlightAdmission] = {}
        # Flights with no patch under way, and when to look at each.
        self._to_settle: dict[str, float] = {}
        self._to_send: list[InFlightAdmission] = []
        self._stragglers: set[str] = set()

    @property
    def idle(self) -> bool:
        return len(self._flights) == len(self._stragglers)

    @property
    def saturated(self) -> bool:
        """More than half of the window is taken by patches that are under way."""
        return (len(self._flights) - len(self._to_settle) - len(self._stragglers)) * 2 > self._window

    def due(self) -> float:
        return min(self._to_settle.values(), default=float("inf"))

    def take_over(self) -> None:
        """The list that was just read says what became of the last leader's reservations."""
        reserved = [
            (e.ticket.reservation.at, e.key) for e in self._ledger.entries.values() if e.ticket.reservation
        ]
        for _, key in sorted(reserved):
            entry = self._ledger.entries[key]
            if self._ledger.context.observe_only:
                self._ledger.set_ticket(entry, entry.ticket._replace(reservation=None))
            else:
                self._flights[entry.binding.uid] = InFlightAdmission(entry, in_doubt=True)
                self._to_settle[entry.binding.uid] = 0

    def take(self, outcome: Outcome) -> None:
        uid, error = outcome.sent_for.uid, outcome.error
        flight, pause = self._flights[uid], 0.0
        if error is None and not flight.cancelling:
            flight.landed = not (outcome.binding and outcome.binding.suspended)
            flight.refusal = "" if flight.landed else "another admission webhook suspended it again"
        elif error and not (error.status == 409 and flight.entry.binding.version != outcome.sent_for.version):
            pause = self._failed(flight, error)
        self._to_settle[uid] = time.monotonic() + pause

    def settle(self) -> bool:
        """Say whether any reservation ended."""
        now, before = time.monotonic(), len(self._flights)
        for uid in [uid for uid, when in self._to_settle.items() if when <= now]:
            del self._to_settle[uid]
            if not self._settle(self._flights[uid]):
                del self._flights[uid]
                self._stragglers.discard(uid)
        return len(self._flights) < before

    def reserve_and_send(self) -> None:
        room = self._window - len(self._flights) + len(self._stragglers)
        # Waiting for half of the window lets one commit serve many patches.
        if room * 2 >= self._window:
            self._reserve(room)
        flights, self._to_send = self._to_send, []
        if flights:
            self._records.store_tickets([flight.entry for flight in flights])
        for flight in flights:
            self._send(flight)

    def _reserve(self, room: int) -> None:
        ledger, scheduler, limit = self._ledger, self._ledger.scheduler, len(self._to_send) + room
        for key in list(islice(ledger.due[Action.RELEASE], room)):
            self._book(ledger.entries[key], None)
        for key in list(ledger.due[Action.QUEUE_FIRST]):
            entry = ledger.entries[key]
            if (
                len(self._to_send) < limit
                and not self._is_held(entry)
                and scheduler.quota.scope(entry.evaluation.queue).has_room(entry.evaluation.account.wants)
            ):
                self._book(entry, None)
        while len(self._to_send) < limit and (release := scheduler.release(time.time())):
            self._book(ledger.entries[release.job.key], release.round)

    def _book(self, entry: WorkloadInfo, round: int | None) -> None:
        evaluation = entry.evaluation
        reservation = Reservation(
            queue=evaluation.queue,
            amount=resources.larger(evaluation.account.charged, evaluation.account.demand),
            wants=evaluation.account.wants,
            version=entry.binding.version,
            at=self._ledger.stamp(),
            round=round,
            exception=evaluation.decision.exception,
        )
        self._ledger.set_ticket(entry, entry.ticket._replace(reservation=reservation))
        self._ledger.place(entry)
        self._flights[entry.binding.uid] = InFlightAdmission(entry)
        self._to_send.append(self._flights[entry.binding.uid])

    def _send(self, flight: InFlightAdmission) -> None:
        reservation = _reservation(flight.entry)
        if flight.cancelling:
            self._patcher.send(flight.entry.binding, partial(suspension.cancel, at=time.time()))
        else:
            queue = reservation.queue if reservation.wants else ""
            self._patcher.send(
                flight.entry.binding, partial(suspension.release, queue=queue, at=reservation.at)
            )

    def _failed(self, flight: InFlightAdmission, error: ApiError) -> float:
        """Note the failure, and return how long to pause."""
        flight.failures += 1
        flight.in_doubt |= error.outcome_unknown and not flight.cancelling
        if not error.outcome_unknown and error.status not in (401, 409, 429):
            flight.refusal = names.printable(error, 500)
            if not flight.in_doubt:
                return 0
        if flight.failures >= QUICK_TRIES:
            self._stragglers.add(flight.entry.binding.uid)
            flight.entry.setback = Backoff(refusal=names.printable(error, 500))
            self._ledger.unwritten[flight.entry.key] = None
        return max(min(0.05 * 2.0 ** min(flight.failures - 1, 10), 10), error.retry_after)

    def _settle(self, flight: InFlightAdmission) -> bool:
        """Say whether the flight goes on."""
        entry = flight.entry
        if self._ledger.entries.get(entry.key) is not entry:
            return False
        reservation = _reservation(entry)
        # A release that landed unseen leaves its mark, even if the workload has since grown and is held again.
        marked = abs((entry.binding.released_at or 0) - reservation.at) < 1e-6 and not flight.refusal
        if flight.landed or marked or not entry.binding.suspended:
            self._confirm(entry)
            return False
        # A patch for an older version can never land.
        flight.in_doubt &= entry.binding.version == reservation.version
        flight.cancelling = bool(flight.refusal) or not self._is_still_due(entry, reservation)
        if flight.cancelling and not flight.in_doubt:
            self._drop(entry, flight.refusal)
            return False
        # The new version is committed before it is used, so a leader that has been replaced never sends it.
        self._ledger.set_ticket(
            entry, entry.ticket._replace(reservation=reservation._replace(version=entry.binding.version))
        )
        self._to_send.append(flight)
        return True

    def _is_still_due(self, entry: WorkloadInfo, reservation: Reservation) -> bool:
        evaluation = entry.evaluation
        if (evaluation.queue, evaluation.account.wants) != (reservation.queue, reservation.wants):
            return False
        # A release that landed unheard, then the same growth again, wants as much but needs more in all.
        if resources.excess(evaluation.account.demand, reservation.amount):
            return False
        in_line = evaluation.decision.action in (Action.QUEUE, Action.QUEUE_FIRST) and not self._is_held(
            entry
        )
        return in_line or evaluation.decision.action == Action.RELEASE

    def _is_held(self, entry: WorkloadInfo) -> bool:
        context = self._ledger.context
        return context.federation.held or context.router.queues[entry.evaluation.queue].held

    def _confirm(self, entry: WorkloadInfo) -> None:
        reservation = _reservation(entry)
        ticket = entry.ticket._replace(reservation=None, waiting_since=None, turn=None)
        if reservation.wants:
            ticket = ticket._replace(granted=reservation.amount, exception=reservation.exception)
            self._records.journal.released(entry, reservation)
        entry.setback = None
        self._ledger.set_ticket(entry, ticket)
        self._ledger.changed[entry.key] = None

    def _drop(self, entry: WorkloadInfo, refusal: str) -> None:
        reservation = _reservation(entry)
        if reservation.round is not None:
            self._ledger.scheduler.give_back(reservation.queue, reservation.round)
        self._ledger.set_ticket(entry, entry.ticket._replace(reservation=None))
        self._ledger.changed[entry.key] = None
        if refusal:
            if not (entry.setback and entry.setback.refusal):
                self._records.journal.refused(entry, refusal)
            self._ledger.set_back(entry, refusal)


def _reservation(entry: WorkloadInfo) -> Reservation:
    assert entry.ticket.reservation is not None
    return entry.ticket.reservation
