"""Creating and changing many queues in a fixed number of queries, as releases wait for the transaction."""

from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError

from queues.core.quota.hierarchy import Setting
from queues.models import Federation, Queue, bulk
from queues.services import holds
from queues.services.access import Actor
from queues.services.edits import record_of_queues
from queues.services.errors import Conflict
from queues.services.queues.pools import refuse_unknown_pools
from queues.services.setup.changes import shown

MAX_QUEUES = 10_000


class QueueBatch:
    """It takes values that `QueueInput` has cleaned. `store` it inside `editing`, with no other edit between."""

    def __init__(self, actor: Actor, changed: set[Setting], pools: Collection[str]) -> None:
        """What changes is added to `changed`, for the check of the tree."""
        actor.require_admin("create or change a queue")
        self._actor, self._changed, self._pools = actor, changed, pools
        self._names = {name.lower(): name for name in Queue.objects.order_by().values_list("name", flat=True)}
        self._defaults = {name: value for name, value in _columns(Queue()).items() if name != "id"}
        self._new: list[dict[str, Any]] = []
        self._edited: list[dict[str, Any]] = []
        self._events: list[tuple[str, str, str]] = []
        self._held: dict[str, bool] = {}

    def create(self, cleaned: Mapping[str, Any]) -> None:
        values, name = dict(cleaned), cleaned["name"]
        if twin := self._names.get(name.lower()):
            raise ValidationError({"name": f"There is already a queue named {twin}."})
        if len(self._names) >= MAX_QUEUES:
            raise Conflict(f"There can be at most {MAX_QUEUES} queues.")
        refuse_unknown_pools(values, self._pools)
        self._names[name.lower()], self._held[name] = name, values.pop("held", False)
        self._new.append(self._defaults | values)
        self._changed.update((name, field) for field in values)
        given = "; ".join(f"{field} {shown(value)}" for field, value in values.items() if field != "name")
        self._events.append((name, "queue created", given))

    def update(self, row: Queue, cleaned: Mapping[str, Any]) -> None:
        values = dict(cleaned)
        refuse_unknown_pools(values, self._pools)
        if "held" in values:
            self._held[row.name] = values.pop("held")
        if differences := assign(row, values):
            self._edited.append(_columns(row))
            self._changed.update((row.name, field) for field in differences)
            self._events.append((row.name, "queue changed", "; ".join(differences.values())))

    @property
    def guarantees(self) -> bool:
        """Whether a queue in it has a guarantee."""
        return any(each["guarantee"] for each in (*self._new, *self._edited))

    def store(self) -> None:
        bulk.insert(Queue, self._new)
        bulk.insert(Queue, self._edited, replace=True)
        record_of_queues(self._actor, self._events)
        holds.set_queues_held(actor=self._actor, wanted=self._held)


def assign(row: Queue | Federation, values: Mapping[str, Any]) -> dict[str, str]:
    """Set the values on the row, and raise its version if any differs. Returns each change in words, by field."""
    differences = {}
    for name, new in values.items():
        if (old := getattr(row, name)) != new:
            differences[name] = f"{name} {shown(old)} to {shown(new)}"
            setattr(row, name, new)
    row.version += bool(differences)
    return differences


def _columns(row: Queue) -> dict[str, Any]:
    return {field.name: getattr(row, field.name) for field in Queue._meta.concrete_fields}
