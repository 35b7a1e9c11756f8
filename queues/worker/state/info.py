from dataclasses import dataclass
from typing import NamedTuple

from queues.core.admission.evaluation import IGNORED, Evaluation
from queues.core.admission.record import NO_RECORD, AdmissionRecord
from queues.core.objects.binding import Binding
from queues.core.objects.template import BLANK, Template
from queues.core.quota.resources import Resources

LONGEST_PAUSE = 60.0


class Backoff(NamedTuple):
    """A read or a patch failed, and is not to be tried again before `until`."""

    failures: int = 0
    until: float = 0
    # What Karmada said, if it was a patch that failed.
    refusal: str = ""

    def after_failure(self, now: float, refusal: str) -> "Backoff":
        return Backoff(self.failures + 1, now + min(2.0 ** min(self.failures, 10), LONGEST_PAUSE), refusal)


@dataclass(slots=True, eq=False)
class WorkloadInfo:
    """All that the leader knows about one binding. Times are monotonic."""

    key: str
    binding: Binding
    # When we learnt of this version of the binding.
    heard: float
    # False if we learnt of it from a list, and so cannot tell when it was made.
    watched: bool
    # We first saw it before it had been let through to the scheduler.
    seen_new: bool
    record: AdmissionRecord = NO_RECORD
    evaluation: Evaluation = IGNORED
    template: Template = BLANK
    # The workload's version, as the binding gave it, when `template` was read.
    template_version: str | None = None
    backoff: Backoff | None = None
    # The earliest time, by the wall clock, for which a timer is set.
    recheck_at: float | None = None
    # When the watch brought its first version. None if a list did, which does not say when it was made.
    arrived: float | None = None
    # What it has on the clusters, if its namespace is not managed.
    unmanaged: Resources | None = None
