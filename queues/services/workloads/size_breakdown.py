"""How one workload's size is worked out. Rows do not store that, so it is read from Karmada when asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from queues import models
from queues.core.admission import footprint
from queues.core.admission.accounting import Meter
from queues.core.admission.footprint import Per
from queues.core.objects import binding as bindings
from queues.core.objects import kinds as known_kinds
from queues.core.objects import template
from queues.core.objects.binding import Binding
from queues.core.objects.clusters import Members
from queues.core.objects.kinds import NATIVE, Kinds
from queues.core.objects.template import BLANK, Template
from queues.core.quota import resources
from queues.core.quota.resources import NOTHING, Resources
from queues.core.sizing.fields import Reference, UnreadableSize
from queues.core.sizing.size import Estimate, Size
from queues.karmada import paths, references
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.discovery import TIMEOUT
from queues.services import karmada
from queues.services.errors import Unavailable

ESTIMATES = {
    Estimate.LARGEST_STEP: "Its steps differ, so it counts as its largest step times how many can run at once.",
    Estimate.RUNTIME_UNREAD: "Karmada does not have its runtime, so only the TrainJob's own fields are counted.",
    Estimate.SESSION_CLUSTER: "A session cluster starts task managers as jobs arrive, and this one has no limit.",
}
CHOOSE_ONE = (
    "Karmada cannot divide this kind, so each chosen cluster runs all of it. To run one copy, give its policy's "
    "placement spreadConstraints: [{spreadByField: cluster, minGroups: 1, maxGroups: 1}] and no static weights, "
    "or name one cluster in clusterAffinity."
)
QUEUE_EACH_RUN = (
    "Its runs are made on the members, so it holds the room of one run all the time. To have each run queued "
    "instead, enable the cronjob controller on Karmada's kube-controller-manager, and let the policy select "
    "the Jobs and not the CronJob."
)


class Part(NamedTuple):
    name: str
    pods: int
    # Of one pod.
    requests: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Breakdown:
    # Why its own size cannot be read. Only Karmada's figure is given then.
    problem: str = ""
    # Empty if its kind has no size rule.
    parts: tuple[Part, ...] = ()
    # One copy, or for a kind that runs on each node what one node runs: by its parts, and by its binding.
    total: Resources | None = None
    karmada: Resources | None = None
    copies: int | None = None
    nodes: int | None = None
    completions_left: int | None = None
    demand: Resources | None = None
    suspended: bool = False
    estimate: str = ""
    advice: tuple[str, ...] = ()

    @property
    def differs(self) -> bool:
        return self.total != self.karmada


def of(workload: models.Workload) -> Breakdown:
    """Of the workload as it is written now, which the members may not have yet. Raises `Unavailable`."""
    raw = karmada.live_binding(workload)
    kinds = Kinds(
        {rule.kind: rule.as_core() for rule in models.KindRule.objects.filter(kind=workload.kind_id)}
    )
    binding, own = bindings.read(raw, kinds), BLANK
    if binding.unreadable:
        return Breakdown(binding.unreadable)
    if kinds.can_size(binding.kind):
        with karmada.connected() as client:
            own = _read(client, binding, kinds)
            if binding.kind not in NATIVE:
                kinds = replace(kinds, interpreted=interpreters(client))
    reported = resources.total(resources.scaled(part.each, part.replicas) for part in binding.parts)
    found = Breakdown(own.size_error, karmada=reported if binding.parts else None)
    if own.size_error or not (own.size or binding.parts):
        return found
    meter = Meter(binding, footprint.of(binding, own.size, kinds), _members())
    found = replace(found, copies=meter.copies(), demand=meter.demand(), advice=tuple(advice(meter)))
    return _with_parts(found, own.size, meter) if own.size else found


def parts_of(size: Size) -> tuple[Part, ...]:
    return tuple(
        Part(p.name, p.count, resources.to_text(resources.excess(p.requests, footprint.ONE_POD)))
        for p in size.parts
    )


def _with_parts(found: Breakdown, size: Size, meter: Meter) -> Breakdown:
    pods, left = meter.footprint.unit.get("pods"), None
    if size.completions is not None:
        done = sum(target.succeeded for target in meter.binding.targets)
        left = 0 if meter.binding.ended else max(size.completions * meter.copies() - done, 0)
    return replace(
        found,
        parts=parts_of(size),
        total=size.total(),
        nodes=(found.demand or NOTHING).get("pods", 0) // pods if size.per_node and pods else None,
        completions_left=left,
        suspended=size.suspended,
        estimate=ESTIMATES[size.estimate] if size.estimate else "",
    )


def advice(meter: Meter) -> Iterator[str]:
    if meter.footprint.per is Per.CLUSTER and meter.copies() > 1:
        yield CHOOSE_ONE
    if meter.binding.kind == "CronJob.batch":
        yield QUEUE_EACH_RUN


def _read(client: Client, binding: Binding, kinds: Kinds) -> Template:
    lookup, ref = references.lookup(client), binding.resource
    try:
        raw = lookup(Reference(ref.api_version, ref.kind, ref.namespace, ref.name))
    except UnreadableSize as error:
        return Template(size_error=str(error))
    if raw is None:
        raise Unavailable(f"Karmada has no {binding.kind} {ref.name}.")
    return template.with_size(template.read(raw, ()), raw, kinds, lookup)


def interpreters(client: Client) -> known_kinds.Interpreted:
    """They decide whether Karmada can divide a kind. Like the worker, it does without those it may not list."""
    found: list[Json] = []
    for path in (paths.CUSTOMIZATIONS, paths.INTERPRETER_HOOKS):
        try:
            found += client.get(path, timeout=TIMEOUT).get("items") or ()
        except ApiError as error:
            if error.status not in (403, 404):
                raise
    return known_kinds.merge(map(known_kinds.read_interpreter, found))


def _members() -> Members:
    return Members(row.as_core() for row in models.Cluster.objects.all())
