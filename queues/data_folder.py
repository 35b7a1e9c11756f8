"""The folder that holds embedded state: the database, the broker's messages, keys and certificates."""

import os
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from queues.core.errors import UserError

# On a full disk SQLite frees its -wal, of about 4 MiB, and fills it again, so single writes pass by chance.
LEAST_FREE_MIB = 8


def ensure(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"KQ_DATA_DIR: cannot use the folder {folder}: {error.strerror}.") from error
    return folder


def write_private(path: Path, content: bytes, *, replace: bool = True) -> None:
    """Write a file that only we can read, whole or not at all. Without `replace`, the first writer wins."""
    try:
        handle, name = tempfile.mkstemp(dir=ensure(path.parent), prefix=".")
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            if replace:
                Path(name).replace(path)
            else:
                with suppress(FileExistsError):
                    path.hardlink_to(name)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"KQ_DATA_DIR: cannot write {path}: {error.strerror}.") from error


def why_unwritable(folder: Path) -> str | None:
    """Checks the free space, and tries a real write to find a spent quota or a read-only mount."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(4096))
        disk = shutil.disk_usage(folder)
    except OSError as error:
        return error.strerror or str(error)
    # Some network file systems report no size at all.
    if disk.total and disk.free < LEAST_FREE_MIB * 2**20:
        return f"the disk has less than {LEAST_FREE_MIB} MiB free"
    return None


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        write_private(path, secrets.token_urlsafe(50).encode(), replace=False)
    return path.read_text()
