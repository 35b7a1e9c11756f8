"""Finding workloads by a label selector."""

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, StrIndex
from django.db.models.lookups import GreaterThan

from queues.core.objects import labels, selectors
from queues.core.objects.selectors import Requirement
from queues.models import Workload

_BETWEEN_COMMAS = Concat(Value(","), "labels", Value(","), output_field=TextField())


def check(selector: str) -> None:
    try:
        requirements = selectors.parse(selector).requirements
    except ValueError as error:
        raise ValidationError(f"{error}.") from error
    if key := next((each.key for each in requirements if not labels.is_kept(each.key)), None):
        raise ValidationError(f"The label {key} is set by Kubernetes or Karmada, and is not kept here.")


def matching(rows: QuerySet[Workload], selector: str) -> QuerySet[Workload]:
    return rows.filter(*map(_meeting, selectors.parse(selector).requirements))


def _meeting(requirement: Requirement) -> Q:
    parts = [f",{requirement.key}={value}," for value in requirement.values] or [f",{requirement.key}="]
    # Not `contains`, which ignores case on SQLite.
    found = Q(*(GreaterThan(StrIndex(_BETWEEN_COMMAS, Value(part)), 0) for part in parts), _connector=Q.OR)
    return found if requirement.operator in ("In", "Exists") else ~found
