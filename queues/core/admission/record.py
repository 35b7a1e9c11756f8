"""What must be remembered about a binding because Karmada does not record it."""

from typing import NamedTuple

from queues.core.admission.reasons import Flag
from queues.core.quota.resources import NOTHING, Resources
from queues.core.scheduler.jobs import Turn


class Reservation(NamedTuple):
    """Room that is charged before the patch is sent, so that no crash or second worker can give it twice."""

    queue: str
    # The whole charge once it runs, and the part of that which is new.
    amount: Resources
    wants: Resources
    # The binding's resourceVersion when it was judged. The patch lands on this version or not at all.
    version: str
    at: float
    # The round whose turn it used, if it used one.
    round: int | None = None
    exception: Flag | None = None


class Ticket(NamedTuple):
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


NO_TICKET = Ticket()
