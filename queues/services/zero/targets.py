"""The workload that a schedule or an idle rule names."""

from django.core.exceptions import PermissionDenied, ValidationError

from queues.core.names import key_of
from queues.karmada.scale import Scaler
from queues.models import Workload
from queues.models.zero import SleepMethod
from queues.services import fields
from queues.services.access import Actor
from queues.services.karmada import connected
from queues.services.zero import by_hold, by_scale

GONE = "There is no such workload now."


def name(help_text: str) -> fields.Text:
    cause = "Give a name, with no spaces. A workload is written as namespace/binding."
    return fields.Text(r"[!-~]{1,320}", cause, help_text=help_text)


def find(actor: Actor, given: str, field: str) -> Workload:
    if not (found := lookup(actor, given, field)):
        raise ValidationError({field: missing(given)})
    return found


def missing(given: str) -> str:
    return f"There is no workload {given}. Write it as namespace/binding, such as shop/web-deployment."


def lookup(actor: Actor, given: str, field: str) -> Workload | None:
    """By its key, or by namespace/name where that is not ambiguous."""
    namespace, _, plain = given.partition("/")
    own = actor.workloads()
    found = list(own.filter(key=key_of(namespace, plain))) or list(
        own.filter(namespace=namespace, name=plain).order_by("key")[:5]
    )
    if len(found) > 1:
        raise ValidationError({field: f"Say which: {', '.join(each.key for each in found)}."})
    return found[0] if found else None


def require_method(workload: Workload, method: str, field: str) -> None:
    if method == SleepMethod.HOLD:
        obstacle = by_hold.obstacle(workload)
    else:
        with connected() as client:
            obstacle = by_scale.obstacle(Scaler(client), workload)
    if obstacle:
        raise ValidationError({field: obstacle})


def homes(keys: list[str]) -> dict[str, str]:
    """The queue of each workload. One that is gone has none, so only an admin manages what names it."""
    return dict(Workload.objects.filter(key__in=keys).values_list("key", "home"))


def manages_some_queue(actor: Actor) -> bool:
    return actor.is_admin or any(map(actor.manages, actor.named_queues))


def require_some_queue(actor: Actor, action: str) -> None:
    if not manages_some_queue(actor):
        raise PermissionDenied(f"Only an admin or the manager of a queue can {action}.")


def require_manager(actor: Actor, queue: str, action: str) -> None:
    if queue:
        actor.require_manager(queue, action)
    else:
        actor.require_admin(action)
