"""The set-up as code: making it match a file, and writing that file. The sections are in `services.setup`."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from queues.core.admission.routing import Router
from queues.core.garbage import uncollected
from queues.core.names import DEFAULT_QUEUE
from queues.models import Federation, Pool, Queue
from queues.services.access import Actor
from queues.services.edits import editing
from queues.services.forecast.edit_preview import EditPreview
from queues.services.forecast.snapshot import Settings
from queues.services.queues import definitions, rerouting, tree_checks
from queues.services.queues.queue_file import FileError
from queues.services.setup import document
from queues.services.setup.changes import Change
from queues.services.setup.document import FEDERATION, POOLS, QUEUES
from queues.services.setup.section import MAX_PROBLEMS, Entry, Run, Section

File = Mapping[Section, list[Entry]]


def export(actor: Actor, *, everything: bool = False) -> dict[str, Any]:
    """The queues, or every section, as far as the actor may see them."""
    return {section.key: section.export(actor) for section in (document.SECTIONS if everything else [QUEUES])}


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
    actor.require_admin("apply a file")
    file, run = document.read(raw), Run(actor, tell)
    for section, entries in file.items():
        section.prepare(run, entries)
    listed = {values["name"] for _, values in file.get(QUEUES, [])}
    draft = _Draft(run, file)
    with uncollected(), editing() as revision:
        if revision != draft.revision + 1:
            draft = _Draft(run, file)
        before, changes = draft.router, []
        for section, entries in file.items():
            changes += draft.store() if section is QUEUES else section.match(run, entries)
        if prune:
            changes += _prune(run, file, move_to)
        moved = rerouting.move_in(actor=actor, queues=listed, before=before) if move_running else []
        after, work = Settings.read(), rerouting.unfinished(rerouting.may_stray())
        _check_tree(run, file, before, after)
        stops = draft.preview.later(after)
        transaction.set_rollback(dry_run or not (changes or moved))
    left = rerouting.describe(rerouting.strays(work, before, after.router(), listed), moved=False)
    tell([*moved, *(f"{each} --move-running moves such work in." for each in left)])
    tell(stops().sentences(MAX_PROBLEMS))
    return changes


class _Draft:
    """All that can be worked out before the transaction, which makes releases wait. Any other edit outdates it."""

    def __init__(self, run: Run, file: File) -> None:
        self.revision = Federation.load().revision
        self.preview, self.router = EditPreview(run.actor), rerouting.stored_router()
        pools = sorted({*Pool.names(), *(values["name"] for _, values in file.get(POOLS, []))})
        self._batch, self._changes = QUEUES.draft(run, file.get(QUEUES, []), pools)
        if self._changes and (self.preview.before.preempt or self._batch.guarantees):
            self.preview.read_workloads()

    def store(self) -> list[Change]:
        self._batch.store()
        return self._changes


def _prune(run: Run, file: File, move_to: str | None) -> list[Change]:
    """Last section first, so that nothing goes while something else still names it."""
    changes = []
    for section in reversed(list(file)):
        if section is QUEUES:
            kept = {DEFAULT_QUEUE, *(values["name"] for _, values in file[QUEUES])}
            names = set(Queue.objects.values_list("name", flat=True)) - kept
            _refuse_orphans(file, names)
            changes += _prune_queues(run, names, move_to) if names else []
        else:
            changes += section.prune(run, file[section])
    return changes


def _refuse_orphans(file: File, pruned: Collection[str]) -> None:
    cause = "{} is not in the file, so it would be deleted. List it too."
    _refuse(
        (section, entry, field, cause.format(queue))
        for section, entries in file.items()
        for entry in entries
        for field, queue in section.queues_named(entry.values).items()
        if queue in pruned
    )


def _prune_queues(run: Run, names: Collection[str], move_to: str | None) -> list[Change]:
    if move_to in names:
        raise ValidationError({"move_to": f"{move_to} is not in the file, so it cannot take any work."})
    # Out of the tree first, so that a parent can go with its children, or stay and take their work.
    Queue.objects.filter(name__in=names).update(parent="")
    for name, effects in definitions.delete_many(actor=run.actor, names=names, move_to=move_to).items():
        run.tell([f"{name}: {each}" for each in effects])
    return [Change("delete", name, {}) for name in sorted(names)]


def _check_tree(run: Run, file: File, before: Router, after: Settings) -> None:
    # The tree knows the federation by the empty name.
    written = {
        entry.values.get("name", ""): (section, entry)
        for section in (FEDERATION, QUEUES)
        for entry in file.get(section, [])
    }
    found = tree_checks.refusals(run.changed, before, after.queues.values())
    _refuse((*written[name], field, text) for (name, field), text in found)


def _refuse(causes: Iterable[tuple[Section, Entry, str, str]]) -> None:
    problems = [
        problem
        for section, entry, field, text in islice(causes, MAX_PROBLEMS)
        for problem in section.located(ValidationError({field: text}), entry.block)
    ]
    if problems:
        raise FileError(*problems)
