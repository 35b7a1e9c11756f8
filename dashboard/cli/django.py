"""Starting Django from a command."""

from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.exceptions import ValidationError
from django.core.management import call_command, execute_from_command_line
from django.db import DatabaseError, connection

from queues.core.errors import UserError


@contextmanager
def database(*, migrate: bool = False) -> Iterator[None]:
    """Start Django. Models can be imported inside; bad input and a failing database become one line."""
    django.setup()
    try:
        if migrate:
            call_command("migrate", verbosity=0, skip_checks=True)
        yield
    except ValidationError as error:
        raise UserError(" ".join(error.messages)) from error
    except DatabaseError as error:
        raise UserError(f"The database cannot be used: {' '.join(str(error).split())}") from error
    finally:
        connection.close()


def pass_on(argv: list[str]) -> None:
    with database():
        execute_from_command_line(argv)
