"""Keeping one object for values that are equal. Thousands of workloads are like one another in most respects."""

from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from typing import Any, TypeVar

T = TypeVar("T", bound=Hashable)


def shared(value: T) -> T:
    """The instance that is already in use for this value, if one was seen lately."""
    found: T = _recent(type(value))(value)
    return found


@cache
def _recent(_: type) -> Callable[[Any], Any]:
    """One cache for each type, so that a type whose values all differ does not push out the others."""
    return lru_cache(maxsize=1024)(lambda value: value)
