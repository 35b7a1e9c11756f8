"""What a workload allows a preemption to do, and what it has to offer one just now."""

from functools import lru_cache
from typing import NamedTuple

from queues.core.admission.footprint import Per
from queues.core.admission.measuring import Measure
from queues.core.objects.marks import StopMethod
from queues.core.quota import pools, resources
from queues.core.quota.preemptibility import Traits
from queues.core.quota.queues import Queue
from queues.core.quota.resources import NOTHING, Resources
from queues.core.stopping.methods import Candidate, Choice


class Exposure(NamedTuple):
    # When its run began, if it can be stopped just now.
    since: float | None = None
    # The part of its charge that is about to come free.
    leaving: Resources = NOTHING


UNEXPOSED = Exposure()
# Thousands of workloads share a handful of these.
_rigid = lru_cache(maxsize=256)(Traits)


def lasting_choice(candidate: Candidate, measure: Measure) -> Choice:
    """The method that will stop it once it has started, wherever Karmada may place it."""
    binding = candidate.binding
    spreads = bool(candidate.footprint.completions and not binding.targets) and measure.asked.may_spread()
    started = candidate.run._replace(never_started=False) if candidate.run.never_started else candidate.run
    return candidate._replace(run=started, spreads=spreads).choose()


def read(candidate: Candidate, measure: Measure, method: StopMethod | None, queue: Queue | None) -> Traits:
    binding, template = candidate.binding, candidate.template
    regular = not (measure.added or binding.evictions or any(target.ended for target in binding.targets))
    replica = NOTHING
    if method is StopMethod.IN_PLACE and regular and candidate.footprint.per is Per.REPLICA:
        copies = (len(binding.targets) or measure.asked.copies()) if binding.duplicated else 1
        replica = resources.scaled(candidate.footprint.unit, copies)
    if binding.targets and measure.raises_requests:
        # The held edit would reach the replicas that stay, so it cannot be shrunk. An elastic service is not stopped.
        elastic = replica and measure.service and (template.min_replicas or (queue and queue.elastic))
        method, replica = None if elastic else method, NOTHING
    is_job, stoppable = not measure.service, method is not None
    # A job is elastic only if it says so itself.
    if not replica or (is_job and not template.min_replicas):
        return _rigid(is_job, stoppable, template.preemptible, min_replicas=template.min_replicas)
    return Traits(is_job, stoppable, template.preemptible, replica, template.min_replicas)


def kept(measure: Measure, keep: int) -> Resources:
    """What it is still charged once it has been stopped down to `keep` replicas."""
    binding = measure.running.binding
    copies = len(binding.targets) if binding.duplicated else 1
    stays = resources.scaled(measure.running.footprint.unit, keep * copies)
    in_pools = pools.in_proportion(measure.running.placed(), stays["pods"]) if stays else NOTHING
    return resources.total([stays, in_pools, measure.running.evicted()])
