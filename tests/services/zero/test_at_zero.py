"""What is said of a workload at zero: whether it has room, and where it is on the members."""

import time

import pytest

from queues.models import AdmissionRecord, Federation, Hold
from queues.services.zero import at_zero
from tests import rows
from tests.services.support import ADMIN

pytestmark = pytest.mark.django_db


def described(name="web", **values):
    web = rows.workload(name, kind="Deployment", state="zero", last_replicas=2, **values)
    return at_zero.describe(ADMIN, [web])[web.key]


def first_in_line(queue, cpu, *, waited, **status):
    job = rows.workload("big", queue=queue, wants={"cpu": cpu})
    AdmissionRecord.objects.create(uid=job.binding_uid, turn_since=time.time() - waited, turn_round=0)
    rows.queue_status(queue, head=job.key, **status)


@pytest.mark.parametrize(
    ("waited", "priority", "reason"),
    [(3600, 0, "RoomSaved"), (0, 0, ""), (3600, 1, "")],
    ids=["saved", "not-saved-yet", "goes-first"],
)
def test_room_that_its_queue_saves_for_an_earlier_job_is_not_free(waited, priority, reason):
    rows.queue("default", capacity={"cpu": "8"}, backfill_seconds=600)
    first_in_line("default", "6", waited=waited, used={"cpu": "4"})

    zero = described(priority=priority)

    assert (zero.has_room, zero.room_reason) == (not reason, reason)
    assert ("saved for team/big-job" in zero.room_text) == bool(reason)


def test_room_that_the_federation_saves_for_another_queue_is_not_free():
    Federation.objects.update(capacity={"cpu": "8"})
    rows.federation_status(used={"cpu": "4"})
    rows.queue("research", priority=1)
    first_in_line("research", "6", waited=3600, has_room=True)
    assert described().room_reason == "RoomSaved"


@pytest.mark.parametrize(
    ("scope", "target", "reason"),
    [
        ("federation", "", "FederationHeld"),
        ("queue", "default", "QueueHeld"),
        ("policy", "team/spread", "PolicyHeld"),
        ("workload", "its-uid", "WorkloadHeld"),
    ],
)
def test_every_hold_would_keep_it_waiting(scope, target, reason):
    Hold.objects.create(scope=scope, target=target, who="admin", why="upgrading")
    zero = described(uid="its-uid", policy="team/spread")
    assert (zero.has_room, zero.room_reason) == (False, reason)
    assert "held by admin: upgrading" in zero.room_text


def test_a_hold_by_annotation_would_keep_it_waiting():
    policy = rows.policy(held_by_annotation=True)
    assert described("one", policy=policy.key).room_reason == "PolicyHeld"
    assert described("two", held_by_annotation=True).room_reason == "WorkloadHeld"


def test_work_that_only_ever_waited_was_not_removed():
    zero = described(never_placed=True)
    assert (zero.why, zero.members, zero.remedy) == ("scaled", "never-placed", "")


@pytest.mark.parametrize(
    ("present", "members", "text"),
    [
        ("member1", "kept", "At zero on member1."),
        ("member3", "removed", "On no member: its clusters have left."),
    ],
)
def test_a_member_that_has_left_is_not_named(present, members, text):
    rows.federation_status()
    rows.cluster(present)
    zero = described(flags="Parked", clusters=[{"name": "member1"}, {"name": "member2"}])
    assert (zero.members, zero.members_text[: len(text)], zero.remedy) == (members, text, "")


def test_members_are_named_while_the_clusters_have_never_been_listed():
    assert described(flags="Parked", clusters=[{"name": "member1"}]).clusters == ["member1"]


def test_a_service_would_not_wake_into_room_that_is_promised_to_another_queue():
    rows.department()
    rows.queue_status("batch", used={"cpu": "4"}, fixed_usage={"cpu": "4"})
    assert described(queue="batch").room_reason == "CannotBorrow"
    assert described("api", queue="research").has_room
