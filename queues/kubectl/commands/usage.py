"""`usage`: hours and cost over a period."""

from functools import partial

import click

from queues.kubectl import completion, options, printing, words
from queues.kubectl.api import Json
from queues.kubectl.errors import say
from queues.kubectl.printing import Columns, Table
from queues.kubectl.session import Session

_UNITS = {"memory": "MEMORY-GIB", "ephemeral-storage": "STORAGE-GIB"}


@click.command()
@click.option(
    "--from", "start", metavar="WHEN", help="Such as 2030-01 or 2030-01-31. The default is this month."
)
@click.option("--to", "end", metavar="WHEN", help="Not included.")
@click.option("--tz", metavar="ZONE", help="Where days begin, such as Europe/Berlin. The default is UTC.")
@click.option("--group-by", help="Any of queue, namespace, pool, workload, hour, day, month and label:KEY.")
@click.option("--queue", help="Only this queue, and those below it.", shell_complete=completion.queues)
@click.option("--pool", help="Only this pool.")
@click.option("-l", "--selector", "labels", help="KEY=VALUE, for a label that the server records usage by.")
@options.all_namespaces
@options.output("json", "yaml", "wide")
@options.no_headers
@options.of_session
@options.with_session
def usage(
    session: Session,
    /,
    start: str | None,
    end: str | None,
    all_namespaces: bool,
    output: str | None,
    no_headers: bool,
    **filters: str | None,
) -> None:
    """Report the hours that were used, and their cost.

    \b
      kubectl queues usage -A --from 2030-01 --to 2030-04 --group-by queue,month
    """
    namespace = "" if all_namespaces else session.namespace
    query = {"from": start, "to": end, "namespace": namespace, "subtotals": "false", **filters}
    report = session.api.every("usage/", **query)
    if output in printing.DATA_FORMATS:
        printing.data(report, output)
        return
    rows, where = report["results"], f" in the namespace {namespace}" if namespace else ""
    period = f"from {report['from'][:16]} to {report['to'][:16]} ({report['tz']})".replace("T00:00", "")
    if not rows:
        say(f"No usage{where} {period}.")
        return
    total = [report["total"] | {report["group_by"][0]: "TOTAL"}] if len(rows) > 1 and not no_headers else []
    Table(_columns(report, wide=output == "wide"), headers=not no_headers).print(rows + total)
    if not no_headers:
        say(f"Usage{where} {period}.")
    if report["total"]["cost"] is not None and (
        unpriced := report["total"]["unpriced_hours"].keys() - {"pods"}
    ):
        say(f"The cost leaves out hours of {', '.join(sorted(unpriced))} that had no price.")


def _columns(report: Json, *, wide: bool) -> Columns:
    def hours(resource: str, row: Json) -> str:
        return f"{row['hours'].get(resource, 0):.1f}"

    keys = {key.upper(): partial(lambda key, row: row.get(key), key) for key in report["group_by"]}
    used = [name for name in report["total"]["hours"] if wide or name != "pods"]
    more: Columns = {
        "BORROWED-HOURS": lambda row: words.amounts(
            {k: f"{v:.1f}" for k, v in row["borrowed_hours"].items()}
        ),
        "RELEASED": lambda row: row["jobs"].get("released", 0),
        "FAILED": lambda row: row["jobs"].get("failed", 0),
        "MEDIAN-WAIT": lambda row: "" if (wait := row["median_wait_seconds"]) is None else words.span(wait),
    }
    return {
        **keys,
        **{f"{_UNITS.get(name, name.upper())}-HOURS": partial(hours, name) for name in used},
        "COST": lambda row: row["cost"],
        **(more if wide else {}),
    }
