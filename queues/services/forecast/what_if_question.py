"""A what-if's question: checking it, and making its changes to a snapshot."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q
from django.utils import timezone
from rest_framework import serializers

from queues.core.admission.reasons import Reason, State
from queues.core.admission.routing import REFUSALS, Router
from queues.core.names import key_of
from queues.core.quota import capacity, hierarchy, resources
from queues.core.quota.hierarchy import Setting
from queues.core.quota.pools import NO_POOL
from queues.core.quota.preemptibility import Traits
from queues.models import Federation, Hold, Namespace, Policy, Pool, Queue, Workload
from queues.services import fields
from queues.services.access import Actor
from queues.services.forecast import pooling
from queues.services.forecast.snapshot import NEW, SCHEDULER_REASONS, Row, Snapshot
from queues.services.queues import hints, rerouting, tree_checks
from queues.services.queues import pools as pool_definitions
from queues.services.queues.definitions import FederationInput, QueueChange
from queues.services.queues.deletion import Deletion, DeletionSerializer
from queues.services.queues.rerouting import Work

# Of queues, of priorities and of workloads, in one question.
MOST = 1000
MOST_WARNINGS = 10

Question = dict[str, Any]


class NewWorkloadSerializer(fields.Input):
    namespace = fields.Text(
        r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", "Give the namespace that it would be in, such as team-a."
    )
    queue = fields.queue_name(default=None, allow_null=True, help_text="Its namespace's, unless given.")
    replicas = fields.Whole(1, default=None, allow_null=True)
    requests = fields.Requests(default=dict, help_text="For each replica.")
    priority = fields.Whole(default=None, allow_null=True)
    expected_runtime = fields.Duration(default=None, allow_null=True, help_text="Such as 90s or 1h30m.")
    service = fields.Switch(default=False, help_text="It does not end by itself, as a Deployment does not.")
    preemptible = fields.Switch(default=None, allow_null=True, help_text="As its queue says, unless given.")
    min_replicas = fields.Whole(
        1, default=None, allow_null=True, help_text="It is elastic, and can run with this few."
    )
    pools = pool_definitions.PoolNames(
        default=list, help_text="Those that its policy reaches. Unless given, it reaches every cluster."
    )


def many(shape: type[fields.Input], help_text: str) -> Any:
    causes: Any = dict.fromkeys(("not_a_list", "max_length"), f"Give a list of at most {MOST} objects.")
    return serializers.ListSerializer(
        child=shape(), default=list, max_length=MOST, error_messages=causes, help_text=help_text
    )


class QuestionInput(fields.Input):
    queues = many(QueueChange, "Changed or new ones.")
    federation = FederationInput(default=dict)
    pools = many(pool_definitions.PoolInput, "Changed or new ones.")
    deletion = DeletionSerializer(required=False, help_text="A queue to delete.")
    priorities = serializers.DictField(
        child=fields.Whole(), default=dict, help_text="For waiting workloads, by namespace/binding."
    )
    workloads = many(NewWorkloadSerializer, "Ones that do not exist yet.")

    def validate_queues(self, queues: list[dict[str, Any]]) -> list[dict[str, Any]]:
        names = [queue["name"] for queue in queues]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValidationError(f"{twice} is given twice.")
        return queues

    def validate_pools(self, pools: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if len(pools) > pool_definitions.MAX_POOLS:
            raise ValidationError(f"There can be at most {pool_definitions.MAX_POOLS} pools.")
        return self.validate_queues(pools)

    def validate_priorities(self, priorities: dict[str, int]) -> dict[str, int]:
        if len(priorities) > MOST:
            raise ValidationError(f"Give at most {MOST} priorities.")
        return priorities


class Applied(NamedTuple):
    # The keys of the workloads that the question names.
    asked: list[str]
    # The queues that it changes, or that take a deleted one's work.
    queues: set[str]
    # Reasons to doubt that the question is what was meant, and what it does besides releasing work.
    warnings: list[str]
    effects: list[str]


def authorise(actor: Actor, question: Question) -> None:
    """Anyone may ask, as nothing is written; but not about what they cannot see."""
    others = any(
        "namespaces" in each or each.get("move_running") or not actor.sees(each["name"])
        for each in question["queues"]
    )
    if actor.limited and (others or question["federation"] or question["pools"] or "deletion" in question):
        raise PermissionDenied("You can ask only about your own queues, and not about their namespaces.")
    parents = Queue.parents() if actor.limited else {}
    for each in question["queues"]:
        if (parent := each.get("parent")) and not actor.sees(parent) and parent != parents.get(each["name"]):
            raise PermissionDenied("You can ask only about a parent that is one of your own queues.")


def apply(actor: Actor, question: Question, stored: Snapshot, snapshot: Snapshot) -> Applied:
    """Make the question's changes to `snapshot`, which is a copy of `stored`."""
    for values in question["pools"]:
        snapshot.settings.pools[values["name"]] = Pool(name=values["name"], selector=values["selector"])
    _check_pools(question, snapshot.settings.pools)
    before, warnings = snapshot.settings.router(), list(_doubts(actor, question, snapshot))
    effects: list[str] = []
    named = {values["name"] for values in question["queues"]}
    taking = {values["name"] for values in question["queues"] if values.pop("move_running", False)}
    deletion = Deletion(**question["deletion"]) if "deletion" in question else None
    changed = _change(snapshot, snapshot.federation, "", question["federation"])
    for values in question["queues"]:
        name = values["name"]
        changed |= _change(snapshot, snapshot.queues.setdefault(name, Queue(name=name)), name, values)
    if deletion:
        _delete(snapshot, deletion)
        named |= {deletion.heir.name} if deletion.heir else set()
        effects += deletion.effects()
    router = snapshot.settings.router()
    reroutes = deletion or taking or routes_anew(before, router)
    found = rerouting.unfinished() if reroutes else []
    work = [_after(deletion, each) for each in found if each.key in snapshot.rows]
    moved = rerouting.strays(work, before, router, taking)
    _check_tree(actor, question, snapshot, changed, moved)
    if reroutes:
        left = {} if deletion or actor.limited else rerouting.strays(work, before, router, named - taking)
        effects += rerouting.describe(moved, moved=True) + rerouting.describe(left, moved=False)
        effects += route_again(
            actor, snapshot, router, (w._replace(moved_to=moved.get(w, w.moved_to)) for w in work)
        )
    for key, priority in question["priorities"].items():
        row = snapshot.rows.get(key)
        if not (row and row.state == State.PENDING and actor.sees(row.home)):
            raise ValidationError({"priorities": f"No workload {key!r} is waiting."})
        snapshot.rows[key] = row._replace(priority=router.priority(row.queue, row.priority, priority))
    pooling.follow(stored, snapshot)
    new = [_new_row(actor, router, index, values) for index, values in enumerate(question["workloads"])]
    if new and snapshot.settings.pools:
        view = pooling.PoolView(snapshot.settings)
        reaches = (each["pools"] or [NO_POOL, *snapshot.settings.pools] for each in question["workloads"])
        new = [view.aim(row, view.clusters_in(names)) for row, names in zip(new, reaches, strict=True)]
    snapshot.rows.update((row.key, row) for row in new)
    return Applied(
        [*(row.key for row in new), *question["priorities"]], named, warnings[:MOST_WARNINGS], effects
    )


def no_such_queue(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), n=1, cutoff=0.7)
    return f"There is no queue named {name}.{f' Did you mean {close[0]}?' if close else ''}"


def _doubts(actor: Actor, question: Question, snapshot: Snapshot) -> Iterator[str]:
    unknown = [each for each in question["queues"] if each["name"] not in snapshot.queues]
    wanted = {row.queue for row in snapshot.rows.values()} if unknown else set()
    for each in unknown[:MOST_WARNINGS]:
        # A new queue that nothing would go to changes nothing, so its name is more likely a slip.
        if not each.get("namespaces") and each["name"] not in wanted:
            yield f"{no_such_queue(each['name'], filter(actor.sees, snapshot.queues))} This answer is for a new one."
    if namespaces := {each["namespace"] for each in question["workloads"]}:
        managed = Namespace.objects.filter(name__in=namespaces, managed=True).values_list("name", flat=True)
        for name in sorted(namespaces.difference(managed)):
            yield (
                f"No managed namespace is named {name}. Work in an unmanaged one is not queued at all, "
                "so this answer holds only once it is managed."
            )
    for each in (question["federation"], *question["queues"], *question["workloads"]):
        yield from hints.of_amounts(each.get("capacity") or each.get("requests") or {})


def _delete(snapshot: Snapshot, deletion: Deletion) -> None:
    snapshot.queues.pop(deletion.queue.name, None)
    if deletion.heir:
        heir = snapshot.queues.setdefault(deletion.heir.name, deletion.heir)
        heir.namespaces = deletion.namespaces or heir.namespaces
        snapshot.held.update([heir.name] if deletion.hold else [])


def _after(deletion: Deletion | None, work: Work) -> Work:
    moves = deletion and work.uid in deletion.uids and deletion.heir
    return work._replace(moved_to=moves.name) if moves else work


def routes_anew(before: Router, after: Router) -> bool:
    return before.parents != after.parents or any(
        (old := before.queues.get(name)) is None
        or (old.namespaces, old.max_priority) != (new.namespaces, new.max_priority)
        # Of two queues that list a namespace, the higher takes its work.
        or (new.namespaces and old.priority != new.priority)
        for name, new in after.queues.items()
    )


def _change(
    snapshot: Snapshot, row: Queue | Federation, target: str, values: Mapping[str, Any]
) -> set[Setting]:
    changed = set()
    for name, value in values.items():
        if name == "held":
            (snapshot.held.add if value else snapshot.held.discard)(target)
        elif getattr(row, name, None) != value:
            setattr(row, name, value)
            changed.add((target, name))
    return changed


def _check_tree(
    actor: Actor, question: Question, snapshot: Snapshot, changed: set[Setting], moved: Collection[Work]
) -> None:
    """Refuse what could not be saved, as no worker would ever meet it."""
    if not any(field in tree_checks.FIELDS for _, field in changed):
        return
    leaving = {each.key for each in moved}
    staying = Counter(row.queue for row in snapshot.rows.values() if row.charged and row.key not in leaving)
    queues = map(tree_checks.as_written, snapshot.queues.values())
    for problem in hierarchy.problems(queues, snapshot.federation.limits, staying):
        if blamed := next((each for each in problem.settings if each in changed), None):
            hidden = any(queue and not actor.sees(queue) for queue, _ in problem.settings)
            text = "That does not fit with other queues' settings, which an admin can see."
            raise _refusal(question, blamed[0], {blamed[1]: [text if hidden else problem.text]})


def _check_pools(question: Question, known: Collection[str]) -> None:
    for values in (question["federation"], *question["queues"]):
        try:
            pool_definitions.refuse_unknown_pools(values, known)
        except ValidationError as error:
            raise _refusal(question, values.get("name", ""), error.message_dict) from error
    for index, values in enumerate(question["workloads"]):
        if unknown := [capacity.no_such_pool(name, known) for name in values["pools"] if name not in known]:
            raise fields.refusal({"workloads": {index: {"pools": unknown}}})


def _refusal(question: Question, queue: str, causes: Mapping[str, list[str]]) -> ValidationError:
    """Of a queue's fields, or with no `queue` of the federation's."""
    if not queue:
        return fields.refusal({"federation": causes})
    return fields.refusal({"queues": {[each["name"] for each in question["queues"]].index(queue): causes}})


def route_again(actor: Actor, snapshot: Snapshot, router: Router, work: Iterable[Work]) -> list[str]:
    """Give each row the queue, priority and reason that the worker would, and say what that changes."""
    changes: Counter[str] = Counter()
    held = _held_though_unrouted()
    for each in work:
        row, (queue, refusal, _) = snapshot.rows[each.key], each.route(router)
        reason, was_refused = row.reason, row.reason in REFUSALS
        if row.waits and (was_refused or reason in SCHEDULER_REASONS):
            free = Reason.WORKLOAD_HELD if row.key in held else Reason.AWAITING_TURN
            reason = refusal.reason if refusal else free
            if actor.sees(row.home) and refusal and not was_refused:
                changes["Waiting work that its queue would refuse: {}."] += 1
            elif (
                actor.sees(row.home)
                and not (refusal or each.moved_to)
                and (was_refused or queue != row.queue)
            ):
                changes[f"Waiting work that goes to {queue}: {{}}."] += 1
        snapshot.rows[row.key] = row._replace(
            queue=queue,
            home=router.by_namespace(row.namespace) if refusal else queue,
            priority=router.priority(queue, each.asked_priority, each.set_priority),
            reason=reason,
        )
    return [said.format(rerouting.counted(count)) for said, count in sorted(changes.items())]


def _held_though_unrouted() -> set[str]:
    """A row shows only its first reason, so these would go on waiting once their queue took them."""
    targets = Hold.objects.values("target")
    held = (
        Q(held_by_annotation=True)
        | Q(uid__in=targets.filter(scope=Hold.Scope.WORKLOAD))
        | Q(policy__in=targets.filter(scope=Hold.Scope.POLICY))
        | Q(policy__in=Policy.objects.filter(held_by_annotation=True).values("key"))
    )
    return set(Workload.objects.filter(held, reason__in=REFUSALS).values_list("key", flat=True))


def _new_row(actor: Actor, router: Router, index: int, values: Mapping[str, Any]) -> Row:
    namespace = values["namespace"]
    queue, refusal, _ = router.route(namespace, values["queue"] or "")
    if actor.tenant and namespace not in actor.tenant.namespaces:
        problem = f"{namespace} is not a managed namespace in which you may list workloads."
        raise fields.refusal({"workloads": {index: {"namespace": [problem]}}})
    if not ((actor.tenant or actor.sees(queue)) and queue in router.queues):
        problem = (
            no_such_queue(queue, filter(actor.sees, router.queues))
            if values["queue"]
            else "Name one of your queues."
        )
        raise fields.refusal({"workloads": {index: {"queue": [problem]}}})
    if queue in router.parents:
        raise fields.refusal({"workloads": {index: {"queue": [hierarchy.takes_no_work(queue)]}}})
    if refusal:
        problem = f"The namespace {namespace} may not use the queue {queue}."
        raise fields.refusal({"workloads": {index: {"namespace": [problem]}}})
    replica = {**resources.read(values["requests"]), "pods": 1}
    wants = resources.scaled(replica, values["replicas"] or 1)
    return Row(
        key=key_of(namespace, f"{NEW}{index + 1:0{len(str(MOST))}}"),
        namespace=namespace,
        kind="",
        name="",
        uid="",
        binding_uid="",
        queue=queue,
        home=queue,
        priority=router.priority(queue, values["priority"] or 0),
        state=State.PENDING,
        reason=Reason.AWAITING_TURN,
        service=values["service"],
        since=timezone.now(),
        released_at=None,
        expected_runtime=values["expected_runtime"],
        flags="",
        placed_at=None,
        runtime_left=None,
        retry_at=None,
        stopped="",
        stop_method="",
        demand=wants,
        charged={},
        wants=wants,
        traits=Traits(not values["service"], True, values["preemptible"], replica, values["min_replicas"]),
    )
