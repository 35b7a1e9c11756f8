"""KQ_OIDC_ROLES: which of a provider's groups get which role. The settings import this, so it avoids Django."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from queues.core.errors import UserError

EVERYONE = "*"


class Rule(NamedTuple):
    group: str
    role: str
    queues: frozenset[str]


class Grant(NamedTuple):
    role: str
    queues: frozenset[str] = frozenset()
    limited: bool = False


NOTHING = Grant("viewer", limited=True)


def parse(text: str) -> list[Rule]:
    """Parse text such as `platform=admin; ml-leads=manager:research,vision; ml=viewer:research; *=viewer`."""
    return [_rule(entry.strip()) for entry in re.split(r"[;\n]", text) if entry.strip()]


def _rule(entry: str) -> Rule:
    # Split at the last "=", because a group can be an LDAP name such as cn=ml,ou=teams.
    group, _, given = entry.rpartition("=")
    role, colon, names = (part.strip() for part in given.partition(":"))
    queues = frozenset(names.replace(",", " ").split())
    allowed = ("manager", "viewer") if queues else () if colon else ("admin", "viewer")
    if not group.strip() or role not in allowed:
        raise UserError(
            f"KQ_OIDC_ROLES has {entry!r}; expected GROUP=admin, GROUP=manager:QUEUE,QUEUE, "
            "GROUP=viewer or GROUP=viewer:QUEUE,QUEUE, with ';' between them."
        )
    return Rule(group.strip(), role, queues)


def grant(rules: Iterable[Rule], groups: Collection[str]) -> Grant | None:
    """The highest role of any matching rule, with that role's queues. Limited if every such rule names queues."""
    matched = [rule for rule in rules if rule.group in groups or rule.group == EVERYONE]
    limited = all(rule.queues for rule in matched)
    for role in ("admin", "manager", "viewer"):
        if named := [rule.queues for rule in matched if rule.role == role]:
            return Grant(role, frozenset().union(*named), limited)
    return None
