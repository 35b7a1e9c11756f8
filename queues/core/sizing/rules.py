"""The form of a size rule, which names a kind's pod templates and counts by path. docs/sizes.md explains it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from queues.core import names

MAX_PARTS = 16
MAX_TERMS = 8
MAX_DEPTH = 4
MAX_TERMS_IN_ALL = 32
MAX_PATH = 200

OPERATORS = ("first", "min", "max", "sum", "product")
ROOT = "$."

_PATH = re.compile(r"(\$\.)?[-\w]+(\.[-\w]+)*", re.ASCII)
_NAME = re.compile(r"[-\w.]{1,63}", re.ASCII)


class RuleError(ValueError):
    def __init__(self, place: str, problem: str) -> None:
        self.place = place
        super().__init__(f"{place}: {problem}" if place else problem)


@dataclass(frozen=True, slots=True)
class Operation:
    operator: str
    terms: tuple["Count", ...]


# A number, a path, or an operation on those.
Count = int | str | Operation


@dataclass(frozen=True, slots=True)
class PartRule:
    # The first of these paths that is present is used.
    templates: tuple[str, ...]
    count: Count = 1
    name: str = ""
    # A list or a map with a part for each entry. The other paths then start at the entry.
    each: str = ""
    # Keep only the entry of this name, or leave it out.
    only: str = ""
    skip: str = ""
    # The part is left out if it has no template.
    optional: bool = False


@dataclass(frozen=True, slots=True)
class SizeRule:
    parts: tuple[PartRule, ...]
    per_node: bool = False
    suspend: str = ""
    completions: str = ""


def parse(raw: object) -> SizeRule:
    """From the rule's JSON. Raises `RuleError`, with the place of the first thing that is wrong."""
    given = _object(raw, "", ("parts", "per_node", "suspend", "completions"))
    parts = _listed(given.get("parts"), "parts", MAX_PARTS)
    rule = SizeRule(
        tuple(_part(part, place) for place, part in parts.items()),
        _switch(given.get("per_node", False), "per_node"),
        **{key: _path(given[key], key) for key in ("suspend", "completions") if key in given},
    )
    if rule.completions and (len(rule.parts) > 1 or rule.parts[0].each):
        raise RuleError("completions", "It needs a rule with one part, and no `each`.")
    return rule


def _part(raw: object, place: str) -> PartRule:
    given = _object(raw, place, ("template", "count", "name", "each", "only", "skip", "optional"))
    template, at = given.get("template"), f"{place}.template"
    templates = _listed(template, at, MAX_TERMS) if isinstance(template, list) else {at: template}
    part = PartRule(
        templates=tuple(_path(path, where) for where, path in templates.items()),
        count=_count(given.get("count", 1), f"{place}.count", MAX_DEPTH),
        each=_path(given["each"], f"{place}.each") if "each" in given else "",
        optional=_switch(given.get("optional", False), f"{place}.optional"),
        **{key: _name(given[key], f"{place}.{key}") for key in ("name", "only", "skip") if key in given},
    )
    if (part.only or part.skip) and not part.each:
        raise RuleError(place, "`only` and `skip` choose among the entries of `each`, so give that too.")
    if isinstance(part.count, int) and part.count < 1:
        raise RuleError(f"{place}.count", "A fixed count is at least 1.")
    return part


def _count(raw: object, place: str, depth: int) -> Count:
    if isinstance(raw, str):
        return _path(raw, place)
    if type(raw) is int and abs(raw) < 2**31:
        return raw
    if not isinstance(raw, Mapping) or len(raw) != 1:
        raise RuleError(place, f"Give a whole number, a path, or one of {', '.join(OPERATORS)} with a list.")
    if not depth:
        raise RuleError(place, f"Operations can be nested {MAX_DEPTH} deep at most.")
    [(operator, terms)] = _object(raw, place, OPERATORS).items()
    listed = _listed(terms, f"{place}.{operator}", MAX_TERMS)
    operation = Operation(operator, tuple(_count(term, where, depth - 1) for where, term in listed.items()))
    if _terms(operation) > MAX_TERMS_IN_ALL:
        raise RuleError(place, f"A count has at most {MAX_TERMS_IN_ALL} numbers and paths in all.")
    return operation


def _terms(count: Count) -> int:
    return sum(map(_terms, count.terms)) if isinstance(count, Operation) else 1


def _object(raw: object, place: str, keys: Collection[str]) -> Mapping[str, Any]:
    if not isinstance(raw, Mapping):
        raise RuleError(place, f"Give an object with any of {', '.join(keys)}.")
    for key in raw:
        if key not in keys:
            raise RuleError(place, f"There is no {names.printable(key, 40)!r} here. Use {', '.join(keys)}.")
    return raw


def _listed(raw: object, place: str, most: int) -> dict[str, Any]:
    """The list's entries, by their places."""
    if not isinstance(raw, list) or not 1 <= len(raw) <= most:
        raise RuleError(place, f"Give a list of 1 to {most} entries.")
    return {f"{place}[{index}]": each for index, each in enumerate(raw)}


def _path(raw: object, place: str) -> str:
    if not isinstance(raw, str) or len(raw) > MAX_PATH or not _PATH.fullmatch(raw):
        raise RuleError(place, f"Give a path such as spec.template, of at most {MAX_PATH} characters.")
    return raw


def _name(raw: object, place: str) -> str:
    if not isinstance(raw, str) or not _NAME.fullmatch(raw):
        raise RuleError(place, "Give a name of 1 to 63 letters, digits, '-', '_' or '.'.")
    return raw


def _switch(raw: object, place: str) -> bool:
    if not isinstance(raw, bool):
        raise RuleError(place, "Give true or false.")
    return raw
