import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from queues.models import Federation, Hold, Override, Queue
from queues.services import holds
from queues.services.errors import Conflict, Stale
from queues.services.queues import definitions
from tests import rows
from tests.services.support import ADMIN, MANAGER, refused, trail

pytestmark = pytest.mark.django_db


def test_each_edit_tells_the_leader_and_is_recorded():
    revisions = [Federation.load().revision]
    for edit in (
        lambda: definitions.create(actor=ADMIN, values={"name": "research", "capacity": "cpu: 4"}),
        lambda: definitions.update(
            actor=ADMIN, name="research", values={"capacity": {"cpu": 8}, "priority": 0}
        ),
        lambda: definitions.update_federation(actor=ADMIN, values={"order": "fair-share"}),
        lambda: definitions.delete(actor=ADMIN, name="research"),
    ):
        edit()
        revisions.append(Federation.load().revision)
    assert revisions == sorted(set(revisions))
    assert trail() == [
        ("ada", "queue created", "research", "capacity {cpu: 4}"),
        ("ada", "queue changed", "research", "capacity {cpu: 4} to {cpu: 8}"),
        ("ada", "federation changed", "", "order round-robin to fair-share"),
        ("ada", "queue deleted", "research", ""),
    ]


def test_a_manager_cannot_raise_their_own_capacity():
    rows.queue()
    with refused(PermissionDenied, "Only an admin"):
        definitions.update(actor=MANAGER, name="research", values={"capacity": {}})


def test_the_number_of_queues_is_limited(monkeypatch):
    monkeypatch.setattr("queues.services.queues.batch.MAX_QUEUES", 2)
    definitions.create(actor=ADMIN, values={"name": "second"})
    with refused(Conflict, "at most 2 queues"):
        definitions.create(actor=ADMIN, values={"name": "third"})


def test_a_form_opened_before_a_hold_cannot_lift_it():
    opened = Queue.objects.get().version
    holds.hold(actor=ADMIN, scope="queue", target="default")
    with refused(Stale, "Someone else changed default"):
        definitions.update(actor=ADMIN, name="default", values={"held": False}, version=opened)


def test_saving_a_held_queue_keeps_who_held_it_and_why():
    holds.hold(actor=ADMIN, scope="queue", target="default", why="incident")
    definitions.update(actor=ADMIN, name="default", values={"held": True, "priority": 1})
    assert Hold.objects.get().why == "incident"


def test_finished_work_does_not_keep_a_queue_and_its_hold_goes_with_it():
    definitions.create(actor=ADMIN, values={"name": "research", "held": True})
    rows.workload(queue="research", state="finished")
    definitions.delete(actor=ADMIN, name="research")
    assert (Queue.objects.count(), Hold.objects.count()) == (1, 0)


def test_moving_a_deleted_queues_work_keeps_its_other_overrides():
    rows.queue()
    job = rows.workload(queue="research")
    Override.objects.create(uid=job.uid, priority=7)
    Override.objects.create(uid="away-just-now", queue="research")
    definitions.delete(actor=ADMIN, name="research", move_to="default")
    revision = Federation.load().revision
    assert set(Override.objects.values_list("uid", "queue", "priority", "revision")) == {
        (job.uid, "default", 7, revision),
        ("away-just-now", "default", None, revision),
    }


def test_work_that_a_queue_refused_is_not_moved_with_it():
    rows.queue()
    rows.workload(queue="research", home="default", reason="NamespaceNotAllowed")
    definitions.delete(actor=ADMIN, name="research", move_to="default")
    assert not Override.objects.exists()


@pytest.mark.parametrize("target", ["research", "nowhere", "a\0b"])
def test_work_moves_only_to_another_queue_that_exists(target):
    rows.queue()
    with refused(ValidationError, "move_to"):
        definitions.delete(actor=ADMIN, name="research", move_to=target)
