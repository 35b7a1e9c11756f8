import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from queues.models import Event, Hold, KindRule
from tests import rows

# The most for any role, with those that check the token and read the role.
QUERIES = {
    "queues/": 10,
    "workloads/": 22,
    "federation/": 11,
    "events/": 5,
    "holds/": 5,
    "policies/": 7,
    "namespaces/": 6,
    "clusters/": 8,
    "pools/": 9,
    "kinds/": 3,
}


def add_tenant(name):
    rows.queue(name)
    rows.queue_status(name)
    rows.namespace(name)
    rows.cluster(name)
    rows.pool(name)
    policy = rows.policy(namespace=name)
    for queue in (name, "research"):
        first = rows.workload(f"first-{queue}", namespace=name, queue=queue, policy=policy.key)
        rows.workload(f"next-{queue}", namespace=name, queue=queue, reason="RoomSaved", detail=first.key)
        rows.workload(f"idle-{queue}", namespace=name, queue=queue, kind="Deployment", state="zero")
        Event.objects.create(queue=queue)
    for scope, target in {"queue": name, "policy": policy.key, "workload": first.uid}.items():
        Hold.objects.create(scope=scope, target=target)
    KindRule.objects.create(kind=name.capitalize())


def queries(client, path):
    with CaptureQueriesContext(connection) as captured:
        client.read(path)
    return len(captured)


@pytest.mark.parametrize("path", QUERIES)
def test_a_list_makes_a_fixed_number_of_queries(api, limited, path):
    add_tenant("first")
    few = [queries(client, path) for client in (api, limited)]
    for number in range(5):
        add_tenant(f"tenant{number}")
    assert [queries(client, path) for client in (api, limited)] == few
    assert max(few) == QUERIES[path]
