"""Where existing work goes when queues change, and moving running work to where new work would go."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet
from django.template.defaultfilters import pluralize

from queues.core.admission.reasons import Flag, State
from queues.core.admission.routing import Route, Router
from queues.core.quota import queues as core
from queues.models import Event, Override, Queue, Workload
from queues.services.access import Actor
from queues.services.edits import editing, record


class Work(NamedTuple):
    """What the router needs to know of one workload."""

    key: str
    uid: str
    namespace: str
    queue: str
    asked_queue: str
    asked_priority: int
    running: bool
    # It was never released, so no queue keeps it and it follows today's routing by itself.
    adopted: bool
    # An operator's overrides.
    moved_to: str
    set_priority: int | None

    def route(self, router: Router) -> Route:
        kept_by = "" if self.adopted else self.queue
        return router.route(
            self.namespace,
            self.asked_queue,
            moved_to=self.moved_to,
            released_to=kept_by,
            running=self.running,
        )

    def fresh_queue(self, router: Router) -> str:
        """Where it would be charged if no queue had released it and no operator had moved it."""
        return router.route(self.namespace, self.asked_queue, running=True).queue


def stored_router(rows: QuerySet[Queue] | None = None) -> Router:
    """A router that knows the stored queues' names, priorities, namespaces and parents: all that routes."""
    found = (Queue.objects if rows is None else rows).order_by()
    return Router(
        core.Queue(name, priority, namespaces=tuple(listed), parent=parent or None)
        for name, priority, listed, parent in found.values_list("name", "priority", "namespaces", "parent")
    )


def unfinished(among: QuerySet[Workload] | None = None) -> list[Work]:
    overrides = {uid: rest for uid, *rest in Override.objects.values_list("uid", "queue", "priority")}
    found = (Workload.objects if among is None else among).exclude(state=State.FINISHED)
    rows = found.values_list(
        "key",
        "uid",
        "namespace",
        "queue",
        "asked_queue",
        "asked_priority",
        "priority",
        "flags",
        ExpressionWrapper(~Q(charged={}), BooleanField()),
    )
    work = []
    for key, uid, namespace, queue, asked, own, priority, flags, running in rows:
        # A row from an older worker does not have the workload's own priority.
        own, adopted = priority if own is None else own, Flag.ADOPTED in flags
        work.append(
            Work(key, uid, namespace, queue, asked, own, running, adopted, *overrides.get(uid, ("", None)))
        )
    return work


def may_stray() -> QuerySet[Workload]:
    """The only workloads that `strays` can name: those that are charged, or that an operator moved."""
    return Workload.objects.filter(
        ~Q(charged={}) | Q(uid__in=Override.objects.exclude(queue="").values("uid"))
    )


def strays(work: Iterable[Work], before: Router, after: Router, queues: Collection[str]) -> dict[Work, str]:
    """The work that `after` would give to one of `queues` if it were new, but that stays in another.

    Work that an operator moved away from its routing was put there on purpose, and is left out.
    Work in a queue that is becoming a parent counts as staying there, as it must be moved for that to be allowed.
    """
    return {
        each: queue
        for each in work
        if (each.running or each.moved_to)
        and (queue := each.fresh_queue(after)) in queues
        and (each.route(after).queue != queue or each.queue in after.parents)
        and each.moved_to in ("", each.fresh_queue(before))
    }


def move_in(*, actor: Actor, queues: Collection[str], before: Router | None = None) -> list[str]:
    """Charge these queues' strays to them, and say what moved. `before` is the routing before this edit."""
    actor.require_admin("move the charge of running work")
    with editing() as revision:
        after = stored_router()
        found = strays(unfinished(), before or after, after, queues)
        pin({each.uid: queue for each, queue in found.items()}, revision)
        Event.objects.bulk_create(
            Event(
                who=actor.name, action="moved", text=f"into {queue}", queue=queue, workload=w.key, uid=w.uid
            )
            for w, queue in found.items()
        )
        for queue, count in Counter(found.values()).items():
            record(actor, "work moved in", counted(count), queue=queue)
    return describe(found, moved=True)


def pin(queue_by_uid: Mapping[str, str], revision: int) -> None:
    """Override these workloads' queues, and keep their other overrides."""
    Override.objects.bulk_create(
        [Override(uid=uid, queue=queue, revision=revision) for uid, queue in queue_by_uid.items()],
        update_conflicts=True,
        unique_fields=["uid"],
        update_fields=["queue", "revision", "changed"],
    )


def describe(found: Mapping[Work, str], *, moved: bool) -> list[str]:
    said = "{} takes over {} from other queues." if moved else "{} leaves {} charged to other queues."
    return [said.format(queue, counted(count)) for queue, count in sorted(Counter(found.values()).items())]


def counted(count: int) -> str:
    return f"{count:,} workload{pluralize(count)}"
