"""The steps that workloads wait for, and the workloads that wait for them, as an actor may see them."""

from collections.abc import Collection
from typing import NamedTuple

from queues.models import Workload
from queues.services.access import Actor


class ShownStep(NamedTuple):
    step: str
    # A `queues.core.admission.dependencies.StepState`.
    state: str
    # Its key. Empty if it does not exist, or the actor may not see it.
    workload: str


class Chain(NamedTuple):
    after: list[ShownStep]
    # The keys of the first of those that name it as a step, and how many do.
    dependents: list[str]
    dependent_count: int


def describe(actor: Actor, workloads: Collection[Workload]) -> dict[str, Chain]:
    """By key. A limited actor's count is of the dependents that they are shown."""
    stored = {each.key: each.dependencies for each in workloads}
    named = {key for each in stored.values() for *_, key in each.get("after", ())}
    named.update(key for each in stored.values() for key in each.get("dependents", ()))
    if actor.limited and named:
        namespaces = {each.namespace for each in workloads if each.dependencies}
        own = actor.workloads().filter(namespace__in=namespaces)
        named = set((own.filter(key__in=named) if len(named) <= 1000 else own).values_list("key", flat=True))
    found = {}
    for key, each in stored.items():
        after = [
            ShownStep(step, state, to if to in named else "") for step, state, to in each.get("after", ())
        ]
        dependents = [other for other in each.get("dependents", ()) if other in named]
        found[key] = Chain(after, dependents, len(dependents) if actor.limited else each.get("count", 0))
    return found
