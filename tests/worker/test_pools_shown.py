"""What the worker stores of pools is what people are shown."""

import pytest

from queues.models import Namespace
from queues.services.queues import pools as service
from queues.services.zero import at_zero
from tests import rows
from tests.api.support import client_for
from tests.pages.reading import words
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, row
from tests.worker.test_pools import BOTH, COPIED, add_pools, only, run
from tests.worker.test_preemption import settle


@pytest.fixture(autouse=True)
def pools(worker, karmada, members):
    add_pools(karmada)


def test_an_edited_selector_moves_the_use_and_marks_what_is_over(worker, client):
    add_queue(capacity={"cpu@h100": 2, "cpu@a100": 1})
    run(worker, "job", 2, placement=only("h1"))
    user = rows.user(role="admin")
    api = client_for(user)
    client.force_login(user)
    assert api.column("pools/", "used") == [{}, {"cpu": "2", "pods": "2"}]
    assert Namespace.objects.get(name=row("job").namespace).peak == {"cpu": 2000, "pods": 2}

    service.update(actor=ADMIN, name="a100", values={"selector": "gpu"})
    settle(worker)

    assert api.column("pools/", "used") == [{"cpu": "2", "pods": "2"}, {}]
    assert api.column("workloads/", "state", pool="a100") == ["running"]
    assert "team is over capacity In cpu@a100." in words(client.get("/"))
    assert "over capacity in cpu@a100" in words(client.get(f"/workloads/{row('job').key}/"))


@pytest.mark.parametrize(
    ("listed", "placement", "has_room"),
    [
        ([], only("h1"), False),
        ([], only("a1"), True),
        ([], only("h1", "a1"), False),
        (BOTH, only("h1", "a1"), True),
        (BOTH, only("h1"), False),
        (BOTH, only("h1", "a1", placement=COPIED), False),
    ],
)
def test_work_at_zero_is_told_of_a_full_pool_as_waking_it_then_finds(
    worker, karmada, listed, placement, has_room
):
    add_queue(capacity={"cpu@h100": 1}, pools=listed)
    run(worker, "job", placement=only("h1"))
    run(worker, "web", 0, kind="Deployment", placement=placement)
    [told] = at_zero.describe(ADMIN, [row("web")]).values()

    karmada.scale("web", 1)
    settle(worker)

    assert (told.has_room, row("web").state == "running") == (has_room, has_room)
    assert ("h100 is full" in told.room_text) != has_room
