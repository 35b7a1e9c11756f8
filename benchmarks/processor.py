"""Processor time, from /proc."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    name: str
    ended: bool
    parent: int
    session: int
    # With that of the children that it has waited for.
    seconds: float


def processes() -> Iterator[Process]:
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            name, _, rest = (path / "stat").read_text().partition("(")[2].rpartition(")")
            fields = rest.split()
            seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
            yield Process(name, fields[0] == "Z", int(fields[1]), int(fields[3]), seconds)


def servers() -> float:
    """Of the API server and etcd."""
    ours = (each for each in processes() if each.parent == os.getpid())
    return sum(each.seconds for each in ours if each.name in ("kube-apiserver", "etcd"))
