"""Vectors of resources. A missing resource is zero in an amount, and unlimited in a capacity."""

import sys
from collections.abc import Iterable, Mapping
from types import MappingProxyType

from queues.core.quota import quantities

Resources = Mapping[str, int]

NOTHING: Resources = MappingProxyType({})


def total(amounts: Iterable[Resources]) -> Resources:
    result: dict[str, int] = {}
    for amount in amounts:
        add_into(result, amount)
    return result


def add_into(running: dict[str, int], amount: Resources, times: int = 1) -> None:
    for name, value in amount.items():
        if value := running.get(name, 0) + value * times:
            running[name] = value
        else:
            running.pop(name, None)


def scaled(amount: Resources, times: int) -> Resources:
    if times == 1:
        return amount
    return {name: value * times for name, value in amount.items()} if times else NOTHING


def excess(amount: Resources, other: Resources) -> Resources:
    """How far `amount` is above `other`, never below zero."""
    if not other:
        return amount
    return {name: over for name, value in amount.items() if (over := value - other.get(name, 0)) > 0}


def larger(one: Resources, other: Resources) -> Resources:
    if not one or one == other:
        return other
    if not other:
        return one
    return {name: max(one.get(name, 0), other.get(name, 0)) for name in {**one, **other}}


def least(rooms: Iterable[Resources]) -> Resources:
    """The room that is within all of these."""
    found: dict[str, int] = {}
    for room in rooms:
        for name, value in room.items():
            if name not in found or value < found[name]:
                found[name] = value
    return found


def left(capacity: Resources, taken: Resources) -> Resources:
    """What remains of a capacity: negative where it is passed, and still unlimited where it was."""
    return {name: limit - taken.get(name, 0) for name, limit in capacity.items()}


def fits(wants: Resources, room: Resources) -> bool:
    """Only what is wanted is checked, so being over on GPUs does not stop CPU-only work."""
    for name, free in room.items():  # noqa: SIM110  (A generator takes twice as long, and this is the inner loop.)
        if name in wants and wants[name] > free:
            return False
    return True


def short_of(wants: Resources, room: Resources) -> list[str]:
    return [name for name in in_order(wants) if name in room and wants[name] > room[name]]


def in_order(names: Iterable[str]) -> list[str]:
    """CPU and memory first and pods last, as people list them. Each is followed by its pools."""
    ranks = {"cpu": 0, "memory": 1, "pods": 3}
    return sorted(
        names, key=lambda name: (ranks.get(quantities.resource_of(name), 2), name.split(quantities.AT))
    )


def interned(amount: Resources) -> Resources:
    """For an amount that was parsed and is to be kept. Its names take more memory than its figures."""
    return {sys.intern(name): value for name, value in amount.items()} or NOTHING


def read(raw: Mapping[str, object]) -> Resources:
    """A ResourceList from the API server."""
    return {name: value for name, value in read_capacity(raw).items() if value}


def read_capacity(raw: Mapping[str, object]) -> Resources:
    """The same, keeping zeros: a capacity of zero is a limit."""
    return {name: quantities.parse(name, str(text)) for name, text in raw.items()}


def to_text(amount: Resources) -> dict[str, str]:
    return {name: quantities.to_text(name, amount[name]) for name in in_order(amount)}
