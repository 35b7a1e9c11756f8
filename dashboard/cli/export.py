import json
from argparse import ArgumentParser, Namespace
from typing import Any

import yaml

from dashboard.cli import remote
from dashboard.cli.django import database, migrated


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("yaml", "json"), type=str.lower, help="yaml unless given")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--all", action="store_true", help="every section, and not only the queues")
    what.add_argument("--schema", action="store_true", help="the file's JSON Schema, for editors")
    parser.epilog = remote.HELP


def run(arguments: Namespace) -> None:
    document = _schema() if arguments.schema else _setup(everything=arguments.all)
    if (arguments.format or ("json" if arguments.schema else "yaml")) == "json":
        print(json.dumps(document, indent=2))
    else:
        print(yaml.safe_dump(document, sort_keys=False), end="")


def _setup(*, everything: bool) -> Any:
    if server := remote.configured():
        return server.ask("GET", "setup/", {"all": everything})
    with migrated(if_missing="refuse"):
        from queues.services.access import COMMAND_LINE
        from queues.services.queues import declarative

        return declarative.export(COMMAND_LINE, everything=everything)


def _schema() -> Any:
    if server := remote.configured():
        return server.ask("GET", "setup/schema/")
    with database():
        from queues.services.setup import schema

        return schema.json_schema()
