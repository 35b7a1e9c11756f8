"""Queues as code: making the queues match a file, and writing that file."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction

from queues.core.admission.routing import Router
from queues.core.names import DEFAULT_QUEUE, printable
from queues.core.quota.hierarchy import Setting
from queues.models import Hold, Queue
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import editing
from queues.services.forecast.edit_preview import EditPreview
from queues.services.queues import definitions, hints, queue_file, rerouting, tree_checks
from queues.services.queues.queue_file import Block, FileError

MAX_PROBLEMS = 50
# What the API adds to a queue, ignored so that its objects can be pasted into a file.
READ_ONLY = (
    *(
        "version",
        "hold",
        "held_above",
        "pending",
        "running",
        "counts",
        "effective_guarantee",
        "borrowed",
        "lent",
    ),
    *("used", "used_by_pool", "wanted", "wanted_by_pool", "effective_pools"),
)

_WRITER = definitions.QueueInput()
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Change(NamedTuple):
    """`fields` has the values before and after, where they differ. A new queue starts from the defaults."""

    action: str
    name: str
    fields: dict[str, tuple[Any, Any]]


def export(actor: Actor) -> dict[str, list[dict[str, Any]]]:
    held = set(Hold.objects.filter(scope=Hold.Scope.QUEUE).values_list("target", flat=True))
    rows = sorted(actor.queues(), key=lambda queue: queue.name)
    return {"queues": [_values_of(queue, held=queue.name in held) for queue in rows]}


def apply(
    *,
    actor: Actor,
    raw: bytes,
    dry_run: bool = False,
    prune: bool = False,
    move_to: str | None = None,
    move_running: bool = False,
    tell: definitions.Tell = list,
) -> list[Change]:
    """All or nothing. A dry run does the same and rolls it back, so it meets every refusal.

    Only the tree that results is checked, so the order of the file does not matter.
    """
    actor.require_admin("apply a file of queues")
    wanted = _read(raw)
    listed = {values["name"]: block for block, values in wanted}
    changed: set[Setting] = set()
    with editing():
        preview = EditPreview(actor)
        before, present = rerouting.stored_router(), {each["name"]: each for each in export(actor)["queues"]}
        changes = [
            _match(actor, block, values, present.get(values["name"]), changed) for block, values in wanted
        ]
        for _, values in wanted:
            found = hints.of_queue(values.get("capacity", {}), values.get("guarantee", {}))
            tell(f"{values['name']}: {hint}" for hint in found)
        unlisted = present.keys() - listed.keys() - {DEFAULT_QUEUE}
        if move_to in unlisted:
            raise ValidationError({"move_to": f"{move_to} is not in the file, so it cannot take any work."})
        if prune:
            _refuse_orphans(wanted, unlisted)
            changes += _prune(actor, unlisted, move_to, tell)
        moved = rerouting.move_in(actor=actor, queues=listed, before=before) if move_running else []
        _check_tree(listed, changed, before)
        left = rerouting.strays(rerouting.unfinished(), before, rerouting.stored_router(), listed)
        tell(
            [
                *moved,
                *(
                    f"{each} --move-running moves such work in."
                    for each in rerouting.describe(left, moved=False)
                ),
            ]
        )
        tell(preview.stops().sentences(MAX_PROBLEMS))
        made = [change for change in changes if change]
        transaction.set_rollback(dry_run or not (made or moved))
    return made


def _refuse_orphans(wanted: list[tuple[Block, dict[str, Any]]], pruned: Collection[str]) -> None:
    cause = "{} is not in the file, so it would be deleted. List it too."
    _refuse(
        (block, "parent", cause.format(values["parent"]))
        for block, values in wanted
        if values["parent"] in pruned
    )


def _prune(actor: Actor, names: Collection[str], move_to: str | None, tell: definitions.Tell) -> list[Change]:
    # Out of the tree first, so that a parent can go with its children, or stay and take their work.
    Queue.objects.filter(name__in=names).update(parent="")
    for name in sorted(names):
        tell([f"{name}: {each}" for each in definitions.delete(actor=actor, name=name, move_to=move_to)])
    return [Change("delete", name, {}) for name in sorted(names)]


def _check_tree(blocks: Mapping[str, Block], changed: set[Setting], before: Router) -> None:
    _refuse((blocks[name], field, text) for (name, field), text in tree_checks.refusals(changed, before))


def _refuse(causes: Iterator[tuple[Block, str, str]]) -> None:
    problems = [
        problem
        for block, field, text in islice(causes, MAX_PROBLEMS)
        for problem in _located(ValidationError({field: text}), block)
    ]
    if problems:
        raise FileError(*problems)


def _values_of(queue: Queue, *, held: bool) -> dict[str, Any]:
    values = _WRITER.to_representation(queue)
    return {name: values.get(name, held) for name in map(str, _WRITER.fields)}


def _match(
    actor: Actor, block: Block, values: dict[str, Any], present: dict[str, Any] | None, changed: set[Setting]
) -> Change | None:
    """A field that is left out goes back to its default, except `held`: a routine apply lifts no hold."""
    name = values["name"]
    defaults = _values_of(Queue(name=name), held=bool(present and present["held"]))
    before, after = present or defaults, defaults | values
    differing = {field: (before[field], after[field]) for field in after if before[field] != after[field]}
    given = {field: after[field] for field in differing}
    try:
        if not present:
            definitions.create(actor=actor, values={"name": name, **given}, batch=changed)
        elif given:
            definitions.update(actor=actor, name=name, values=given, batch=changed)
        else:
            return None
    except ValidationError as error:
        raise FileError(*_located(error, block)) from error
    return Change("change" if present else "create", name, differing)


def _read(raw: bytes) -> list[tuple[Block, dict[str, Any]]]:
    wanted: dict[str, tuple[Block, dict[str, Any]]] = {}
    problems: list[tuple[int, str]] = []
    for block in _blocks(queue_file.read(raw)):
        try:
            values = _cleaned(block)
            first, kept = wanted.setdefault(values["name"].lower(), (block, values))
            if kept is not values:
                raise ValidationError({"name": f"It is listed twice; the first is on line {first.line}."})
        except ValidationError as error:
            problems += _located(error, block)
        if len(problems) >= MAX_PROBLEMS:
            break
    if problems:
        raise FileError(*problems[:MAX_PROBLEMS])
    return list(wanted.values())


def _blocks(document: object) -> list[Block]:
    example = "Write `queues:`, and below it a list with an entry such as `- name: research` for each queue."
    if not isinstance(document, Block):
        raise FileError((1, f"{'The file is empty. ' if document is None else ''}{example}"))
    try:
        # As in a Compose file, a key that starts with x- is a place to keep anchors.
        fields.refuse_unknown([key for key in document if not key.startswith("x-")], ["queues"], "key")
    except ValidationError as error:
        raise FileError(*_located(error, document)) from error
    entries, line = document.get("queues"), document.line_of("queues")
    if not isinstance(entries, list) or not all(isinstance(entry, Block) for entry in entries):
        raise FileError((line, example))
    if len(entries) > definitions.MAX_QUEUES:
        raise FileError((line, f"There can be at most {definitions.MAX_QUEUES} queues."))
    return entries


def _cleaned(block: Block) -> dict[str, Any]:
    given = {name: value for name, value in block.items() if name not in READ_ONLY}
    for name, value in given.items():
        if isinstance(_WRITER.fields.get(name), fields.Switch) and isinstance(value, str):
            given[name] = _SWITCH.get(value.strip().lower(), value)
    values = fields.clean(given, definitions.QueueInput)
    # As `export` writes it, to compare with that.
    return values | {"parent": values.get("parent") or None}


def _located(error: ValidationError, block: Block) -> list[tuple[int, str]]:
    queue = f"queue {block['name'][:63]}: " if isinstance(block.get("name"), str) else ""
    problems = []
    for field, causes in error.message_dict.items():
        inner = block.get(field)
        for cause in causes:
            # A capacity's causes each start with the resource, which has a line of its own.
            resource = cause.partition(":")[0]
            exact = inner.lines.get(resource) if isinstance(inner, Block) else None
            problems.append((exact or block.line_of(field), printable(f"{queue}{field}: {cause}", 1500)))
    return problems
