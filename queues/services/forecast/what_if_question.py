"""A what-if's question: checking it, and making its changes to a snapshot."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone
from rest_framework import serializers

from queues.core.admission.reasons import Reason, State
from queues.core.admission.routing import Router
from queues.core.names import key_of
from queues.core.objects.template import read_duration
from queues.core.quota import resources
from queues.models import Federation, Override, Queue
from queues.services import fields
from queues.services.access import Actor
from queues.services.forecast.snapshot import SCHEDULER_REASONS, Row, Snapshot
from queues.services.queues.definitions import FederationInput, QueueInput

# Of queues, of priorities and of workloads, in one question.
MOST = 1000

_UNROUTED = (Reason.UNKNOWN_QUEUE, Reason.NAMESPACE_NOT_ALLOWED)

Question = dict[str, Any]


class Duration(fields.Rule, serializers.CharField):
    cause = "Give a duration of up to a year, such as 90s or 1h30m."

    def to_internal_value(self, data: Any) -> Any:
        return (
            self.fail("invalid") if (seconds := read_duration(str(data).strip()[:100])) is None else seconds
        )


class NewWorkloadSerializer(fields.Input):
    namespace = fields.Text(
        r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", "Give the namespace that it would be in, such as team-a."
    )
    queue = fields.queue_name(default=None, allow_null=True, help_text="Its namespace's, unless given.")
    replicas = fields.Whole(1, default=None, allow_null=True)
    requests = fields.Capacity(default=dict, help_text="For each replica.")
    priority = fields.Whole(default=None, allow_null=True)
    expected_runtime = Duration(default=None, allow_null=True, help_text="Such as 90s or 1h30m.")


def many(shape: type[fields.Input], help_text: str) -> Any:
    causes: Any = dict.fromkeys(("not_a_list", "max_length"), f"Give a list of at most {MOST} objects.")
    return serializers.ListSerializer(
        child=shape(), default=list, max_length=MOST, error_messages=causes, help_text=help_text
    )


class QuestionInput(fields.Input):
    queues = many(QueueInput, "Changed or new ones.")
    federation = FederationInput(default=dict)
    priorities = serializers.DictField(
        child=fields.Whole(), default=dict, help_text="For waiting workloads, by namespace/binding."
    )
    workloads = many(NewWorkloadSerializer, "Ones that do not exist yet.")

    def validate_queues(self, queues: list[dict[str, Any]]) -> list[dict[str, Any]]:
        names = [queue["name"] for queue in queues]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValidationError(f"{twice} is given twice.")
        return queues

    def validate_priorities(self, priorities: dict[str, int]) -> dict[str, int]:
        if len(priorities) > MOST:
            raise ValidationError(f"Give at most {MOST} priorities.")
        return priorities


def authorise(actor: Actor, question: Question) -> None:
    """Anyone may ask, as nothing is written; but not about what they cannot see."""
    queues = question["queues"]
    if actor.limited and (
        question["federation"] or any("namespaces" in each or not actor.sees(each["name"]) for each in queues)
    ):
        raise PermissionDenied("You can ask only about your own queues, and not about their namespaces.")


def apply(actor: Actor, question: Question, snapshot: Snapshot) -> list[str]:
    """Change the snapshot, and return the keys of the workloads that the question names."""
    before = _router(snapshot)
    _change(snapshot, snapshot.federation, "", question["federation"])
    for values in question["queues"]:
        name = values["name"]
        _change(snapshot, snapshot.queues.setdefault(name, Queue(name=name)), name, values)
    router = _router(snapshot)
    if _routes_anew(before, router):
        _route_again(snapshot, before, router)
    for key, priority in question["priorities"].items():
        row = snapshot.rows.get(key)
        if not (row and row.state == State.PENDING and actor.sees(row.home)):
            raise ValidationError({"priorities": f"No workload {key!r} is waiting."})
        snapshot.rows[key] = row._replace(priority=priority)
    new = [_new_row(actor, router, index, values) for index, values in enumerate(question["workloads"])]
    snapshot.rows.update((row.key, row) for row in new)
    return [*(row.key for row in new), *question["priorities"]]


def _routes_anew(before: Router, after: Router) -> bool:
    return any(
        (old := before.queues.get(name)) is None
        or (old.namespaces, old.max_priority) != (new.namespaces, new.max_priority)
        # Of two queues that list a namespace, the higher takes its work.
        or (new.namespaces and old.priority != new.priority)
        for name, new in after.queues.items()
    )


def _router(snapshot: Snapshot) -> Router:
    return Router(queue.as_core(held=False) for queue in snapshot.queues.values())


def _change(snapshot: Snapshot, row: Queue | Federation, pool: str, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if name == "held":
            (snapshot.held.add if value else snapshot.held.discard)(pool)
        else:
            setattr(row, name, value)


def _route_again(snapshot: Snapshot, before: Router, router: Router) -> None:
    """A row does not say whether it named its queue. One that is in its namespace's is taken not to have."""
    overrides = {uid: rest for uid, *rest in Override.objects.values_list("uid", "queue", "priority")}
    for row in list(snapshot.rows.values()):
        if not (row.waits and (row.reason in SCHEDULER_REASONS or row.reason in _UNROUTED)):
            continue
        moved_to, set_priority = overrides.get(row.uid, ("", None))
        queue, refusal = row.queue, None
        if not (moved_to or row.charged):
            if queue == before.by_namespace(row.namespace):
                queue = router.by_namespace(row.namespace)
            refusal = router.refusal(row.namespace, queue)
        capping = router.queues.get(queue) if set_priority is None else None
        priority = capping.capped(row.priority) if capping else row.priority
        if (queue, priority, bool(refusal)) != (row.queue, row.priority, row.reason in _UNROUTED):
            reason = refusal.reason if refusal else Reason.AWAITING_TURN
            snapshot.rows[row.key] = row._replace(queue=queue, priority=priority, reason=reason)


def _new_row(actor: Actor, router: Router, index: int, values: Mapping[str, Any]) -> Row:
    namespace = values["namespace"]
    queue = values["queue"] or router.by_namespace(namespace)
    if not (actor.sees(queue) and queue in router.queues):
        problem = f"There is no queue named {queue}." if values["queue"] else "Name one of your queues."
        raise ValidationError({"workloads": f"[{index}].queue: {problem}"})
    if router.refusal(namespace, queue):
        problem = f"The namespace {namespace} may not use the queue {queue}."
        raise ValidationError({"workloads": f"[{index}].namespace: {problem}"})
    wants = resources.scaled({**resources.read(values["requests"]), "pods": 1}, values["replicas"] or 1)
    return Row(
        # No binding's name has a colon.
        key=key_of(namespace, f"new:{index + 1:0{len(str(MOST))}}"),
        namespace=namespace,
        kind="",
        name="",
        uid="",
        binding_uid="",
        queue=queue,
        home=queue,
        priority=router.queues[queue].capped(values["priority"] or 0),
        state=State.PENDING,
        reason=Reason.AWAITING_TURN,
        service=False,
        since=timezone.now(),
        released_at=None,
        expected_runtime=values["expected_runtime"],
        demand=wants,
        charged={},
        wants=wants,
    )
