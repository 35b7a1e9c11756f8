"""Which queues are below which, for lists that need no figures."""

from collections.abc import Iterable

from django.db.models import QuerySet

from queues.core.quota import hierarchy
from queues.models import Queue


def below(names: Iterable[str]) -> frozenset[str]:
    """These queues and all their descendants."""
    return hierarchy.covered(Queue.parents(), names)


def in_tree_order(queues: QuerySet[Queue]) -> list[str]:
    """Their names, each parent followed by all that is below it. Siblings go by priority, then by name."""
    names = list(queues.values_list("name", flat=True))
    if not (parents := Queue.parents()):
        return names
    ranks = {name: rank for rank, name in enumerate(Queue.objects.values_list("name", flat=True))}
    return sorted(
        names, key=lambda name: [ranks.get(each, 0) for each in hierarchy.lineage(parents, name)[::-1]]
    )
