"""The changes that we make to bindings, as data. `queues.karmada.patching` sends them."""

from collections.abc import Mapping
from datetime import UTC, datetime
from types import MappingProxyType
from typing import NamedTuple

from queues.core import names


class Patch(NamedTuple):
    """A field that is None is left as it is. An annotation that is None is removed."""

    suspended: bool | None = None
    annotations: Mapping[str, str | None] = MappingProxyType({})


RELEASE = Patch(suspended=False)
PARK = Patch(suspended=True)


def released_to(patch: Patch, queue: str, at: float) -> Patch:
    """The same release, marked with the queue that it is charged to."""
    return patch._replace(
        annotations={**patch.annotations, names.QUEUE: queue, names.RELEASED_AT: _stamp(at)}
    )


def cancellation(at: float) -> Patch:
    """Changes the binding's version, so that a release that is still on its way can no longer land."""
    return Patch(annotations={names.CANCELLED_AT: _stamp(at)})


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
