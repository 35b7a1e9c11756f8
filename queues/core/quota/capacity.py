"""A capacity as people write it. A misspelt resource would be silently unlimited, so names are strict."""

import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches

from queues.core.quota import quantities
from queues.core.quota.hierarchy import listed
from queues.core.quota.quantities import AT, QuantityError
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

POOL_NAME = r"[a-z0-9]([-a-z0-9_.]{0,61}[a-z0-9])?"

# Gives the names of the pools. It is called only to word a refusal.
KnownPools = Callable[[], Collection[str]]

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_EXTENDED = re.compile(rf"{_LABEL}(\.{_LABEL})+/[A-Za-z0-9]([-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII)
_HUGE_PAGES = re.compile(r"hugepages-\d{1,4}[KMG]i", re.ASCII)


class CapacityError(ValueError):
    """`problems` has one sentence for each bad entry."""

    def __init__(self, *problems: str) -> None:
        super().__init__(" ".join(problems))
        self.problems = list(problems)


def read(raw: object, pools: KnownPools = tuple) -> Resources:
    """Amounts from a mapping such as `{"cpu": "10", "cpu@h100": "2"}`. A pool that it names need not exist."""
    if not isinstance(raw, Mapping):
        raise CapacityError('Give resources and quantities, such as {"cpu": "10", "memory": "32Gi"}.')
    return _read_pairs(list(raw.items()), pools)


def read_text(text: str, pools: KnownPools = tuple) -> Resources:
    """Amounts from a form: `cpu: 10` or `cpu=10`, one to a line or separated by commas."""
    return _read_pairs(split_text(text), pools)


def split_text(text: str) -> list[tuple[str, str]]:
    """Each name and its quantity, as they were typed."""
    pairs = []
    # A comma before a digit is part of a number, which gets its own advice.
    for entry in filter(None, (part.strip(" \t\r{}") for part in re.split(r"[\n;]|,(?!\d)", text))):
        parts = re.split(r"[:=]" if re.search(r"[:=]", entry) else r"\s", entry, maxsplit=1)
        if len(parts) != 2:
            raise CapacityError(f"{entry[:80]!r} needs a resource and a quantity, such as cpu: 10.")
        name, value = (part.strip().strip("\"'") for part in parts)
        pairs.append((name, value))
    return pairs


def no_such_pool(entry: str, known: Collection[str]) -> str:
    """`entry` is a pool's name, or a resource in a pool."""
    resource, at, pool = entry.rpartition(AT)
    if close := _pools_like(pool, known):
        advice = f"did you mean {' or '.join(resource + at + each for each in close)}?"
    else:
        advice = f"the pools are {listed(sorted(known))}." if known else "create it first."
    return f"{entry}: there is no pool named {pool}; {advice}"


def _pools_like(pool: str, known: Collection[str]) -> list[str]:
    """The nearest names. One that contains what was typed is nearer than one that merely looks alike."""
    if pool in known:
        return [pool]
    return sorted(each for each in known if pool in each)[:3] or get_close_matches(pool, known, 2, 0.7)


def _read_pairs(pairs: Collection[tuple[object, object]], pools: KnownPools) -> Resources:
    if len(pairs) > MAX_RESOURCES:
        raise CapacityError(f"A capacity names at most {MAX_RESOURCES} resources.")
    amounts: dict[str, int] = {}
    problems = []
    for given, value in pairs:
        try:
            name = _name(str(given).strip(), pools)
            if name in amounts:
                raise QuantityError(f"{name} is given twice")
            amounts[name] = _amount(name, value)
        except QuantityError as error:
            sentence = f"{str(given)[:80]}: {error}"
            problems.append(sentence if sentence.endswith("?") else f"{sentence}.")
    if problems:
        raise CapacityError(*problems)
    return amounts


def _name(given: str, pools: KnownPools) -> str:
    resource, at, pool = (part.strip() for part in given.partition(AT))
    pool = pool.lower()
    if not at:
        return _resource_name(resource, lambda meant: meant)
    if not re.fullmatch(POOL_NAME, pool):
        raise QuantityError(f"write a resource, {AT} and a pool's name, such as nvidia.com/gpu{AT}h100")

    def in_likely_pools(meant: str) -> str:
        return " or ".join(meant + AT + each for each in _pools_like(pool, pools()) or [pool])

    return _resource_name(resource, in_likely_pools) + AT + pool


def _resource_name(given: str, in_full: Callable[[str], str]) -> str:
    """`in_full` makes a whole name of the resource that was probably meant."""
    name = given[len("requests.") :] if given.lower().startswith("requests.") else given
    lower = name.lower()
    if lower in STANDARD or lower in GPUS:
        return lower
    if lower.startswith("limits."):
        meant = in_full(name[len("limits.") :][:80])
        raise QuantityError(f"queues count requests, not limits; did you mean {meant}?")
    if lower in MEANT:
        meant = in_full(MEANT[lower])
        raise QuantityError(f"no workload requests a resource of this name; did you mean {meant}?")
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
    if not quantities.is_cpu(name) and not quantities.is_bytes(name) and exact.denominator != 1:
        raise QuantityError(f"{text} is not a whole number")
    if exact > quantities.LARGEST:
        raise QuantityError(f"{text} is more than 8Ei, the largest quantity that Kubernetes has")
    return quantities.parse(name, text)
