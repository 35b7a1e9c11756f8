"""Creating, changing and deleting queues, and changing the federation."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from rest_framework import serializers

from queues.core import orders
from queues.core.quota.hierarchy import Setting
from queues.core.quota.preemptibility import Preemptible
from queues.models import Federation, Hold, Override, Pool, Queue
from queues.models.notifications import Destination
from queues.services import fields, holds
from queues.services.access import Actor
from queues.services.edits import editing, record, record_of_queues
from queues.services.errors import Stale
from queues.services.queues import rerouting, tree_checks
from queues.services.queues.batch import QueueBatch, assign
from queues.services.queues.deletion import Deletion, DeletionSerializer, unused_effects
from queues.services.queues.pools import PoolNames, refuse_unknown_pools

# A callback for sentences about an edit's side effects. The default, `list`, discards them.
Tell = Callable[[Iterable[str]], object]


class Order(fields.Choice):
    def __init__(self, group: str, **options: Any) -> None:
        names = orders.installed(group)
        cause = f"No such order is installed. Choose from {', '.join(names)}."
        super().__init__(names, cause, required=False, **options)


class WhatIsPreemptible(fields.Rule, serializers.ChoiceField):
    # YAML users write no or null for `none`, but null could as well mean the default. So neither is guessed at.
    cause = "Give none (nothing is stopped for others), jobs (work that ends) or all (services too)."

    def __init__(self, **options: Any) -> None:
        super().__init__([each.value for each in Preemptible], **options)

    def to_internal_value(self, data: Any) -> str:
        word = data.strip().lower() if isinstance(data, str) else ""
        return word if word in self.choices else self.fail("invalid")


class QueueInput(fields.Input):
    name = fields.queue_name()
    priority = fields.Whole(required=False, help_text="Higher is served first in a round.")
    capacity = fields.Capacity(
        required=False, help_text="A resource left out is unlimited. `cpu@h100` limits it in one pool."
    )
    namespaces = fields.Words(
        r"[-a-z0-9*?]{1,63}",
        "a namespace or pattern: use up to 63 lower-case letters, digits and '-', with * or ? as wildcards",
        most=1000,
        required=False,
        help_text="Names or patterns, routed here and alone allowed.",
    )
    max_priority = fields.Whole(required=False, allow_null=True, help_text="Caps its workloads' own.")
    held = fields.Switch(required=False)
    backfill_seconds = fields.Whole(
        0, 366 * 86400, required=False, help_text="How long smaller jobs may pass the first in line."
    )
    order = Order(orders.JOB_ORDERS, help_text="priority, fifo, smallest, or a plugin's.")
    weight = fields.Whole(
        1, 1_000_000, required=False, help_text="Its share under fair-share and usage-share."
    )
    start_timeout_seconds = fields.Seconds(
        required=False,
        allow_null=True,
        help_text="Work with no pod ready after this long gives its room back.",
    )
    max_attempts = fields.Whole(
        1, 1000, required=False, help_text="It is held after this many failed starts."
    )
    max_runtime_seconds = fields.Seconds(
        required=False, allow_null=True, help_text="A job that has run this long is stopped and held."
    )
    parent_queue = fields.queue_name(
        fields.TextOrNull,
        required=False,
        allow_null=True,
        help_text="The queue above it, whose capacity, hold and managers cover it. A parent holds no work.",
    )
    guarantee = fields.Capacity(
        required=False, help_text="What it can always get. Use above that is borrowed."
    )
    preemptible = WhatIsPreemptible(
        required=False, help_text="Which of its work may be stopped or shrunk for other work."
    )
    preempt_lower_priority = fields.Switch(
        required=False, help_text="Its first job may stop its own jobs of lower priority."
    )
    min_runtime_seconds = fields.SecondsOrZero(
        required=False, help_text="Work is not preempted until it has run this long."
    )
    elastic = fields.Switch(
        required=False,
        help_text="Its services grow by as many replicas as fit. Those that are preemptible are shrunk, "
        "down to one replica, and not stopped.",
    )
    pools = PoolNames(
        required=False,
        help_text="The pools that its work may use, in order of preference. Empty for its parent's, or for any "
        "cluster. A parent's list also limits the list of every queue below it.",
    )

    def get_fields(self) -> dict[str, Any]:
        """`parent` is declared under another name, as a serializer has an attribute of that one."""
        declared = super().get_fields()
        return {"parent" if name == "parent_queue" else name: field for name, field in declared.items()}


class QueueChange(QueueInput):
    move_running = fields.Switch(
        required=False,
        write_only=True,
        help_text="Also charge to it the running work that it would take if that work were new.",
    )


class FederationInput(fields.Input):
    capacity = fields.Capacity(required=False, help_text="As set. It bounds all queues together.")
    follow_clusters = fields.Switch(
        required=False, help_text="Bound what `capacity` leaves out by what the ready clusters have."
    )
    held = fields.Switch(required=False)
    order = Order(
        orders.QUEUE_ORDERS, help_text="round-robin, strict-priority, fair-share, usage-share, or a plugin's."
    )
    usage_half_life_seconds = fields.Seconds(
        required=False, help_text="Under usage-share, past use counts half as much after this long."
    )


def create(*, actor: Actor, values: Mapping[str, Any], tell: Tell = list) -> Queue:
    actor.require_admin("create a queue")
    cleaned = fields.clean(values, QueueChange)
    moving_in = _moving_in(actor, cleaned["name"], cleaned.pop("move_running", False), tell)
    with editing(), tree_checks.checked() as changed, moving_in:
        batch = QueueBatch(actor, changed, Pool.names())
        batch.create(cleaned)
        batch.store()
        return Queue.objects.get(name=cleaned["name"])


def update(
    *,
    actor: Actor,
    name: str,
    values: Mapping[str, Any],
    version: object = None,
    tell: Tell = list,
) -> Queue:
    """Change the fields given. With `version`, refuse if the queue has been edited since it was read."""
    actor.require_admin("change a queue")
    cleaned = fields.clean(values, QueueChange, partial=True)
    if cleaned.pop("name", name) != name:
        raise ValidationError({"name": "A queue cannot be renamed. Create another, and move the work to it."})
    moving_in = _moving_in(actor, name, cleaned.pop("move_running", False), tell)
    with editing(), tree_checks.checked() as changed, moving_in:
        queue = Queue.objects.get(name=name)
        changed |= _apply(actor, queue, cleaned, version, scope=Hold.Scope.QUEUE, target=name)
    return queue


@contextmanager
def _moving_in(actor: Actor, name: str, wanted: bool, tell: Tell) -> Iterator[None]:
    before = rerouting.stored_router() if wanted else None
    yield
    if before:
        tell(rerouting.move_in(actor=actor, queues=[name], before=before))


def update_federation(
    *, actor: Actor, values: Mapping[str, Any], version: object = None, batch: set[Setting] | None = None
) -> Federation:
    """With `batch`, the tree is not checked: what changed is added to it, for `tree_checks.refusals`."""
    actor.require_admin("change the federation")
    cleaned = fields.clean(values, FederationInput)
    with editing(), tree_checks.checked(batch) as changed:
        federation = Federation.load()
        changed |= _apply(actor, federation, cleaned, version, scope=Hold.Scope.FEDERATION, target="")
    return federation


def delete(*, actor: Actor, name: str, **options: object) -> list[str]:
    """Delete a queue, and say what that did. The options are those of `DeletionSerializer`."""
    actor.require_admin("delete a queue")
    cleaned = fields.clean({"name": name, **options}, DeletionSerializer)
    with editing() as revision:
        deletion, heir = Deletion(**cleaned), cleaned.get("move_to", "")
        effects = list(deletion.effects())
        Override.objects.filter(queue=name).update(queue=heir, revision=revision)
        rerouting.pin(dict.fromkeys(deletion.uids, heir), revision)
        if deletion.namespaces:
            update(actor=actor, name=heir, values={"namespaces": deletion.namespaces})
        if hold := deletion.hold:
            holds.hold(actor=actor, scope=hold.scope, target=heir, why=hold.why, until=hold.until)
        Hold.objects.filter(scope=Hold.Scope.QUEUE, target=name).delete()
        Destination.objects.filter(queue=name).delete()
        deletion.queue.delete()
        record(actor, "queue deleted", " ".join(effects), queue=name)
    return effects


def delete_many(*, actor: Actor, names: Collection[str], move_to: str | None) -> dict[str, list[str]]:
    """By name, what deleting each did. Those that nothing but routing knows go together, in a few queries."""
    actor.require_admin("delete a queue")
    with editing():
        # The first goes alone, so that `move_to` is checked.
        first, *rest = sorted(names)
        effects = {first: delete(actor=actor, name=first, move_to=move_to)}
        unused = unused_effects(rest)
        Queue.objects.filter(name__in=unused).delete()
        record_of_queues(actor, ((name, "queue deleted", " ".join(said)) for name, said in unused.items()))
        for name in rest:
            effects[name] = (
                unused[name] if name in unused else delete(actor=actor, name=name, move_to=move_to)
            )
    return effects


def _apply(
    actor: Actor,
    row: Queue | Federation,
    values: dict[str, Any],
    version: object,
    *,
    scope: str,
    target: str,
) -> set[Setting]:
    if fields.clean_one(fields.Whole(0, allow_null=True), version, "version") not in (None, row.version):
        raise Stale(f"Someone else changed {target or 'the federation'} after you opened it.")
    refuse_unknown_pools(values)
    held = values.pop("held", None)
    if changed := assign(row, values):
        row.save(update_fields=[*changed, "version"])
        record(actor, f"{scope} changed", "; ".join(changed.values()), queue=target)
    if held is not None:
        holds.set_held(actor=actor, scope=scope, target=target, held=held)
        row.refresh_from_db(fields=["version"])
    return {(target, name) for name in changed}
