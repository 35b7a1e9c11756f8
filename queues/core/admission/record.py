"""The admission record: what we intend for one binding, and what Karmada does not remember about it."""

from enum import StrEnum
from typing import NamedTuple

from queues.core.admission.footprint import Footprint
from queues.core.admission.reasons import Flag
from queues.core.quota.resources import NOTHING, Resources
from queues.core.scheduler.jobs import Turn
from queues.core.stopping.run import NO_RUN, Run


class Phase(StrEnum):
    # It neither waits nor holds room that we gave: it is at zero, has ended, or started without us.
    NONE = "none"
    PENDING = "pending"
    RESERVED = "reserved"
    ADMITTED = "admitted"


class Reservation(NamedTuple):
    """Room that is charged before the patch is sent, so that no crash or second worker can give it twice.

    Add no field here, but to the record: workers of format 1 fail on a key that they do not know.
    """

    queue: str
    # The whole charge once it runs, and the part of that which is new.
    amount: Resources
    wants: Resources
    # The binding's resourceVersion when it was evaluated. The patch lands on this version or not at all.
    version: str
    at: float
    # The round whose turn it used, if it used one.
    round: int | None = None
    exception: Flag | None = None


class AdmissionRecord(NamedTuple):
    waiting_since: float | None = None
    turn: Turn | None = None
    reservation: Reservation | None = None
    # What the last release allowed it, and which exception let it past capacity, if one did.
    granted: Resources = NOTHING
    exception: Flag | None = None
    zero_since: float | None = None
    # The count before it went to zero: 0 if it was born there, None if we did not see.
    last_replicas: int | None = None
    ended_at: float | None = None
    # We saw it before the scheduler did, and it has had no cluster since.
    never_placed: bool = False
    # The most replicas, or whole copies, that it has had placed during this wait.
    # A failover may bring that many back.
    placed_replicas: int = 0
    # The size that the members were last given. It is what a workload is charged while an edit is held.
    footprint: Footprint | None = None
    # When that was read: the workload's version as its binding gave it, and the workload's own generation.
    sized_at: tuple[str, int] | None = None
    # The size that the reservation was made for.
    reserved_footprint: Footprint | None = None
    run: Run = NO_RUN

    @property
    def phase(self) -> Phase:
        if self.reservation:
            return Phase.RESERVED
        if self.waiting_since is not None:
            return Phase.PENDING
        return Phase.ADMITTED if self.granted else Phase.NONE

    def admitted(self, *, rest_waits: bool = False) -> "AdmissionRecord":
        """Karmada took the release, so the reservation becomes the grant."""
        reservation, footprint = self.reservation, self.reserved_footprint or self.footprint
        after = self._replace(
            reservation=None, placed_replicas=0, footprint=footprint, reserved_footprint=None
        )
        if not rest_waits:
            after = after._replace(waiting_since=None, turn=None)
        if reservation and reservation.wants:
            # Karmada alone would wait for room for these, so we do not take them back.
            stands = reservation.exception in (Flag.FAILOVER, Flag.SCALE_UP_PASSED)
            run = self.run.released(self.waiting_since, None if stands else reservation.at)
            return after._replace(granted=reservation.amount, exception=reservation.exception, run=run)
        return after


NO_RECORD = AdmissionRecord()
