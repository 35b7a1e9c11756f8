"""Refusing an edit that leaves the stored queues an invalid tree. The rules are in `core.quota.hierarchy`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q

from queues.core.admission.reasons import State
from queues.core.admission.routing import Router
from queues.core.quota import hierarchy, resources
from queues.core.quota import queues as core
from queues.core.quota.hierarchy import Setting
from queues.models import Federation, Override, Queue, Workload
from queues.services import fields
from queues.services.queries.quota_view import IN_TREE
from queues.services.queues import rerouting

FIELDS = ("parent", "guarantee", "capacity", "namespaces", "pools")


@contextmanager
def checked(batch: set[Setting] | None = None) -> Iterator[set[Setting]]:
    """Use it inside `editing`, and add what is changed to the set. Whoever gives a `batch` checks that later."""
    changed = set() if batch is None else batch
    yield changed
    if batch is None:
        errors = defaultdict(list)
        for (_, field), text in islice(refusals(changed), fields.MAX_REPORTED):
            errors[field].append(text)
        if errors:
            raise ValidationError(errors)


def refusals(
    changed: Collection[Setting], before: Router | None = None, rows: Iterable[Any] | None = None
) -> Iterator[tuple[Setting, str]]:
    """Each problem of the stored queues, with the change to blame.

    `before` is the routing before the edit. `rows` are the queues after it, if the caller has read them already.
    A problem that no change bears on was there already, as after a rollback, and does not stop other edits.
    """
    if not any(field in FIELDS for _, field in changed):
        return
    if rows is None:
        rows = Queue.objects.filter(IN_TREE).order_by().values_list("name", *FIELDS, named=True)
    queues = [as_written(row) for row in rows]
    if not queues:
        return
    parents = {queue.parent for queue in queues if queue.parent and (queue.name, "parent") in changed}
    for problem in hierarchy.problems(queues, Federation.load().limits, _workloads(parents, before)):
        if blamed := next((each for each in problem.settings if each in changed), None):
            yield blamed, problem.text + (_advice(problem.missing, blamed[0]) if problem.missing else "")


def as_written(row: Any) -> core.Queue:
    """From a queue's name and `FIELDS`. The zeros in its guarantee stay, and bound its children's like any figure."""
    return core.Queue(
        row.name,
        capacity=resources.read_capacity(row.capacity),
        namespaces=tuple(row.namespaces),
        parent=row.parent or None,
        guarantee=resources.read_capacity(row.guarantee),
        pools=tuple(row.pools),
    )


def _workloads(parents: Collection[str], before: Router | None) -> Counter[str]:
    """The work that would stay in these queues. A row shows neither a move nor new routing until the next pass."""
    moved_in = Override.objects.filter(queue__in=parents).values("uid")
    rows = Workload.objects.filter(Q(home__in=parents) | Q(uid__in=moved_in)).exclude(state=State.FINISHED)
    if not (parents and rows.exists()):
        return Counter()
    after = Router(replace(queue, parent=None) for queue in rerouting.stored_router().queues.values())

    def place(work: rerouting.Work) -> str:
        rerouted = before and work.route(before).queue != work.route(after).queue
        return work.route(after).queue if rerouted or work.moved_to else work.queue

    return Counter(map(place, rerouting.unfinished(rows)))


def _advice(missing: str, child: str) -> str:
    names = {name.lower(): name for name in Queue.objects.exclude(name=child).values_list("name", flat=True)}
    close = get_close_matches(missing.lower(), names, n=1, cutoff=0.7)
    return f" Did you mean {names[close[0]]}?" if close else " For no parent, leave it empty."
