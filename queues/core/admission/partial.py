"""Releasing only the replicas that a workload already had, while its scale-up goes on waiting."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from queues.core.admission import accounting, patches
from queues.core.admission.accounting import Account
from queues.core.admission.patches import Patch
from queues.core.admission.record import AdmissionRecord
from queues.core.objects.binding import Binding
from queues.core.objects.clusters import Members
from queues.core.quota import resources


class PartialRelease(NamedTuple):
    account: Account
    patch: Patch


def wake(binding: Binding, lost: Collection[str]) -> PartialRelease | None:
    """For a workload whose scale-up was waiting when it was put to sleep."""
    targets = patches.targets_before_sleep(binding, lost)
    if not (targets and binding.asleep):
        return None
    resumed = replace(binding, targets=targets)
    if not 0 < _count_placed(resumed) < min(binding.replicas, binding.asleep.replicas):
        return None
    amount = accounting.placed(resumed)
    return PartialRelease(Account(demand=amount, wants=amount), patches.resume_in_place(targets))


def failover(binding: Binding, record: AdmissionRecord, members: Members | None) -> PartialRelease | None:
    """For a workload that has lost replicas, which Karmada does not replace while the binding is suspended."""
    lost = members.lost if members else ()
    surviving = replace(
        binding, targets=tuple(t for t in binding.targets if t.ended or t.cluster not in lost)
    )
    had = binding.placed_replicas
    if binding.evicted is not None:
        # An eviction task can stay for good, so it counts only for replicas that we know to be missing.
        granted = 0 if binding.duplicated else min(record.granted.get("pods", 0), had + binding.evicted)
        had = max(had, record.placed_replicas, granted)
    if had <= surviving.placed_replicas:
        return None
    count = (_count_placed(binding) or binding.evicted or had) if binding.duplicated else had
    lowered, patch = binding, patches.RELEASE
    if count < binding.replicas and not binding.multi_part:
        lowered = replace(binding, parts=(binding.parts[0]._replace(replicas=count),))
        patch = patches.release_only(binding, count)
    demand = accounting.demand(lowered, members)
    wants = resources.excess(demand, accounting.placed(surviving))
    return PartialRelease(Account(demand, accounting.placed(binding), wants), patch)


def _count_placed(binding: Binding) -> int:
    """The value of `spec.replicas` that the clusters are running."""
    if binding.duplicated:
        return max((target.replicas for target in binding.targets), default=0)
    return binding.placed_replicas
