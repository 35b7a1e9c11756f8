"""How the plugin fails: a line on standard error, and a status that is not zero."""

from typing import IO, Any

import click


class Failure(click.ClickException):
    def show(self, file: IO[Any] | None = None) -> None:
        say(f"error: {self.message}")


class Unreachable(Failure):
    """The same request may succeed in a moment."""


class NotFound(Failure):
    pass


class TimedOut(Failure):
    # Click takes 2 for bad usage.
    exit_code = 3


def say(line: str) -> None:
    """For all that is not the command's result."""
    click.echo(plain(line), err=True)


def plain(text: object) -> str:
    """Other people's text must not reach the terminal as control characters."""
    return "".join(each if each.isprintable() else " " for each in str(text))
