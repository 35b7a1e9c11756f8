"""Releasing only the replicas that a workload already had, while its scale-up goes on waiting."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from queues.core.admission import patches
from queues.core.admission.accounting import Account, Meter
from queues.core.admission.footprint import Per
from queues.core.admission.measuring import Measure
from queues.core.admission.patches import Patch
from queues.core.admission.reasons import Flag
from queues.core.admission.record import AdmissionRecord
from queues.core.quota import resources


class PartialRelease(NamedTuple):
    account: Account
    patch: Patch


def wake(asked: Meter, lost: Collection[str]) -> PartialRelease | None:
    """For a workload whose scale-up was waiting when it was put to sleep."""
    binding = asked.binding
    targets = patches.targets_before_sleep(binding, lost)
    if not (targets and binding.asleep and asked.footprint.per is Per.REPLICA):
        return None
    resumed = replace(binding, targets=targets)
    scale_up_waited = resumed.placed_count < min(binding.replicas, binding.asleep.replicas)
    if not (resumed.placed_count and (scale_up_waited or asked.copies() > len(targets))):
        return None
    amount = asked._replace(binding=resumed).placed()
    return PartialRelease(Account(demand=amount, wants=amount), patches.resume_in_place(binding, targets))


def failover(measure: Measure, record: AdmissionRecord, lost: Collection[str]) -> PartialRelease | None:
    """For a workload that has lost replicas, which Karmada does not replace while the binding is suspended.

    A held edit goes along, because nothing reaches a new cluster while dispatching is suspended.
    """
    binding, divisible = measure.asked.binding, measure.asked.footprint.per is Per.REPLICA
    kept = patches.without(binding, lost)
    surviving = binding if kept is None else replace(binding, targets=kept)
    had, evicted = spread(measure.asked), sum(target.replicas for target in binding.evictions)
    if binding.evictions or record.exception is Flag.FAILOVER:
        # An eviction task can stay for good, and an edit can cut a failover short, so count what it had.
        had = max(had, record.placed_replicas)
    if had <= spread(measure.asked._replace(binding=surviving)):
        return None
    count = (binding.placed_count or evicted or had) if binding.duplicated else had
    lowered, patch = binding, patches.release(binding)
    if divisible and count < binding.replicas:
        lowered = replace(binding, parts=(binding.parts[0]._replace(replicas=count),))
        patch = patches.release_only(binding, count)
    demand = measure.asked._replace(binding=lowered).demand()
    left = measure.running._replace(binding=surviving).placed()
    charged = resources.excess(measure.account.charged, resources.excess(measure.running.placed(), left))
    account = Account(demand, charged, resources.excess(demand, left), charged)
    return PartialRelease(account, patch._replace(clusters=kept))


def spread(meter: Meter) -> int:
    """The replicas that it has placed or, if it cannot be divided, its clusters."""
    return meter.binding.placed_replicas if meter.footprint.per is Per.REPLICA else len(meter.binding.targets)
