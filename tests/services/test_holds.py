from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from queues.models import Hold, Queue
from queues.services import holds
from tests import rows
from tests.services.support import ADMIN, MANAGER, refused, trail

pytestmark = pytest.mark.django_db


def test_holding_again_replaces_who_and_why():
    job = rows.workload(queue="research")
    holds.hold(actor=ADMIN, scope="workload", target=job.uid, why="first")
    holds.hold(actor=MANAGER, scope="workload", target=job.uid, why=" second\nthoughts ")
    assert Hold.objects.get().wording == "by max: second thoughts"


def test_resuming_says_whether_there_was_a_hold_and_records_whose_it_was():
    holds.hold(actor=ADMIN, scope="policy", target="-/spread", why="new")
    assert [holds.resume(actor=ADMIN, scope="policy", target="-/spread") for _ in range(2)] == [True, False]
    assert trail() == [
        ("ada", "held", "", "policy -/spread, held by ada: new"),
        ("ada", "resumed", "", "policy -/spread, had been held by ada: new"),
    ]


def test_only_the_holds_whose_end_has_come_expire():
    later = timezone.now() + timedelta(hours=1)
    holds.hold(actor=ADMIN, scope="queue", target="default", until=later)
    holds.hold(actor=ADMIN, scope="policy", target="team/a", until=later)
    holds.hold(actor=ADMIN, scope="federation")
    Hold.objects.filter(scope="queue").update(until=timezone.now())
    holds.expire()
    assert set(Hold.objects.values_list("scope", flat=True)) == {"policy", "federation"}
    assert trail()[-1][:3] == ("", "hold ended", "default")


def test_a_manager_holds_only_the_workloads_of_their_queues():
    with refused(PermissionDenied, "manager of the queue default"):
        holds.hold(actor=MANAGER, scope="workload", target=rows.workload().uid)


def test_a_queue_that_does_not_exist_cannot_be_held():
    with refused(Queue.DoesNotExist, "does not exist"):
        holds.hold(actor=ADMIN, scope="queue", target="nowhere")


def test_a_hold_whose_end_has_come_is_not_in_the_way_of_a_new_one():
    Hold.objects.create(scope="federation", who="bob", until=timezone.now())
    assert holds.hold(actor=ADMIN, scope="federation", replace=False).replaced == ""
