"""Copying and replacing an SQLite database safely, and knowing whether another process is using it."""

import fcntl
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from queues.core.errors import UserError

# SQLite keeps recent or unfinished transactions in files named as the database, plus these.
SIDE_FILES = ("-wal", "-shm", "-journal")


def mark_in_use(database: Path) -> None:
    """Keep `exclusive` from succeeding until this process ends. Waits while a restore is under way.

    The lock is on the folder, since an idle web process may not have the database open.
    """
    with suppress(OSError):
        fcntl.flock(os.open(database.parent, os.O_RDONLY), fcntl.LOCK_SH)


@contextmanager
def exclusive(database: Path) -> Iterator[None]:
    """Refuse if one of our processes runs, or if any program has the database open."""
    with ExitStack() as stack:
        folder = os.open(database.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        file = stack.enter_context(database.open("r+b")) if database.exists() else None
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if file:
                # In WAL mode, every open connection holds a lock on a part of this file.
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            raise UserError(
                f"{database} is in use, so nothing was changed. Stop Karmada Queues, and any other "
                "program that has the file open."
            ) from error
        yield


def copy(source: Path, target: Path, *, live: bool) -> None:
    """Write a consistent copy of one of our databases, as a single file that only its owner can read."""
    # Opened in any other way, a backup would get side files, and could not be read in a read-only folder.
    at_rest = "mode=ro" if _side_files(source) else "immutable=1"
    target.touch(mode=0o600)
    with (
        closing(sqlite3.connect(f"{source.as_uri()}?{'mode=rw' if live else at_rest}", uri=True)) as reader,
        closing(sqlite3.connect(target)) as writer,
    ):
        try:
            _require_ours(reader, source)
            reader.backup(writer)
            writer.execute("PRAGMA journal_mode=DELETE")
            (verdict,) = writer.execute("PRAGMA integrity_check(1)").fetchone()
        except sqlite3.Error as error:
            raise UserError(f"{source} could not be copied: {error}.") from error
    if verdict != "ok":
        raise UserError(f"{source} is damaged: {' '.join(verdict.split())}")


def replace(database: Path, new: Path) -> Path | None:
    """Put `new` in the database's place. Returns the folder that keeps the old files, if there were any."""
    side_files, kept = _side_files(database), None
    if old := [path for path in (database, *side_files) if path.exists()]:
        prefix = f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S}-"
        kept = Path(tempfile.mkdtemp(prefix=prefix, dir=database.parent))
        # Linked before anything is removed, so that a crash at any step leaves a complete set.
        for path in old:
            (kept / path.name).hardlink_to(path)
    # SQLite would replay an old -wal into the new database.
    for path in side_files:
        path.unlink()
    new.replace(database)
    return kept


def _side_files(database: Path) -> list[Path]:
    return [path for suffix in SIDE_FILES if (path := Path(f"{database}{suffix}")).exists()]


def _require_ours(reader: sqlite3.Connection, source: Path) -> None:
    try:
        tables = {name for (name,) in reader.execute("SELECT name FROM sqlite_master")}
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
            raise
        tables = set()
    if not tables >= {"django_migrations", "queues_queue", "queues_federation"}:
        raise UserError(f"{source} is not a database of Karmada Queues.")
