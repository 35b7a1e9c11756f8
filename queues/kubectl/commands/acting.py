"""`hold`, `resume`, `requeue`, `sleep` and `wake`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

import click

from queues.kubectl import options, printing, targets
from queues.kubectl.api import Json
from queues.kubectl.errors import Failure, Unreachable, plain, say
from queues.kubectl.session import Session
from queues.kubectl.targets import Target

DONE = {"hold": "held", "resume": "resumed", "requeue": "requeued", "sleep": "put to sleep", "wake": "woken"}


def action(function: Callable[..., None]) -> click.Command:
    """A command with the arguments that every action takes."""
    for decorate in (
        options.with_session,
        options.of_session,
        options.output("json", "yaml", "name"),
        options.everything,
        options.selector,
        options.targets,
    ):
        function = decorate(function)
    return click.command()(function)


@action
@click.option("--why", help="Shown to all who see that it waits.")
@click.option("--until", metavar="WHEN", help="Such as 2h, or '2030-01-31 18:00' in your own zone.")
@click.option("--replace", is_flag=True, help="Even if that shortens someone else's hold.")
def hold(session: Session, why: str | None, until: str | None, replace: bool, **which: Any) -> None:
    """Keep workloads, or a queue, from being released. What runs goes on.

    \b
      kubectl queues hold job/train --why "the data is late" --until 2h
    """
    _act(
        session, "hold", {"why": why, "until": until and _moment(until), "replace": replace or None}, **which
    )


@action
def resume(session: Session, **which: Any) -> None:
    """Lift the hold on workloads, or on a queue."""
    _act(session, "resume", {}, **which)


@action
def requeue(session: Session, **which: Any) -> None:
    """Stop running workloads without loss, and queue them again."""
    _act(session, "requeue", {}, **which)


@action
@click.option(
    "--method",
    type=click.Choice(["scale", "hold"]),
    help="scale, the default, writes the workload's count. hold leaves it unchanged, for GitOps tools.",
)
@click.option("--replicas", type=click.IntRange(0), help="To sleep down to. 0 if not given.")
def sleep(session: Session, method: str | None, replicas: int | None, **which: Any) -> None:
    """Bring workloads down to zero replicas, or a few."""
    _act(session, "sleep", {"method": method, "replicas": replicas}, **which)


@action
@click.option("--replicas", type=click.IntRange(1), help="In place of the count that it had.")
def wake(session: Session, replicas: int | None, **which: Any) -> None:
    """Wake workloads. They then wait their turn in their queue."""
    _act(session, "wake", {"replicas": replicas}, **which)


def _act(
    session: Session,
    verb: str,
    values: Json,
    *,
    words: Sequence[str],
    selector: str,
    everything: bool,
    output: str | None,
) -> None:
    """One that is refused does not keep the others from their turn."""
    body, problems = {name: value for name, value in values.items() if value is not None}, list[str]()
    wanted = targets.chosen(words, selector, everything)
    subjects = dict(
        each for target in wanted for each in _subjects(session, target, verb, selector, problems)
    )
    if not (subjects or problems):
        raise Failure(f"no unfinished workload in the namespace {session.namespace} matches")
    for path, name in subjects.items():
        try:
            _report(session.api.post(f"{path}{verb}/", body), name, verb, output)
        except Unreachable as error:
            problems.append(f"{name}: {error.message}. Nothing further was tried")
            break
        except Failure as error:
            problems.append(f"{name}: {error.message}")
    for problem in problems:
        Failure(problem).show()
    if problems:
        raise click.exceptions.Exit(1)


def _subjects(
    session: Session, target: Target, verb: str, selector: str, problems: list[str]
) -> Iterator[tuple[str, str]]:
    """The path and the name of each thing that the target stands for."""
    if target.kind in targets.QUEUES:
        if not target.name or verb not in ("hold", "resume"):
            raise click.UsageError("A queue can only be held and resumed, by its name.")
        yield f"queues/{quote(target.name, safe='')}/", f"queue/{target.name}"
        return
    found = targets.find(session, target, selector=selector, state="" if target.name else targets.UNFINISHED)
    if target.name and not found:
        problems.append(targets.missing(session, target))
    elif target.name:
        targets.only(target, found)
    yield from ((targets.path_of(each), targets.name_of(each)) for each in found)


def _report(reply: Json, name: str, verb: str, output: str | None) -> None:
    if output in printing.DATA_FORMATS:
        if output == "yaml":
            click.echo("---")
        printing.data(reply, output)
    elif output:
        click.echo(plain(name))
    else:
        click.echo(plain(f"{name} {'unchanged' if verb == 'sleep' and not reply['sleep'] else DONE[verb]}"))
    if reply.get("warning"):
        say(f"Warning: {name}: {reply['warning']}")


def _moment(text: str) -> str:
    # A bare number could be an hour of the day, or any unit.
    if not text.strip().isdigit():
        if seconds := options.read_seconds(text):
            return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(text.strip().replace(" UTC", "Z")).astimezone(UTC).isoformat()
    raise click.BadParameter(
        "give a length such as 2h, or a time such as '2030-01-31 18:00'", param_hint="--until"
    )
