"""What an hour of a resource costs. A price is known by its resource, its pool and when it starts."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from rest_framework import serializers

from queues.core.quota import capacity
from queues.core.quota.quantities import AT
from queues.core.usage import costs
from queues.models import Pool
from queues.models.usage import Price
from queues.services import fields
from queues.services.access import Actor
from queues.services.edits import editing, record
from queues.services.errors import Conflict

MOST = 10_000
IDENTITY = ("resource", "pool", "since")


class Resource(fields.Rule, serializers.CharField):
    cause = "Give a resource, such as cpu, memory or nvidia.com/gpu."

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        if AT in data:
            raise serializers.ValidationError("Give the resource alone here, and its pool as pool.")
        try:
            return next(iter(capacity.read({data: 1})))
        except capacity.CapacityError as error:
            raise serializers.ValidationError(error.problems) from error


class Money(fields.Rule, serializers.CharField):
    cause = "Give a number from 0 to a billion, with a point and at most 9 decimals, and no currency: 2.50."

    def to_internal_value(self, data: Any) -> str:
        if not re.fullmatch(
            r"\+?(\d{1,20}\.?\d{0,20}|\.\d{1,20})([eE][+-]?\d{1,2})?", str(data).strip(), re.ASCII
        ):
            self.fail("invalid")
        amount = Decimal(str(data).strip())
        if amount > 10**9 or amount != round(amount, 9):
            self.fail("invalid")
        # One spelling for each amount, so that 2.5 in a file equals 2.50 in a form.
        return costs.money_text(amount)


class Start(fields.Rule, serializers.CharField):
    """On a quarter of an hour, as that is how finely old usage is kept."""

    cause = (
        "Give a date, such as 2030-01-31, which starts at midnight UTC. "
        "Or give a time on a quarter of an hour with its zone, such as 2030-01-31T00:00+01:00."
    )

    def to_internal_value(self, data: Any) -> Any:
        text = str(data).strip().upper()
        try:
            moment = datetime.fromisoformat(f"{text}T00:00Z" if len(text) == len("2030-01-31") else text)
        except ValueError:
            self.fail("invalid")
        if not (moment.tzinfo and 1970 <= moment.year < 3000) or moment.timestamp() % 900:
            self.fail("invalid")
        return moment.astimezone(UTC)

    def to_representation(self, value: Any) -> str:
        return start_text(value)


class PriceInput(fields.Input):
    resource = Resource(help_text="Such as cpu, memory or nvidia.com/gpu.")
    pool = fields.TextOrNull(
        r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?",
        "Give a pool's name, or nothing for any cluster.",
        required=False,
        allow_null=True,
        help_text="Null for every cluster whose pool has no price of its own.",
    )
    per_hour = Money(help_text="A decimal number: the cost of one core, one GiB or one device for an hour.")
    since = Start(help_text="A date, which starts at midnight UTC, or a time with its zone.")


def start_text(since: datetime) -> str:
    since = since.astimezone(UTC)
    return f"{since:%Y-%m-%d}" if since.time() == time() else f"{since:%Y-%m-%dT%H:%M:%SZ}"


def save(*, actor: Actor, values: Mapping[str, Any], price: Price | None = None) -> Price:
    """Add a price, or correct the fields given of `price`, which changes the cost of all the time that it covers."""
    actor.require_admin("change prices")
    cleaned = fields.clean(values, PriceInput, partial=price is not None)
    with editing():
        row = Price.objects.get(pk=price.pk) if price else Price()
        before = _described(row) if price else ""
        for name, value in cleaned.items():
            setattr(row, name, value)
        if (
            Price.objects.filter(**{name: getattr(row, name) for name in IDENTITY})
            .exclude(pk=row.pk)
            .exists()
        ):
            raise ValidationError(
                {"since": f"{row} already has a price from {start_text(row.since)}. Correct that one."}
            )
        if not price and Price.objects.count() >= MOST:
            raise Conflict(f"There can be at most {MOST} prices.")
        row.save()
        if not price:
            record(actor, "price added", _described(row))
        elif before != _described(row):
            record(actor, "price corrected", f"{before}, to {_described(row)}")
    return row


def delete(*, actor: Actor, price: Price) -> None:
    """The price before it then covers its time. With none, that time is unpriced."""
    actor.require_admin("change prices")
    with editing():
        record(actor, "price deleted", _described(price))
        price.delete()


def warnings(prices: Iterable[Price]) -> list[str]:
    """A price may name a pool that is gone, for the sake of past usage. But the name may also be misspelt."""
    unknown = {price.pool for price in prices} - {"", *Pool.objects.values_list("name", flat=True)}
    return [
        f"There is no pool named {name}, so its prices apply to no work that runs now."
        for name in sorted(unknown)
    ]


def _described(price: Price) -> str:
    return f"{price} at {price.per_hour} an hour from {start_text(price.since)}"
