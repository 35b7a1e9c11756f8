import json
from argparse import ArgumentParser, Namespace

import yaml

from dashboard.cli.django import migrated


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("yaml", "json"), default="yaml", help="yaml unless given")


def run(arguments: Namespace) -> None:
    with migrated(if_missing="refuse"):
        from queues.services.access import COMMAND_LINE
        from queues.services.queues import declarative

        document = declarative.export(COMMAND_LINE)
    if arguments.format == "json":
        print(json.dumps(document, indent=2))
    else:
        print(yaml.safe_dump(document, sort_keys=False), end="")
