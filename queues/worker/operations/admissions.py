"""Releasing a workload: reserve its room, have the patch sent, then confirm, retry or give the room back."""

from dataclasses import dataclass
from itertools import islice

from queues.core import names
from queues.core.admission import patches
from queues.core.admission.decision import Action
from queues.core.admission.record import Phase, Reservation
from queues.core.quota import pools, resources
from queues.karmada.client import ApiError
from queues.worker.operations.executor import Operation, Outcome
from queues.worker.state.info import WorkloadInfo
from queues.worker.state.workloads import WorkloadCache
from queues.worker.status.audit_log import AuditLog

# After this many failures a release keeps its room but not its place, so that the ones behind it can go.
QUICK_TRIES = 3


@dataclass(slots=True)
class InFlightAdmission:
    """A reservation that has not yet become a grant or been given back."""

    info: WorkloadInfo
    # A patch for the reserved version may have been sent, by us or an earlier leader, and may yet land.
    in_doubt: bool = False
    landed: bool = False
    cancelling: bool = False
    # Set once Karmada has plainly said no.
    refusal: str = ""
    failures: int = 0

    @property
    def reservation(self) -> Reservation:
        assert self.info.record.reservation is not None
        return self.info.record.reservation

    def has_landed(self) -> bool:
        binding = self.info.binding
        # A release whose reply was lost leaves its annotation, even if the workload has grown and is held again.
        marked = abs((binding.released_at or 0) - self.reservation.at) < 1e-6 and not self.refusal
        return self.landed or marked or not (binding.suspended or binding.lowered_from)


class Admissions:
    def __init__(self, workloads: WorkloadCache, audit_log: AuditLog, concurrency: int) -> None:
        self._workloads, self._audit_log, self._clock = workloads, audit_log, workloads.clock
        # How many may be in flight: few enough that a hold takes effect within a second.
        # With one, Karmada sees the exact order.
        self._window = 1 if concurrency == 1 else 4 * concurrency
        # These three are keyed by the binding's uid.
        self._in_flight: dict[str, InFlightAdmission] = {}
        # Those with no patch under way, and when to look at each again.
        self._to_settle: dict[str, float] = {}
        # Those that have used up their quick tries, and no longer count against the window.
        self._stragglers: set[str] = set()
        self._to_send: list[InFlightAdmission] = []

    @property
    def releasing(self) -> bool:
        return len(self._in_flight) > len(self._stragglers)

    @property
    def saturated(self) -> bool:
        """More than half of the window is taken by patches that are under way."""
        return (len(self._in_flight) - len(self._to_settle) - len(self._stragglers)) * 2 > self._window

    def due(self) -> float:
        return min(self._to_settle.values(), default=float("inf"))

    def take_over(self) -> None:
        """Carry on with the previous leader's reservations, oldest first. Their patches may still land."""
        reserved = (
            InFlightAdmission(i, in_doubt=True) for i in self._workloads if i.record.phase is Phase.RESERVED
        )
        for admission in sorted(reserved, key=lambda each: each.reservation.at):
            info = admission.info
            if self._workloads.context.observe_only:
                self._workloads.set_reservation(info, None)
            else:
                self._in_flight[info.binding.uid] = admission
                self._to_settle[info.binding.uid] = 0

    def confirm(self) -> None:
        """Turn the releases that have landed into grants. Their bindings show it, so they need no evaluation first."""
        for uid in list(self._to_settle):
            admission = self._in_flight[uid]
            if self._workloads.get(admission.info.key) is not admission.info:
                self._forget(uid)
            elif admission.has_landed():
                self._grant(admission)
                self._forget(uid)

    def settle(self) -> bool:
        """Try the others again or give their room back, once they are evaluated. Says whether any was given back."""
        now, before = self._clock.monotonic(), len(self._in_flight)
        for uid in [uid for uid, when in self._to_settle.items() if when <= now]:
            del self._to_settle[uid]
            if not self._goes_on(self._in_flight[uid]):
                self._forget(uid)
        return len(self._in_flight) < before

    def operations(self) -> list[Operation]:
        """Reserve room for what may go next, and return its patches with those that are to be tried again."""
        room = self._window - len(self._in_flight) + len(self._stragglers)
        # Waiting for half of the window lets one commit serve many patches.
        if room * 2 >= self._window:
            self._reserve_next(room)
        admissions, self._to_send = self._to_send, []
        return [Operation(each.info.binding, self._patch(each), self._on_outcome) for each in admissions]

    def _reserve_next(self, room: int) -> None:
        workloads, scheduler, limit = self._workloads, self._workloads.scheduler, len(self._to_send) + room
        for info in list(islice(workloads.needing(Action.RELEASE), room)):
            self._reserve(info, None, self._first_with_room(info))
        for info in list(workloads.needing(Action.QUEUE_FIRST)):
            held = scheduler.quota.scope(info.evaluation.queue).hold_reason()
            if len(self._to_send) < limit and not held and (wants := self._first_with_room(info)) is not None:
                self._reserve(info, None, wants)
        while len(self._to_send) < limit and (job := scheduler.propose(now := self._clock.now())):
            self._reserve(workloads[job.key], scheduler.admit(job, now).round, job.wants)

    def _first_with_room(self, info: WorkloadInfo) -> resources.Resources | None:
        """What it wants, in the first of its pools that has room for that."""
        evaluation = info.evaluation
        wanted = [option.wants for option in evaluation.options] or [evaluation.account.wants]
        return next(filter(self._workloads.scheduler.quota.scope(evaluation.queue).has_room, wanted), None)

    def _reserve(
        self, info: WorkloadInfo, round: int | None, wants: resources.Resources | None = None
    ) -> None:
        """Elastic work may be given less than it wants, and any work room in a pool that is not its first choice."""
        evaluation, charged = info.evaluation, info.evaluation.account.charged
        wants = wants or evaluation.account.wants
        reservation = Reservation(
            queue=evaluation.queue,
            amount=resources.total([charged, wants]) if charged else wants,
            wants=wants,
            version=info.binding.version,
            at=self._clock.stamp(),
            round=round,
            exception=evaluation.decision.exception,
        )
        self._workloads.set_reservation(info, reservation)
        if wants == evaluation.account.wants:
            self._workloads.place(info)
        else:
            self._workloads.evaluate_now(info)
        self._in_flight[info.binding.uid] = InFlightAdmission(info)
        self._to_send.append(self._in_flight[info.binding.uid])

    def _patch(self, admission: InFlightAdmission) -> patches.Patch:
        if admission.cancelling:
            return patches.cancellation(self._clock.now())
        reservation, patch = admission.reservation, admission.info.evaluation.decision.patch
        return patches.released_to(patch, reservation.queue, reservation.at) if reservation.wants else patch

    def _on_outcome(self, outcome: Outcome) -> None:
        sent_for, error = outcome.operation.binding, outcome.error
        admission, pause = self._in_flight[sent_for.uid], 0.0
        if error is None and not admission.cancelling:
            lifts_suspension = outcome.operation.patch.suspended is False
            admission.landed = not (lifts_suspension and outcome.binding and outcome.binding.suspended)
            admission.refusal = "" if admission.landed else "another admission webhook suspended it again"
        elif error and not (error.status == 409 and admission.info.binding.version != sent_for.version):
            pause = self._note_failure(admission, error)
        self._to_settle[sent_for.uid] = self._clock.monotonic() + pause

    def _note_failure(self, admission: InFlightAdmission, error: ApiError) -> float:
        """Returns how long to pause before the next try."""
        admission.failures += 1
        admission.in_doubt |= error.outcome_unknown and not admission.cancelling
        if not error.outcome_unknown and error.status not in (401, 409, 429):
            admission.refusal = names.printable(error, 500)
            if not admission.in_doubt:
                return 0
        if admission.failures >= QUICK_TRIES:
            self._stragglers.add(admission.info.binding.uid)
            self._workloads.show_refusal(admission.info, names.printable(error, 500))
        return max(min(0.05 * 2.0 ** min(admission.failures - 1, 10), 10), error.retry_after)

    def _goes_on(self, admission: InFlightAdmission) -> bool:
        info, reservation = admission.info, admission.reservation
        # A patch for an older version can never land.
        admission.in_doubt &= info.binding.version == reservation.version
        admission.cancelling = bool(admission.refusal) or not self._is_still_due(info, reservation)
        if admission.cancelling and not admission.in_doubt:
            self._give_back(info, reservation, admission.refusal)
            return False
        # The new version is committed before it is used, so a leader that has been replaced never sends it.
        self._workloads.set_reservation(info, reservation._replace(version=info.binding.version))
        self._to_send.append(admission)
        return True

    def _is_still_due(self, info: WorkloadInfo, reservation: Reservation) -> bool:
        evaluation, action = info.evaluation, info.evaluation.decision.action
        wants = evaluation.account.wants
        if (evaluation.queue, pools.plain(wants)) != (reservation.queue, pools.plain(reservation.wants)):
            return False
        if resources.excess(wants, reservation.wants):
            return False
        # If the release landed unseen and the workload grew by as much again, only the total shows it.
        if reservation.wants and resources.excess(evaluation.account.demand, reservation.amount):
            return False
        held = self._workloads.scheduler.quota.scope(evaluation.queue).hold_reason()
        return action == Action.RELEASE or (action in (Action.QUEUE, Action.QUEUE_FIRST) and not held)

    def _forget(self, uid: str) -> None:
        del self._in_flight[uid]
        self._to_settle.pop(uid, None)
        self._stragglers.discard(uid)

    def _grant(self, admission: InFlightAdmission) -> None:
        info, reservation = admission.info, admission.reservation
        if reservation.wants:
            self._audit_log.released(info, reservation)
        self._workloads.set_record(info, info.record.admitted(rest_waits=bool(info.binding.lowered_from)))
        self._workloads.clear_backoff(info)

    def _give_back(self, info: WorkloadInfo, reservation: Reservation, refusal: str) -> None:
        if reservation.round is not None:
            self._workloads.scheduler.give_back(reservation.queue, reservation.round)
        self._workloads.set_reservation(info, None)
        self._workloads.mark_changed(info)
        if refusal:
            if not (info.backoff and info.backoff.refusal):
                self._audit_log.refused(info, refusal)
            self._workloads.back_off(info, refusal)
