"""A capacity as people write it. A misspelt resource would be silently unlimited, so names are strict."""

import re
from collections.abc import Mapping

from queues.core.quota import quantities
from queues.core.quota.quantities import QuantityError
from queues.core.quota.resources import Resources

MAX_RESOURCES = 64

STANDARD = ("cpu", "memory", "ephemeral-storage", "pods")
GPUS = ("nvidia.com/gpu", "amd.com/gpu")
MEANT = {
    **dict.fromkeys(("cpus", "core", "cores", "vcpu", "vcpus"), "cpu"),
    **dict.fromkeys(("mem", "ram"), "memory"),
    **dict.fromkeys(("pod", "replicas", "count/pods"), "pods"),
    **dict.fromkeys(("storage", "disk", "ephemeral_storage", "ephemeralstorage"), "ephemeral-storage"),
    **dict.fromkeys(("gpu", "gpus", "nvidia/gpu", "nvidia.com/gpus", "nvidia.io/gpu"), "nvidia.com/gpu"),
}

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_EXTENDED = re.compile(rf"{_LABEL}(\.{_LABEL})+/[A-Za-z0-9]([-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII)
_HUGE_PAGES = re.compile(r"hugepages-\d{1,4}[KMG]i", re.ASCII)


class CapacityError(ValueError):
    """`problems` has one sentence for each bad entry."""

    def __init__(self, *problems: str) -> None:
        super().__init__(" ".join(problems))
        self.problems = list(problems)


def read(raw: object) -> Resources:
    """Amounts from a mapping such as `{"cpu": "10", "memory": "32Gi"}`."""
    if not isinstance(raw, Mapping):
        raise CapacityError('Give resources and quantities, such as {"cpu": "10", "memory": "32Gi"}.')
    return _read_pairs(list(raw.items()))


def read_text(text: str) -> Resources:
    """Amounts from a form: `cpu: 10` or `cpu=10`, one to a line or separated by commas."""
    pairs: list[tuple[object, object]] = []
    # A comma before a digit is part of a number, which gets its own advice.
    for entry in filter(None, (part.strip(" \t\r{}") for part in re.split(r"[\n;]|,(?!\d)", text))):
        parts = re.split(r"[:=]" if re.search(r"[:=]", entry) else r"\s", entry, maxsplit=1)
        if len(parts) != 2:
            raise CapacityError(f"{entry[:80]!r} needs a resource and a quantity, such as cpu: 10.")
        name, value = (part.strip().strip("\"'") for part in parts)
        pairs.append((name, value))
    return _read_pairs(pairs)


def _read_pairs(pairs: list[tuple[object, object]]) -> Resources:
    if len(pairs) > MAX_RESOURCES:
        raise CapacityError(f"A capacity names at most {MAX_RESOURCES} resources.")
    amounts: dict[str, int] = {}
    problems = []
    for given, value in pairs:
        try:
            name = _resource_name(str(given).strip())
            if name in amounts:
                raise QuantityError(f"{name} is given twice")
            amounts[name] = _amount(name, value)
        except QuantityError as error:
            sentence = f"{str(given)[:80]}: {error}"
            problems.append(sentence if sentence.endswith("?") else f"{sentence}.")
    if problems:
        raise CapacityError(*problems)
    return amounts


def _resource_name(given: str) -> str:
    name = given[len("requests.") :] if given.lower().startswith("requests.") else given
    lower = name.lower()
    if lower in STANDARD or lower in GPUS:
        return lower
    if lower.startswith("limits."):
        raise QuantityError(f"queues count requests, not limits; did you mean {name[len('limits.') :][:80]}?")
    if lower in MEANT:
        raise QuantityError(f"no workload requests a resource of this name; did you mean {MEANT[lower]}?")
    if len(name) <= 253 and (_EXTENDED.fullmatch(name) or _HUGE_PAGES.fullmatch(name)):
        return name
    raise QuantityError(f"not a resource name; use {', '.join(STANDARD)}, or one like nvidia.com/gpu")


def _amount(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise QuantityError("give a quantity, such as 4, 500m or 32Gi")
    text = str(value).strip()
    exact = quantities.exact(text)
    if quantities.is_bytes(name) and text.endswith("m"):
        raise QuantityError(f"{text} means thousandths of a byte; did you mean {text[:-1]}Mi?")
    if name != "cpu" and not quantities.is_bytes(name) and exact.denominator != 1:
        raise QuantityError(f"{text} is not a whole number")
    if exact > quantities.LARGEST:
        raise QuantityError(f"{text} is more than 8Ei, the largest quantity that Kubernetes has")
    return quantities.parse(name, text)
