"""`get`: queues, pools and workloads, once or as they change."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import quote

import click

from queues.kubectl import columns, completion, options, polling, printing, targets
from queues.kubectl.api import Json
from queues.kubectl.errors import NotFound, plain, say
from queues.kubectl.printing import DATA_FORMATS, Columns, Table
from queues.kubectl.session import Session
from queues.kubectl.targets import POOLS, Target

STATES = "pending, released, running, zero or finished"


class Listing(NamedTuple):
    read: Callable[[Target], list[Json]]
    name_of: Callable[[Json], str]
    columns: Columns
    wide: Columns
    # Where it looked, to end the sentence "No ... found".
    where: str = ""
    arrange: Callable[[list[Json]], list[Json]] = list


@click.command()
@click.argument(
    "words", nargs=-1, required=True, metavar="TYPE [NAME...]", shell_complete=completion.gettable
)
@options.all_namespaces
@options.selector
@click.option("--queue", help="Only the workloads of this queue.", shell_complete=completion.queues)
@click.option("--state", help=f"Only the workloads that are {STATES}. It takes several, with commas.")
@click.option(
    "--sort-by", metavar="FIELD", help="Such as name, created or -priority. By default, the line is first."
)
@click.option("-w", "--watch", is_flag=True, help="Go on printing what changes.")
@options.output("json", "yaml", "wide", "name")
@options.no_headers
@click.option("--show-labels", is_flag=True, help="Add the workloads' labels as a last column.")
@options.of_session
@options.with_session
def get(
    session: Session,
    /,
    words: Sequence[str],
    all_namespaces: bool,
    watch: bool,
    output: str | None,
    no_headers: bool,
    show_labels: bool,
    **filters: str | None,
) -> None:
    """List queues, pools or workloads.

    \b
      kubectl queues get queues
      kubectl queues get workloads -A --state pending
      kubectl queues get jobs -l team=ml -w
      kubectl queues get job/train -o yaml
    """
    wanted = targets.parse(words, lone_name=False)
    if not any(target.kind in (*targets.QUEUES, *POOLS) for target in wanted):
        listing = _workloads(session, all_namespaces, filters)
    elif any(filters.values()) or show_labels:
        raise click.UsageError("Only workloads have labels, or can be filtered and sorted.")
    else:
        listing = _settings(session, wanted)
    shown = {**listing.columns, **(listing.wide if output == "wide" else {})}
    table = Table(shown | (dict(columns.LABELS) if show_labels else {}), headers=not no_headers)
    found = {target: listing.read(target) for target in wanted}
    rows = listing.arrange(_merged(listing, found))
    if watch:
        _watch(listing, wanted, rows, table, output)
    absent = [target for target in wanted if target.name and not found[target]]
    if output not in DATA_FORMATS:
        _print(listing, rows, table, output)
    elif len(wanted) == len(rows) == 1 and wanted[0].name:
        printing.data(rows[0], output)
    elif rows or not absent:
        results = _merged(listing, found)
        printing.data({"count": len(results), "next": None, "previous": None, "results": results}, output)
    if absent:
        raise NotFound(f"{', '.join(map(str, absent))} not found{listing.where}")
    if not rows and output not in (*DATA_FORMATS, "name"):
        say(f"No {' or '.join(map(str, wanted))} found{listing.where}.")


def _workloads(session: Session, all_namespaces: bool, filters: dict[str, str | None]) -> Listing:
    sort_by = (filters.pop("sort_by") or "").replace(".", "")
    ordering = sort_by or "position"
    seen: set[Target] = set()

    def read(target: Target) -> list[Json]:
        found = targets.find(session, target, all_namespaces=all_namespaces, ordering=ordering, **filters)
        if not (found or target.name or target in seen):
            targets.refuse_unknown_kind(target, (targets.QUEUES[0], POOLS[0]))
        seen.add(target)
        return found

    shown = {**(columns.NAMESPACE if all_namespaces else {}), **columns.WORKLOADS}
    where = "" if all_namespaces else f" in the namespace {session.namespace}"
    return Listing(
        read, targets.name_of, shown, columns.WORKLOADS_WIDE, where, list if sort_by else columns.by_state
    )


def _settings(session: Session, wanted: list[Target]) -> Listing:
    """Queues or pools, which are in no namespace."""
    spellings = POOLS if wanted[0].kind in POOLS else targets.QUEUES
    if any(target.kind not in spellings for target in wanted):
        raise click.UsageError("Ask for queues, pools and workloads one at a time.")
    plural, singular = spellings[:2]

    def read(target: Target) -> list[Json]:
        if not target.name:
            return list(session.api.every(f"{plural}/")["results"])
        try:
            return [session.api.get(f"{plural}/{quote(target.name, safe='')}/")]
        except NotFound:
            return []

    def name_of(row: Json) -> str:
        return f"{singular}/{row['name']}"

    if spellings is POOLS:
        return Listing(read, name_of, columns.POOLS, columns.POOLS_WIDE)
    return Listing(read, name_of, columns.QUEUES, columns.QUEUES_WIDE, arrange=columns.as_tree)


def _identity(listing: Listing, row: Json) -> tuple[object, ...]:
    return row.get("namespace"), listing.name_of(row), row.get("uid")


def _merged(listing: Listing, found: dict[Target, list[Json]]) -> list[Json]:
    return list({_identity(listing, row): row for rows in found.values() for row in rows}.values())


def _print(listing: Listing, rows: list[Json], table: Table, output: str | None) -> None:
    if output in (None, "wide"):
        table.print(rows)
        return
    for row in rows:
        if output == "name":
            click.echo(plain(listing.name_of(row)))
            continue
        if output == "yaml":
            click.echo("---")
        printing.data({name: value for name, value in row.items() if name != "branch"}, str(output))


def _watch(
    listing: Listing, wanted: list[Target], rows: list[Json], table: Table, output: str | None
) -> None:
    """Until interrupted. What has gone is printed once more, as deleted."""

    def read() -> list[Json]:
        return listing.arrange(_merged(listing, {target: listing.read(target) for target in wanted}))

    def news(row: Json) -> list[str]:
        return [cell for heading, cell in table.cells(row).items() if heading not in columns.TICKING]

    _print(listing, rows, table, output)
    before = {_identity(listing, row): row for row in rows}
    for now in polling.replies(read):
        after = {_identity(listing, row): row for row in now}
        gone = [row | columns.DELETED for key, row in before.items() if key not in after]
        changed = [row for key, row in after.items() if key not in before or news(row) != news(before[key])]
        _print(listing, gone + changed, table, output)
        before = after
