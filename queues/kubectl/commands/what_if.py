"""`what-if`: what would become of a manifest if it were submitted now."""

from collections.abc import Sequence

import click

from queues.kubectl import manifests, options, printing, words
from queues.kubectl.api import Json
from queues.kubectl.errors import Failure, say
from queues.kubectl.session import Session
from queues.kubectl.targets import name_of


@click.command("what-if")
@click.option(
    *("-f", "--filename", "files"),
    multiple=True,
    required=True,
    type=click.Path(allow_dash=True),
    help="A file, a folder, or - for standard input.",
)
@click.option("-R", "--recursive", is_flag=True, help="Also read the folders within a folder.")
@click.option(
    "--check", is_flag=True, help="Fail if any of it could not start until someone changed something."
)
@options.output("json", "yaml")
@options.of_session
@options.with_session
def what_if(session: Session, files: Sequence[str], recursive: bool, check: bool, output: str | None) -> None:
    """Give a manifest's queue, true size and expected start. Nothing is submitted.

    \b
      kubectl queues what-if -f job.yaml
      helm template ./chart | kubectl queues what-if -f -
    """
    objects = manifests.read(files, recursive=recursive)
    for each in objects if session.given_namespace else ():
        own = isinstance(each.get("metadata"), dict) and each["metadata"].get("namespace")
        if own and own != session.namespace:
            raise Failure(f"a {each['kind']} is in the namespace {own}, but -n says {session.namespace}")
    answer = session.api.post("what-if/manifests/", {"namespace": session.namespace, "objects": objects})
    if output:
        printing.data(answer, output)
    for number, entry in enumerate([] if output else answer["workloads"]):
        if number:
            click.echo()
        printing.description(_facts(entry))
    for warning in answer["warnings"]:
        say(f"Warning: {warning}")
    if check and (blocked := [entry for entry in answer["workloads"] if entry["blocked"]]):
        raise Failure("; ".join(f"{name_of(entry)} would not start: {entry['reason']}" for entry in blocked))


def _facts(entry: Json) -> dict[str, str | Sequence[str]]:
    eta, pods = entry["eta"], entry["demand"].get("pods", "0")
    parts = (
        f"{part['name'] or 'pods'}: {part['pods']} x {words.amounts(part['requests']) or 'no requests'}"
        for part in entry["parts"]
    )
    copies = f", as {entry['copies']} clusters would each run all of it" if entry["copies"] > 1 else ""
    size = f"{words.amounts(entry['demand'])} in {pods} pod{'' if pods == '1' else 's'}{copies}"
    return {
        "Name": f"{name_of(entry)} in {entry['namespace']}",
        "Queue": entry["queue"] and f"{entry['queue']}, at priority {entry['priority']}",
        "Policy": entry["policy"].removeprefix("-/"),
        "Size": [size, *parts] if entry["demand"] else "",
        "Would wait": entry["reason"] and f"{entry['reason']}: {entry['message']}",
        "Place": words.place(entry) if entry["reason"] else "",
        "Expected start": [words.start_in_full(eta), eta["basis"]] if entry["reason"] else "now",
        "What would help": entry["advice"],
        "Notes": entry["notes"],
    }
