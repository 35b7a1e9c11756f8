"""What applying a file did. It needs no Django, as the command line also reads it from the API."""

import json
from typing import Any, NamedTuple

from queues.core.names import printable


class Change(NamedTuple):
    """`fields` has the values before and after, where they differ. What is new starts from the defaults."""

    # create, change or delete.
    action: str
    # A queue's name, or words such as `pool h100` and `the federation`, which no queue can be named.
    name: str
    fields: dict[str, tuple[Any, Any]]


def shown(value: object) -> str:
    if value and isinstance(value, str):
        return printable(value, len(value))
    return json.dumps(None if value == "" else value).replace('"', "")
