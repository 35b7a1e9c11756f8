import pytest
from django.core.exceptions import PermissionDenied

from queues.models import Federation, Override
from queues.services.errors import Conflict
from queues.services.workloads import actions
from tests import rows
from tests.services.support import ADMIN, LIMITED, MANAGER, refused, trail

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _queues(db):
    rows.queue("research")
    rows.queue("batch")


def test_overrides_add_up_and_each_is_recorded():
    job = rows.workload(queue="research")
    actions.set_priority(actor=MANAGER, workload=job, priority="9")
    actions.move(actor=MANAGER, workload=job, queue="batch")
    override = Override.objects.get(uid=job.uid)
    assert (override.priority, override.queue, override.revision) == (9, "batch", Federation.load().revision)
    assert trail() == [
        ("max", "priority changed", "research", "from 0 to 9"),
        ("max", "moved", "research", "out of research"),
        ("max", "moved", "batch", "into batch"),
    ]


@pytest.mark.parametrize("state", ["released", "running", "zero", "finished"])
def test_only_waiting_work_takes_a_priority_or_a_release(state):
    job = rows.workload(state=state)
    with refused(Conflict, f"is {state}"):
        actions.set_priority(actor=ADMIN, workload=job, priority=1)
    with refused(Conflict, f"is {state}"):
        actions.release_now(actor=ADMIN, workload=job, force=True)


@pytest.mark.parametrize(
    "values", [{"state": "running"}, {"charged": {"cpu": "4"}}], ids=["running", "scale-up"]
)
def test_only_an_admin_moves_a_charge(values):
    job = rows.workload(queue="research", **values)
    with refused(PermissionDenied, "move the charge"):
        actions.move(actor=MANAGER, workload=job, queue="batch")
    actions.move(actor=ADMIN, workload=job, queue="batch")
    assert Override.objects.get().queue == "batch"


def test_finished_work_cannot_be_moved():
    with refused(Conflict, "has finished"):
        actions.move(actor=ADMIN, workload=rows.workload(state="finished"), queue="batch")


def test_a_release_is_for_this_wait_and_this_size():
    job = rows.workload(queue="research", reason="AwaitingTurn", wants={"cpu": "2"})
    actions.release_now(actor=MANAGER, workload=job)
    override = Override.objects.get()
    assert (override.release_wait, override.release_wants, override.force) == (
        job.since,
        {"cpu": 2000},
        False,
    )


@pytest.mark.parametrize("actor", [MANAGER, LIMITED])
def test_a_full_federation_stops_a_release_whoever_can_see_its_figures(actor):
    Federation.objects.update(capacity={"cpu": "4"})
    rows.federation_status(used={"cpu": "4"})
    with refused(Conflict, "only with force"):
        actions.release_now(actor=actor, workload=rows.workload(queue="research", reason="FederationFull"))


@pytest.mark.parametrize("reason", ["QueueHeld", "WorkloadHeld", "PolicyHeld", "FederationHeld", "Gated"])
def test_only_force_passes_a_hold_or_a_gate(reason):
    job = rows.workload(reason=reason)
    with refused(Conflict, "only with force"):
        actions.release_now(actor=ADMIN, workload=job)
    actions.release_now(actor=ADMIN, workload=job, force=True)
    assert trail() == [("ada", "release forced", "default", "wanting 1 cpu")]


@pytest.mark.parametrize(
    "reason", ["UnknownQueue", "NamespaceNotAllowed", "Unreadable", "NoPolicy", "Releasing"]
)
def test_force_is_refused_where_it_would_do_nothing(reason):
    with refused(Conflict, "cannot be released"):
        actions.release_now(actor=ADMIN, workload=rows.workload(reason=reason), force=True)
