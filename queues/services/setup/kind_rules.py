"""The section `kinds`: operators' rules. Those that are shipped are not in the file."""

import re
from collections.abc import Iterable
from typing import Any

from queues.models import KindRule
from queues.services.access import Actor
from queues.services.setup.section import Entry, Run, Section, Values, as_switch
from queues.services.workloads import kind_preview, kinds


class Kinds(Section):
    key, noun, example = "kinds", "kind", "kind: Trainer.example.com"
    shape, most, identity = kinds.KindInput, 1000, ("kind",)
    read_only = ("custom", "sized", "shipped")

    def rows(self, actor: Actor) -> Iterable[KindRule]:
        return KindRule.objects.all()

    def blank(self) -> KindRule:
        return KindRule()

    def typed(self, name: str, value: Any) -> Any:
        return _size_rule(value) if name == "size" else super().typed(name, value)

    def prepare(self, run: Run, entries: list[Entry]) -> None:
        for entry, row in self.pair(run.actor, entries):
            if not row or self.difference(entry, row):
                with self.refusing(entry):
                    preview = kind_preview.preview(actor=run.actor, values=self.defaults | entry.values)
                run.tell(f"{self.title(entry.values)}: {each}" for each in preview.warnings)

    def save(self, run: Run, values: Values, row: KindRule | None) -> None:
        kinds.save(actor=run.actor, values=values)

    def delete(self, run: Run, row: KindRule) -> None:
        preview = kind_preview.preview_deletion(actor=run.actor, rule=row)
        run.tell(f"{self.noun} {row.kind}: {each}" for each in preview.warnings)
        kinds.delete(actor=run.actor, kind=row.kind)


def _size_rule(value: Any, key: str = "") -> Any:
    """With its switches and the numbers in its counts typed. As text, the count `2` would be read as a path."""
    if isinstance(value, dict):
        return {name: _size_rule(each, key if key == "count" else name) for name, each in value.items()}
    if isinstance(value, list):
        return [_size_rule(each, key) for each in value]
    if key == "count" and isinstance(value, str) and re.fullmatch(r"[+-]?[0-9]{1,18}(\.0*)?", value):
        return int(value.partition(".")[0])
    return as_switch(value) if key in ("per_node", "optional") else value
