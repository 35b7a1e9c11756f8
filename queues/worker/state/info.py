from dataclasses import dataclass

from queues.core.admission.evaluation import IGNORED, Evaluation
from queues.core.admission.record import NO_TICKET, Ticket
from queues.core.objects.binding import Binding
from queues.core.objects.template import BLANK, Template

LONGEST_PAUSE = 60.0


@dataclass(slots=True, eq=False)
class WorkloadInfo:
    """All that the leader knows about one binding. Times are monotonic."""

    key: str
    binding: Binding
    heard: float
    # False if we learnt of this version from a list, and so cannot tell when it came.
    watched: bool
    ticket: Ticket = NO_TICKET
    evaluation: Evaluation = IGNORED
    template: Template = BLANK
    # The workload's version, as the binding gave it, that `template` is at least as new as.
    template_version: str | None = None
    setback: "Backoff | None" = None


@dataclass(slots=True)
class Backoff:
    """Something about an entry that failed, and is to be tried again later."""

    failures: int = 0
    until: float = 0
    # What Karmada said, if it was a write that failed.
    refusal: str = ""

    def note(self, now: float, refusal: str = "") -> None:
        self.failures += 1
        self.until = now + min(2.0 ** min(self.failures - 1, 10), LONGEST_PAUSE)
        self.refusal = refusal
