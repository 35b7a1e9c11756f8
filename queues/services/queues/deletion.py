"""What deleting a queue does to its work, its namespaces and its hold. The deletion and its preview share it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from queues.core.admission.reasons import State
from queues.core.admission.routing import Router
from queues.core.names import DEFAULT_QUEUE
from queues.core.quota import hierarchy
from queues.models import Hold, Override, Queue, Workload
from queues.models.notifications import Destination
from queues.services import fields
from queues.services.errors import Conflict, HasWork
from queues.services.queues import rerouting


class DeletionSerializer(fields.Input):
    name = fields.queue_name()
    move_to = fields.Note(required=False, help_text="The queue that takes its work.")
    move_namespaces = fields.Switch(required=False, help_text="That queue also takes its namespaces.")
    move_hold = fields.Switch(required=False, help_text="That queue also takes its hold.")


def work_of(name: str) -> QuerySet[Workload]:
    """Work that the queue refused is not its to hand on."""
    return Workload.objects.filter(queue=name, home=name).exclude(state=State.FINISHED)


class Deletion:
    """Making one checks that the deletion is allowed. It writes nothing."""

    def __init__(
        self, name: str, move_to: str = "", move_namespaces: bool = False, move_hold: bool = False
    ) -> None:
        if name == DEFAULT_QUEUE:
            raise Conflict("The queue default always exists. Hold it, or give it a capacity of zero pods.")
        self.queue = Queue.objects.get(name=name)
        self._parents = Queue.parents()
        if children := sorted(child for child, parent in self._parents.items() if parent == name):
            raise Conflict(
                f"The queue {name} is the parent of {hierarchy.listed(children)}. "
                "First delete what is below it, or give that another parent."
            )
        self.heir = Queue.objects.exclude(name=name).filter(name=move_to).first()
        if move_to and not self.heir:
            raise ValidationError({"move_to": f"Name another queue that exists, not {move_to[:80]!r}."})
        if move_to in self._parents.values():
            raise ValidationError({"move_to": hierarchy.takes_no_work(move_to)})
        self.uids = set(work_of(name).values_list("uid", flat=True))
        if self.uids and not move_to:
            count = rerouting.counted(len(self.uids))
            raise HasWork(f"The queue {name} has {count}. Name a queue to take its work.")
        standing = Hold.objects.filter(scope=Hold.Scope.QUEUE).exclude(until__lte=timezone.now())
        above = hierarchy.lineage(self._parents, name)
        self._holds = {hold.target: hold for hold in standing.filter(target__in=[*above, move_to])}
        namespaces, hold = move_namespaces and self.queue.namespaces, move_hold and name in self._holds
        if (namespaces or hold) and not move_to:
            what = "namespaces" if namespaces else "hold"
            raise ValidationError({"move_to": f"Name a queue to take its {what}."})
        # The heir's new list, if it changes. Unlisted namespaces reach `default`, and a list would shut them out.
        self.namespaces: list[str] = []
        if namespaces and self.heir and move_to != DEFAULT_QUEUE:
            self.namespaces = list(dict.fromkeys([*self.heir.namespaces, *namespaces]))
        self.hold = self._holds[name] if hold and move_to not in self._holds else None

    def effects(self) -> Iterator[str]:
        yield from self._on_work()
        if names := list(Destination.objects.filter(queue=self.queue.name).values_list("name", flat=True)):
            yield f"Its destinations for notifications are deleted: {', '.join(names)}."

    def _on_work(self) -> Iterator[str]:
        name, heir = self.queue.name, self.heir
        if self.uids:
            yield f"{heir} takes {rerouting.counted(len(self.uids))} and any charge."
        if self.queue.namespaces:
            yield from self._routes()
        if heir and self.namespaces and not heir.namespaces:
            yield f"{heir} lists no namespaces now, so it will refuse new work from all but these."
        if self.hold:
            yield f"{heir} takes its hold, which also stops the work that {heir} has already."
        elif name in self._holds:
            still = f" {heir} keeps its own." if heir and heir.name in self._holds else ""
            yield f"Its hold is lifted.{still}"
        if self.uids and heir:
            kept = hierarchy.lineage(self._parents, heir.name)
            for above in hierarchy.lineage(self._parents, name)[1:]:
                if above in self._holds and above not in kept:
                    yield f"The hold on {above} no longer covers that work."
        if self.uids and Workload.objects.filter(home=name, asked_queue=name).exists():
            yield f"New work that names {name} in its label will wait until that label is corrected."

    def _routes(self) -> Iterator[str]:
        queues = rerouting.stored_router(Queue.objects.exclude(pk=self.queue.pk)).queues
        if self.heir and self.namespaces:
            queues[self.heir.name] = replace(queues[self.heir.name], namespaces=tuple(self.namespaces))
        return _new_routes(self.queue.namespaces, Router(queues.values()), _unlimited())


def unused_effects(names: Collection[str]) -> dict[str, list[str]]:
    """Of these queues, those with no work, hold, destination or child, and what deleting them all would do."""
    used = {
        DEFAULT_QUEUE,
        *Queue.parents().values(),
        *Workload.objects.exclude(state=State.FINISHED).order_by().values_list("home", flat=True).distinct(),
        *Override.objects.order_by().values_list("queue", flat=True).distinct(),
        *Hold.objects.filter(scope=Hold.Scope.QUEUE).values_list("target", flat=True),
        *Destination.objects.values_list("queue", flat=True),
    }
    queues, going = rerouting.stored_router().queues, set(names)
    after, unlimited = Router(queue for name, queue in queues.items() if name not in going), _unlimited()
    return {
        name: list(_new_routes(queues[name].namespaces, after, unlimited))
        for name in names
        if name not in used
    }


def _unlimited() -> set[str]:
    return set(Queue.objects.filter(capacity={}).order_by().values_list("name", flat=True))


def _new_routes(patterns: Iterable[str], router: Router, unlimited: Collection[str]) -> Iterator[str]:
    taken = defaultdict(list)
    for pattern in patterns:
        taken[router.by_namespace(pattern)].append(pattern)
    for name in sorted(taken, key=lambda name: (-router.queues[name].priority, name)):
        listed = Truncator(", ".join(taken[name])).chars(200)
        yield f"New work from {listed} goes to {name}{', which has no limit' if name in unlimited else ''}."
