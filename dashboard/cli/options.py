"""Options that several commands share."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from queues.core.errors import UserError
from queues.karmada.client import ApiError, Client

WEB_PORT = 8000
GATE_PORT = 8443


def add_kubeconfig(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--kubeconfig",
        metavar="FILE",
        default=os.environ.get("KUBECONFIG", ""),
        help="for Karmada's API server (default: KUBECONFIG)",
    )


def port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= 65535):
        raise ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


@contextmanager
def karmada(arguments: Namespace) -> Iterator[Client]:
    """A client for Karmada. An `ApiError` in the block becomes a `UserError`, which is printed as one line."""
    try:
        yield Client(arguments.kubeconfig)
    except ApiError as error:
        raise UserError(f"Karmada refused: {error}" if error.status else str(error)) from error
