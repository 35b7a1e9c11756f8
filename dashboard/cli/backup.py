import os
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dashboard import sqlite_files, storage
from dashboard.cli.django import ADVICE
from queues.core.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="the copy to write; it must not exist yet")


def run(arguments: Namespace) -> None:
    database, target = storage.sqlite_file(), arguments.file.absolute()
    if database is None:
        raise UserError("backup is for SQLite, and KQ_DATABASE_URL names PostgreSQL. Use pg_dump.")
    if missing := storage.why_missing():
        raise UserError(f"{missing} {ADVICE}")
    if os.path.lexists(target):
        raise UserError(f"{target} exists already. Give a new name.")
    try:
        # The copy gets its name only when it is complete.
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as folder:
            sqlite_files.copy(database, copy := Path(folder) / "copy", live=True)
            copy.rename(target)
    except OSError as error:
        raise UserError(f"{target} cannot be written: {error.strerror}.") from error
    print(f"Copied {database} to {target}.")
