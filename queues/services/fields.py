"""DRF fields for the values that people give, and the functions that run them.

A service checks its input with a serializer made of these, and the API's serializer extends that one. So a
rule is written once for the API, its schema, the pages and queue files.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from fractions import Fraction
from itertools import islice
from typing import Any, NoReturn

from django.core.exceptions import ValidationError
from rest_framework import serializers
from rest_framework.fields import Field, empty

from queues.core.objects.binding import INT32
from queues.core.objects.template import read_duration
from queues.core.quota import capacity, pools, resources
from queues.models import Pool

MAX_REPORTED = 20


class Input(serializers.Serializer[Any]):
    # Unlike DRF's own, it refuses a field that it does not have. A docstring would show in the API's schema.
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            raise serializers.ValidationError({"": [f"Give an object with any of {', '.join(self.fields)}."]})
        errors: dict[str, Any] = unknown(data, self.fields, "field")
        try:
            cleaned = super().to_internal_value(data)
        except serializers.ValidationError as error:
            errors.update(error.detail)  # type: ignore[arg-type]
        if errors:
            raise serializers.ValidationError(errors)
        return cleaned


def clean(values: Mapping[str, Any], shape: type[Input], *, partial: bool = False) -> dict[str, Any]:
    """The values in their stored form. All that are wrong are reported at once, by field."""
    form = shape(data=values, partial=partial)
    if not form.is_valid():
        raise refusal(form.errors)
    return dict(form.validated_data)


def refusal(errors: Mapping[str, Any]) -> ValidationError:
    """From errors nested as DRF nests them. Each cause keeps its innermost field in `params`."""
    return ValidationError(
        {name: list(islice(_causes(found), MAX_REPORTED)) for name, found in errors.items()}
    )


def clean_one(field: Field[Any, Any, Any, Any], value: object, name: str = "") -> Any:
    try:
        return field.run_validation(value)
    except serializers.ValidationError as error:
        causes = list(_causes(error.detail))
        raise ValidationError({name: causes} if name else causes) from error


def _causes(detail: Any, place: str = "", field: object = None) -> Iterator[ValidationError]:
    """Flatten DRF's nested errors into sentences that start with their place, such as `[0].capacity`."""
    if isinstance(detail, str):
        params = {"place": place.lstrip("."), "field": field, "cause": str(detail)}
        yield ValidationError("%(place)s: %(cause)s" if place else "%(cause)s", params=params)
        return
    for key, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
        if isinstance(inner, str) or key in ("", "non_field_errors"):
            yield from _causes(inner, place, field)
        else:
            yield from _causes(inner, place + (f"[{key}]" if isinstance(key, int) else f".{key}"), key)


def unknown(given: Iterable[str], known: Collection[str], what: str) -> dict[str, list[str]]:
    listed = f"The {what}s are {', '.join(known)}." if known else "There are none here."
    errors = {}
    for name in islice((str(name)[:80] for name in given if name not in known), MAX_REPORTED):
        close = get_close_matches(name.lower(), known, n=1, cutoff=0.7)
        errors[name] = [f"There is no such {what}. {f'Did you mean {close[0]}?' if close else listed}"]
    return errors


def refuse_unknown(given: Iterable[str], known: Collection[str], what: str) -> None:
    if errors := unknown(given, known, what):
        raise ValidationError(errors)


class Rule(Field[Any, Any, Any, Any]):
    # `cause` is the one message for whatever is wrong. A form's empty text and JSON's null mean the same.
    cause = ""

    def run_validation(self, data: Any = empty) -> Any:
        return super().run_validation((None if self.allow_null else "") if data in (None, "") else data)

    def fail(self, key: str, **kwargs: Any) -> NoReturn:
        raise serializers.ValidationError(self.cause)


class Switch(Rule, serializers.BooleanField):
    cause = "Give true or false."

    def to_internal_value(self, data: Any) -> bool:
        return data if isinstance(data, bool) else self.fail("invalid")


class Whole(Rule, serializers.IntegerField):
    def __init__(self, low: int = -INT32, high: int = INT32 - 1, **options: Any) -> None:
        self.cause = f"Give a whole number from {low} to {high}."
        causes = dict.fromkeys(("min_value", "max_value"), self.cause)
        super().__init__(min_value=low, max_value=high, error_messages=causes, **options)

    def to_internal_value(self, data: Any) -> int:
        """Unlike DRF's own, it reads 1e3, as a quantity does."""
        plain = re.fullmatch(r"[+-]?\d{1,12}(\.\d{0,12})?([eE][+-]?\d{1,2})?", str(data).strip(), re.ASCII)
        return int(n) if plain and (n := Fraction(plain[0])).denominator == 1 else self.fail("invalid")


class Duration(Rule, serializers.CharField):
    def to_internal_value(self, data: Any) -> Any:
        text = str(data).strip()[:100]
        if (seconds := read_duration(text)) is None:
            raise serializers.ValidationError(
                f"{text!r} is not a duration above zero and of up to a year, such as 90, 45m or 1h30m."
            )
        return seconds


class Seconds(Rule, serializers.IntegerField):
    """Given as any duration, and stored and shown as whole seconds."""

    def to_internal_value(self, data: Any) -> int:
        seconds = round(Duration().to_internal_value(data), 6)
        if not (seconds and seconds.is_integer()):
            raise serializers.ValidationError(f"{str(data)[:100]!r} is not a whole number of seconds.")
        return int(seconds)


class SecondsOrZero(Seconds):
    def to_internal_value(self, data: Any) -> int:
        nothing = re.fullmatch(r"(0+(\.0+)?\s*[smhd]?)?", str(data).strip().lower())
        return 0 if nothing else super().to_internal_value(data)


class Text(Rule, serializers.CharField):
    def __init__(self, pattern: str, cause: str, **options: Any) -> None:
        self.pattern, self.cause = re.compile(pattern, re.ASCII), cause
        super().__init__(error_messages={"max_length": cause}, **options)

    def to_internal_value(self, data: Any) -> str:
        found = isinstance(data, str) and self.pattern.fullmatch(data.strip())
        return found[0] if found else self.fail("invalid")


class Choice(Text):
    """One of a few words, in any letter case."""

    def __init__(self, choices: Iterable[str], cause: str = "", **options: Any) -> None:
        self.choices = list(choices)
        super().__init__(".+", cause or f"Choose from {', '.join(self.choices)}.", **options)

    def to_internal_value(self, data: Any) -> str:
        word = super().to_internal_value(data)
        by_case = {each.lower(): each for each in self.choices}
        return word if word in self.choices else by_case.get(word.lower()) or self.fail("invalid")


class Note(Text):
    def __init__(self, most: int = 500, cause: str = "", **options: Any) -> None:
        cause = cause or f"Give text of at most {most} characters, with no control characters."
        options = {"allow_blank": True, **options}
        super().__init__(r"[^\x00-\x1f\x7f\ud800-\udfff]*", cause, max_length=most, **options)

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(" ".join(data.split()) if isinstance(data, str) else data)


def queue_name(field: type[Text] = Text, **options: Any) -> Text:
    """A workload names its queue in a label, so a name must be a label value."""
    cause = "A queue's name is 1 to 63 letters, digits, '-', '_' or '.', and starts and ends with a letter or digit."
    return field(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", cause, max_length=63, **options)


class TextOrNull(Text):
    """None is given and shown as null, and stored as empty text."""

    def run_validation(self, data: Any = empty) -> Any:
        return super().run_validation(data) or ""

    def to_representation(self, value: Any) -> Any:
        return value or None


class Moment(Rule, serializers.DateTimeField):
    cause = "Give a date and time with its zone, such as 2030-01-31T18:00:00Z."

    def to_internal_value(self, value: Any) -> Any:
        return super().to_internal_value(value.strip().upper() if isinstance(value, str) else value)

    def enforce_timezone(self, value: Any) -> Any:
        return super().enforce_timezone(value) if value.tzinfo else self.fail("invalid")


class Capacity(Rule, serializers.DictField):
    child = serializers.CharField()

    def to_internal_value(self, data: Any) -> dict[str, str]:
        """From a mapping, or from text such as `cpu: 10, memory: 32Gi`."""
        try:
            read = capacity.read_text if isinstance(data, str) else capacity.read
            return resources.to_text(read(data, Pool.names))
        except capacity.CapacityError as error:
            raise serializers.ValidationError(error.problems) from error

    def to_representation(self, value: Any) -> dict[str, str]:
        # PostgreSQL does not keep the order of a JSON object's keys.
        return resources.to_text(resources.read_capacity(value))


class Requests(Capacity):
    def to_internal_value(self, data: Any) -> dict[str, str]:
        amounts = super().to_internal_value(data)
        if pooled := next(filter(pools.pool_of, amounts), None):
            raise serializers.ValidationError(f"{pooled}: a pod requests a resource, and names no pool.")
        return amounts


class Words(Rule, serializers.ListField):
    child = serializers.CharField()
    cause = "Give a list of strings."

    def __init__(self, pattern: str, expected: str, most: int, **options: Any) -> None:
        self.pattern, self.expected = re.compile(pattern, re.ASCII), expected
        super().__init__(max_length=most, error_messages={"max_length": f"Give at most {most}."}, **options)

    def to_internal_value(self, data: Any) -> list[str]:
        """From a list, or from text with commas, spaces or line breaks between the entries."""
        entries = re.split(r"[\s,;]+", data) if isinstance(data, str) else data
        if not isinstance(entries, list | tuple) or not all(isinstance(entry, str) for entry in entries):
            self.fail("invalid")
        found = list(dict.fromkeys(filter(None, map(str.strip, entries))))
        if bad := [entry for entry in found if not self.pattern.fullmatch(entry)]:
            raise serializers.ValidationError([f"{each[:80]!r} is not {self.expected}." for each in bad[:10]])
        return found
