"""Kubernetes label selectors, from an object's spec or from the text that `kubectl -l` takes."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

_KEY = r"((?:[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)"
_VALUE = r"(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?"
_PRESENCE = re.compile(rf"(!?)\s*{_KEY}", re.ASCII)
_EQUALITY = re.compile(rf"{_KEY}\s*(==?|!=)\s*({_VALUE})", re.ASCII)
_MEMBERSHIP = re.compile(rf"{_KEY}\s+(in|notin)\s*\(\s*({_VALUE}(?:\s*,\s*{_VALUE})*)\s*\)", re.ASCII)


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def allows(self, found: Collection[str]) -> bool:
        """`found` holds the key's values: none or one for a label, several for a cluster's zones."""
        listed = any(value in self.values for value in found)
        answers = {"In": listed, "NotIn": not listed, "Exists": bool(found), "DoesNotExist": not found}
        return answers.get(self.operator, False)


@dataclass(frozen=True, slots=True)
class Selector:
    """With no requirements, it matches everything."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(r.allows([labels[r.key]] if r.key in labels else []) for r in self.requirements)

    def expressions(self) -> list[dict[str, Any]]:
        return [
            {"key": r.key, "operator": r.operator, **({"values": list(r.values)} if r.values else {})}
            for r in self.requirements
        ]


def read(raw: Mapping[str, Any] | None) -> Selector:
    raw = raw or {}
    labels = [Requirement(key, "In", (str(value),)) for key, value in (raw.get("matchLabels") or {}).items()]
    expressions = [
        Requirement(str(each["key"]), str(each["operator"]), tuple(map(str, each.get("values") or ())))
        for each in raw.get("matchExpressions") or ()
    ]
    return Selector((*labels, *expressions))


def parse(text: str) -> Selector:
    terms = (term.strip() for term in re.split(r",(?![^(]*\))", text))
    return Selector(tuple(_requirement(term) for term in terms if term))


def _requirement(term: str) -> Requirement:
    if match := _PRESENCE.fullmatch(term):
        return Requirement(match[2], "DoesNotExist" if match[1] else "Exists")
    if match := _EQUALITY.fullmatch(term):
        return Requirement(match[1], "NotIn" if match[2] == "!=" else "In", (match[3],))
    if match := _MEMBERSHIP.fullmatch(term):
        values = tuple(value.strip() for value in match[3].split(","))
        return Requirement(match[1], "In" if match[2] == "in" else "NotIn", values)
    raise ValueError(f"{term!r} is not a label selector, such as team=ml, !legacy or tier in (a, b)")
