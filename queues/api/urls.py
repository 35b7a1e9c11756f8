from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView

from queues.api.endpoints import inventory, reference, usage, zero
from queues.api.endpoints.clusters import Clusters
from queues.api.endpoints.destinations import Destinations
from queues.api.endpoints.federation import TheFederation
from queues.api.endpoints.kinds import Kinds
from queues.api.endpoints.policies import Policies
from queues.api.endpoints.pools import Pools
from queues.api.endpoints.queues import Queues
from queues.api.endpoints.setup import Setup
from queues.api.endpoints.what_if import WhatIf
from queues.api.endpoints.what_if_manifests import WhatIfManifests
from queues.api.endpoints.workloads import Workloads
from queues.api.framework import errors
from queues.api.framework.base import Endpoint

app_name = "api"

LIST = {"get": "list"}
LIST_AND_ADD = {**LIST, "post": "create"}
READ = {"get": "retrieve"}
EDIT = {**READ, "put": "update", "patch": "update"}
EDIT_AND_DELETE = {**EDIT, "delete": "destroy"}


def _routes(
    route: str, view: type[Endpoint], methods: dict[str, str], name: str, *actions: str
) -> list[URLPattern]:
    """A route, and one below it for each action."""
    below = [
        path(f"{route}{each}/", view.as_view({"post": each.replace("-", "_")}), name=f"{name}-{each}")
        for each in actions
    ]
    return [path(route, view.as_view(dict(methods)), name=name), *below]


routes = [
    *_routes("queues/", Queues, LIST_AND_ADD, "queues"),
    *_routes("queues/<str:name>/", Queues, EDIT_AND_DELETE, "queue", "hold", "resume"),
    *_routes("workloads/", Workloads, LIST, "workloads"),
    *_routes(
        "workloads/<str:namespace>/<str:binding>/",
        Workloads,
        READ,
        "workload",
        *("hold", "resume", "release", "cancel-release", "priority", "move", "requeue", "sleep", "wake"),
    ),
    *_routes("workloads/<str:namespace>/<str:binding>/size/", Workloads, {"get": "size"}, "workload-size"),
    *_routes("federation/", TheFederation, EDIT, "federation", "hold", "resume"),
    *_routes("policies/", Policies, LIST, "policies"),
    *_routes("policies/<str:namespace>/<str:name>/", Policies, READ, "policy", "hold", "resume"),
    *_routes("holds/", inventory.Holds, LIST, "holds"),
    *_routes("holds/<int:id>/", inventory.Holds, {"delete": "destroy"}, "hold"),
    *_routes("kinds/", Kinds, LIST_AND_ADD, "kinds"),
    *_routes("kinds/<str:kind>/", Kinds, EDIT_AND_DELETE, "kind", "preview"),
    *_routes("events/", inventory.Events, LIST, "events"),
    *_routes("namespaces/", inventory.Namespaces, LIST, "namespaces"),
    *_routes("namespaces/<str:name>/", inventory.Namespaces, READ, "namespace"),
    *_routes("clusters/", Clusters, LIST, "clusters"),
    *_routes("clusters/<str:name>/", Clusters, READ, "cluster", "hold", "resume"),
    *_routes(
        "clusters/<str:name>/drain/", Clusters, {"get": "preview_drain", "post": "drain"}, "cluster-drain"
    ),
    *_routes("pools/", Pools, LIST_AND_ADD, "pools"),
    *_routes("pools/<str:name>/", Pools, EDIT_AND_DELETE, "pool"),
    *_routes("what-if/", WhatIf, {"post": "ask"}, "what-if"),
    *_routes("what-if/manifests/", WhatIfManifests, {"post": "ask"}, "what-if-manifests"),
    *_routes("schedules/", zero.Schedules, LIST_AND_ADD, "schedules"),
    *_routes("schedules/<int:id>/", zero.Schedules, EDIT_AND_DELETE, "schedule"),
    *_routes("idle-rules/", zero.IdleRules, LIST_AND_ADD, "idle-rules"),
    *_routes("idle-rules/<int:id>/", zero.IdleRules, EDIT_AND_DELETE, "idle-rule"),
    *_routes("destinations/", Destinations, LIST_AND_ADD, "destinations"),
    *_routes("destinations/<int:id>/", Destinations, EDIT_AND_DELETE, "destination", "test"),
    *_routes("prometheus/", zero.ThePrometheus, EDIT, "prometheus"),
    *_routes("setup/", Setup, {"get": "export", "post": "apply"}, "setup"),
    *_routes("setup/schema/", Setup, {"get": "file_schema"}, "setup-schema"),
    *_routes("usage/", usage.Usage, {"get": "report"}, "usage"),
    *_routes("usage/intervals/", usage.UsageIntervals, LIST, "usage-intervals"),
    *_routes("prices/", usage.Prices, LIST_AND_ADD, "prices"),
    *_routes("prices/<int:id>/", usage.Prices, EDIT_AND_DELETE, "price"),
    path("schema/", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs/", reference.Docs.as_view(), name="docs"),
]

urlpatterns = [
    path("", reference.Index.as_view(routes=tuple(str(each.pattern) for each in routes)), name="index"),
    *routes,
    re_path("", login_not_required(errors.unknown_route)),
]
