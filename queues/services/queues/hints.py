"""Quantities that are valid, but almost surely not what was meant. They are accepted, with a hint."""

from collections.abc import Iterator, Mapping

from queues.core.quota import quantities


def of_queue(capacity: Mapping[str, str], guarantee: Mapping[str, str]) -> Iterator[str]:
    yield from of_amounts(capacity)
    yield from (f"guarantee: {hint}" for hint in of_amounts(guarantee))


def of_amounts(amounts: Mapping[str, str]) -> Iterator[str]:
    for name, text in amounts.items():
        units = int(quantities.exact(text))
        if quantities.is_bytes(name):
            if 0 < units < 2**20:
                yield f"{name}: that is {units:,} bytes. Did you mean {units}{'Gi' if units < 2**10 else 'Mi'}?"
        elif units >= (10**6 if (cpu := quantities.is_cpu(name)) else 2**20 * 1000):
            meant = f"{units // 10**6}m" if cpu and text.endswith("M") else _without_suffix(units)
            yield f"{name}: that is {units:,}, as a suffix such as Gi or M multiplies. Did you mean {meant}?"


def _without_suffix(units: int) -> str:
    return quantities.to_text("memory", units).rstrip("kKMGTPEi")
