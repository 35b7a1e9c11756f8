"""The command `karmada-queues`.

Each command is a module here, with `add_arguments(parser)` and `run(arguments)`. Only the requested one is
imported, and only those that need Django start it: `uninstall` must work when nothing else does.
"""

import argparse
import os
import sys
from importlib import import_module
from importlib.metadata import version

from queues.core.errors import UserError

COMMANDS = {
    "demo": "try it on a sandbox federation with sample tenants",
    "serve": "migrate, then run the web server, the gate, the worker and beat",
    "install": "register the gate with Karmada",
    "uninstall": "remove the gate, and release all that is suspended",
    "token": "print a new API token for an account",
    "password": "set the password that an account signs in to the pages with",
    "apply": "make the queues, or the whole set-up, match a YAML or JSON file",
    "export": "print the queues, or the whole set-up, as YAML or JSON",
    "backup": "copy the SQLite database to a file, while the server runs or not",
    "restore": "replace the SQLite database with a backup, and hold the federation",
    "doctor": "check every link, and say how to mend each",
    "run": "run one of the four processes alone",
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
    try:
        _dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except UserError as error:
        sys.exit(f"karmada-queues: {error}")


def _dispatch(words: list[str]) -> None:
    asked = words[0] if words else ""
    if asked not in COMMANDS and asked not in ("", "help") and not asked.startswith("-"):
        import_module("dashboard.cli.django").pass_on(sys.argv)
        return
    parser = argparse.ArgumentParser(
        prog="karmada-queues",
        description="Job queues for Karmada.",
        epilog="Django's commands, such as migrate and check, work here too.",
    )
    parser.add_argument("--version", action="version", version=version("karmada-queues"))
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        options = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == asked:
            command = import_module(f"dashboard.cli.{name}")
            command.add_arguments(options)
    arguments = parser.parse_args(["--help"] if asked in ("", "help") else words)
    command.run(arguments)
