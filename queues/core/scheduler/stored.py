"""What a workload's row keeps of its job and its charge only to replay the scheduler, and to word its wait."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from queues.core.quota.queues import Charge
from queues.core.quota.resources import NOTHING, Resources
from queues.core.scheduler.jobs import Job, Option


class StoredScheduling(NamedTuple):
    """The fields are those of `Job` and `Charge`."""

    whole: bool = False
    claim: Resources | None = None
    # Each has the fields of an `Option`.
    options: Sequence[Sequence[Any]] = ()
    # Why it cannot go to each of the other pools.
    barriers: Mapping[str, str] = MappingProxyType({})
    started: float | None = None
    leaving: Resources = NOTHING
    grew_at: float = 0
    # When its wait for its first release began.
    first_waited: float | None = None

    @classmethod
    def of(
        cls, job: Job | None, barriers: Mapping[str, str], charge: Charge | None, first_waited: float | None
    ) -> "StoredScheduling":
        stored = UNSTORED
        if job:
            options = [list(option) for option in job.options]
            why_not = {pool: str(barrier) for pool, barrier in barriers.items()}
            stored = cls(job.whole and bool(job.traits.replica), job.claim, options, why_not)
        if not charge:
            return stored
        return cls(*stored[:4], charge.started, charge.leaving, charge.grew_at, first_waited)

    def job_options(self) -> tuple[Option, ...]:
        return tuple(Option(*each) for each in self.options)

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in self._asdict().items() if value}


UNSTORED = StoredScheduling()
