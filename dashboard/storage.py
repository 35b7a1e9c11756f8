"""Which database the environment names. Unlike Django's settings, this module creates no files."""

import os
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from queues import config
from queues.core.errors import UserError


def has_scheme(url: str, *schemes: str) -> bool:
    """Whether the URL is well formed and has one of these schemes. Never log it: it may hold a password."""
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and parts.port != 0 and not parts.fragment
    except ValueError:
        return False


def database() -> dict[str, Any]:
    """An entry for Django's DATABASES."""
    if not (url := config.Environment().text("KQ_DATABASE_URL")):
        found = {"ENGINE": "django.db.backends.sqlite3", "NAME": config.load().data_dir / "queues.sqlite3"}
    else:
        with warnings.catch_warnings(action="ignore"):
            known = has_scheme(url, "postgres", "postgresql", "sqlite")
            found = environ.Env.db_url_config(url) if known else {}
    if not found.get("ENGINE") or not found.get("NAME"):
        raise UserError(
            "KQ_DATABASE_URL is not a database's URL; expected postgresql://USER:PASSWORD@HOST/NAME, "
            "with any of / ? # @ in the password percent-encoded."
        )
    # Without these timeouts, a query to a server that vanished in a failover hangs for about 15 minutes.
    options: dict[str, Any] = {
        "connect_timeout": 5,
        "tcp_user_timeout": 15_000,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
    }
    if "sqlite" in str(found["ENGINE"]):
        # WAL lets reads run beside a write. IMMEDIATE makes a transaction wait for the write lock at its
        # start; otherwise one that reads first fails at once if another process is writing.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
        options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas}
    given: Any = found.get("OPTIONS", {})
    return {**found, "OPTIONS": options | given, "CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}


def sqlite_file() -> Path | None:
    """Where the database is or would be, with links followed. None for PostgreSQL."""
    found = database()
    on_disk = "sqlite" in found["ENGINE"] and found["NAME"] != ":memory:"
    return Path(os.path.realpath(found["NAME"])) if on_disk else None


def place() -> str:
    """Where the database is, for messages. It includes no password."""
    found = database()
    port = f":{found['PORT']}" if found.get("PORT") else ""
    return str(sqlite_file() or f"postgresql://{found.get('HOST', '')}{port}/{found['NAME']}")


def why_missing() -> str | None:
    """What to tell the user if the SQLite file does not exist. Connecting to it would create it."""
    path = sqlite_file()
    try:
        return f"There is no database at {path}." if path and not path.exists() else None
    except OSError as error:
        raise UserError(f"The database {path} cannot be read: {error.strerror}.") from error
