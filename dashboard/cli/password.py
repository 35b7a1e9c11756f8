import sys
from argparse import Namespace
from getpass import getpass

from dashboard.cli.django import migrated
from dashboard.cli.token import add_arguments
from queues.core.errors import UserError

__all__ = ["add_arguments", "run"]

MAX_LENGTH = 1024


def run(arguments: Namespace) -> None:
    password = _ask() if sys.stdin.isatty() else _read_line()
    if len(password) > MAX_LENGTH:
        raise UserError(f"A password has at most {MAX_LENGTH} characters.")
    with migrated(if_missing="create"):
        from queues.services import accounts

        user = accounts.set_password(arguments.name, password, admin=arguments.admin)
    print(f"Set the password of {user.username}.")


def _ask() -> str:
    try:
        first, again = getpass("New password: "), getpass("The same again: ")
    except EOFError as error:
        raise UserError("No password was given.") from error
    if first != again:
        raise UserError("The two passwords differ, so nothing was changed.")
    return first


def _read_line() -> str:
    try:
        return sys.stdin.buffer.readline(8 * MAX_LENGTH).decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError as error:
        raise UserError("The password is not UTF-8 text.") from error
