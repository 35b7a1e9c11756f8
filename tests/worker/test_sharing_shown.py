"""What the worker stores of a loan and its return is what the API, the pages and the metrics read."""

import pytest

from queues.core import names
from queues.services import accounts
from tests import rows
from tests.pages.reading import words
from tests.worker.stepped_worker import add_queue
from tests.worker.test_stopping import ONE


@pytest.fixture
def get(client):
    user = rows.user(role="admin")
    client.force_login(user)
    headers = {"Authorization": f"Bearer {accounts.create_token(user=user, name='test')}"}
    return lambda path: client.get(path, headers=headers)


def test_a_loan_and_its_return_are_shown(worker, karmada, members, get):
    def run(name, replicas, **given):
        karmada.submit(name, replicas, placement=ONE, **given)
        worker.settle()
        worker.settle(6)

    def read(path, *fields):
        found = get(f"/api/v1/{path}/").json()
        return [found[field] for field in fields]

    add_queue("dept", 8, namespaces=[])
    for name in ("team", "other"):
        add_queue(name, parent="dept", guarantee={"cpu": 4})

    run("sweep", 12, labels={names.MIN_REPLICAS: "2"}, spec={"completions": 40})

    assert read("queues/team", "borrowed") == read("queues/other", "lent") == [{"cpu": "4"}]
    assert read("workloads/team/sweep-job", "borrowing", "preemptible", "min_replicas", "message") == [
        True, True, 2, "needs 1 cpu; dept has 0 of 8 free; it is elastic, and can take no less",
    ]  # fmt: skip

    run("owner", 3, namespace="other")

    assert read("queues/other", "lent") == [{"cpu": "1"}]
    assert read("queues/dept", "used") == [{"cpu": "8", "pods": "8"}]
    page = words(get("/workloads/team/sweep-job/"))
    for said in (
        "5 of 12 replicas have room",
        "shrank it for other/owner-job",
        "For other/owner-job in other",
    ):
        assert said in page
    assert 'karmada_queues_preemptions_total{queue="team"} 1.0' in get("/metrics").content.decode()
