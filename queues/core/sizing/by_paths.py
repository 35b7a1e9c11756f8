"""Applying a size rule to an object."""

import math
from collections.abc import Callable, Iterator

from queues.core import names
from queues.core.sizing.fields import MAX_COUNT, Field
from queues.core.sizing.pods import read_template
from queues.core.sizing.rules import ROOT, Count, PartRule, SizeRule
from queues.core.sizing.size import Part, Size

_COMBINE: dict[str, Callable[[list[int]], int]] = {
    "first": lambda numbers: numbers[0],
    "min": min,
    "max": max,
    "sum": sum,
    "product": math.prod,
}


def read(rule: SizeRule, root: Field) -> Size:
    parts = tuple(part for each in rule.parts for part in _parts(each, root))
    if not parts:
        first = rule.parts[0]
        _find(first.each or first.templates[0], root, root).fail("there is no pod template here")
    completions = _find(rule.completions, root, root) if rule.completions else None
    return Size(
        parts,
        per_node=rule.per_node,
        suspended=bool(rule.suspend) and _find(rule.suspend, root, root).flag(),
        completions=completions.number() if completions else None,
    )


def _find(path: str, entry: Field, root: Field) -> Field:
    return root.at(path.removeprefix(ROOT)) if path.startswith(ROOT) else entry.at(path)


def _parts(rule: PartRule, root: Field) -> Iterator[Part]:
    for name, entry in _entries(rule, root):
        # Kubeflow accepts `worker` for `Worker`.
        if (rule.only and name.lower() != rule.only.lower()) or name.lower() == rule.skip.lower():
            continue
        found = [_find(path, entry, root) for path in rule.templates]
        template = next(filter(None, found), found[-1])
        if not template and rule.optional:
            continue
        requests = read_template(template).requests()
        count = _count(rule.count, entry, root)
        if isinstance(count, Field):
            count.fail("it is missing")
        if count > MAX_COUNT:
            template.fail(f"it would have more than {MAX_COUNT} pods")
        yield Part(name, max(count, 0), requests)


def _entries(rule: PartRule, root: Field) -> list[tuple[str, Field]]:
    if not rule.each:
        return [(rule.name or "pods", root)]
    group = _find(rule.each, root, root)
    if not rule.optional:
        group.required()
    if isinstance(group.value, list):
        numbered = enumerate(group.elements())
        return [(each.key("name").name(f"{rule.name or 'part'}-{index}"), each) for index, each in numbered]
    return [(names.printable(name, 63) or "pods", each) for name, each in group.entries().items()]


def _count(count: Count, entry: Field, root: Field) -> int | Field:
    """The number, or else the field whose absence leaves it unknown."""
    if isinstance(count, int):
        return count
    if isinstance(count, str):
        found = _find(count, entry, root)
        return found.number() if found else found
    terms = [_count(term, entry, root) for term in count.terms]
    numbers = [term for term in terms if isinstance(term, int)]
    missing = [term for term in terms if isinstance(term, Field)]
    if not numbers or (missing and count.operator in ("sum", "product")):
        return missing[0]
    return _COMBINE[count.operator](numbers)
