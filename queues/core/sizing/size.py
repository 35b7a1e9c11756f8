"""A workload's size: what is kept in memory in place of its pod templates."""

from dataclasses import dataclass
from enum import StrEnum

from queues.core.quota import resources
from queues.core.quota.resources import Resources


class Estimate(StrEnum):
    """Why the pods may request more or less than a size says."""

    LARGEST_STEP = "largest-step"
    RUNTIME_UNREAD = "runtime-unread"
    SESSION_CLUSTER = "session-cluster"


@dataclass(frozen=True, slots=True)
class Part:
    """Pods that are all alike. `requests` is for one of them, and includes `pods: 1`."""

    name: str
    count: int
    requests: Resources

    def __hash__(self) -> int:
        return hash((self.name, self.count, frozenset(self.requests.items())))


@dataclass(frozen=True, slots=True)
class Size:
    """One copy of a workload. A suspended one has the size that it would resume with."""

    parts: tuple[Part, ...]
    # The counts are for each node of the cluster.
    per_node: bool = False
    estimate: Estimate | None = None
    # By its owner, with the kind's own field.
    suspended: bool = False
    # How many pods must succeed. Only a size with one part has it.
    completions: int | None = None
    # It is a batch run of a kind that is otherwise a service. See `Kinds.ending`.
    batch: bool = False
    # Its pods go on running after its status says that it has ended.
    outlives_end: bool = False

    def total(self, *, nodes: int = 1, succeeded: int = 0) -> Resources:
        """What one copy requests on a cluster of `nodes` nodes, once `succeeded` of its pods have finished."""
        running: dict[str, int] = {}
        for part in self.parts:
            count = part.count * nodes if self.per_node else part.count
            if self.completions is not None:
                count = min(count, max(self.completions - succeeded, 0))
            resources.add_into(running, part.requests, count)
        return running
