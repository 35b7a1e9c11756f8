"""Which queues are below which, for lists that need no figures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from django.db.models import QuerySet

from queues.models import Queue


def below(names: Iterable[str]) -> list[str]:
    """These queues and all their descendants."""
    return _walk(list(Queue.objects.exclude(parent="").values_list("name", "parent")), names)


def in_tree_order(queues: QuerySet[Queue]) -> list[str]:
    """Their names, each parent followed by all that is below it. Siblings go by priority, then by name."""
    every = list(Queue.objects.values_list("name", "parent"))
    wanted = set(queues.order_by().values_list("name", flat=True))
    known = {name for name, _ in every}
    tops = [name for name, parent in every if parent not in known]
    # A cycle has no top, and can only come from an edit of the database. Its queues are listed last.
    return [name for name in _walk(every, [*tops, *(name for name, _ in every)]) if name in wanted]


def path(name: str, parents: Mapping[str, str]) -> list[str]:
    """The queue and then its ancestors, given each queue's parent."""
    found = [name]
    while (name := parents[name]) in parents and name not in found:
        found.append(name)
    return found


def _walk(parents: Sequence[tuple[str, str]], starts: Iterable[str]) -> list[str]:
    children = defaultdict(list)
    for name, parent in parents:
        children[parent].append(name)
    found: dict[str, None] = {}
    todo = list(starts)[::-1]
    while todo:
        if (name := todo.pop()) not in found:
            found[name] = None
            todo += reversed(children[name])
    return list(found)
