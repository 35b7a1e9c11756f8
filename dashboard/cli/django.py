"""Starting Django from a command, without making a database by accident."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import django
from django.core.exceptions import ValidationError
from django.core.management import call_command, execute_from_command_line
from django.db import DatabaseError, connection, connections
from django.db.utils import ConnectionHandler

from dashboard import storage
from queues.core.errors import UserError

ADVICE = "If you have one elsewhere, set KQ_DATA_DIR or KQ_DATABASE_URL as the server has it."
# The options with which Django's `migrate` changes nothing.
ONLY_LOOKING = {"--plan", "--check", "--help", "-h"}


@contextmanager
def database(*, create: bool = False) -> Iterator[None]:
    """Start Django, so that models can be imported. Bad input and database errors become a `UserError`.

    Without `create`, an empty database in memory replaces a missing SQLite file, and nothing is written.
    """
    if not create and storage.why_missing():
        # Loading the settings would otherwise make the data folder and a secret key.
        os.environ["KQ_DATABASE_URL"] = "sqlite:///:memory:"
        os.environ["KQ_SECRET_KEY"] = os.environ.get("KQ_SECRET_KEY") or secrets.token_urlsafe(50)
    django.setup()
    try:
        yield
    except ValidationError as error:
        raise UserError(" ".join(error.messages)) from error
    except DatabaseError as error:
        raise UserError(f"The database cannot be used: {' '.join(str(error).split())}") from error
    finally:
        connection.close()


@contextmanager
def migrated(*, if_missing: Literal["create", "refuse", "pretend"]) -> Iterator[None]:
    """As `database`, with the migrations applied. A database with none of our tables counts as missing."""
    place = storage.place()
    with database(create=if_missing == "create"):
        missing = _is_empty()
        if missing and if_missing == "refuse":
            raise UserError(f"There is no database at {place}. {ADVICE}")
        if missing and if_missing == "pretend":
            _note(f"There is no database at {place}, so this compares with a new installation. {ADVICE}")
            in_memory = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
            connection.close()
            connections["default"] = ConnectionHandler(in_memory)["default"]
        call_command("migrate", verbosity=0, skip_checks=True)
        if missing and if_missing == "create":
            _note(f"Made a new database at {place}. {ADVICE}")
        yield


def pass_on(argv: list[str]) -> None:
    """Run one of Django's own commands. Only `migrate` may make a database."""
    place, missing = storage.place(), storage.why_missing()
    create = argv[1] == "migrate" and ONLY_LOOKING.isdisjoint(argv)
    with database(create=create):
        if missing and not create:
            _note(f"{missing} {ADVICE}")
        is_new = create and _is_empty()
        execute_from_command_line(argv)
        if is_new:
            print(f"Made a new database at {place}.")


def _is_empty() -> bool:
    return "queues_queue" not in connection.introspection.table_names()


def _note(text: str) -> None:
    """On standard error, because scripts read the token or the file on standard output."""
    print(text, file=sys.stderr)
