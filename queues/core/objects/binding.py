"""A ResourceBinding or ClusterResourceBinding, read once into what the rules need."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, fields
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from queues.core import names
from queues.core.objects import marks, progress
from queues.core.objects.clusters import Placement, read_placement, read_steered
from queues.core.objects.kinds import Kinds, kind_id
from queues.core.objects.steering import UNSTEERED, Steering
from queues.core.quota import resources
from queues.core.quota.resources import Resources

Json = Mapping[str, Any]

# Karmada's scheduler ignores a binding that has none of these.
POLICY_LABELS = (
    "propagationpolicy.karmada.io/permanent-id",
    "clusterpropagationpolicy.karmada.io/permanent-id",
    "binding.karmada.io/managed-by",
)
APPLIED = "policy.karmada.io/applied-placement"
INT32 = 2**31
# Each name becomes a series in the metrics and a row on the pages.
MOST_RESOURCES = 64


class Ref(NamedTuple):
    """The object that a binding propagates."""

    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    version: str = ""


class Part(NamedTuple):
    """So many replicas, each requesting `each` (which includes one of `pods`)."""

    replicas: int
    each: Resources


class Target(NamedTuple):
    """A cluster that the binding names, and what that cluster reports."""

    cluster: str
    replicas: int = 0
    ended: bool = False
    succeeded: int = 0
    active: int = 0
    # For a kind that runs on each node: on how many.
    desired: int | None = None
    # None until the cluster has reported.
    report: progress.Report | None = None


@dataclass(frozen=True, slots=True)
class Binding:
    namespace: str
    name: str
    uid: str
    version: str
    generation: int
    created: float
    deleting: bool
    # Its scheduling is suspended, or an edit is held.
    suspended: bool
    # While the gate holds an edit: the policy's own suspension, as JSON, to put back.
    edit_hold: str | None
    # We asked the gate to hold its next edit.
    holds_edits: bool
    resource: Ref
    kind: str
    # The key of its policy, which is in the namespace "-" if it is a ClusterPropagationPolicy.
    policy: str
    schedulable: bool
    released_to: str
    released_at: float | None
    parts: tuple[Part, ...] = ()
    multi_part: bool = False
    placement: Placement | None = None
    steering: Steering = UNSTEERED
    steered: marks.SteeredMark | None = None
    targets: tuple[Target, ...] = ()
    # The scheduler has applied this very placement.
    placement_applied: bool = False
    # Clusters under its graceful eviction tasks.
    evictions: tuple[Target, ...] = ()
    priority: int | None = None
    observed_generation: int = 0
    # Karmada's explanation, while its condition is Scheduled=False and is not left over from an earlier count.
    unschedulable: str | None = None
    # The scheduler failed in a way that it retries without end, even while the binding is suspended.
    retried: bool = False
    was_scheduled: bool = False
    # Its condition is Scheduled=False, so a retry may be pending even if the scheduler is content.
    failed_before: bool = False
    # A cluster that it no longer names still reports on it.
    leaving: bool = False
    # Its policy leaves its objects on a member that it is taken off.
    preserved: bool = False
    stopped: marks.StopMark | None = None
    # The path of its workload's suspend field, while that is still to be cleared after a stop.
    resuming: str = ""
    asleep: marks.SleepMark | None = None
    shrunk: marks.ShrunkMark | None = None
    # The workload's real count, while we have released the binding with a lower one.
    lowered_from: int | None = None
    # It is suspended with `spec.replicas` lowered, so that a retry places nothing. `parts` has the real count.
    withheld: bool = False
    # When Karmada last placed it, and when it last ended on a cluster, as far as its status says.
    scheduled_at: float | None = None
    ended_at: float | None = None
    unreadable: str = ""

    @property
    def key(self) -> str:
        return names.key_of(self.namespace, self.name)

    @property
    def workload_uid(self) -> str:
        return self.resource.uid or self.uid

    @property
    def api(self) -> tuple[str, str]:
        return self.resource.api_version, self.resource.kind

    @property
    def replicas(self) -> int:
        return sum(part.replicas for part in self.parts)

    @property
    def placed_replicas(self) -> int:
        if self.multi_part:
            return self.replicas * len(self.targets)
        return sum(target.replicas for target in self.targets)

    @property
    def duplicated(self) -> bool:
        """Each of its clusters runs all of the replicas."""
        return self.placement is not None and self.placement.duplicated

    @property
    def edit_held(self) -> bool:
        return self.edit_hold is not None

    @property
    def observed(self) -> bool:
        """The scheduler has finished with this very generation."""
        return self.observed_generation >= self.generation

    @property
    def scheduled(self) -> bool:
        return self.was_scheduled and self.observed

    @property
    def is_altered(self) -> bool:
        """We have changed more in it than its suspension, and a release must undo that."""
        marked = self.asleep or self.stopped or self.resuming or self.lowered_from or self.withheld
        return bool(marked or self.shrunk or self.steered) or self.steering != UNSTEERED

    @property
    def may_grow_unasked(self) -> bool:
        """Karmada's scheduler retries a lack of room even while the binding is suspended."""
        return self.retried and not (self.withheld or self.steering.nowhere)

    @property
    def placed_count(self) -> int:
        """The value of `spec.replicas` that the clusters are running."""
        return self.count_of(self.targets) if self.duplicated else self.placed_replicas

    def count_of(self, targets: Iterable[Target]) -> int:
        counts = [target.replicas for target in targets]
        return max(counts, default=0) if self.duplicated else sum(counts)

    @property
    def is_new(self) -> bool:
        """It has never been let through to the scheduler, as far as the binding shows."""
        return not (self.targets or self.evictions or self.was_scheduled or self.unschedulable is not None)

    @property
    def never_released(self) -> bool:
        return self.is_new and not self.released_to

    @property
    def ended(self) -> bool:
        return bool(self.targets) and all(target.ended for target in self.targets)

    @property
    def failed(self) -> bool:
        """On any cluster."""
        return any(target.report and target.report.failed for target in self.targets)


def is_suspended(raw: Json) -> bool:
    return _section(_section(raw, "spec"), "suspension").get("scheduling") is True


def total_replicas(spec: Json) -> int:
    """The count that the gate compares. Its registration repeats this in CEL."""
    if components := spec.get("components"):
        return sum(_count(each.get("replicas"), "a component's replicas") for each in components)
    return _count(spec.get("replicas"), "spec.replicas")


def read(raw: Json, kinds: Kinds) -> Binding:
    """Never raises: what is wrong with the spec or status is put in `unreadable`."""
    identity = _identity(raw)
    try:
        return _with_size(identity, raw, kinds)
    except ValueError as error:
        why = str(error)
    except (TypeError, KeyError, AttributeError) as error:
        why = f"a field has the wrong shape ({error!r})"
    return Binding(**identity, unreadable=names.printable(why, 500))


def limit_resources(amounts: Iterable[Resources]) -> None:
    if (count := len({name for amount in amounts for name in amount} - {"pods"})) > MOST_RESOURCES:
        raise ValueError(f"it requests {count} kinds of resource, and the limit is {MOST_RESOURCES}")


def as_unreadable(binding: Binding, why: str) -> Binding:
    """The same binding with only the fields that are always there."""
    always = {each.name: getattr(binding, each.name) for each in fields(Binding) if each.default is MISSING}
    return Binding(**always, unreadable=names.printable(why, 500))


def _identity(raw: Json) -> Json:
    """The fields that can be read whatever the spec holds. The API server vouches for the metadata."""
    meta, target = raw["metadata"], _section(_section(raw, "spec"), "resource")
    labels, annotations = meta.get("labels") or {}, meta.get("annotations") or {}
    api_version, kind, namespace, name, uid, version = (
        names.printable(target.get(part, ""))
        for part in ("apiVersion", "kind", "namespace", "name", "uid", "resourceVersion")
    )
    own_namespace = sys.intern(meta.get("namespace") or names.CLUSTER_SCOPE)
    on_clusters = _section(_section(_section(raw, "spec"), "suspension"), "dispatchingOnClusters")
    edit_held = on_clusters.get("clusterNames") == [names.EDIT_HELD_CLUSTER]
    return dict(  # noqa: C408  (They are the arguments of `Binding`.)
        namespace=own_namespace,
        name=meta["name"],
        uid=meta["uid"],
        version=meta["resourceVersion"],
        generation=meta["generation"],
        created=_time(meta["creationTimestamp"]) or 0,
        deleting="deletionTimestamp" in meta,
        suspended=edit_held or is_suspended(raw),
        edit_hold=annotations.get(names.EDIT_HELD, "{}") if edit_held else None,
        holds_edits=names.HOLD_EDITS in annotations,
        resource=Ref(
            sys.intern(api_version),
            sys.intern(kind),
            sys.intern(meta.get("namespace") or namespace),
            name,
            uid,
            version,
        ),
        kind=sys.intern(kind_id(api_version, kind)),
        policy=sys.intern(_policy(own_namespace, annotations)),
        schedulable=any(labels.get(label) for label in POLICY_LABELS),
        released_to=sys.intern(names.printable(annotations.get(names.QUEUE, ""))),
        released_at=_time(annotations.get(names.RELEASED_AT, "")),
    )


def _with_size(identity: Json, raw: Json, kinds: Kinds) -> Binding:
    spec, status = raw["spec"], raw.get("status") or {}
    resource, kind = identity["resource"], identity["kind"]
    if not (resource.kind and resource.name):
        raise ValueError("spec.resource does not name a kind and an object")
    scheduled: Json = next((c for c in status.get("conditions") or () if c["type"] == "Scheduled"), {})
    priority = (spec.get("schedulePriority") or {}).get("priority")
    if priority is not None and (type(priority) is not int or not -INT32 <= priority < INT32):
        raise ValueError(f"spec.schedulePriority.priority is {priority!r}, not a 32-bit integer")
    parts = _parts(spec)
    placement, steering = (
        (None, UNSTEERED) if spec.get("placement") is None else read_steered(spec["placement"])
    )
    limit_resources(part.each for part in parts)
    annotations = raw["metadata"].get("annotations") or {}
    asleep = marks.read_sleep(annotations[names.ASLEEP]) if names.ASLEEP in annotations else None
    stop = marks.read_stop(annotations[names.STOPPED]) if names.STOPPED in annotations else None
    stopped = None if stop and stop.resuming else stop
    ending = kinds.ending(kind, batch=True)
    reports = {
        each["clusterName"]: progress.read(each, kind, ending)
        for each in status.get("aggregatedStatus") or ()
    }
    targets = _targets(spec.get("clusters"), "name", reports)
    evictions = _targets(spec.get("gracefulEvictionTasks"), "fromCluster", reports)
    observed_generation = int(status.get("schedulerObservedGeneration", 0))
    # When a failed scale-up is undone, the scheduler notes that it is content, but leaves the condition False.
    content = bool(targets) and observed_generation >= identity["generation"]
    failed = scheduled.get("status") == "False" and not content
    real_count = _lowered_from(annotations.get(names.LOWERED), resource.version, spec)
    if withheld := bool(real_count and identity["suspended"]):
        parts = (Part(real_count or 0, parts[0].each if parts else _requests(())),)
    return Binding(
        **identity,
        parts=parts,
        multi_part=bool(spec.get("components")),
        placement=placement,
        steering=steering,
        steered=marks.read_steered(annotations[names.STEERED]) if names.STEERED in annotations else None,
        placement_applied=APPLIED in annotations and _applied(annotations[APPLIED]) == placement,
        targets=targets,
        evictions=evictions,
        priority=priority,
        observed_generation=observed_generation,
        was_scheduled=scheduled.get("status") in ("True", "False") and not failed,
        unschedulable=(
            names.printable(scheduled.get("message") or scheduled.get("reason", ""), 500) if failed else None
        ),
        # We sleep or stop nothing that a retry could move, so a failure that such a binding shows is an old one.
        retried=failed
        and scheduled.get("reason") != "NoClusterFit"
        and not (asleep or (stopped and targets)),
        failed_before=scheduled.get("status") == "False",
        leaving=len(reports) > len(targets) + len(evictions),
        preserved=spec.get("preserveResourcesOnDeletion") is True,
        stopped=stopped,
        resuming=stop.field if stop and stop.resuming else "",
        asleep=asleep,
        shrunk=marks.read_shrunk(annotations[names.SHRUNK]) if names.SHRUNK in annotations else None,
        lowered_from=None if withheld else real_count,
        withheld=withheld,
        scheduled_at=_time(str(status["lastScheduledTime"])) if "lastScheduledTime" in status else None,
        ended_at=_ended_at(status, reports),
    )


def _ended_at(status: Json, reports: Json) -> float | None:
    ended = (each for each in status.get("aggregatedStatus") or () if reports[each["clusterName"]][0])
    return max(
        filter(None, (_time(text) for each in ended for text in progress.end_times(each))), default=None
    )


def _lowered_from(text: str | None, version: str, spec: Json) -> int | None:
    """None also once Karmada has set the count again, which leaves the mark behind."""
    mark = marks.read_lowered(text) if text else None
    return (
        mark.replicas if mark and mark.version == version and total_replicas(spec) < mark.replicas else None
    )


def _parts(spec: Json) -> tuple[Part, ...]:
    sized = spec.get("replicas") or spec.get("replicaRequirements") is not None
    return tuple(
        Part(
            _count(each.get("replicas"), "replicas"),
            _requests(tuple(((each.get("replicaRequirements") or {}).get("resourceRequest") or {}).items())),
        )
        for each in spec.get("components") or ([spec] if sized else [])
    )


@lru_cache(maxsize=1024)
def _requests(requests: tuple[tuple[str, object], ...]) -> Resources:
    amounts: dict[str, int] = {}
    for name, quantity in requests:
        try:
            amounts.update(resources.read({names.printable(name): quantity}))
        except ValueError as error:
            raise ValueError(f"the request for {name}: {error}") from error
    return resources.interned({**amounts, "pods": 1})


def _targets(listed: list[Json] | None, name: str, reports: Json) -> tuple[Target, ...]:
    return tuple(
        Target(
            sys.intern(names.printable(each[name])),
            _count(each.get("replicas"), "a cluster's replicas"),
            *reports.get(each[name], ()),
        )
        for each in listed or ()
    )


@lru_cache(maxsize=2048)
def _applied(text: str) -> Placement:
    return read_placement(orjson.loads(text))


def _policy(namespace: str, annotations: Mapping[str, str]) -> str:
    if name := annotations.get("propagationpolicy.karmada.io/name"):
        return names.key_of(namespace, names.printable(name))
    name = annotations.get("clusterpropagationpolicy.karmada.io/name")
    return names.key_of(names.CLUSTER_SCOPE, names.printable(name)) if name else ""


def _count(value: object, what: str) -> int:
    if value is None:
        return 0
    if type(value) is not int or not 0 <= value < INT32:
        raise ValueError(f"{what} is {value!r}, not a count")
    return value


def _time(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text).timestamp()
    except ValueError:
        return None
    return moment if 0 <= moment < 2**33 else None


def _section(raw: Json, name: str) -> Json:
    found = raw.get(name)
    return found if isinstance(found, dict) else {}
