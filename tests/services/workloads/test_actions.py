from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied

from queues.models import Federation, Hold, Override, Workload
from queues.services.errors import Conflict
from queues.services.workloads import actions, release_requests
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
    "reason", ["UnknownQueue", "NamespaceNotAllowed", "Unreadable", "NoPolicy", "Releasing", "Stopping"]
)
def test_force_is_refused_where_it_would_do_nothing(reason):
    with refused(Conflict, "cannot be released"):
        actions.release_now(actor=ADMIN, workload=rows.workload(reason=reason), force=True)


def test_requests_in_different_queues_share_the_federations_room():
    Federation.objects.update(capacity={"cpu": "1"})
    actions.release_now(actor=MANAGER, workload=rows.workload("a", queue="batch"))
    with refused(Conflict, "the federation has 0 of 1 free, counting the releases already asked for"):
        actions.release_now(actor=MANAGER, workload=rows.workload("b", queue="research"))


@pytest.mark.parametrize(
    "since",
    [{"reason": "Releasing", "wants": {}}, {"state": "running"}, {"reason": "WorkloadHeld"}],
    ids=["reserved", "served", "held"],
)
def test_a_request_that_is_charged_already_or_cannot_be_served_takes_no_more_room(since):
    rows.queue("research", capacity={"cpu": "2"})
    first, second = (rows.workload(name, queue="research") for name in "ab")
    for _ in range(2):
        actions.release_now(actor=MANAGER, workload=first)
    rows.queue_status("research", used={"cpu": "1"})
    Workload.objects.filter(key=first.key).update(**since)
    actions.release_now(actor=MANAGER, workload=second)
    assert list(release_requests.standing([second])) == [second.key]


def test_a_request_that_no_longer_fits_leaves_the_room_to_a_smaller_one():
    rows.queue("research", capacity={"cpu": "4"})
    large, small = rows.workload("a", queue="research", wants={"cpu": "4"}), rows.workload(queue="research")
    actions.release_now(actor=MANAGER, workload=large)
    rows.queue_status("research", used={"cpu": "2"})
    actions.release_now(actor=MANAGER, workload=small)
    assert len(release_requests.standing([large, small])) == 2


def test_a_request_lapses_with_its_wait_or_if_the_workload_grows():
    job = rows.workload()
    actions.release_now(actor=ADMIN, workload=job)
    for change in ({"since": job.since + timedelta(seconds=1)}, {"wants": {"cpu": 2000}}):
        later = Workload.objects.get()
        vars(later).update(change)
        assert release_requests.standing([later]) == {}


def test_cancelling_tells_the_worker_and_keeps_the_other_overrides():
    job = rows.workload()
    actions.set_priority(actor=ADMIN, workload=job, priority=9)
    actions.release_now(actor=ADMIN, workload=job, force=True)
    assert actions.cancel_release(actor=ADMIN, workload=job)
    override = Override.objects.get(revision=Federation.load().revision)
    assert (override.release_wait, override.force, override.priority) == (None, False, 9)
    with refused(Conflict, "too late"):
        actions.cancel_release(actor=ADMIN, workload=rows.workload("sent", reason="Releasing"))


@pytest.mark.parametrize(
    ("order", "warning"),
    [
        ("priority", ""),
        ("fifo", "The order of batch is fifo, where priority does not change its place."),
        ("smallest", "The order of batch is smallest, where priority only breaks ties."),
    ],
)
def test_a_priority_says_when_the_queues_order_ignores_it(order, warning):
    rows.queue("batch", order=order)
    assert actions.set_priority(actor=ADMIN, workload=rows.workload(queue="batch"), priority=9) == warning


STUCK = "It will not be released as things stand: "


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        ({"wants": {"cpu": "2"}}, ""),
        ({"wants": {"cpu": "5"}}, f"{STUCK}needs 5 cpu in all; batch has a capacity of 4."),
        ({"wants": {"cpu": "3"}}, f"{STUCK}needs 3 cpu; work that does not end holds 2 of 4 in batch."),
        ({"state": "running"}, ""),
        (
            {"state": "running", "charged": {"cpu": "2"}},
            "That puts batch over capacity in cpu. Nothing is evicted.",
        ),
        ({"state": "running", "charged": {"cpu": "2"}, "queue": "batch"}, ""),
    ],
)
def test_a_move_says_when_the_new_queue_is_too_small(values, warning):
    rows.queue("batch", capacity={"cpu": "4"})
    rows.queue_status("batch", used={"cpu": "3"}, service_usage={"cpu": "2"})
    assert actions.move(actor=ADMIN, workload=rows.workload(**values), queue="batch") == warning


def test_a_move_says_when_the_new_queue_is_held():
    Hold.objects.create(scope="queue", target="batch", who="ada")
    assert (
        actions.move(actor=ADMIN, workload=rows.workload(), queue="batch") == f"{STUCK}batch is held by ada."
    )


def promised_department():
    """Research's services fill its guarantee, and the other 4 CPUs are free but promised to batch."""
    rows.department()
    rows.queue_status("research", used={"cpu": "4"}, fixed_usage={"cpu": "4"})
    rows.queue_status("batch", used={})


@pytest.mark.parametrize("reason", ["CannotBorrow", "AwaitingTurn"])
def test_only_force_lets_work_that_cannot_be_preempted_take_promised_room(reason):
    promised_department()
    web = rows.workload("web", kind="Deployment", queue="research", reason=reason)
    with refused(Conflict, "only with force: needs 1 cpu; research is guaranteed 4 cpu"):
        actions.release_now(actor=ADMIN, workload=web)
    actions.release_now(actor=ADMIN, workload=web, force=True)


@pytest.mark.parametrize("reason", ["Preempted", "Preempting"])
def test_work_on_either_side_of_a_preemption_is_in_line_and_may_borrow(reason):
    promised_department()
    job = rows.workload(queue="research", reason=reason, traits=rows.STOPPABLE_JOB)
    actions.release_now(actor=MANAGER, workload=job)
    assert release_requests.standing([job])


def test_a_release_needs_room_in_each_ancestor():
    rows.department()
    job = rows.workload(queue="research", wants={"cpu": "2"})
    with refused(Conflict, "dept has 1 of 8 free"):
        actions.release_now(actor=ADMIN, workload=job)


def test_a_move_between_siblings_is_not_counted_twice_in_their_parent():
    rows.department()
    rows.queue_status("batch", fixed_usage={"cpu": "3"})
    web = rows.workload("web", kind="Deployment", queue="batch", charged={"cpu": "3"}, wants={"cpu": "2"})
    assert "research is guaranteed 4 cpu" in actions.move(actor=ADMIN, workload=web, queue="research")
    rows.queue("research", guarantee={"cpu": "5"})
    rows.queue("batch", guarantee={"cpu": "1"})
    assert actions.move(actor=ADMIN, workload=web, queue="research") == ""
