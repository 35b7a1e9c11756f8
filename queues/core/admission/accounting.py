"""What a binding is charged, and what more it wants."""

from typing import NamedTuple

from queues.core.objects.binding import Binding
from queues.core.objects.clusters import Members
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources


class Account(NamedTuple):
    demand: Resources = NOTHING
    charged: Resources = NOTHING
    wants: Resources = NOTHING


def one_copy(binding: Binding) -> Resources:
    """Every replica of every part, once."""
    if len(binding.parts) == 1:
        return resources.scaled(binding.parts[0].each, binding.parts[0].replicas)
    return resources.total(resources.scaled(part.each, part.replicas) for part in binding.parts)


def copies(binding: Binding, members: Members | None) -> int:
    """How many clusters would each run all of the replicas."""
    if not (binding.placement and binding.placement.duplicated):
        return 1
    return max(members.choices(binding.placement) if members else 0, len(binding.targets), 1)


def demand(binding: Binding, members: Members | None) -> Resources:
    return resources.scaled(one_copy(binding), copies(binding, members))


def placed(binding: Binding) -> Resources:
    live = [target for target in binding.targets if not target.ended]
    if binding.multi_part:
        return resources.scaled(one_copy(binding), len(live))
    # At zero, a binding without requests has no parts, though its clusters may still run replicas.
    each = binding.parts[0].each if binding.parts else {"pods": 1}
    return resources.scaled(each, sum(target.replicas for target in live))


def account(binding: Binding, members: Members | None, *, holdable: bool = True) -> Account:
    """`holdable` is False for a kind whose new size reaches the members in spite of a suspension."""
    whole = demand(binding, members)
    if binding.ended:
        return Account(whole)
    running = placed(binding)
    if binding.deleting:
        return Account(whole, running)
    on_its_way = binding.retried or not (binding.suspended or binding.scheduled)
    if (binding.schedulable and on_its_way) or (binding.targets and not holdable):
        return Account(whole, resources.larger(running, whole))
    return Account(whole, running, resources.excess(whole, running) if binding.suspended else NOTHING)
