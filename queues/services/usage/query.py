"""What a usage report is asked for, from the parameters of the API or of the page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils import timezone
from rest_framework import serializers

from queues.core.usage import periods
from queues.core.usage.periods import PERIODS
from queues.core.usage.records import Labels, Series, milliseconds
from queues.core.zero.schedule import zone_named
from queues.models.usage import UsageSeries
from queues.services import fields

LABEL = "label:"
GROUPINGS = ("queue", "namespace", "pool", "workload", *PERIODS)
# Asks for the work that was in no pool.
NO_POOL = "-"


@dataclass(frozen=True, slots=True)
class Query:
    start: int
    end: int
    zone: ZoneInfo
    group_by: tuple[str, ...] = ("queue",)
    # With the queues that were below it at the time.
    queue: str = ""
    namespace: str = ""
    pool: str | None = None
    workload: str = ""
    # An empty value asks for the work that lacked the label.
    labels: Labels = ()
    subtotals: bool = True

    @property
    def by_workload(self) -> bool:
        return bool(self.workload) or "workload" in self.group_by

    def covers(self, series: Series) -> bool:
        return (
            self.queue in ("", series.queue, *series.parents)
            and self.namespace in ("", series.namespace)
            and self.pool in (None, series.pool)
            and self.workload in ("", series.workload)
            and all(dict(series.labels).get(key, "") == value for key, value in self.labels)
        )


class Time(fields.Rule, serializers.CharField):
    cause = "Give a month, a date or a time from 1970 to 2999, such as 2030-01, 2030-01-31 or 2030-01-31T18:00:00Z."

    def to_internal_value(self, data: Any) -> Any:
        text = str(data).strip().upper()[:64]
        # A plus sign that was not escaped in the address arrives as a space.
        text = re.sub(r"(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$", r"\1+\2", text)
        try:
            moment = datetime.fromisoformat(f"{text}-01" if re.fullmatch(r"\d{4}-\d\d", text) else text)
        except ValueError:
            self.fail("invalid")
        return moment if 1970 <= moment.year < 3000 else self.fail("invalid")


class QueryInput(fields.Input):
    to = Time(required=False, help_text="Not included. By default, the end of this month.")
    tz = fields.Note(
        64, required=False, help_text="Where days and months begin: Europe/Berlin. UTC by default."
    )
    group_by = fields.Note(
        1000,
        required=False,
        help_text=f"Any of {', '.join(GROUPINGS)} and label:KEY, with commas. By default, queue.",
    )
    queue = fields.Note(253, required=False, help_text="Only this queue, and those that were below it.")
    namespace = fields.Note(63, required=False)
    pool = fields.Note(63, required=False, help_text=f"{NO_POOL} for what was in no pool.")
    workload = fields.Note(320, required=False, help_text="As namespace/binding.")
    labels = fields.Note(1000, required=False, help_text="KEY=VALUE, with commas between several.")
    subtotals = serializers.BooleanField(required=False, help_text="False leaves out the rows of parents.")

    def get_fields(self) -> dict[str, Any]:
        start = Time(
            required=False, help_text="A month, a date or a time. By default, the start of the month."
        )
        return {"from": start, **super().get_fields()}

    def validate_tz(self, text: str) -> str:
        try:
            return zone_named(text)
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from error

    def validate_group_by(self, text: str) -> tuple[str, ...]:
        found = []
        for word in filter(None, re.split(r"[\s,;]+", text)):
            if word.lower().startswith(LABEL):
                found.append(LABEL + _recorded(word[len(LABEL) :]))
            elif word.lower() in GROUPINGS:
                found.append(word.lower())
            else:
                raise serializers.ValidationError(
                    f"Usage cannot be grouped by {word[:80]!r}. Choose from {', '.join(GROUPINGS)} and label:KEY."
                )
        return tuple(dict.fromkeys(found))

    def validate_labels(self, text: str) -> Labels:
        pairs = [pair.partition("=") for pair in text.split(",") if pair.strip()]
        if not all(sign for _, sign, _ in pairs):
            raise serializers.ValidationError("Give KEY=VALUE, with commas between several.")
        return tuple((_recorded(key.strip()), value.strip()) for key, _, value in pairs)


def now() -> int:
    return milliseconds(timezone.now().timestamp())


def given(parameters: QueryDict) -> dict[str, str]:
    """Those of a request's parameters that are a report's. `group_by` and `labels` may be repeated."""
    lists = {name: parameters.getlist(name) for name in map(str, QueryInput().fields) if name in parameters}
    return {
        name: ",".join(filter(None, values)) if name in ("group_by", "labels") else values[-1]
        for name, values in lists.items()
    }


def parse(given: Mapping[str, Any], now: int) -> Query:
    """A parameter that is empty counts as left out. A date, or a time with no zone, is read in `tz`."""
    values = fields.clean({name: value for name, value in given.items() if str(value).strip()}, QueryInput)
    zone = ZoneInfo(values.pop("tz", "UTC"))
    start, end = (
        milliseconds(moment.replace(tzinfo=moment.tzinfo or zone).timestamp()) if moment else None
        for moment in (values.pop("from", None), values.pop("to", None))
    )
    if end is None:
        end = periods.day_start(periods.month_after(periods.local(max(now, start or 0), zone).date()), zone)
    if start is None:
        start = periods.day_start(periods.local(end - 1, zone).date().replace(day=1), zone)
    if end <= start:
        raise ValidationError(
            {"to": "It must be later than from. It is not included, so one day ends on the next."}
        )
    if values.get("pool") == NO_POOL:
        values["pool"] = ""
    return Query(start, end, zone, **{**values, "group_by": values.get("group_by") or ("queue",)})


def _recorded(key: str) -> str:
    """A label that is no longer named in the setting still groups the time when it was."""
    known = settings.KQ.usage_labels
    if key in known or any(key in each for each in UsageSeries.objects.values_list("labels", flat=True)):
        return key
    now = f"It names {', '.join(known)}." if known else "It names none now."
    raise serializers.ValidationError(
        f"The label {key[:80]!r} is not recorded. Add it to KQ_USAGE_LABELS. {now}"
    )
