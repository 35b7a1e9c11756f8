"""Every route against every role."""

import pytest
from django.db import transaction
from django.urls import URLResolver, reverse
from django.utils import timezone

from queues.api import urls
from queues.models import Hold, KindRule
from queues.models.notifications import Destination
from queues.models.usage import Price
from queues.models.zero import IdleRule, Schedule
from queues.sandbox import manifests
from tests import rows
from tests.api.support import Api, client_for

USERS = {
    "viewer": {},
    "outsider": {"role": "manager", "queues": ["batch"], "limited": True},
    "other manager": {"role": "manager", "queues": ["batch"]},
    "manager": {"role": "manager", "queues": ["research", "batch"]},
    "admin": {"role": "admin"},
}

# The status for each of the users above. Everything that is asked about belongs to the queue research.
ANYONE = (200, 200, 200, 200, 200)
WHO_SEES_IT = (200, 404, 200, 200, 200)
ITS_MANAGER = (403, 404, 403, 200, 200)
# The product only observes here, so those who may scale a workload are told that.
ITS_MANAGER_IF_WRITING = (403, 404, 403, 409, 409)


def admin_only(status=200, *, outsider=403):
    return (403, outsider, 403, 403, status)


QUEUE, WORKLOAD, POLICY = ["research"], ["team", "job-job"], ["team", "spread"]
NIGHTS = {"scope": "queue", "target": "research", "sleep": "Mon-Fri 20:00", "wake": "Mon-Fri 07:00"}
# Beyond the ids that PostgreSQL hands to new rows.
ID = 10_000
HOOK = {"queue": "research", "name": "new", "address": "json://127.0.0.1/never-called"}
KIND = ["Widget.example.com"]

# Method, route, its arguments, the body, and the statuses.
TABLE = [
    *[("get", name, [], "", ANYONE) for name in ("index", "schema", "docs", "federation", "holds", "events")],
    *[("get", name, [], "", ANYONE) for name in ("queues", "workloads", "policies", "kinds")],
    *[("get", name, [], "", ANYONE) for name in ("namespaces", "clusters")],
    ("get", "cluster", ["member1"], "", ANYONE),
    ("post", "cluster-hold", ["member1"], "", admin_only()),
    ("post", "cluster-resume", ["member1"], "", admin_only()),
    ("get", "cluster-drain", ["member1"], "", admin_only()),
    ("post", "cluster-drain", ["member1"], "", admin_only(409)),
    ("get", "pools", [], "", ANYONE),
    ("post", "pools", [], {"name": "new", "selector": "gpu"}, admin_only(201)),
    ("get", "pool", ["h100"], "", ANYONE),
    *[(method, "pool", ["h100"], {"selector": "gpu"}, admin_only()) for method in ("put", "patch")],
    ("delete", "pool", ["h100"], "", admin_only(204)),
    ("get", "namespace", ["team"], "", WHO_SEES_IT),
    ("post", "what-if", [], {}, ANYONE),
    # Those who may ask get as far as asking Karmada, which is not here.
    ("post", "what-if-manifests", [], {"objects": [manifests.job("a", 1, None)]}, (503, 403, 503, 503, 503)),
    ("post", "queues", [], {"name": "new"}, admin_only(201)),
    ("get", "queue", QUEUE, "", WHO_SEES_IT),
    ("put", "queue", QUEUE, {"name": "research"}, admin_only(outsider=404)),
    ("patch", "queue", QUEUE, {"capacity": {"cpu": "9"}}, admin_only(outsider=404)),
    ("delete", "queue", ["empty"], "", admin_only(204, outsider=404)),
    ("post", "queue-hold", QUEUE, "", admin_only(outsider=404)),
    ("post", "queue-resume", QUEUE, "", admin_only(outsider=404)),
    ("get", "workload", WORKLOAD, "", WHO_SEES_IT),
    # Those who see it get as far as asking Karmada, which is not here.
    ("get", "workload-size", WORKLOAD, "", (503, 404, 503, 503, 503)),
    ("post", "workload-hold", WORKLOAD, "", ITS_MANAGER),
    ("post", "workload-resume", WORKLOAD, "", ITS_MANAGER),
    ("delete", "hold", [ID], "", (403, 404, 403, 204, 204)),
    ("post", "workload-release", WORKLOAD, "", ITS_MANAGER),
    ("post", "workload-release", WORKLOAD, {"force": True}, admin_only(outsider=404)),
    ("post", "workload-cancel-release", WORKLOAD, "", ITS_MANAGER),
    ("post", "workload-requeue", WORKLOAD, "", ITS_MANAGER_IF_WRITING),
    ("post", "workload-priority", WORKLOAD, {"priority": 1}, ITS_MANAGER),
    ("post", "workload-move", WORKLOAD, {"queue": "batch"}, ITS_MANAGER),
    ("post", "workload-sleep", WORKLOAD, "", ITS_MANAGER_IF_WRITING),
    ("post", "workload-wake", WORKLOAD, "", ITS_MANAGER_IF_WRITING),
    ("put", "federation", [], {}, admin_only()),
    ("patch", "federation", [], {"held": True}, admin_only()),
    ("post", "federation-hold", [], "", admin_only()),
    ("post", "federation-resume", [], "", admin_only()),
    ("get", "policy", POLICY, "", WHO_SEES_IT),
    ("post", "policy-hold", POLICY, "", admin_only()),
    ("post", "policy-resume", POLICY, "", admin_only()),
    ("post", "kinds", [], {"kind": "New.example.com"}, admin_only(201)),
    ("get", "kind", KIND, "", ANYONE),
    ("put", "kind", KIND, {"workload": True}, admin_only()),
    ("patch", "kind", KIND, {"workload": True}, admin_only()),
    ("post", "kind-preview", KIND, {"workload": False}, admin_only()),
    ("delete", "kind", KIND, "", admin_only(204)),
    *[("get", name, [], "", ANYONE) for name in ("schedules", "idle-rules")],
    ("post", "schedules", [], NIGHTS, (403, 400, 403, 201, 201)),
    # No limited user may write a query. Those who may get as far as asking Karmada, which is not here.
    ("post", "idle-rules", [], {"workload": "team/web-deployment", "query": "up"}, (403, 403, 403, 503, 503)),
    *[
        (method, name, [ID], body, expected)
        for name in ("schedule", "idle-rule")
        for method, body, expected in [
            ("get", "", WHO_SEES_IT),
            ("put", {"paused": True}, ITS_MANAGER),
            ("patch", {"paused": True}, ITS_MANAGER),
            ("delete", "", (403, 404, 403, 204, 204)),
        ]
    ],
    ("get", "destinations", [], "", ANYONE),
    ("post", "destinations", [], HOOK, admin_only(201)),
    ("get", "destination", [ID], "", WHO_SEES_IT),
    *[
        (method, "destination", [ID], {"paused": True}, admin_only(outsider=404))
        for method in ("put", "patch")
    ],
    ("delete", "destination", [ID], "", admin_only(204, outsider=404)),
    ("post", "destination-test", [ID], "", admin_only(outsider=404)),
    *[("get", name, [], "", ANYONE) for name in ("setup", "setup-schema")],
    ("post", "setup", [], {"queues": [{"name": "new"}]}, admin_only()),
    *[("get", name, [], "", ANYONE) for name in ("usage", "usage-intervals", "prices")],
    ("post", "prices", [], {"resource": "memory", "per_hour": 1, "since": "2030-01-01"}, admin_only(201)),
    ("get", "price", [ID], "", ANYONE),
    *[(method, "price", [ID], {"per_hour": 2}, admin_only()) for method in ("put", "patch")],
    ("delete", "price", [ID], "", admin_only(204)),
    ("get", "prometheus", [], "", admin_only()),
    *[(method, "prometheus", [], {"url": ""}, admin_only()) for method in ("put", "patch")],
]


@pytest.fixture
def clients():
    rows.queue()
    rows.queue("empty")
    rows.workload(queue="research", policy="team/spread")
    rows.workload("web", kind="Deployment", queue="research", state="running")
    rows.workload("api", kind="Deployment", queue="research", state="running")
    Schedule.objects.create(pk=ID, due=timezone.now(), look_at=timezone.now(), **NIGHTS)
    IdleRule.objects.create(pk=ID, workload="team/api-deployment", query="up")
    Hold.objects.create(pk=ID, scope="workload", target="uid", workload="team/old-job", queue="research")
    Price.objects.create(pk=ID, resource="cpu", per_hour="1.00", since=timezone.now())
    # It has no address, so a test of it goes nowhere.
    Destination.objects.create(pk=ID, queue="research", name="chat")
    rows.policy()
    rows.namespace()
    rows.cluster()
    rows.pool()
    rows.federation_status(observe_only=True)
    KindRule.objects.create(kind=KIND[0])
    return [client_for(rows.user(name.replace(" ", "-"), **access)) for name, access in USERS.items()]


@pytest.mark.parametrize(
    ("method", "name", "arguments", "body", "expected"), TABLE, ids=[f"{row[0]} {row[1]}" for row in TABLE]
)
def test_each_role_gets_its_due(clients, method, name, arguments, body, expected):
    def status(client):
        with transaction.atomic():
            reply = getattr(client, method)(reverse(f"api:{name}", args=arguments), body)
            transaction.set_rollback(True)
        return reply.status_code

    assert dict(zip(USERS, map(status, clients), strict=True)) == dict(zip(USERS, expected, strict=True))
    assert status(Api()) == (302 if name == "docs" else 401)


def served(patterns):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from served(pattern.url_patterns)
        elif pattern.callback is not urls.errors.unknown_route:
            methods = getattr(pattern.callback, "actions", None) or dir(pattern.callback.cls)
            yield from ((m, pattern.name) for m in ("get", "post", "put", "patch", "delete") if m in methods)


def test_the_table_has_every_route():
    assert {(method, name) for method, name, *_ in TABLE} == set(served(urls.urlpatterns))
