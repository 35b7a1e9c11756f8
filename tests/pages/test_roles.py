"""Every page route against every role. A route that is missing from the table fails the first test."""

from dataclasses import replace

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve
from django.utils import timezone

from queues.models import Event, Hold
from queues.models.usage import Price
from tests import rows
from tests.pages import world

# Each may do all that those before it may. "stranger" manages another queue than the one in the table.
ROLES = ("nobody", "viewer", "stranger", "manager", "admin")
WORKLOAD = "/workloads/mine/job-job/"

# The first role that is let in, the address, and for a POST its data.
TABLE = [
    *(("viewer", page, None) for page in world.PAGES),
    ("viewer", "/pulse/", None),
    ("viewer", "/workloads.csv", None),
    ("viewer", f"{WORKLOAD}binding/", None),
    ("viewer", f"{WORKLOAD}size/", None),
    ("viewer", "/what-if/preview/", {"name": "mine", "capacity": "cpu: 2"}),
    ("viewer", "/tokens/", {"name": "script"}),
    ("viewer", "/accounts/password/", None),
    ("stranger", "/workloads/bulk/", {"action": "hold", "key": "secret/job-job"}),
    ("manager", "/workloads/mine/odd/", {"action": "hold"}),
    ("manager", f"{WORKLOAD}hold/", None),
    ("manager", f"{WORKLOAD}requeue/", None),
    ("manager", "/holds/9000/resume/", {}),
    ("manager", WORKLOAD, {"action": "resume"}),
    ("manager", WORKLOAD, {"action": "priority", "priority": "1"}),
    ("admin", WORKLOAD, {"action": "move", "queue": "default"}),
    ("admin", WORKLOAD, {"action": "release", "force": "on"}),
    ("admin", "/federation/", None),
    ("admin", "/federation/", {"version": 1, "order": "fair-share", "usage_half_life_seconds": "7d"}),
    ("admin", "/federation/hold/", {"why": "x"}),
    ("admin", "/queues/_new/", None),
    ("admin", "/queues/_new/", {"name": "another"}),
    ("admin", "/queues/mine/edit/", None),
    ("admin", "/queues/mine/delete/", {"move_to": "default"}),
    ("admin", "/queues/mine/delete/preview/", {"move_to": "default"}),
    ("admin", "/queues/mine/move-in/", {}),
    ("admin", "/queues/mine/hold/", {"resume": ""}),
    ("admin", "/policies/-/shared/hold/", {"why": "x"}),
    ("admin", "/clusters/shared/hold/", {"resume": ""}),
    ("admin", "/clusters/shared/drain/", None),
    ("admin", "/clusters/shared/drain/", {}),
    ("admin", "/pools/_new/", {"name": "spare", "selector": "spare"}),
    ("admin", "/pools/_preview/", {"selector": "gpu"}),
    ("admin", "/pools/gpus/edit/", {"selector": "gpu"}),
    ("admin", "/pools/gpus/delete/", None),
    ("admin", "/namespaces/team/queue/", {}),
    ("viewer", "/zero/schedules/preview/", {"sleep": "20:00", "wake": "07:00"}),
    ("stranger", "/zero/schedules/new/", None),
    ("stranger", "/zero/idle-rules/new/", None),
    ("manager", "/zero/schedules/9000/", None),
    ("manager", "/zero/idle-rules/9000/", None),
    ("admin", "/zero/idle-rules/prometheus/", None),
    ("admin", "/zero/kinds/new/", {"kind": "Thing.example.com", "workload": "true"}),
    ("admin", "/zero/kinds/preview/", {"kind": "Thing.example.com"}),
    ("admin", "/zero/kinds/Job.batch/", None),
    ("viewer", "/usage.csv", None),
    ("viewer", "/usage/prices/", None),
    ("admin", "/usage/prices/new/", None),
    ("admin", "/usage/prices/9000/", None),
    ("admin", "/notifications/new/", None),
    ("admin", "/notifications/9000/", None),
    ("admin", "/notifications/9000/test/", {}),
    ("admin", "/users/", None),
    ("admin", "/users/new/", {"username": "another", "role": "admin"}),
    ("admin", "/users/9000/", {"role": "admin", "active": "on"}),
    ("admin", "/admin/queues/queue/", None),
]
# Open to all, or behind a token, and tested in their own files.
ELSEWHERE = {"healthz", "readyz", "metrics", "account_login", "account_logout"}
ELSEWHERE |= {"openid_connect_login", "openid_connect_callback"}


def route_names(patterns):
    for each in patterns:
        if not isinstance(each, URLResolver):
            yield each.name
        elif each.namespace not in ("api", "admin"):
            yield from route_names(each.url_patterns)


def test_the_table_has_every_route():
    covered = {resolve(address.partition("?")[0]).url_name for _, address, _ in TABLE}
    assert set(route_names(get_resolver().url_patterns)) - covered - ELSEWHERE == set()


def outcome(client, address, data):
    with transaction.atomic():
        before = Event.objects.count()
        reply = client.get(address) if data is None else client.post(address, data)
        wrote = Event.objects.count() != before
        transaction.set_rollback(True)
    if reply.status_code == 403 or "/login/" in reply.get("Location", ""):
        return "wrote, though refused" if wrote else "refused"
    if wrote and reply.status_code != 302:
        return "a reload would write again"
    return "let in" if reply.status_code in (200, 302) else reply.status_code


@pytest.mark.parametrize("role", ROLES)
def test_a_role_is_let_in_exactly_where_the_table_says(role, settings, tmp_path):
    settings.KQ = replace(settings.KQ, kubeconfig=str(tmp_path / "missing"))
    world.populate()
    rows.namespace("team", peak={"cpu": "1"})
    Hold.objects.create(pk=9000, scope="workload", target="uid", workload="mine/old-job", queue="mine")
    User.objects.create(pk=9000, username="someone")
    Price.objects.create(pk=9000, resource="cpu", per_hour="1", since=timezone.now())
    client = Client()
    if role != "nobody":
        queues = {"stranger": ["secret"], "manager": ["mine"]}.get(role, [])
        client.force_login(rows.user(role, role="manager" if queues else role, queues=queues, password="x"))

    found = {(address, str(data)): outcome(client, address, data) for _, address, data in TABLE}

    assert found == {
        (address, str(data)): "let in" if ROLES.index(role) >= ROLES.index(first) else "refused"
        for first, address, data in TABLE
    }
