"""Stopping a workload's run by hand, so that it queues again. The worker does the stopping."""

from collections.abc import Collection

from queues.core.admission import messages
from queues.core.admission.reasons import Flag, Reason
from queues.core.quota import hierarchy
from queues.models import Cluster, Event, Hold, Override, Queue, Workload
from queues.services import holds
from queues.services.access import Actor
from queues.services.edits import editing
from queues.services.errors import Conflict
from queues.services.zero.sleep import observes_only


def requeue(*, actor: Actor, workload: Workload) -> str:
    """Asking again for the same run changes nothing. Returns a warning if it will not start again as things stand."""
    actor.require_operator(workload, "requeue a workload")
    require_writing()
    if why := obstacle(workload):
        raise Conflict(f"{workload.key} cannot be requeued. {why}")
    with editing() as revision:
        ask(actor, [workload], revision)
    return warning(workload)


def require_writing() -> None:
    if observes_only():
        raise Conflict("Nothing is stopped while KQ_OBSERVE_ONLY is on.")


def obstacle(workload: Workload) -> str:
    """Why it cannot be requeued, as a sentence. Empty if it can."""
    if workload.reason == Reason.STOPPING:
        return "It is already being stopped."
    if Flag.ASLEEP in workload.flag_list:
        return "It is asleep. Wake it first."
    if workload.placed_at is None:
        return "It is not running on any cluster."
    if not workload.stop_method:
        why = workload.stop_obstacle.removesuffix(".") or "no method of stopping applies to it"
        return f"{why[0].upper()}{why[1:]}."
    return ""


def warning(workload: Workload) -> str:
    """What would keep it from starting again, besides a lack of room."""
    warnings, names = [], [each["name"] for each in workload.clusters]
    tainted = (each.name for each in Cluster.objects.filter(name__in=names) if each.taints)
    if not workload.movable and (closed := sorted({*holds.on(Hold.Scope.CLUSTER, names), *tainted})):
        warnings.append(
            f"Its volumes or progress keep it on its clusters, so it waits while {', '.join(closed)} "
            f"{'is' if len(closed) == 1 else 'are'} held or tainted."
        )
    return " ".join(filter(None, [*warnings, delay(workload, held_things())]))


def held_things() -> set[tuple[str, str]]:
    """The scope and target of each hold, and of each queue below one that is held."""
    held = set(Hold.objects.values_list("scope", "target"))
    queues = [target for scope, target in held if scope == Hold.Scope.QUEUE]
    below = hierarchy.covered(Queue.parents(), queues) if queues else ()
    return held | {(Hold.Scope.QUEUE, name) for name in below}


def delay(workload: Workload, held: Collection[tuple[str, str]]) -> str:
    """What it waits for on any cluster, once stopped. `held` is from `held_things`."""
    delays = []
    if workload.wants:
        whole = messages.amounts(workload.demand)
        delays.append(
            f"Its growth is waiting, so it starts again only when there is room for all of {whole}."
        )
    if workload.held_by_annotation:
        delays.append("It waits for as long as its annotation holds it.")
    for scope, target in (
        (Hold.Scope.WORKLOAD, workload.uid),
        (Hold.Scope.POLICY, workload.policy),
        (Hold.Scope.QUEUE, workload.queue),
        (Hold.Scope.FEDERATION, ""),
    ):
        if (scope, target) in held:
            delays.append(f"It waits for as long as the {scope} is held.")
    return " ".join(delays)


def ask(actor: Actor, workloads: Collection[Workload], revision: int, *, purpose: str = "") -> None:
    """Store the request for each run that has none yet, with its event. Call it inside `editing`."""
    asked = set(Override.objects.exclude(requeue_run=None).values_list("uid", "requeue_run"))
    fresh = [each for each in workloads if (each.uid, each.placed_at) not in asked]
    Override.objects.bulk_create(
        (Override(uid=each.uid, requeue_run=each.placed_at, revision=revision) for each in fresh),
        update_conflicts=True,
        unique_fields=["uid"],
        update_fields=["requeue_run", "revision", "changed"],
    )
    Event.objects.bulk_create(
        Event(
            who=actor.name,
            action="requeue asked",
            text=f"by the method {each.stop_method}{purpose}",
            queue=each.home,
            workload=each.key,
            uid=each.uid,
        )
        for each in fresh
    )
