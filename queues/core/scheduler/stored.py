"""What a workload's row keeps of its job and its charge only so that the scheduler can be replayed."""

from typing import NamedTuple

from queues.core.quota.queues import Charge
from queues.core.quota.resources import NOTHING, Resources
from queues.core.scheduler.jobs import Job


class StoredScheduling(NamedTuple):
    """The fields are those of `Job` and `Charge`."""

    whole: bool = False
    claim: Resources | None = None
    started: float | None = None
    leaving: Resources = NOTHING
    grew_at: float = 0
    # When its wait for its first release began.
    first_waited: float | None = None

    @classmethod
    def of(cls, job: Job | None, charge: Charge | None, first_waited: float | None) -> "StoredScheduling":
        stored = cls(job.whole and bool(job.traits.replica), job.claim) if job else UNSTORED
        if not charge:
            return stored
        return cls(*stored[:2], charge.started, charge.leaving, charge.grew_at, first_waited)

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in self._asdict().items() if value}


UNSTORED = StoredScheduling()
