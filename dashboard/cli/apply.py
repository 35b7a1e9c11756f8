import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from dashboard.cli.django import migrated
from queues.core.errors import UserError
from queues.services.errors import Conflict, HasWork
from queues.services.queues.queue_file import MAX_BYTES, FileError

if TYPE_CHECKING:
    from queues.services.queues.declarative import Change

SIGNS = {"create": "+", "change": "~", "delete": "-"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML or JSON, as export prints; - for standard input")
    parser.add_argument("--dry-run", action="store_true", help="print the difference, and change nothing")
    parser.add_argument("--prune", action="store_true", help="delete the queues not in the file, but default")
    parser.add_argument("--move-to", metavar="QUEUE", help="with --prune: the queue that takes their work")
    parser.add_argument(
        "--move-running",
        action="store_true",
        help="charge running work to the queue that it is routed to now",
    )


def run(arguments: Namespace) -> None:
    if arguments.move_to and not arguments.prune:
        raise UserError("--move-to goes with --prune.")
    raw = _contents(arguments.file)
    options = {name: getattr(arguments, name) for name in ("dry_run", "prune", "move_to", "move_running")}
    notes: list[str] = []
    with migrated(if_missing="pretend" if arguments.dry_run else "create"):
        from queues.services.access import COMMAND_LINE
        from queues.services.queues import declarative

        try:
            changes = declarative.apply(actor=COMMAND_LINE, raw=raw, tell=notes.extend, **options)
        except FileError as error:
            raise UserError(
                _refusal("<stdin>" if arguments.file == "-" else arguments.file, error)
            ) from error
        except Conflict as error:
            how = " Give it with --move-to." if isinstance(error, HasWork) else ""
            raise UserError(f"Nothing was changed. {error}{how}") from error
        _report(changes, notes, dry_run=arguments.dry_run)


def _contents(name: str) -> bytes:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error


def _refusal(name: str, error: FileError) -> str:
    places = (f"{name}{f', line {line}' if line else ''}: {cause}" for line, cause in error.problems)
    return "\n".join(["Nothing was changed.", *places])


def _report(changes: "list[Change]", notes: list[str], *, dry_run: bool) -> None:
    from queues.services.queues.definitions import shown

    for change in changes:
        print(SIGNS[change.action], change.name)
        for field, (before, after) in change.fields.items():
            print(f"    {field}: {'' if change.action == 'create' else f'{shown(before)} -> '}{shown(after)}")
    for note in notes:
        print("!", note)
    counts = Counter(change.action for change in changes)
    if not changes:
        print("The queues already match the file.")
    elif dry_run:
        print(f"Dry run: would {', '.join(f'{action} {counts[action]}' for action in SIGNS)}.")
    else:
        print(f"{', '.join(f'{action}d {counts[action]}' for action in SIGNS).capitalize()}.")
