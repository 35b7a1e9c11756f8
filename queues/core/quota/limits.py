"""The most that a job may ask of one queue and still be in line."""

from typing import NamedTuple

from queues.core.admission.reasons import Reason
from queues.core.quota import resources
from queues.core.quota.resources import Resources


class Limits(NamedTuple):
    """Each is the least on the queue's path."""

    hold: Reason | None
    # For its whole size.
    capacity: Resources
    # For the part of what it wants that could not be preempted.
    unpromised: Resources
    # For what it wants.
    beside_services: Resources

    def why_not(self, wants: Resources, demand: Resources, fixed: Resources) -> Reason | None:
        if self.hold:
            return self.hold
        if not resources.fits(demand, self.capacity):
            return Reason.NEVER_FITS
        if not resources.fits(fixed, self.unpromised):
            return Reason.CANNOT_BORROW
        return None if resources.fits(wants, self.beside_services) else Reason.BLOCKED_BY_SERVICES
