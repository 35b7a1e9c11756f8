"""The rules for each value that people give. Each returns it in its stored form, or says what is wrong."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from fractions import Fraction
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError

from queues.core import orders
from queues.core.objects.binding import INT32
from queues.core.quota import capacity as capacities
from queues.core.quota import resources

MAX_NAMESPACES = 1000
MAX_NOTE = 500
MAX_UNKNOWN_REPORTED = 20

Cleaner = Callable[[Any], Any]


class Number(float):
    """A JSON number that remembers its spelling, as a float would round a quantity or make it infinite."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def clean(values: Mapping[str, Any], cleaners: Mapping[str, Cleaner]) -> dict[str, Any]:
    """Clean every value, and report all that are wrong at once."""
    cleaned, errors = {}, _unknown(values, cleaners, "field")
    for name in filter(cleaners.__contains__, values):
        try:
            cleaned[name] = cleaners[name](values[name])
        except ValidationError as error:
            errors[name] = error
    if errors:
        raise ValidationError(errors)
    return cleaned


def refuse_unknown(given: Iterable[str], known: Collection[str], what: str) -> None:
    if errors := _unknown(given, known, what):
        raise ValidationError(errors)


def _unknown(given: Iterable[str], known: Collection[str], what: str) -> dict[str, ValidationError]:
    listed = f"The {what}s are {', '.join(known)}." if known else "There are none here."
    errors = {}
    for name in islice((str(name)[:80] for name in given if name not in known), MAX_UNKNOWN_REPORTED):
        close = get_close_matches(name.lower(), known, n=1, cutoff=0.7)
        errors[name] = ValidationError(
            f"There is no such {what}. {f'Did you mean {close[0]}?' if close else listed}"
        )
    return errors


def queue_name(value: object) -> str:
    """A workload names its queue in a label, so a name must be a label value."""
    name = value.strip() if isinstance(value, str) else ""
    if not re.fullmatch(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", name, re.ASCII):
        raise ValidationError(
            "A queue's name is 1 to 63 letters, digits, '-', '_' or '.', "
            "and starts and ends with a letter or digit."
        )
    return name


def whole_number(low: int, high: int) -> Cleaner:
    def cleaner(value: object) -> int:
        text = str(value).strip() if isinstance(value, str | int | float) else ""
        plain = re.fullmatch(r"[+-]?[0-9]{1,12}(\.[0-9]{0,12})?([eE][+-]?[0-9]{1,2})?", text)
        if not plain or (number := Fraction(text)).denominator != 1 or not low <= number <= high:
            raise ValidationError(f"Give a whole number from {low} to {high}.")
        return int(number)

    return cleaner


priority = whole_number(-INT32, INT32 - 1)


def optional(cleaner: Cleaner) -> Cleaner:
    return lambda value: None if value is None or value == "" else cleaner(value)


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValidationError("Give true or false.")
    return value


def moment(value: object) -> datetime:
    """A time without a zone could mean many, so it is refused."""
    with suppress(ValueError, OverflowError):
        found = datetime.fromisoformat(value.strip().upper()) if isinstance(value, str) else value
        if isinstance(found, datetime) and found.tzinfo:
            return found.astimezone(UTC)
    raise ValidationError("Give a date and time with its zone, such as 2030-01-31T18:00:00Z.")


def capacity(value: object) -> dict[str, str]:
    """From a mapping, or from text such as `cpu: 10, memory: 32Gi`. None is no limit."""
    try:
        if isinstance(value, str):
            return resources.to_text(capacities.read_text(value))
        return resources.to_text(capacities.read({} if value is None else value))
    except capacities.CapacityError as error:
        raise ValidationError(error.problems) from error


def words(value: object, *, most: int, pattern: str, expected: str) -> list[str]:
    """From a list, or from text with commas, spaces or line breaks between the entries."""
    entries = re.split(r"[\s,;]+", value) if isinstance(value, str) else [] if value is None else value
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str) for entry in entries):
        raise ValidationError("Give a list of strings.")
    found = list(dict.fromkeys(filter(None, (entry.strip() for entry in entries))))
    if len(found) > most:
        raise ValidationError(f"Give at most {most}.")
    if bad := [entry for entry in found if not re.fullmatch(pattern, entry, re.ASCII)]:
        raise ValidationError([f"{entry[:80]!r} is not {expected}." for entry in bad[:10]])
    return found


def namespaces(value: object) -> list[str]:
    expected = (
        "a namespace or pattern: use up to 63 lower-case letters, digits and '-', with * or ? as wildcards"
    )
    return words(value, most=MAX_NAMESPACES, pattern=r"[-a-z0-9*?]{1,63}", expected=expected)


def order_in(group: str) -> Cleaner:
    def cleaner(value: object) -> str:
        if not isinstance(value, str) or value.strip() not in orders.installed(group):
            raise ValidationError(
                f"No such order is installed. Choose from {', '.join(orders.installed(group))}."
            )
        return value.strip()

    return cleaner


def note(value: object) -> str:
    if value is not None and not isinstance(value, str):
        raise ValidationError("Give text.")
    text = " ".join((value or "").split())
    if len(text) > MAX_NOTE:
        raise ValidationError(f"Use at most {MAX_NOTE} characters.")
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
        raise ValidationError("Leave out control characters.")
    return text
