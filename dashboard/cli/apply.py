import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dashboard.cli import remote
from dashboard.cli.django import migrated
from queues.core.errors import UserError
from queues.services.errors import Conflict, HasWork
from queues.services.queues import queue_file
from queues.services.queues.queue_file import MAX_BYTES, TOO_LARGE, FileError
from queues.services.setup.changes import Change, shown

SIGNS = {"create": "+", "change": "~", "delete": "-"}
# The exit status of --check. A refusal gives 1, and a mistyped option 2.
DIFFERENT = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML or JSON, as export prints; - for standard input")
    parser.add_argument("--dry-run", action="store_true", help="print the difference, and change nothing")
    parser.add_argument(
        "--check",
        action="store_true",
        help=f"as --dry-run, but exit with {DIFFERENT} if there is a difference",
    )
    parser.add_argument(
        "--prune", action="store_true", help="in each section that the file has, delete what it does not list"
    )
    parser.add_argument("--move-to", metavar="QUEUE", help="with --prune: the queue that takes their work")
    parser.add_argument(
        "--move-running",
        action="store_true",
        help="charge running work to the queue that it is routed to now",
    )
    parser.epilog = remote.HELP


def run(arguments: Namespace) -> None:
    if arguments.move_to and not arguments.prune:
        raise UserError("--move-to goes with --prune.")
    arguments.dry_run |= arguments.check
    options = {name: getattr(arguments, name) for name in ("dry_run", "prune", "move_to", "move_running")}
    server, raw = remote.configured(), _contents(arguments.file)
    name = "<stdin>" if arguments.file == "-" else arguments.file
    if len(raw) > MAX_BYTES:
        raise _refusal(name, [TOO_LARGE])
    changes, notes = _through_api(server, name, raw, options) if server else _on_database(name, raw, options)
    _report(changes, notes)
    print(_summary(changes, dry_run=arguments.dry_run) if changes else _nothing_to_do(raw))
    if arguments.check and changes:
        sys.exit(DIFFERENT)


def _on_database(name: str, raw: bytes, options: dict[str, Any]) -> tuple[list[Change], list[str]]:
    notes: list[str] = []
    with migrated(if_missing="pretend" if options["dry_run"] else "create"):
        from queues.services.access import COMMAND_LINE
        from queues.services.queues import declarative

        try:
            return declarative.apply(actor=COMMAND_LINE, raw=raw, tell=notes.extend, **options), notes
        except FileError as error:
            raise _refusal(name, error.causes) from error
        except Conflict as error:
            how = " Give it with --move-to." if isinstance(error, HasWork) else ""
            raise UserError(f"Nothing was changed. {error}{how}") from error


def _through_api(
    server: remote.Server, name: str, raw: bytes, options: dict[str, Any]
) -> tuple[list[Change], list[str]]:
    try:
        answer = server.ask("POST", "setup/", options, raw)
    except remote.Refused as error:
        if "file" in error.causes:
            raise _refusal(name, error.causes["file"]) from error
        raise UserError(
            f"Nothing was changed. {str(error).replace('as move_to', 'with --move-to')}"
        ) from error
    except remote.InDoubt as error:
        doubt = "" if options["dry_run"] else " It made every change or none, and --check tells which."
        raise UserError(f"{error}{doubt}") from error
    return [Change(each["action"], each["name"], each["differences"]) for each in answer["changes"]], answer[
        "notes"
    ]


def _contents(name: str) -> bytes:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error


def _refusal(name: str, causes: Iterable[str]) -> UserError:
    places = (f"{name}{',' if cause.startswith('line ') else ':'} {cause}" for cause in causes)
    return UserError("\n".join(["Nothing was changed.", *places]))


def _report(changes: list[Change], notes: list[str]) -> None:
    for change in changes:
        print(SIGNS[change.action], change.name)
        for field, (before, after) in change.fields.items():
            print(f"    {field}: {'' if change.action == 'create' else f'{shown(before)} -> '}{shown(after)}")
    for note in notes:
        print("!", note)


def _summary(changes: list[Change], *, dry_run: bool) -> str:
    counts = Counter(change.action for change in changes)
    if dry_run:
        return f"Dry run: would {', '.join(f'{action} {counts[action]}' for action in SIGNS)}."
    return f"{', '.join(f'{action}d {counts[action]}' for action in SIGNS).capitalize()}."


def _nothing_to_do(raw: bytes) -> str:
    if queue_file.sections(queue_file.read(raw)) == ["queues"]:
        return "The queues already match the file."
    return "The set-up already matches the file."
