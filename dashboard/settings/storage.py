"""Where state lives: in the data folder, unless a database and a broker are named."""

import warnings
from typing import Any
from urllib.parse import urlsplit

import environ

from dashboard.settings.base import KQ
from queues import data_folder
from queues.config import Environment
from queues.core.errors import UserError

_env = Environment()


def _has_scheme(url: str, *schemes: str) -> bool:
    """And is well formed. The errors never repeat a URL, as it may hold a password."""
    try:
        parts = urlsplit(url)
        return parts.scheme in schemes and parts.port != 0 and not parts.fragment
    except ValueError:
        return False


def _database(url: str) -> dict[str, Any]:
    if not url:
        path = data_folder.ensure(KQ.data_dir) / "queues.sqlite3"
        found = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    else:
        with warnings.catch_warnings(action="ignore"):
            known = _has_scheme(url, "postgres", "postgresql", "sqlite")
            found = environ.Env.db_url_config(url) if known else {}
    if not found.get("ENGINE") or not found.get("NAME"):
        raise UserError(
            "KQ_DATABASE_URL is not a database's URL; expected postgresql://USER:PASSWORD@HOST/NAME, "
            "with any of / ? # @ in the password percent-encoded."
        )
    # A server that vanishes, as in a failover, would otherwise hold a query for a quarter of an hour.
    options: dict[str, Any] = {
        "connect_timeout": 5,
        "tcp_user_timeout": 15_000,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
    }
    if "sqlite" in str(found["ENGINE"]):
        # Without these, a writer that began as a reader fails at once instead of waiting its turn.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
        options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas}
    given: Any = found.get("OPTIONS", {})
    return {**found, "OPTIONS": options | given, "CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}


DATABASES = {"default": _database(_env.text("KQ_DATABASE_URL"))}

SECRET_KEY = _env.secret("KQ_SECRET_KEY") or data_folder.secret_key(KQ.data_dir)

BROKER_URL = _env.text("KQ_BROKER_URL")
if BROKER_URL and not _has_scheme(BROKER_URL, "redis", "rediss"):
    raise UserError("KQ_BROKER_URL is not a broker's URL; expected redis://HOST:PORT/0, for Valkey too.")
