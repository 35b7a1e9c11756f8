"""What a tenant wrote on the workload itself. Karmada copies none of it to the binding."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from queues.core import names
from queues.core.objects import labels as own_labels
from queues.core.objects import steps, stoppability
from queues.core.objects.binding import INT32, Binding, limit_resources
from queues.core.objects.kinds import NATIVE, RERUN_ON_EDIT, Kinds, kind_id
from queues.core.objects.stoppability import Stoppability
from queues.core.sharing import shared
from queues.core.sizing.fields import Lookup
from queues.core.sizing.reading import read_size
from queues.core.sizing.size import Size

MAX_GATES = 32
LONGEST_RUN = 366 * 86400
UNREAD = Stoppability()

_PREEMPTIBLE = {"true": True, "false": False, "remove": True}
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d{1,9}(?:\.\d{1,9})?)\s*([dhms])\s*"


@dataclass(frozen=True, slots=True)
class Template:
    queue: str = ""
    priority: int | None = None
    priority_class: str = ""
    # For label selectors: see `queues.core.objects.labels`.
    label_text: str = ""
    # The reason given, which may be empty. None when it is not held.
    hold: str | None = None
    gates: tuple[str, ...] = ()
    after: tuple[steps.Step, ...] = ()
    expected_runtime: float | None = None
    # Its own count, read only if its binding has no size and Karmada may be unable to count it.
    replicas: int | None = None
    # None if its kind has no size rule, or if `size_error` says which field cannot be read.
    size: Size | None = None
    size_error: str = ""
    # Kept only for the kinds in `RERUN_ON_EDIT`.
    generation: int = 0
    # Its generation, whatever its kind.
    edition: int = 0
    max_runtime: float | None = None
    # Its owner lets us take it off its members, whatever is lost.
    removable: bool = False
    # Its annotation's answer to whether it may be stopped for others. None leaves that to its queue.
    preemptible: bool | None = None
    min_replicas: int | None = None
    stoppability: Stoppability = UNREAD
    # It has our annotation, and with it its suspend field is set. `size` is then that of a workload that runs.
    marked: bool = False
    suspended_by_us: bool = False
    # Its values for `KQ_USAGE_LABELS`.
    usage_labels: tuple[tuple[str, str], ...] = ()
    bad_max_runtime: bool = False
    bad_preemptible: bool = False
    bad_min_replicas: bool = False
    bad_priority: bool = False
    bad_runtime: bool = False
    # Set when the object is gone, or is of a kind that we may not read.
    absent: bool = False
    # Set when it could not be read just now.
    error: str = ""


BLANK = Template()
ABSENT = Template(absent=True)


def read(
    raw: Mapping[str, Any], queue_keys: Sequence[str] = (), usage_labels: Sequence[str] = ()
) -> Template:
    labels, annotations = (raw["metadata"].get(part) or {} for part in ("labels", "annotations"))

    def marked(*keys: str) -> str:
        found = (source.get(key, "").strip() for key in keys for source in (labels, annotations))
        return names.printable(next(filter(None, found), ""))

    priority_text, runtime_text = marked(names.PRIORITY), marked(names.EXPECTED_RUNTIME)
    priority, runtime = _integer(priority_text), read_duration(runtime_text)
    limit_text, preemptible = marked(names.MAX_RUNTIME), marked(names.PREEMPTIBLE).lower()
    limit, fewest_text = read_duration(limit_text), marked(names.MIN_REPLICAS)
    fewest = max(_integer(fewest_text) or 0, 0) or None
    gates = (names.printable(gate.strip()) for gate in annotations.get(names.GATES, "").split(","))
    return Template(
        queue=marked(names.QUEUE, *queue_keys),
        priority=priority,
        priority_class=_priority_class(raw.get("spec")),
        label_text=own_labels.to_text(labels),
        hold=read_hold(raw),
        gates=tuple(dict.fromkeys(filter(None, gates)))[:MAX_GATES],
        after=steps.read(after) if (after := annotations.get(names.AFTER) or labels.get(names.AFTER)) else (),
        expected_runtime=runtime,
        max_runtime=limit,
        removable=preemptible == "remove",
        preemptible=_PREEMPTIBLE.get(preemptible),
        min_replicas=fewest,
        marked=names.SUSPENDED in annotations,
        usage_labels=tuple((key, names.printable(labels[key])) for key in usage_labels if labels.get(key)),
        bad_max_runtime=bool(limit_text) and limit is None,
        bad_preemptible=bool(preemptible) and preemptible not in _PREEMPTIBLE,
        bad_min_replicas=bool(fewest_text) and fewest is None,
        bad_priority=bool(priority_text) and priority is None,
        bad_runtime=bool(runtime_text) and runtime is None,
    )


def with_size(template: Template, raw: Mapping[str, Any], kinds: Kinds, lookup: Lookup) -> Template:
    kind = kind_id(raw["apiVersion"], raw["kind"])
    if kinds.evidence(kind, sized=True) is None and kind not in NATIVE:
        return template
    try:
        size = read_size(raw, kinds.size_rule(kind), lookup)
        limit_resources(part.requests for part in (size.parts if size else ()))
    except ValueError as error:
        return replace(template, size_error=names.printable(error, 500))
    edition = raw["metadata"].get("generation", 0)
    generation = edition if kind in RERUN_ON_EDIT else 0
    if size and size.suspended and template.marked:
        template, size = replace(template, suspended_by_us=True), replace(size, suspended=False)
    return replace(
        template, size=size, generation=generation, edition=edition, stoppability=stoppability.read(raw)
    )


def to_keep(template: Template, binding: Binding) -> Template:
    """An equal template that takes less memory, as its requests are mostly those that its binding has already."""
    if (size := template.size) is None:
        return shared(template)
    known = [part.each for part in binding.parts]
    parts = (
        replace(part, requests=known[known.index(part.requests)]) if part.requests in known else part
        for part in size.parts
    )
    return shared(replace(template, size=shared(replace(size, parts=tuple(parts)))))


def read_hold(raw: Mapping[str, Any]) -> str | None:
    """Why a workload or policy is held by its annotation, or None if it is not."""
    text = (raw["metadata"].get("annotations") or {}).get(names.HOLD)
    if text is None or text.strip().lower() == "false":
        return None
    return "" if text.strip().lower() == "true" else names.printable(text.strip(), 500)


def read_replicas(raw: Mapping[str, Any]) -> int | None:
    count = spec.get("replicas") if isinstance(spec := raw.get("spec"), dict) else None
    return count if type(count) is int and 0 <= count < INT32 else None


def read_duration(text: str) -> float | None:
    """Seconds, from `90`, `45m` or `1h30m`. None if it is not a duration of up to a year."""
    text = f"{text}s" if text.isdigit() else text.lower()
    if not re.fullmatch(f"(?:{_SPAN})+", text, re.ASCII):
        return None
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text))
    return seconds if 0 < seconds <= LONGEST_RUN else None


def _integer(text: str) -> int | None:
    if re.fullmatch(r"[+-]?\d{1,10}", text, re.ASCII) and -INT32 <= int(text) < INT32:
        return int(text)
    return None


def _priority_class(spec: object, depth: int = 6) -> str:
    """Every kind nests its pod template differently, so take the first that is found."""
    if isinstance(spec, dict):
        if isinstance(name := spec.get("priorityClassName"), str):
            return names.printable(name)
        if "containers" in spec:
            return ""
        spec = list(spec.values())
    if not isinstance(spec, list) or not depth:
        return ""
    return next(filter(None, (_priority_class(child, depth - 1) for child in spec)), "")
