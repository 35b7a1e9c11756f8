"""Hours, money and groupings as the Usage page words them."""

from decimal import ROUND_HALF_UP, Decimal

from queues.core.quota import quantities
from queues.services.usage.query import LABEL


def unit(resource: str) -> str:
    if quantities.is_cpu(resource) or quantities.is_bytes(resource):
        return "core" if quantities.is_cpu(resource) else "GiB"
    return "pod" if resource == "pods" else "GPU" if resource.endswith("/gpu") else "device"


def hours(value: float | None) -> str:
    """Empty for none, so that the figures that matter stand out."""
    if not value:
        return ""
    return "<0.01" if value < 0.005 else f"{value:,.{2 if value < 10 else 1}f}"


def money(amount: Decimal) -> str:
    return f"{amount.quantize(Decimal('0.01'), ROUND_HALF_UP) if amount < 10**20 else amount:,}"


def grouping(name: str) -> str:
    return f"Label {name.removeprefix(LABEL)}" if name.startswith(LABEL) else name.capitalize()


def key(name: str, value: str) -> str:
    return value or ("no pool" if name == "pool" else "no label")
