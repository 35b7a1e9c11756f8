"""The sections that make the quota tree: pools, the federation and its queues."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db.models import Exists, OuterRef

from queues.models import Federation, Hold, Pool, Queue
from queues.services.access import Actor
from queues.services.queues import definitions, hints, pools
from queues.services.queues.batch import MAX_QUEUES, QueueBatch
from queues.services.queues.queue_file import Block, FileError
from queues.services.setup.changes import Change
from queues.services.setup.section import Entry, Run, Section, Values

_STATUS = ("version", "hold", "used", "wanted", "pending", "counts", "used_by_pool", "wanted_by_pool")


def _not_held(row: Any) -> Any:
    row.held = False
    return row


class Pools(Section):
    key, noun, example = "pools", "pool", "{name: h100, selector: gpu=h100}"
    shape, most = pools.PoolInput, pools.MAX_POOLS
    read_only = ("version", "clusters", "shadowed_clusters", "usable", "used", "wanted")

    def rows(self, actor: Actor) -> Iterable[Pool]:
        return Pool.objects.all()

    def blank(self) -> Pool:
        return Pool()

    def save(self, run: Run, values: Values, row: Pool | None) -> None:
        if row:
            pools.update(actor=run.actor, name=row.name, values=values)
        else:
            pools.create(actor=run.actor, values=values)

    def delete(self, run: Run, row: Pool) -> None:
        pools.delete(actor=run.actor, name=row.name)


class Queues(Section):
    key, noun, example = "queues", "queue", "name: research"
    shape, most = definitions.QueueInput, MAX_QUEUES
    read_only = (
        *_STATUS,
        "running",
        "held_above",
        "effective_guarantee",
        "effective_pools",
        "borrowed",
        "lent",
    )
    kept = ("held",)

    def rows(self, actor: Actor) -> list[Queue]:
        holds = Hold.objects.filter(scope=Hold.Scope.QUEUE, target=OuterRef("name"))
        return sorted(actor.queues().annotate(held=Exists(holds)), key=lambda queue: queue.name)

    def blank(self) -> Any:
        return _not_held(Queue())

    def unique(self, values: Values) -> object:
        return values["name"].lower()

    def queues_named(self, values: Values) -> dict[str, str]:
        return {"parent": values["parent"]} if values.get("parent") else {}

    def change(self, action: str, values: Values, differing: dict[str, tuple[Any, Any]]) -> Change:
        return Change(action, values["name"], differing)

    def prepare(self, run: Run, entries: list[Entry]) -> None:
        for _, values in entries:
            found = hints.of_queue(values.get("capacity", {}), values.get("guarantee", {}))
            run.tell(f"{values['name']}: {hint}" for hint in found)

    def pair(self, actor: Actor, entries: list[Entry]) -> list[tuple[Entry, Any]]:
        stored = {row.name: row for row in self.rows(actor)}
        return [(entry, stored.get(entry.values["name"])) for entry in entries]

    def draft(
        self, run: Run, entries: list[Entry], known_pools: Collection[str]
    ) -> tuple[QueueBatch, list[Change]]:
        """What `match` is to the other sections, but nothing is written until the batch is stored."""
        batch, steps = QueueBatch(run.actor, run.changed, known_pools), self.steps(run.actor, entries)
        for entry, row, values, _ in steps:
            with self.refusing(entry):
                # These passed as the file was read. This gives them their stored form.
                cleaned = self.form.run_validation(values)
                if row:
                    batch.update(row, cleaned)
                else:
                    batch.create(cleaned)
        return batch, [step.change for step in steps]


class TheFederation(Section):
    """The one section that is a mapping, and not a list."""

    key, noun, example = "federation", "federation", "follow_clusters: true"
    shape, most, identity = definitions.FederationInput, 1, ()
    read_only = (
        *_STATUS,
        *("effective_capacity", "oversold", "unmanaged", "round", "clusters", "clusters_error", "synced_at"),
        *("sync_error", "gate_registered", "worker_leading", "observe_only", "plugin_faults"),
    )
    kept = ("held",)

    def rows(self, actor: Actor) -> list[Federation]:
        return list(
            Federation.objects.annotate(held=Exists(Hold.objects.filter(scope=Hold.Scope.FEDERATION)))
        )

    def blank(self) -> Any:
        return _not_held(Federation())

    def title(self, values: Mapping[str, Any]) -> str:
        return "the federation"

    def export(self, actor: Actor) -> Any:
        return super().export(actor)[0]

    def blocks(self, document: Block) -> list[Block]:
        if not isinstance(block := document[self.key], Block):
            advice = f"Write `federation:`, and below it its fields, such as `{self.example}`."
            raise FileError((document.line_of(self.key), advice))
        return [block]

    def prepare(self, run: Run, entries: list[Entry]) -> None:
        for _, values in entries:
            run.tell(f"the federation: {hint}" for hint in hints.of_amounts(values.get("capacity", {})))

    def save(self, run: Run, values: Values, row: Federation) -> None:
        definitions.update_federation(actor=run.actor, values=values, batch=run.changed)
