from datetime import timedelta

import pytest
from django.utils import timezone

from queues.core.admission.reasons import Reason
from queues.models import Federation, Hold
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


def test_a_message_names_the_ancestor_that_is_full_but_not_its_use_to_a_limited_user():
    rows.department()
    job = rows.workload(queue="research", wants={"cpu": "2"})
    assert message(job) == "needs 2 cpu; dept has 1 of 8 free"
    assert message(job, LIMITED) == "needs 2 cpu; dept is full"


def test_services_in_a_sibling_are_counted_in_the_parent_but_not_for_a_limited_user():
    rows.department()
    rows.queue_status("batch", service_usage={"cpu": "6"})
    job = rows.workload(queue="research", wants={"cpu": "3"}, reason="BlockedByServices")
    assert message(job) == "needs 3 cpu; work that does not end holds 6 of 8 in dept"
    assert message(job, LIMITED) == "needs 3 cpu; work that does not end holds that room in dept"


def test_a_message_names_the_highest_ancestor_that_is_held():
    rows.department()
    rows.queue("company")
    rows.queue("dept", parent="company")
    for name in ("dept", "company"):
        Hold.objects.create(scope="queue", target=name, who="ada")
    assert message(rows.workload(queue="research", reason="QueueHeld")).startswith("company is held by ada")


def test_a_victim_names_who_got_its_room_only_to_those_who_may_see_that():
    rows.department()
    for queue, for_limited in (("research", "team/research-job"), ("batch", "other work")):
        winner = rows.running(queue, queue=queue)
        victim = rows.workload(f"for-{queue}", queue="research", reason="Preempted", detail=winner.key)
        assert message(victim).startswith(f"it gave room to {winner.key},")
        assert message(victim, LIMITED).startswith(f"it gave room to {for_limited},")


def test_work_that_cannot_be_preempted_in_a_plain_queue_counts_against_the_federations_promises():
    Federation.objects.update(capacity={"cpu": "8"})
    rows.queue("owner", guarantee={"cpu": "4"})
    rows.queue("plain")
    rows.queue_status("plain", used={"cpu": "4"}, fixed_usage={"cpu": "4"})
    service, job = rows.workload("web", kind="Deployment"), rows.workload(traits=rows.STOPPABLE_JOB)
    quota = QuotaView(ADMIN, [service, job])
    assert (quota.why_not(service), quota.why_not(job)) == ("CannotBorrow", None)


def test_with_no_tree_only_the_named_queues_are_read_and_a_tree_takes_no_more_queries(
    django_assert_num_queries,
):
    rows.queue_status(rows.queue("other").name)
    with django_assert_num_queries(5):
        flat = QuotaView(ADMIN, queues=["default"])
    assert (list(flat.queues), flat.statuses) == (["default"], {})
    rows.department()
    with django_assert_num_queries(5):
        assert QuotaView(ADMIN, queues=["research"]).totals("dept").used == {"cpu": 7000}


def test_the_message_of_elastic_work_has_the_least_that_it_can_take():
    rows.department()
    job = rows.workload(queue="research", wants={"cpu": "12", "pods": "12"}, traits=rows.ELASTIC_JOB)
    assert message(job) == "needs 2 cpu; dept has 1 of 8 free; it is elastic, and can take no less"
