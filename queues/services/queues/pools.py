"""Creating, changing and deleting pools, and keeping every pool that is named in existence.

Both checks, that a named pool exists and that a deleted one is not named, run inside `editing`. Edits run one at a
time, so of two that race, the second sees the first.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q
from rest_framework import serializers

from queues.core.objects import selectors
from queues.core.quota import capacity, hierarchy
from queues.core.quota.pools import pool_of
from queues.models import Federation, Pool, Queue
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import editing, record
from queues.services.errors import Conflict, Stale

MAX_POOLS = 100
MAX_SELECTOR = 1000
# The fields of a queue that can name a pool. The federation has only the first.
NAMING_FIELDS = ("capacity", "guarantee", "pools")


class SelectorField(fields.Note):
    def __init__(self, **options: Any) -> None:
        cause = (
            f"Give a label selector of at most {MAX_SELECTOR} characters, as text: "
            "gpu=h100, or region in (eu, uk)."
        )
        super().__init__(MAX_SELECTOR, cause, allow_blank=False, **options)

    def to_internal_value(self, data: Any) -> str:
        # A selector that is copied from a command line comes with its quotes.
        text = super().to_internal_value(data).strip("\"' ")
        if len(text) > MAX_SELECTOR:
            self.fail("invalid")
        try:
            selector = selectors.parse(text)
        except ValueError as error:
            raise serializers.ValidationError(f"{error}.") from error
        # An empty selector would match every cluster, and take them from the pools whose names come later.
        return text if selector.requirements else self.fail("invalid")


class PoolNames(fields.Words):
    def __init__(self, **options: Any) -> None:
        super().__init__(f"(?i){capacity.POOL_NAME}", "a pool's name, such as h100", MAX_POOLS, **options)

    def to_internal_value(self, data: Any) -> list[str]:
        return list(dict.fromkeys(name.lower() for name in super().to_internal_value(data)))


class PoolInput(fields.Input):
    name = fields.Text(
        capacity.POOL_NAME,
        "A pool's name is 1 to 63 lower-case letters, digits, '-', '_' or '.', "
        "and starts and ends with a letter or digit.",
        max_length=63,
        help_text="A cluster belongs to the first pool that matches it, by name.",
    )
    selector = SelectorField(help_text="Over the clusters' labels, as `kubectl -l` takes it.")


def create(*, actor: Actor, values: Mapping[str, Any]) -> Pool:
    actor.require_admin("create a pool")
    cleaned = fields.clean(values, PoolInput)
    with editing():
        if Pool.objects.filter(name=cleaned["name"]).exists():
            raise ValidationError({"name": f"There is already a pool named {cleaned['name']}."})
        if Pool.objects.count() >= MAX_POOLS:
            raise Conflict(f"There can be at most {MAX_POOLS} pools.")
        pool = Pool.objects.create(**cleaned)
        record(actor, "pool created", f"{pool.name}: selector {pool.selector}")
    return pool


def update(*, actor: Actor, name: str, values: Mapping[str, Any], version: object = None) -> Pool:
    """Change the fields given. With `version`, refuse if the pool has been edited since it was read."""
    actor.require_admin("change a pool")
    cleaned = fields.clean(values, PoolInput, partial=True)
    if cleaned.get("name", name) != name:
        raise ValidationError({"name": "A pool cannot be renamed. Create another, and have queues name it."})
    seen = fields.clean_one(fields.Whole(0, allow_null=True), version, "version")
    with editing():
        pool = Pool.objects.get(name=name)
        if seen not in (None, pool.version):
            raise Stale(f"Someone else changed the pool {name} after you opened it.")
        if (selector := cleaned.get("selector", pool.selector)) != pool.selector:
            record(actor, "pool changed", f"{name}: selector {pool.selector} to {selector}")
            pool.selector, pool.version = selector, pool.version + 1
            pool.save()
    return pool


def delete(*, actor: Actor, name: str) -> None:
    actor.require_admin("delete a pool")
    with editing():
        pool = Pool.objects.get(name=name)
        if why := why_not_delete(name):
            raise Conflict(why)
        pool.delete()
        record(actor, "pool deleted", f"{name}: selector {pool.selector}")


def why_not_delete(name: str) -> str:
    """Empty if nothing names the pool."""
    users = [
        f"{queue or 'the federation'} ({', '.join(found)})"
        for queue, found in named_by().get(name, {}).items()
    ]
    if not users:
        return ""
    return f"The pool {name} is named by {hierarchy.listed(users)}. Take it out of those settings first."


def named_by() -> dict[str, dict[str, list[str]]]:
    """For each pool, the queues that name it and in which fields. The federation is under ""."""
    pooled = Q(capacity__icontains="@") | Q(guarantee__icontains="@") | ~Q(pools=[])
    settings: list[Mapping[str, Any]] = [
        {"name": "", "capacity": Federation.load().capacity},
        *Queue.objects.filter(pooled).order_by("name").values("name", *NAMING_FIELDS),
    ]
    found: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for values in settings:
        for field, pool in dict.fromkeys((field, pool) for field, _, pool in _mentions(values)):
            found[pool].setdefault(values["name"], []).append(field)
    return dict(found)


def refuse_unknown_pools(values: Mapping[str, Any], known: Collection[str] | None = None) -> None:
    """Refuse a queue's or the federation's cleaned values if they name a pool that is not `known`, or stored."""
    if not (mentions := list(_mentions(values))):
        return
    known = Pool.names() if known is None else known
    errors = defaultdict(list)
    for field, entry, pool in mentions:
        if pool not in known:
            errors[field].append(capacity.no_such_pool(entry, known))
    if errors:
        raise ValidationError({field: causes[: fields.MAX_REPORTED] for field, causes in errors.items()})


def _mentions(values: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each field, the entry in it, and the pool that the entry names."""
    for field in NAMING_FIELDS:
        for entry in values.get(field) or ():
            if pool := entry if field == "pools" else pool_of(entry):
                yield field, entry, pool
