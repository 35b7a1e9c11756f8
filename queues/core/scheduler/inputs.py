"""All that a scheduler knows, as plain data from which a fresh one can be built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from queues.core.quota.queues import Charge, Federation, Queue
from queues.core.scheduler.jobs import Job, Round
from queues.core.scheduler.scheduler import Scheduler


@dataclass(frozen=True, slots=True)
class SchedulerInputs:
    queues: Sequence[Queue]
    jobs: Sequence[Job] = ()
    charges: Mapping[str, Charge] = field(default_factory=dict)
    federation: Federation = field(default_factory=Federation)
    round: Round = field(default_factory=Round)

    def scheduler(self) -> Scheduler:
        scheduler = Scheduler(self.round)
        scheduler.configure(self.queues, self.federation)
        for key, charge in self.charges.items():
            scheduler.charge(key, charge)
        for job in self.jobs:
            scheduler.put(job)
        return scheduler
