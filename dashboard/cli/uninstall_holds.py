"""Which of the bindings that `uninstall` releases were held or gated, and not just waiting for room.

A source that cannot be read is reported and skipped, as `uninstall` must work when nothing else does.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from queues import config
from queues.core import names
from queues.core.errors import UserError
from queues.core.objects import template
from queues.core.objects.binding import Binding
from queues.core.objects.template import Template
from queues.karmada import paths
from queues.karmada.client import ApiError, Client
from queues.karmada.objects import Reader

# A binding's key, and one thing that held it.
Mark = tuple[str, str]


class Holds(NamedTuple):
    # By binding key, everything that held it.
    marks: dict[str, list[str]]
    # A sentence for each source of holds that could not be read.
    gaps: list[str]


def find(client: Client, bindings: list[Binding]) -> Holds:
    # A binding that is parked at zero replicas has nothing for a hold to keep back.
    waiting = [binding for binding in bindings if binding.replicas or binding.is_new]
    holds = Holds({}, [])
    if not waiting:
        return holds
    templates = _templates(client, waiting)
    marks = list(_on_workloads(templates))
    if unread := len(waiting) - len(templates):
        holds.gaps.append(f"Workloads that could not be read, so their annotations are not marked: {unread}.")
    try:
        marks += _on_policies(client, waiting)
    except ApiError as error:
        holds.gaps.append(f"Holds in the annotations of policies are not marked: {error}")
    try:
        marks += _in_database(waiting, templates)
    except Exception as error:  # A bad setting or a broken driver must not fail the command either.
        holds.gaps.append(f"Holds made in the pages or the API are not marked. {error}")
    for key, mark in marks:
        holds.marks.setdefault(key, []).append(names.printable(mark, 1000))
    return holds


def _templates(client: Client, bindings: list[Binding]) -> dict[str, Template]:
    keys = config.load().queue_keys
    refs = {binding.resource for binding in bindings if binding.resource.kind and binding.resource.name}
    with closing(Reader(client)) as reader:
        found = reader.read(refs, lambda raw: template.read(raw, keys))
    return {each.key: read for each in bindings if isinstance(read := found.get(each.resource), Template)}


def _on_workloads(templates: dict[str, Template]) -> Iterator[Mark]:
    for key, workload in templates.items():
        if workload.hold is not None:
            yield key, _annotated("held", workload.hold)
        if workload.gates:
            yield key, f"gated by {', '.join(workload.gates)}"
        if workload.after:
            yield (
                key,
                f"to run after {', '.join(str(step) or 'an unreadable step' for step in workload.after)}",
            )


def _on_policies(client: Client, bindings: list[Binding]) -> Iterator[Mark]:
    held = {}
    for path in (paths.POLICIES, paths.CLUSTER_POLICIES):
        for raw in client.items(path, metadata_only=True):
            meta = raw["metadata"]
            key = names.key_of(meta.get("namespace") or names.CLUSTER_SCOPE, meta["name"])
            held[key] = template.read_hold(raw)
    for binding in bindings:
        if (why := held.get(binding.policy)) is not None:
            yield binding.key, _annotated(f"policy {binding.policy} held", why)


def _annotated(subject: str, why: str) -> str:
    return f"{subject} by its annotation" + (f": {why}" if why else "")


def _in_database(bindings: list[Binding], templates: dict[str, Template]) -> Iterator[Mark]:
    from dashboard import storage
    from dashboard.cli.django import database

    if missing := storage.why_missing():
        raise UserError(missing)
    with database():
        from django.utils import timezone

        from queues.core.admission.routing import Router
        from queues.models import Hold, Override, Queue

        holds = {(row.scope, row.target): row for row in Hold.objects.exclude(until__lte=timezone.now())}
        moved = dict(Override.objects.values_list("uid", "queue"))
        # Routed here, because work that arrived while no worker ran has no row to name its queue.
        router = Router(queue.as_core(held=False) for queue in Queue.objects.all())
    for binding in bindings:
        queue = router.route(
            binding.namespace,
            templates.get(binding.key, template.BLANK).queue,
            moved_to=moved.get(binding.workload_uid, ""),
            released_to=binding.released_to,
            running=binding.placed_replicas > 0,
        ).queue
        for scope, target, subject in (
            (Hold.Scope.WORKLOAD, binding.workload_uid, "held"),
            (Hold.Scope.POLICY, binding.policy, f"policy {binding.policy} held"),
            *((Hold.Scope.QUEUE, name, f"queue {name} held") for name in router.lineage(queue)),
            (Hold.Scope.FEDERATION, "", "federation held"),
        ):
            if hold := holds.get((scope, target)):
                yield binding.key, f"{subject} {hold.wording}"
