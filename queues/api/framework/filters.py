"""Filtering, searching and ordering lists. The pages use these too, so a query means the same in both."""

from typing import Any

import django_filters as filters
from django import forms
from django.db.models import Expression, OrderBy, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Concat

from queues.core.admission.reasons import Flag, Outcome, Reason, State
from queues.core.objects.marks import StopCause
from queues.core.quota.quantities import AT
from queues.models import Event, Hold, Queue, Workload
from queues.services import fields
from queues.services.forecast.outlook import POSITION
from queues.services.queries import by_label, lineage
from queues.services.zero import stranded

MAX_TEXT = 320
MAX_SEARCH_WORDS = 10
# What the pages show for an event whose `who` is empty.
WORKER_NAME = "worker"


def _text(field: str | None = None, **options: Any) -> Any:
    return filters.CharFilter(field, max_length=MAX_TEXT, **options)


class _SeveralWidget(forms.SelectMultiple):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        """Both `state=a&state=b` and `state=a,b`. An empty value, as a form sends for "any", is no filter."""
        given = super().value_from_datadict(data, files, name) or []
        return [
            word.strip() for word in (given if isinstance(given, str) else ",".join(given)).split(",") if word
        ]


def _any_of(codes: Any, **options: Any) -> Any:
    cause = {"invalid_choice": f"Choose from {', '.join(codes)}."}
    choices = [(str(code), str(code)) for code in codes]
    return filters.MultipleChoiceFilter(
        choices=choices, distinct=False, widget=_SeveralWidget, error_messages=cause, **options
    )


class _MomentField(forms.DateTimeField):
    def to_python(self, value: Any) -> Any:
        return fields.clean_one(fields.Moment(allow_null=True), value)


class Moment(filters.IsoDateTimeFilter):
    field_class = _MomentField


class Ordering(filters.ChoiceFilter):
    """Orders by one column, with `-` for descending. The column `unique` breaks ties, so pages never overlap."""

    def __init__(self, *columns: str, unique: str, **computed: Expression) -> None:
        columns = (*columns, *computed)
        names = [sign + column for column in columns for sign in ("", "-")]
        super().__init__(
            choices=[(name, name) for name in names],
            error_messages={"invalid_choice": f"Choose from {', '.join(columns)}, with - for descending."},
        )
        self.unique, self.computed = unique, computed

    def filter(self, qs: QuerySet[Any], value: str) -> QuerySet[Any]:
        if not value:
            return qs
        column = value.removeprefix("-")
        sign = value.removesuffix(column)
        if column in self.computed:
            first = OrderBy(self.computed[column], descending=bool(sign), nulls_last=True)
            return qs.order_by(first, sign + self.unique)
        return qs.order_by(value, sign + self.unique)


class Search(filters.CharFilter):
    """Every word must be in one of the columns, in any case."""

    def __init__(self, *columns: str) -> None:
        super().__init__(
            max_length=MAX_TEXT, validators=[_few_words], help_text=f"Words to find in {', '.join(columns)}."
        )
        self.columns = columns

    def filter(self, qs: QuerySet[Any], value: str) -> QuerySet[Any]:
        for word in value.split():
            qs = qs.filter(Q(*((f"{column}__icontains", word) for column in self.columns), _connector=Q.OR))
        return qs


def _few_words(text: str) -> None:
    if len(text.split()) > MAX_SEARCH_WORDS:
        raise forms.ValidationError(f"Search for at most {MAX_SEARCH_WORDS} words.")


class WorkloadFilter(filters.FilterSet):
    """Filters `actor.workloads()`. By default, the workload that has been longest in its state comes first."""

    state = _any_of(State)
    queue = _text(
        method="in_queue",
        help_text="The queue that counts it or one above that, or an unknown one that it asks for.",
    )
    routed_queue = _text(help_text="Running work that this queue would take if it were new.")
    namespace = _text()
    reason = _any_of(Reason)
    flag = _any_of(Flag, method="with_flag")
    outcome = _any_of((Outcome.SUCCEEDED, Outcome.FAILED))
    stopped = _any_of(StopCause)
    kind = _text(lookup_expr="iexact")
    name = _text()
    selector = _text(
        method="by_labels",
        validators=[by_label.check],
        help_text="A label selector, such as team=ml,!legacy.",
    )
    policy = _text(help_text="As namespace/name.")
    pool = _text(
        method="in_pool", help_text="Work that is charged in it, waits for room in it, or is steered into it."
    )
    stranded = filters.BooleanFilter(
        method="with_stranded", help_text="Asleep behind a deleted, paused or failing schedule or idle rule."
    )
    search = Search("key", "name", "queue")
    ordering = Ordering(
        "since", "created", "name", "namespace", "kind", "queue", "priority", "state", "reason", "replicas",
        unique="key", position=POSITION,
    )  # fmt: skip

    def filter_queryset(self, queryset: QuerySet[Workload]) -> QuerySet[Workload]:
        found: QuerySet[Workload] = super().filter_queryset(queryset.order_by("since", "key"))
        return found

    def by_labels(self, rows: QuerySet[Workload], _: str, selector: str) -> QuerySet[Workload]:
        return by_label.matching(rows, selector)

    def with_stranded(self, rows: QuerySet[Workload], _: str, wanted: bool) -> QuerySet[Workload]:
        return stranded.among(rows) if wanted else rows.exclude(pk__in=stranded.among(rows).values("pk"))

    def in_queue(self, rows: QuerySet[Workload], _: str, name: str) -> QuerySet[Workload]:
        """Work that a queue refuses is listed where it is counted: under its namespace's queue."""
        known = Queue.objects.filter(name=name).exists()
        return rows.filter(home__in=lineage.below([name])) if known else rows.filter(queue=name)

    def in_pool(self, rows: QuerySet[Workload], _: str, name: str) -> QuerySet[Workload]:
        # The end of a key such as "cpu@h100", in the JSON as text.
        name = name.lower()
        ending = f'{AT}{name}"'
        amounts = rows.alias(holds=Cast("charged", TextField()), asks=Cast("wants", TextField()))
        return amounts.filter(Q(pool=name) | Q(holds__contains=ending) | Q(asks__contains=ending))

    def with_flag(self, rows: QuerySet[Workload], _: str, flags: list[str]) -> QuerySet[Workload]:
        # Whole words, as Failover is also the start of FailoverBlocked.
        spaced = rows.exclude(flags="").alias(spaced=Concat(Value(" "), "flags", Value(" ")))
        return spaced.filter(Q(*(("spaced__contains", f" {flag} ") for flag in flags), _connector=Q.OR))


class QueueFilter(filters.FilterSet):
    search = Search("name")
    ordering = Ordering("name", "priority", unique="name")


class EventFilter(filters.FilterSet):
    """Filters `actor.events()`. By default, the newest comes first."""

    who = _text(method="by", help_text=f"An account's name, or {WORKER_NAME}.")
    action = _text(lookup_expr="iexact")
    outcome = _any_of(Outcome)
    queue = _text(method="in_queue", help_text="With the queues below it.")
    workload = _text(method="about", help_text="As namespace/binding. With no slash, any part of that.")
    uid = _text(help_text="A workload's uid, to leave out earlier workloads of the same name.")
    after = Moment("at", lookup_expr="gte")
    before = Moment("at", lookup_expr="lt")
    search = Search("who", "action", "queue", "workload", "text")
    ordering = Ordering("at", unique="id")

    def by(self, events: QuerySet[Event], _: str, who: str) -> QuerySet[Event]:
        return events.filter(who__in=[who, ""] if who.lower() == WORKER_NAME else [who])

    def in_queue(self, events: QuerySet[Event], _: str, name: str) -> QuerySet[Event]:
        return events.filter(queue__in=lineage.below([name]))

    def about(self, events: QuerySet[Event], _: str, typed: str) -> QuerySet[Event]:
        return events.filter(workload=typed) if "/" in typed else events.filter(workload__icontains=typed)


class HoldFilter(filters.FilterSet):
    scope = _any_of(Hold.Scope.values)
    who = _text()


class PolicyFilter(filters.FilterSet):
    namespace = _text()
    search = Search("key")


class NameFilter(filters.FilterSet):
    search = Search("name")
