from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.endpoints.at_zero import SleeperSerializer, WakeSerializer, ZeroSerializer
from queues.api.endpoints.holding import Holdable
from queues.api.framework import shapes
from queues.api.framework.base import Listing
from queues.api.framework.filters import WorkloadFilter
from queues.api.framework.shapes import (
    EtaSerializer,
    HoldSerializer,
    NoFields,
    Quantities,
    QuantitiesByPool,
    Shape,
    looked_up,
)
from queues.core.admission import remedies
from queues.core.admission.dependencies import StepState
from queues.core.admission.reasons import Outcome, Reason, State
from queues.core.names import key_of, printable
from queues.core.objects.labels import from_text
from queues.core.objects.marks import StopCause, StopMethod
from queues.models import Hold, Workload
from queues.services import holds
from queues.services.forecast import outlook
from queues.services.queries import dependencies
from queues.services.queries.quota_view import QuotaView
from queues.services.workloads import actions, release_requests, requeueing, size_breakdown
from queues.services.workloads.actions import MoveSerializer, PrioritySerializer, ReleaseSerializer
from queues.services.zero import at_zero, sleep, sleepers
from queues.services.zero.sleep import SleepSerializer


def _outlook(field: Any, name: str) -> Any:
    return looked_up(field, lambda row, context: getattr(context["outlooks"].get(row.key), name, None))


class PlacementSerializer(Shape):
    name = serializers.CharField()
    replicas = serializers.IntegerField()
    ended = serializers.BooleanField()


class StandingReleaseSerializer(Shape):
    force = serializers.BooleanField()


class StepSerializer(Shape):
    step = serializers.CharField(help_text="As its annotation names it. For an invalid one, what is wrong.")
    state = serializers.CharField(help_text=f"One of {', '.join(StepState)}.")
    workload = serializers.CharField(help_text="As namespace/binding, if it exists and you may see it.")


def _chain(field: Any, name: str) -> Any:
    return looked_up(field, lambda row, context: getattr(context["chains"][row.key], name))


class WorkloadSerializer(Shape):
    namespace = serializers.CharField()
    binding = serializers.CharField()
    api_version = serializers.CharField()
    kind = serializers.CharField()
    name = serializers.CharField()
    uid = serializers.CharField()
    labels = looked_up(
        serializers.DictField(child=serializers.CharField()), lambda row, _: from_text(row.labels)
    )
    queue = serializers.CharField()
    home = serializers.CharField(
        help_text="The queue that counts it: its namespace's, if `queue` is unknown or refuses it."
    )
    routed_queue = serializers.CharField(
        help_text="Where it would go if it were new, if it is charged elsewhere."
    )
    priority = serializers.IntegerField()
    policy = serializers.CharField(help_text="As namespace/name. Empty if it has none.")
    state = serializers.ChoiceField([state.value for state in State])
    reason = serializers.ChoiceField([reason.value for reason in Reason], allow_blank=True)
    message = looked_up(serializers.CharField(), lambda row, c: c["quota"].message(row))
    advice = looked_up(
        shapes.words(help_text="What would help."), lambda row, _: remedies.advice(row.reason, row.flag_list)
    )
    flags = shapes.words(source="flag_list")
    position = _outlook(
        serializers.IntegerField(allow_null=True, help_text="From 1, in the order that release would take."),
        "position",
    )
    queue_position = _outlook(serializers.IntegerField(allow_null=True), "queue_position")
    eta = _outlook(EtaSerializer(allow_null=True, help_text="Null unless it is pending."), "eta")
    hold = looked_up(HoldSerializer(allow_null=True), lambda row, c: c["holds"].get(row.uid))
    after = _chain(
        StepSerializer(many=True, help_text="The steps that must succeed before it starts."), "after"
    )
    dependents = _chain(
        shapes.words(help_text="The first 100 workloads that name it as a step."), "dependents"
    )
    dependent_count = _chain(serializers.IntegerField(), "dependent_count")
    release_request = looked_up(
        StandingReleaseSerializer(
            allow_null=True, help_text="A request to release it that is yet to be served."
        ),
        lambda row, c: c["requests"].get(row.key),
    )
    zero = looked_up(ZeroSerializer(allow_null=True), lambda row, c: c["zeros"].get(row.key))
    sleep = looked_up(
        SleeperSerializer(allow_null=True, help_text="Null unless it was put to sleep here."),
        lambda row, c: c["sleepers"].get(row.key),
    )
    replicas = serializers.IntegerField(help_text="As asked for.")
    placed_replicas = serializers.IntegerField()
    ready_replicas = serializers.IntegerField(
        allow_null=True, help_text="Over all its clusters. Null if its kind does not report readiness."
    )
    demand = Quantities(help_text="All that it needs.")
    charged = Quantities(help_text="What its queue is charged now.")
    wants = Quantities(help_text="What it waits for.")
    charged_by_pool = QuantitiesByPool(
        source="charged", help_text="The parts of `charged` that are in pools."
    )
    wants_by_pool = QuantitiesByPool(source="wants", help_text="The room that it waits for in each pool.")
    pool = serializers.CharField(help_text="The pool that it is steered into. Empty if it is not steered.")
    clusters = PlacementSerializer(many=True)
    created = serializers.DateTimeField()
    since = serializers.DateTimeField(help_text="When it entered this state.")
    released_at = serializers.DateTimeField(allow_null=True)
    placed_at = serializers.DateTimeField(allow_null=True, help_text="When its present run was placed.")
    attempts = serializers.IntegerField(help_text="How many times it has been started.")
    outcome = serializers.ChoiceField(
        [Outcome.SUCCEEDED.value, Outcome.FAILED.value],
        allow_blank=True,
        help_text="Empty until it finishes.",
    )
    time_left_seconds = serializers.IntegerField(
        source="time_left", allow_null=True, help_text="What its time limit leaves it. Null with no limit."
    )
    time_limit_at = serializers.DateTimeField(allow_null=True, help_text="When this run reaches that limit.")
    retry_at = serializers.DateTimeField(allow_null=True, help_text="When it rejoins the line after Backoff.")
    stopped = serializers.ChoiceField(
        [cause.value for cause in StopCause],
        allow_blank=True,
        help_text="Why it was stopped, until it is released again.",
    )
    stop_method = serializers.ChoiceField(
        [method.value for method in StopMethod],
        allow_blank=True,
        help_text="While it is placed: how it was stopped, or would be.",
    )
    stop_obstacle = serializers.CharField(help_text="While it is placed: why it cannot be stopped.")
    borrowing = looked_up(
        serializers.BooleanField(help_text="Its queue is above its guarantee in a resource that it holds."),
        lambda row, c: bool(c["quota"].borrows(row)),
    )
    preemptible = looked_up(
        serializers.BooleanField(help_text="It may be stopped or shrunk for other work."),
        lambda row, c: row.state != State.FINISHED and c["quota"].terms(row).yields,
    )
    min_replicas = looked_up(
        serializers.IntegerField(
            allow_null=True, help_text="The fewest that it runs with. Null unless elastic."
        ),
        lambda row, c: c["quota"].terms(row).floor or None,
    )
    preempted_by = looked_up(
        serializers.CharField(
            help_text="As namespace/binding: who got its room, if you may see that workload."
        ),
        lambda row, c: c["quota"].preemptor(row),
    )


class WarnedWorkloadSerializer(WorkloadSerializer):
    warning = serializers.CharField(required=False, help_text="Why the action, though done, may not help.")


class SizeSerializer(Shape):
    problem = serializers.CharField(
        help_text="Why its size cannot be read, naming the field. Empty if it can."
    )
    parts = shapes.SizePartSerializer(many=True, help_text="Empty if its kind has no size rule.")
    total = Quantities(allow_null=True, help_text="The sum of the parts: one copy, or what one node runs.")
    karmada = Quantities(allow_null=True, help_text="Karmada's figure for the same. Null if it has none.")
    copies = serializers.IntegerField(
        allow_null=True, help_text="How many clusters would each run all of it."
    )
    nodes = serializers.IntegerField(allow_null=True, help_text="For a kind that runs on each node.")
    completions_left = serializers.IntegerField(allow_null=True)
    demand = Quantities(allow_null=True, help_text="The larger figure for each resource, over all copies.")
    suspended = serializers.BooleanField(help_text="By its owner.")
    estimate = serializers.CharField(help_text="Why it is an estimate. Empty if it is not.")
    advice = shapes.words()


class Workloads(Listing, Holdable):
    """Workloads in managed namespaces, and anything else while it waits."""

    serializer_class = WorkloadSerializer
    filterset_class = WorkloadFilter
    hold_scope = Hold.Scope.WORKLOAD
    for_tenants = True

    def only_namespace(self) -> str:
        return printable(
            self.kwargs.get("namespace") or self.request.query_params.get("namespace", "")
        ).strip()

    def get_queryset(self) -> QuerySet[Workload]:
        return self.actor.workloads()

    def get_object(self) -> Any:
        key = key_of(self.kwargs["namespace"], self.kwargs["binding"])
        return self.found("workload with the binding", key=key)

    def hold_target(self) -> str:
        return str(self.get_object().uid)

    def context_for(self, rows: Sequence[Workload]) -> dict[str, Any]:
        return {
            "quota": QuotaView(self.actor, rows),
            "outlooks": outlook.outlooks(self.actor, rows),
            "zeros": at_zero.describe(self.actor, rows),
            "sleepers": sleepers.describe(rows),
            "chains": dependencies.describe(self.actor, rows),
            "requests": release_requests.standing(rows),
            "holds": holds.on(Hold.Scope.WORKLOAD, [row.uid for row in rows]),
        }

    @extend_schema(responses=SizeSerializer)
    def size(self, request: Request, **_: str) -> Response:
        """How its size is worked out, read from Karmada now."""
        return Response(SizeSerializer(size_breakdown.of(self.get_object())).data)

    @extend_schema(request=None, responses=WarnedWorkloadSerializer)
    def resume(self, request: Request, **_: str) -> Response:
        """Lift its hold, if it has one."""
        return self._act(holds.resume_workload, NoFields)

    @extend_schema(request=ReleaseSerializer)
    def release(self, request: Request, **_: str) -> Response:
        """Release it out of turn, if there is room."""
        return self._act(actions.release_now, ReleaseSerializer)

    @extend_schema(request=None)
    def cancel_release(self, request: Request, **_: str) -> Response:
        """Withdraw a request to release it, if one stands."""
        return self._act(actions.cancel_release, NoFields)

    @extend_schema(request=None, responses=WarnedWorkloadSerializer)
    def requeue(self, request: Request, **_: str) -> Response:
        """Stop its run by its `stop_method`. It then queues again, with its first waiting time."""
        return self._act(requeueing.requeue, NoFields)

    @extend_schema(request=PrioritySerializer, responses=WarnedWorkloadSerializer)
    def priority(self, request: Request, **_: str) -> Response:
        """Override the priority of waiting work."""
        return self._act(actions.set_priority, PrioritySerializer)

    @extend_schema(request=MoveSerializer, responses=WarnedWorkloadSerializer)
    def move(self, request: Request, **_: str) -> Response:
        """Move it to another queue. An admin can also move the charge of running work."""
        return self._act(actions.move, MoveSerializer)

    @extend_schema(request=SleepSerializer)
    def sleep(self, request: Request, **_: str) -> Response:
        """Bring it down to `replicas` until it is woken. One that has no more than that is left as it is."""
        return self._act(sleep.sleep, SleepSerializer)

    @extend_schema(request=WakeSerializer)
    def wake(self, request: Request, **_: str) -> Response:
        """Undo its sleep, or scale it up from zero. It then waits its turn in its queue."""
        return self._act(sleep.wake, WakeSerializer)

    def _act(self, service: Any, shape: type[Shape]) -> Response:
        workload, values = self.get_object(), self.body(shape)
        if missing := [
            name for name, field in shape().fields.items() if field.required and name not in values
        ]:
            raise serializers.ValidationError({name: ["This field is required."] for name in missing})
        outcome = service(actor=self.actor, workload=workload, **values)
        response = self.show(workload)
        if isinstance(outcome, str):
            response.data["warning"] = outcome
        return response
