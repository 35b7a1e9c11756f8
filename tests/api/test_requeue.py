import pytest
from django.utils import timezone

from queues.models import Event, Federation, Hold, Override, Workload
from tests import rows
from tests.api.support import detail

REQUEUE = "workloads/team/job-job/requeue/"


def test_a_manager_requeues_the_current_run_and_its_other_overrides_stay(manager):
    job = rows.running(queue="research")
    Override.objects.create(uid=job.uid, priority=7)

    assert manager.post(REQUEUE).json()["warning"] == ""

    override, event = Override.objects.get(), Event.objects.get(action="requeue asked")
    assert (override.requeue_run, override.priority) == (job.placed_at, 7)
    assert override.revision == Federation.load().revision
    assert (event.who, event.queue, event.workload, event.uid) == ("max", "research", job.key, job.uid)


def test_each_run_is_asked_for_once(api):
    rows.running()
    assert [api.post(REQUEUE).status_code for _ in range(2)] == [200, 200]
    Workload.objects.update(placed_at=(later := timezone.now()))
    api.post(REQUEUE)
    assert (Override.objects.get().requeue_run, Event.objects.filter(action="requeue asked").count()) == (
        later,
        2,
    )


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"state": "pending", "placed_at": None}, "It is not running on any cluster."),
        ({"stop_method": "", "stop_obstacle": "It would lose a volume."}, "It would lose a volume."),
        ({"state": "pending", "reason": "Stopping"}, "It is already being stopped."),
        ({"flags": "Asleep"}, "It is asleep. Wake it first."),
    ],
)
def test_a_refusal_says_why(api, values, why):
    rows.running(**values)
    assert detail(api.post(REQUEUE), 409) == f"team/job-job cannot be requeued. {why}"
    assert not Override.objects.exists()


def test_nothing_is_requeued_while_the_product_only_observes(api):
    rows.running()
    rows.federation_status(observe_only=True)
    assert "KQ_OBSERVE_ONLY" in detail(api.post(REQUEUE), 409)
    assert not Override.objects.exists()


@pytest.mark.parametrize(
    ("movable", "scope", "target", "warning"),
    [
        (False, "cluster", "member1", "so it waits while member1 is held or tainted."),
        (True, "cluster", "member1", ""),
        (False, "cluster", "member2", ""),
        (True, "queue", "default", "It waits for as long as the queue is held."),
    ],
)
def test_it_warns_of_a_hold_that_keeps_it_from_starting_again(api, movable, scope, target, warning):
    rows.running(movable=movable)
    Hold.objects.create(scope=scope, target=target)
    given = api.post(REQUEUE).json()["warning"]
    assert given.endswith(warning) if warning else given == ""


def test_it_warns_of_a_taint_on_the_cluster_that_has_its_volumes(api):
    rows.running()
    rows.cluster(taints=[["repair", "", "NoSchedule"]])
    assert "member1 is held or tainted" in api.post(REQUEUE).json()["warning"]
