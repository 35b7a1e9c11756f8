from datetime import timedelta

import pytest
from django.utils import timezone

from queues.core.admission.reasons import Reason
from queues.models import Federation
from queues.services.queries.quota_view import QuotaView
from tests import rows
from tests.services.support import ADMIN, LIMITED

pytestmark = pytest.mark.django_db


def message(workload, actor=ADMIN):
    return QuotaView(actor, [workload]).message(workload)


def test_a_message_follows_the_figures_with_no_write_to_the_workload():
    rows.queue(capacity={"cpu": "8"})
    job = rows.workload(queue="research", wants={"cpu": "4"})
    rows.queue_status("research", used={"cpu": "8"})
    assert message(job) == "needs 4 cpu; research has 0 of 8 free"
    rows.queue_status("research", used={"cpu": "6500m"})
    assert message(job) == "needs 4 cpu; research has 1.5 of 8 free"


def test_a_federation_that_follows_its_clusters_is_measured_against_them():
    Federation.objects.update(follow_clusters=True)
    rows.federation_status(offered={"cpu": "64"}, used={"cpu": "64"})
    assert message(rows.workload(reason="FederationFull")) == "needs 1 cpu; the federation has 0 of 64 free"


@pytest.mark.parametrize(
    ("reason", "occupant"), [("QueueFull", "team/own-job"), ("FederationFull", "team/old-job")]
)
def test_saved_room_names_who_it_is_for_and_the_oldest_job_in_the_way(reason, occupant):
    long_ago = timezone.now() - timedelta(days=1)
    rows.workload(
        "web", kind="Deployment", queue="batch", state="running", since=long_ago - timedelta(days=1)
    )
    rows.workload("old", state="running", since=long_ago)
    rows.workload("own", queue="batch", state="running")
    large = rows.workload("large", queue="batch", reason=reason)
    small = rows.workload("small", queue="research", reason="RoomSaved", detail=large.key)
    assert message(small).endswith(
        f"for team/large-job, which waits for running work to end, such as {occupant}"
    )
    assert message(small, LIMITED) == "needs 1 cpu; the free room is saved for an earlier job"


def test_every_reason_has_words_even_if_the_queue_is_gone():
    assert all(message(rows.unsaved_workload(queue="gone", reason=reason)) for reason in Reason)
