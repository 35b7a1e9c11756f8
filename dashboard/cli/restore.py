import os
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from urllib.parse import quote

from dashboard import sqlite_files, storage
from dashboard.cli.django import migrated
from queues import data_folder
from queues.core.errors import UserError
from queues.core.names import printable

REASON = "restored from a backup. Check the queues, holds and accounts, then resume the federation"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Stop the server first. The database that is replaced is kept, and the federation is left held."
    )
    parser.add_argument("file", metavar="FILE", type=Path, help="a copy that `backup` wrote")


def run(arguments: Namespace) -> None:
    database, source = storage.sqlite_file(), arguments.file
    if database is None:
        raise UserError(
            "restore is for SQLite, and KQ_DATABASE_URL names PostgreSQL. Stop the workers, and use pg_restore."
        )
    try:
        if not source.is_file():
            raise UserError(f"There is no file {source}.")
        if database.exists() and source.samefile(database):
            raise UserError(f"{source} is the database itself. Name a backup.")
        kept = _restore(source.resolve(), database)
    except OSError as error:
        raise UserError(f"Nothing was restored: {error.filename or database}: {error.strerror}.") from error
    print(f"Restored {database} from {source}.")
    if kept:
        print(f"The database that was there is kept in {kept}.")
    print(
        "The federation is held. Start the server, check the queues, holds and accounts for changes made "
        "since the backup, then resume the federation on the overview page."
    )


def _restore(source: Path, database: Path) -> Path | None:
    """Prepare a copy beside the database and swap it in last, so that a failure changes nothing."""
    folder = data_folder.ensure(database.parent)
    with (
        sqlite_files.exclusive(database),
        tempfile.TemporaryDirectory(prefix=".restore-", dir=folder) as scratch,
    ):
        sqlite_files.copy(source, copy := Path(scratch) / "copy", live=False)
        os.environ["KQ_DATABASE_URL"] = f"sqlite:///{quote(str(copy))}"
        with migrated(if_missing="refuse"):
            _hold_federation()
        if os.geteuid() == 0:
            # Under sudo, the server's own account must still be able to open the result.
            owner = (database if database.exists() else folder).stat()
            os.chown(copy, owner.st_uid, owner.st_gid)
        return sqlite_files.replace(database, copy)


def _hold_federation() -> None:
    from django.db import connection

    from queues.models import Hold
    from queues.services import holds
    from queues.services.access import COMMAND_LINE

    why = REASON
    if earlier := Hold.objects.filter(scope=Hold.Scope.FEDERATION).first():
        why = printable(f"{REASON}. In the backup it was held {earlier.wording}", 500)
        holds.resume(actor=COMMAND_LINE, scope=Hold.Scope.FEDERATION)
    holds.hold(actor=COMMAND_LINE, scope=Hold.Scope.FEDERATION, why=why)
    # Moves the hold from the -wal into the file itself. Closing would too, but without reporting a failure.
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
