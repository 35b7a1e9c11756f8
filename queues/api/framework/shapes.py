"""Parts that several serializers share."""

from collections.abc import Callable
from typing import Any, TypeVar

from drf_spectacular.utils import OpenApiExample, extend_schema_field, extend_schema_serializer
from rest_framework import serializers
from rest_framework.fields import Field

from queues.core.quota import pools, resources
from queues.core.quota.resources import Resources
from queues.services.holds import HoldInput

Shape = serializers.Serializer[Any]
Described = TypeVar("Described", bound=Shape)


_BY_RESOURCE = {"type": "object", "additionalProperties": {"type": "string"}}


@extend_schema_field({**_BY_RESOURCE, "example": {"cpu": "10", "memory": "32Gi"}})
class Quantities(Field[Any, Any, Any, Any]):
    """An amount over all clusters. Its parts in pools are left out, so that nothing is counted twice."""

    def to_representation(self, value: Resources) -> dict[str, str]:
        return resources.to_text(pools.plain(value))


@extend_schema_field(
    {"type": "object", "additionalProperties": _BY_RESOURCE, "example": {"h100": {"cpu": "2"}}}
)
class QuantitiesByPool(Field[Any, Any, Any, Any]):
    def to_representation(self, value: Resources) -> dict[str, dict[str, str]]:
        return {pool: resources.to_text(amount) for pool, amount in pools.by_pool(value).items()}


@extend_schema_field({**_BY_RESOURCE, "example": {"cpu": "10", "cpu@h100": "2"}})
class Limits(Field[Any, Any, Any, Any]):
    """Figures that go by the names in a capacity or a guarantee, and so may name pools."""

    def to_representation(self, value: Resources) -> dict[str, str]:
        return resources.to_text(value)


def looked_up(field: Any, find: Callable[[Any, Any], Any]) -> Any:
    """Give a field the value `find(row, context)`, in place of the row's attribute of the same name."""

    class LookedUp(serializers.SerializerMethodField):
        def to_representation(self, value: Any) -> Any:
            found = find(value, self.context)
            return None if found is None else field.to_representation(found)

    return extend_schema_field(field)(LookedUp)(help_text=field.help_text, allow_null=field.allow_null)


def example(body: dict[str, Any]) -> Callable[[type[Described]], type[Described]]:
    """Set the body that the API browser's "Try it out" starts with, in place of a generated one."""
    return extend_schema_serializer(examples=[OpenApiExample("Example", body, request_only=True)])


def words(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


def counts() -> serializers.DictField:
    return serializers.DictField(
        child=serializers.IntegerField(), help_text="Workloads by state, by reason and by flag."
    )


def version() -> serializers.IntegerField:
    return serializers.IntegerField(
        required=False, help_text="Send it back to be refused, with 409, if someone has edited it since."
    )


@example({"why": "Upgrading the clusters"})
class HoldSerializer(HoldInput):
    who = serializers.CharField(read_only=True)
    since = serializers.DateTimeField(read_only=True)
    replaced = serializers.CharField(read_only=True, help_text="The hold that it took the place of, if any.")


class EtaSerializer(Shape):
    earliest = serializers.DateTimeField(allow_null=True)
    likely = serializers.DateTimeField(allow_null=True, help_text="The three times are all set, or all null.")
    latest = serializers.DateTimeField(allow_null=True)
    basis = serializers.CharField(help_text="What the times rest on, or why there are none.")
    code = serializers.CharField(help_text="The basis, as a fixed code.")
    holder = serializers.CharField(help_text="The workload that the basis names, if it names one.")


class SizePartSerializer(Shape):
    name = serializers.CharField()
    pods = serializers.IntegerField()
    requests = serializers.DictField(child=serializers.CharField(), help_text="Of one pod.")


class NoFields(Shape):
    pass
