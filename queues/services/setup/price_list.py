"""The section `prices`."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.utils import timezone

from queues.models.usage import Price
from queues.services.access import Actor
from queues.services.setup.section import Run, Section, Values
from queues.services.usage import prices


class Prices(Section):
    key, noun, example = "prices", "price", "{resource: cpu, per_hour: 0.04, since: 2030-01-01}"
    shape, most, identity = prices.PriceInput, prices.MOST, prices.IDENTITY
    read_only = ("id",)

    def rows(self, actor: Actor) -> Iterable[Price]:
        return Price.objects.all()

    def blank(self) -> Price:
        return Price()

    def title(self, values: Mapping[str, Any]) -> str:
        joining = zip(("", "in ", "from "), self.identity, strict=True)
        return " ".join(
            [self.noun, *(f"{word}{values[name]:.253}" for word, name in joining if values.get(name))]
        )

    def save(self, run: Run, values: Values, row: Price | None) -> None:
        saved = prices.save(actor=run.actor, values=values, price=row)
        if row:
            self._tell_of_the_past(
                run, row, "To leave that as it was, keep this price and add one with a later `since`."
            )
        elif warning := " ".join(prices.warnings([saved])):
            run.tell([f"{self.title(values)}: {warning}"])

    def delete(self, run: Run, row: Price) -> None:
        self._tell_of_the_past(run, row, "To leave that as it was, keep old prices in the file.")
        prices.delete(actor=run.actor, price=row)

    def _tell_of_the_past(self, run: Run, row: Price, advice: str) -> None:
        if row.since < timezone.now():
            run.tell([f"{self.title(self.values_of(row))}: This changes the cost of past usage. {advice}"])
