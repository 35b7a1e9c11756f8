"""Which price applies to a resource, and what hours at several prices come to."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction

from queues.core.quota.pools import NO_POOL
from queues.core.usage.records import HOUR

PLACES = 6


class PriceList:
    def __init__(self, prices: Iterable[tuple[str, str, int, str]]) -> None:
        """Each is a resource, a pool, its start, and the price of an hour as decimal text."""
        self._prices: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
        for resource, pool, since, per_hour in sorted(prices):
            self._prices[resource, pool].append((since, per_hour))

    def __bool__(self) -> bool:
        return bool(self._prices)

    def changes(self) -> set[int]:
        return {since for prices in self._prices.values() for since, _ in prices}

    def at(self, resource: str, pool: str, moment: int) -> str | None:
        """The pool's own price, or else the one for any cluster. None if neither had begun."""
        for key in ((resource, pool), (resource, NO_POOL)):
            prices = self._prices.get(key, [])
            if count := bisect_right(prices, moment, key=lambda price: price[0]):
                return prices[count - 1][1]
        return None


def cost(by_price: Mapping[str, int]) -> Decimal:
    """From the units times milliseconds that were held at each price. It is rounded once, at the end."""
    exact = sum(Fraction(price) * held for price, held in by_price.items())
    return Decimal(f"{round(Fraction(exact) * 10**PLACES / HOUR)}e-{PLACES}")


def money_text(amount: Decimal) -> str:
    """With two decimals, or as many more as it has."""
    whole, _, decimals = f"{amount:f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}"
