"""What would become of manifests if they were applied now, by the worker's own evaluation. Nothing is written."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.conf import settings as django_settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.utils import timezone
from rest_framework import serializers

from queues.core import names
from queues.core.admission import messages, remedies
from queues.core.admission.accounting import Meter
from queues.core.admission.context import EvaluationContext
from queues.core.admission.decision import Action
from queues.core.admission.evaluation import Evaluation, evaluate
from queues.core.admission.reasons import Flag, Reason, State
from queues.core.admission.record import NO_RECORD
from queues.core.admission.routing import Router
from queues.core.forecast.prospects import Basis, Prospect
from queues.core.objects import manifests, policy_choice, template
from queues.core.objects.binding import Binding
from queues.core.objects.kinds import Kinds
from queues.core.objects.manifests import Json, kind_of
from queues.core.objects.template import Template
from queues.core.quota import pools
from queues.core.quota.resources import NOTHING, Resources
from queues.core.scheduler.stored import StoredScheduling
from queues.core.sizing.fields import Lookup
from queues.core.stopping.stopper import time_limit
from queues.models import FederationStatus, Namespace, Workload
from queues.services import fields, karmada
from queues.services.access import Actor
from queues.services.forecast import manifest_context, manifest_steps
from queues.services.forecast.outlook import Eta, outlook_of, without_prospect
from queues.services.forecast.snapshot import NEW, Row, Settings
from queues.services.forecast.what_if import what_if
from queues.services.forecast.what_if_entries import Entry
from queues.services.queries import visible
from queues.services.queries.quota_view import QuotaView
from queues.services.workloads import size_breakdown

MOST_OBJECTS = 1000
MOST_WORKLOADS = 100
MOST_NAMESPACES = 10

_NAMESPACE = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
# No job's end, and nothing that a pipeline does as a matter of course, would start work that waits for these.
_BLOCKING = (
    Reason.NEVER_FITS,
    Reason.BLOCKED_BY_SERVICES,
    Reason.UNKNOWN_QUEUE,
    Reason.NAMESPACE_NOT_ALLOWED,
    Reason.PARENT_QUEUE,
    Reason.NO_POLICY,
    Reason.NO_CLUSTER,
    Reason.UNREADABLE,
    Reason.DEPENDENCY_FAILED,
)
_NO_POLICY = "no propagation policy matches it, so Karmada would make no binding for it"


class ManifestsInput(fields.Input):
    namespace = fields.Text(
        _NAMESPACE,
        "Give a namespace, such as team-a.",
        default="default",
        help_text="For objects that name none.",
    )
    objects = serializers.ListField(
        child=serializers.DictField(),
        min_length=1,
        max_length=MOST_OBJECTS,
        help_text="Kubernetes objects: workloads, and any policies, runtimes or templates that come with them.",
    )


@dataclass(frozen=True, slots=True)
class Prediction:
    api_version: str
    kind: str
    namespace: str
    name: str
    queue: str
    priority: int
    policy: str
    parts: tuple[size_breakdown.Part, ...]
    copies: int
    demand: Resources
    # Both are empty if it would be released now.
    reason: str
    message: str
    blocked: bool
    position: int | None
    queue_position: int | None
    eta: Eta
    advice: list[str]
    notes: list[str]


class Answer(NamedTuple):
    workloads: list[Prediction]
    warnings: list[str]


class _Evaluated(NamedTuple):
    binding: Binding
    template: Template
    evaluation: Evaluation

    @property
    def awaits_steps(self) -> bool:
        found = self.evaluation.decision.pending_reason
        return bool(found and found.reason is Reason.AWAITING_DEPENDENCY and self.evaluation.account.wants)


def predict(*, actor: Actor, question: Mapping[str, Any]) -> Answer:
    """The workloads join the line in the order given. Raises `Unavailable` if Karmada cannot be asked."""
    given = fields.clean(question, ManifestsInput)
    objects = [_read(index, each, given["namespace"]) for index, each in enumerate(given["objects"])]
    settings, kinds = Settings.read(), manifest_context.known_kinds()
    workloads = _workloads(objects, kinds)
    namespaces = sorted({each["metadata"]["namespace"] for each in workloads})
    _authorise(actor, namespaces, settings.router())
    with karmada.connected() as client:
        policies = manifest_context.policies(client, namespaces, objects)
        context = manifest_context.build(client, settings, kinds, workloads, policies)
        lookup = manifest_context.lookup(client, objects)
        new = [
            _as_stored(number, raw, policies, lookup, context.kinds)
            for number, raw in enumerate(workloads, 1)
        ]
    context.dependencies = manifest_steps.standings(actor, new, context.kinds)
    found = [_Evaluated(*each, evaluate(*each, NO_RECORD, context)) for each in new]
    for each in found:
        if not (each.evaluation.unroutable or actor.tenant or actor.sees(each.evaluation.queue)):
            raise PermissionDenied(
                f"{each.binding.resource.name} would go to a queue that is not one of yours."
            )
    rows = [
        (_row(each, context), manifest_steps.awaited(context.dependencies[each.binding.key]))
        for each in found
        if each.evaluation.decision.action is Action.QUEUE or each.awaits_steps
    ]
    in_line = (
        {entry.key: entry for entry in what_if(actor=actor, question={}, added=rows).asked} if rows else {}
    )
    quota = QuotaView(actor, queues=[each.evaluation.queue for each in found])
    return Answer(
        [_prediction(actor, each, in_line.get(each.binding.key), quota, context) for each in found],
        list(_warnings(actor, objects, workloads, namespaces)),
    )


def _read(index: int, given: Json, namespace: str) -> Json:
    try:
        raw = manifests.read(given, namespace)
    except ValueError as error:
        what = names.printable(given.get("kind") or "object", 63)
        raise ValidationError({"objects": f"The {what} at [{index}] cannot be read: {error}."}) from error
    if not re.fullmatch(_NAMESPACE, own := raw["metadata"].get("namespace", namespace)):
        raise ValidationError({"objects": f"{_named(raw)} is in {own!r}, which no namespace could be named."})
    return raw


def _named(raw: Json) -> str:
    return f"{raw['kind']} {raw['metadata']['name']}"


def _workloads(objects: Sequence[Json], kinds: Kinds) -> list[Json]:
    found = [
        raw for raw in objects if kinds.can_size(kind_of(raw)) and kinds.evidence(kind_of(raw), sized=True)
    ]
    if not found:
        given = ", ".join(sorted({kind_of(raw) for raw in objects})[:10])
        problem = f"None is a workload of a kind that has a size rule. The kinds given are {given}."
        raise ValidationError({"objects": problem})
    if len(found) > MOST_WORKLOADS or len({raw["metadata"]["namespace"] for raw in found}) > MOST_NAMESPACES:
        raise ValidationError(
            {"objects": f"Give at most {MOST_WORKLOADS} workloads, in {MOST_NAMESPACES} namespaces."}
        )
    return found


def _authorise(actor: Actor, namespaces: Sequence[str], router: Router) -> None:
    """The answer tells of a namespace's policies and templates."""
    for name in namespaces if actor.limited else ():
        routed_to_them = any(map(actor.sees, router.listing(name) or [names.DEFAULT_QUEUE]))
        if not (routed_to_them or visible.namespaces(actor).filter(name=name).exists()):
            raise PermissionDenied(f"You can ask only about your own namespaces, and {name} is not one.")


def _as_stored(
    number: int, raw: Json, policies: Sequence[Json], lookup: Lookup, kinds: Kinds
) -> tuple[Binding, Template]:
    try:
        own = template.with_size(template.read(raw, django_settings.KQ.queue_keys), raw, kinds, lookup)
    except (TypeError, AttributeError) as error:
        raise ValidationError({"objects": f"A field of {_named(raw)} has the wrong shape."}) from error
    policy = policy_choice.choose(policies, raw)
    return manifests.binding_of(raw, f"{NEW}{number:03}", own.size, policy, kinds), own


def _row(each: _Evaluated, context: EvaluationContext) -> Row:
    binding, own, evaluation = each
    queue = context.router.queues[evaluation.queue]
    return Row(
        key=binding.key,
        namespace=binding.namespace,
        kind=binding.resource.kind,
        name=binding.resource.name,
        uid="",
        binding_uid="",
        queue=queue.name,
        home=queue.name,
        priority=evaluation.priority,
        state=State.PENDING,
        reason=Reason.AWAITING_DEPENDENCY if each.awaits_steps else Reason.AWAITING_TURN,
        service=evaluation.service,
        since=timezone.now(),
        released_at=None,
        expected_runtime=own.expected_runtime,
        flags="",
        placed_at=None,
        runtime_left=time_limit(queue, own.max_runtime, service=evaluation.service),
        retry_at=None,
        stopped="",
        stop_method="",
        demand=evaluation.account.demand,
        charged=NOTHING,
        wants=evaluation.account.wants,
        traits=evaluation.traits,
        scheduling=StoredScheduling(
            evaluation.whole, options=evaluation.options, barriers=evaluation.barriers
        ),
    )


def _prediction(
    actor: Actor, each: _Evaluated, entry: Entry | None, quota: QuotaView, context: EvaluationContext
) -> Prediction:
    binding, own, evaluation = each
    reason, message = (
        (entry.reason, entry.message) if entry and not each.awaits_steps else _out_of_line(each, quota)
    )
    prospect = without_prospect(reason) if reason else Prospect(Basis.NOW)
    outlook = entry or outlook_of(actor, prospect, None, sees_holder=False)
    steering = evaluation.decision.patch.steering
    avoids = steering.avoids if steering else frozenset(context.held_clusters)
    meter = Meter(binding, evaluation.footprint, context.members, avoids)
    notes = list(size_breakdown.advice(meter))
    if own.size and own.size.estimate:
        notes.append(size_breakdown.ESTIMATES[own.size.estimate])
    if Flag.UNMETERED in evaluation.flags and not own.size_error:
        notes.append(messages.word_flag(Flag.UNMETERED, binding.kind))
    notes += _notes_on_room(entry) if entry else []
    return Prediction(
        *binding.resource[:4],
        queue=evaluation.queue,
        priority=evaluation.priority,
        policy=binding.policy,
        parts=size_breakdown.parts_of(own.size) if own.size else (),
        copies=meter.copies(),
        demand=pools.plain(evaluation.account.demand) if own.size else NOTHING,
        reason=reason,
        message=message,
        blocked=reason in _BLOCKING and not (entry and entry.pods_released),
        position=outlook.position,
        queue_position=outlook.queue_position,
        eta=outlook.eta,
        advice=remedies.advice(reason, evaluation.flags),
        notes=notes,
    )


def _notes_on_room(entry: Entry) -> Iterator[str]:
    if 0 < entry.pods_released < entry.pods_wanted:
        yield f"It would start now with {entry.pods_released} of its {entry.pods_wanted} pods, and wait for the rest."
    if entry.preempts:
        yield "Other work would be stopped or shrunk to make room for it."
    if entry.standing == "borrower" and entry.preemptible:
        yield "It would borrow room above its queue's guarantee, and could be preempted."


def _out_of_line(each: _Evaluated, quota: QuotaView) -> tuple[str, str]:
    """Why it would wait for something other than room. What asks for nothing does not wait at all."""
    if not each.binding.schedulable and not each.template.size_error:
        return Reason.NO_POLICY, _NO_POLICY
    if not (found := each.evaluation.decision.pending_reason):
        return "", ""
    account = each.evaluation.account
    row = Workload(
        namespace=each.binding.namespace,
        queue=each.evaluation.queue,
        reason=found.reason,
        detail=found.detail,
        wants=account.wants,
        demand=account.demand,
    )
    return found.reason, quota.message(row)


def _warnings(
    actor: Actor, objects: Sequence[Json], workloads: Sequence[Json], namespaces: Sequence[str]
) -> Iterator[str]:
    status = FederationStatus.load()
    if status.observe_only or status.gate_registered is False:
        yield "The gate holds nothing just now, so this answer applies only once it does."
    managed = Namespace.objects.filter(name__in=namespaces, managed=True).values_list("name", flat=True)
    for name in sorted(set(namespaces).difference(managed)):
        yield f"No managed namespace is named {name}, so this answer applies only once it is managed."
    same_names = actor.workloads().filter(
        namespace__in=namespaces, name__in=[raw["metadata"]["name"] for raw in workloads]
    )
    existing = set(same_names.values_list("kind", "namespace", "name"))
    for raw in workloads:
        if (raw["kind"], raw["metadata"]["namespace"], raw["metadata"]["name"]) in existing:
            yield f"{_named(raw)} exists already. This answer is for a second one beside it, and not for an edit."
    for raw in objects:
        is_template = raw["kind"].endswith(("Template", "Runtime"))
        if "'containers':" in repr(raw["spec"]) and not is_template and raw not in workloads:
            yield f"{_named(raw)} is left out, as no size rule applies to the kind {kind_of(raw)}."
