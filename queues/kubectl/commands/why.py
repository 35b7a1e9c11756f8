"""`why`: where one workload stands, and what would help."""

from collections.abc import Sequence

import click

from queues.kubectl import options, printing, targets, words
from queues.kubectl.api import Json
from queues.kubectl.session import Session


@click.command()
@options.targets
@options.output("json", "yaml")
@options.of_session
@options.with_session
def why(session: Session, words: Sequence[str], output: str | None) -> None:
    """Say why a workload waits, until when, and what would help.

    \b
      kubectl queues why job/train
    """
    wanted = targets.parse(words)
    if len(wanted) != 1 or not wanted[0].name:
        raise click.UsageError("Name one workload, such as job/train.")
    workload = targets.find_one(session, wanted[0])
    if output:
        printing.data(workload, output)
    else:
        printing.description(_facts(workload))


def _facts(workload: Json) -> dict[str, str | Sequence[str]]:
    eta, sleep, zero = workload["eta"], workload["sleep"], workload["zero"]
    clusters = (f"{each['name']} ({each['replicas']})" for each in workload["clusters"])
    return {
        "Name": f"{targets.name_of(workload)} in {workload['namespace']}",
        "Queue": f"{workload['queue']}, at priority {workload['priority']}",
        "State": f"{workload['outcome'] or workload['state']} for {words.age(workload['since'])}",
        "Reason": workload["reason"] and f"{workload['reason']}: {workload['message']}",
        "Asleep" if sleep else "At zero": (sleep or zero or {}).get("why_text", ""),
        "After": ", ".join(f"{each['step']} ({each['state']})" for each in workload["after"]),
        "Wants": words.amounts(workload["wants"]),
        "Charged": words.amounts(workload["charged"]),
        "Clusters": ", ".join(clusters).replace(" (0)", ""),
        "Flags": ", ".join(workload["flags"]),
        "Place": words.place(workload),
        "Expected start": [words.start_in_full(eta), eta["basis"]] if eta else "",
        "Time limit": words.clock(workload["time_limit_at"]) if workload["time_limit_at"] else "",
        "What would help": workload["advice"],
    }
