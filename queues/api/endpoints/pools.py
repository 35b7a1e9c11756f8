from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from queues.api.framework import shapes
from queues.api.framework.base import Listing, warned
from queues.api.framework.filters import NameFilter
from queues.api.framework.shapes import Quantities, looked_up
from queues.core.quota.pools import by_pool
from queues.models import FederationStatus, Pool
from queues.services.forecast.edit_preview import foreseen
from queues.services.queries import visible
from queues.services.queries.pool_map import PoolMap
from queues.services.queues import pools


def _mapped(field: Any, name: str) -> Any:
    return looked_up(field, lambda pool, context: getattr(context["map"], name)(pool.name))


def _total(name: str, meaning: str) -> Any:
    field = Quantities(help_text=f"{meaning} For a limited user, by their own queues.")
    return looked_up(field, lambda pool, context: context[name].get(pool.name, {}))


@shapes.example({"name": "h100", "selector": "gpu=h100"})
class PoolSerializer(pools.PoolInput):
    version = shapes.version()
    clusters = _mapped(shapes.words(help_text="Those that belong to it."), "members")
    shadowed_clusters = _mapped(
        shapes.words(help_text="Those that it matches, but that belong to a pool with an earlier name."),
        "shadowed",
    )
    usable = _mapped(Quantities(help_text="The sum of its clusters' `usable`."), "usable")
    used = _total("used", "What is charged in it.")
    wanted = _total("wanted", "What waits for room in it.")


class Pools(Listing):
    """Groups of clusters, such as a kind of hardware or a region, in which capacities and guarantees can be set."""

    serializer_class = PoolSerializer
    filterset_class = NameFilter
    what = "pool named"
    for_tenants = True

    def get_queryset(self) -> QuerySet[Pool]:
        is_stranger = self.actor.tenant and not self.actor.tenant.namespaces
        return Pool.objects.none() if is_stranger else Pool.objects.all()

    def context_for(self, rows: Sequence[Pool]) -> dict[str, Any]:
        totals = visible.federation_totals(self.actor, FederationStatus.load())
        return {"map": PoolMap(), "used": by_pool(totals.used), "wanted": by_pool(totals.wanted)}

    @extend_schema(responses={201: PoolSerializer})
    def create(self, request: Request) -> Response:
        """Create a pool."""
        values = self.body(PoolSerializer)
        values.pop("version", None)
        with foreseen(self.actor, may_stop=True) as stops:
            pool = pools.create(actor=self.actor, values=values)
        return warned(self.show(pool, 201), stops)

    def update(self, request: Request, name: str) -> Response:
        """Change its selector. Charges move with the clusters. A what-if names any work that is then preempted."""
        self.get_object()
        values = self.body(PoolSerializer)
        version = values.pop("version", None)
        with foreseen(self.actor, may_stop=True) as stops:
            pool = pools.update(actor=self.actor, name=name, values=values, version=version)
        return warned(self.show(pool), stops)

    def destroy(self, request: Request, name: str) -> Response:
        """Delete a pool. One that a queue or the federation names is refused, with 409."""
        self.get_object()
        pools.delete(actor=self.actor, name=name)
        return Response(status=204)
