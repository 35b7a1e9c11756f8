"""Kubernetes quantities as exact integers: CPU in thousandths, everything else in whole units."""

import math
import re
from fractions import Fraction
from functools import lru_cache

BINARY = {suffix: 1024**power for power, suffix in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi", "Ei"), 1)}
DECIMAL = {suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)}
FRACTIONS = {suffix: Fraction(1, 1000**power) for power, suffix in enumerate("mun", 1)}
SUFFIXES: dict[str, int | Fraction] = {"": 1, **BINARY, **DECIMAL, **FRACTIONS}

# Joins a resource and a pool, as in `cpu@h100`.
AT = "@"

MAX_LENGTH = 64
MAX_EXPONENT = 30
LARGEST = 2**63

_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d+)|([A-Za-z]*))", re.ASCII)


class QuantityError(ValueError):
    pass


def resource_of(name: str) -> str:
    """`cpu` for both `cpu` and `cpu@h100`."""
    return name.partition(AT)[0]


def is_cpu(resource: str) -> bool:
    return resource_of(resource) == "cpu"


def is_bytes(resource: str) -> bool:
    return resource_of(resource) in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")


def exact(text: str) -> Fraction | int:
    """The value of a quantity. Accepts what Kubernetes accepts, less negative numbers."""
    if len(text) > MAX_LENGTH:
        raise QuantityError(f"a quantity has at most {MAX_LENGTH} characters")
    match = _QUANTITY.fullmatch(text)
    if not match or (match[3] or "") not in SUFFIXES:
        raise QuantityError(f"{text!r} is not a quantity; {_advice(text)}")
    number, exponent, suffix = match.groups()
    if exponent and abs(int(exponent)) > MAX_EXPONENT:
        raise QuantityError(f"{text!r} is out of range: the exponent can be at most {MAX_EXPONENT}")
    # Whole numbers are ten times as quick as fractions.
    digits = Fraction(number) if "." in number else int(number)
    value = digits * (Fraction(10) ** int(exponent) if exponent else SUFFIXES[suffix])
    if value < 0:
        raise QuantityError(f"{text!r} is negative; use 0 for none, or leave the resource out for no limit")
    return value


@lru_cache(maxsize=4096)
def parse(resource: str, text: str) -> int:
    """The amount of a resource, rounded up as Kubernetes does."""
    return math.ceil(exact(text) * (1000 if is_cpu(resource) else 1))


def to_text(resource: str, amount: int) -> str:
    """The shortest natural spelling that `parse` reads back as the same amount."""
    if is_cpu(resource):
        if amount % 1000:
            return f"{amount}m"
        amount //= 1000
    # 2000 CPUs or pods read better as digits than as "2k".
    units = {**BINARY, **DECIMAL} if is_bytes(resource) else {s: n for s, n in DECIMAL.items() if s != "k"}
    spellings = [
        f"{amount // size}{suffix}" for suffix, size in units.items() if amount and not amount % size
    ]
    return min([*spellings, str(amount)], key=lambda text: sum(c.isdigit() for c in text))


def to_words(resource: str, amount: int) -> str:
    """An amount for people to read, to three decimals at most: 1.5 CPUs, 3.25Gi."""
    if is_cpu(resource):
        return _decimal(amount, 1000, 3)
    text = to_text(resource, amount)
    if not is_bytes(resource) or amount < 1024 or sum(c.isdigit() for c in text) <= 3:
        return text
    suffix, size = max(((s, n) for s, n in BINARY.items() if n <= amount), key=lambda unit: unit[1])
    return _decimal(amount, size, 2) + suffix


def _decimal(amount: int, unit: int, places: int) -> str:
    whole, part = divmod(round(Fraction(amount * 10**places, unit)), 10**places)
    return f"{whole}.{part:0{places}}".rstrip("0").rstrip(".")


def _advice(text: str) -> str:
    squeezed = "".join(text.replace("_", "").split())
    if re.fullmatch(r"\d{1,3}(,\d{3})+", squeezed):
        return f"write {squeezed.replace(',', '')} without commas, and use a point for a fraction"
    if match := re.fullmatch(r"(\d+(?:[.,]\d+)?)(?:([kmgtpe])(i?)(b?))?", squeezed, re.IGNORECASE | re.ASCII):
        number, letter = match[1].replace(",", "."), (match[2] or "").upper()
        if not letter or squeezed[-1] == "m":
            return f"did you mean {number}{letter.lower()}?"
        if match[3]:
            return f"did you mean {number}{letter}i?"
        return f"did you mean {number}{letter}i or {number}{letter.replace('K', 'k')}?"
    return "write it as Kubernetes does, such as 4, 500m or 32Gi"
