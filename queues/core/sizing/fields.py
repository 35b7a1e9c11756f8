"""Reading a tenant's JSON, so that whatever is wrong with it is reported with the field's path."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

from queues.core import names
from queues.core.quota import quantities

MAX_COUNT = 2**31 - 1


class UnreadableSize(ValueError):
    def __init__(self, field: str, problem: str) -> None:
        self.field, self.problem = names.printable(field, 300), names.printable(problem, 300)
        super().__init__(f"{self.field}: {self.problem}")


class Reference(NamedTuple):
    """Another object that holds a workload's pod templates. The namespace is empty if it is cluster-scoped."""

    api_version: str
    kind: str
    namespace: str
    name: str


# Gives the object, or None if Karmada does not have it.
Lookup = Callable[[Reference], Mapping[str, Any] | None]


class Field(NamedTuple):
    """A value and where it was found. It is false if the value is absent or null."""

    value: Any
    path: str = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def fail(self, problem: str) -> NoReturn:
        raise UnreadableSize(self.path, problem)

    def required(self, problem: str = "it is missing") -> "Field":
        return self or self.fail(problem)

    def mapping(self) -> Mapping[str, Any]:
        if self and not isinstance(self.value, Mapping):
            self.fail("it is not an object")
        return self.value or {}

    def key(self, name: str) -> "Field":
        """One step down. The name may have dots in it."""
        return Field(self.mapping().get(name), f"{self.path}.{name}" if self.path else str(name))

    def at(self, path: str) -> "Field":
        found = self
        for name in path.split("."):
            found = found.key(name)
        return found

    def entries(self) -> dict[str, "Field"]:
        return {str(name): self.key(name) for name in self.mapping()}

    def elements(self) -> list["Field"]:
        if self and not isinstance(self.value, list):
            self.fail("it is not a list")
        return [Field(value, f"{self.path}[{index}]") for index, value in enumerate(self.value or ())]

    def text(self, default: str = "") -> str:
        if isinstance(self.value, Mapping | list):
            self.fail("it is not a single value")
        return str(self.value).strip() if self else default

    def name(self, default: str = "") -> str:
        return names.printable(self.text() or default, 63)

    def flag(self) -> bool:
        """Tools' own settings are strings, so "true" counts too."""
        word = self.text("false").lower()
        return word == "true" if word in ("true", "false") else self.fail("it is not true or false")

    def number(self, default: int | None = None) -> int:
        if not self and default is not None:
            return default
        if not re.fullmatch(r"[0-9]{1,10}", text := self.required().text()) or int(text) > MAX_COUNT:
            self.fail(f"{text[:40]!r} is not a whole number from 0 to {MAX_COUNT}")
        return int(text)

    def quantity(self, resource: str) -> int:
        try:
            amount = quantities.parse(resource, self.required().text())
        except quantities.QuantityError as error:
            self.fail(str(error))
        return amount if amount < quantities.LARGEST else self.fail("it is too large")
