"""How the steps that new workloads name would stand: among each other, and among the workloads that exist."""

from collections import defaultdict
from collections.abc import Sequence

from queues.core.admission import cycles, dependencies
from queues.core.admission.dependencies import Sighting, Standing, StepState
from queues.core.admission.measuring import is_service
from queues.core.objects.binding import Binding
from queues.core.objects.kinds import Kinds
from queues.core.objects.template import Template
from queues.services.access import Actor


def standings(actor: Actor, new: Sequence[tuple[Binding, Template]], kinds: Kinds) -> dict[str, Standing]:
    """By key. A new workload takes the place of one that has its kind and name."""
    present: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
    for row in actor.workloads().filter(
        namespace__in={binding.namespace for binding, _ in new},
        name__in={step.name for _, own in new for step in own.after},
    ):
        state = StepState(row.outcome) if row.outcome else _unended(service=row.service)
        present[row.namespace, row.name].append(Sighting(row.kind_id, row.name, row.uid, state, row.key))
    for binding, own in new:
        name, state = binding.resource.name, _unended(service=is_service(binding, own.size, kinds))
        present[binding.namespace, name].append(Sighting(binding.kind, name, "", state, binding.key))
    found = {
        binding.key: Standing(
            tuple(
                link
                for step in own.after
                for link in dependencies.links(step, binding.key, present[binding.namespace, step.name], ())
            )
        )
        for binding, own in new
    }
    names = {binding.key: binding.resource.name for binding, _ in new}
    among_them = {key: sorted(awaited(each) & found.keys()) for key, each in found.items()}
    for group in cycles.among(among_them):
        cycle = dependencies.cycle_in_words(names[key] for key in group)
        found |= {key: found[key]._replace(cycle=cycle) for key in group}
    return found


def awaited(standing: Standing) -> frozenset[str]:
    """The keys of the steps that have yet to succeed, with "" for one that does not exist."""
    return frozenset(link.key for link in standing.links if link.state != StepState.SUCCEEDED)


def _unended(*, service: bool) -> StepState:
    return StepState.NEVER_ENDS if service else StepState.UNFINISHED
