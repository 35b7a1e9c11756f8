from datetime import timedelta

import pytest
from django.utils import timezone

from queues.models import Event, Hold, Override, Run
from queues.services.history import pruning
from tests import rows

pytestmark = pytest.mark.django_db


def ago(days):
    return timezone.now() - timedelta(days=days)


def test_history_past_its_time_goes_however_much_there_is():
    Event.objects.bulk_create(Event(at=ago(31)) for _ in range(pruning.BATCH + 1))
    Event.objects.create(at=ago(29), text="kept")
    Run.objects.bulk_create(Run(seconds=days, ended=ago(days)) for days in (29, 31))
    pruning.prune()
    assert (Event.objects.get().text, Run.objects.get().seconds) == ("kept", 29)


@pytest.fixture
def decisions():
    rows.workload(uid="present")
    Hold.objects.create(scope="queue", target="default", since=ago(8))
    for uid, days in {"present": 8, "gone": 8, "away": 6}.items():
        Hold.objects.create(scope="workload", target=uid, since=ago(days))
        Override.objects.create(uid=uid)
        Override.objects.filter(uid=uid).update(changed=ago(days))


def test_only_old_decisions_about_workloads_that_are_gone_go(decisions):
    rows.federation_status(counts={"pending": 1})
    pruning.prune()
    assert set(Override.objects.values_list("uid", flat=True)) == {"present", "away"}
    assert set(Hold.objects.values_list("target", flat=True)) == {"present", "away", "default"}


@pytest.mark.parametrize("status", [{"synced_at": None}, {"sync_error": "down"}, {"counts": {"pending": 2}}])
def test_no_decision_goes_while_rows_may_be_missing(decisions, status):
    rows.federation_status(**status)
    pruning.prune()
    assert (Override.objects.count(), Hold.objects.count()) == (3, 4)
