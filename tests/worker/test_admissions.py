import pytest

from queues import models
from queues.core.admission.record import Phase
from queues.karmada import paths
from queues.karmada.client import ApiError
from queues.services import holds
from queues.worker.lease import LeaseLost
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, released, row, shown


def phases():
    return sorted(each.as_core().phase for each in models.AdmissionRecord.objects.all())


def fail(status, *, lands=False):
    def on_patch(apply):
        if lands:
            apply()
        raise ApiError(status, "injected")

    return on_patch


def works(apply):
    return apply()


def test_a_job_waits_until_the_one_before_it_ends(worker, karmada):
    add_queue(cpu=2)
    karmada.submit("first", 2)
    karmada.submit("second", 1)
    worker.settle()
    assert (shown("first"), shown("second")) == (("running", 2), ("QueueFull", 0))
    assert phases() == [Phase.ADMITTED, Phase.PENDING]

    karmada.finish("first")
    worker.settle()
    assert (shown("first"), shown("second")) == (("finished", 0), ("running", 1))


def test_the_example_in_the_concepts(worker, karmada):
    add_queue(cpu=8)
    for minutes, name, pods, each in (
        (0, "train", 3, 2),
        (5, "sweep", 4, 1),
        (5, "test", 1, 1),
        (10, "demo", 1, 1),
    ):
        worker.settle(60 * minutes)
        karmada.submit(name, pods, cpu=each)
        worker.settle()
    assert (shown("sweep"), shown("demo")) == (("QueueFull", 0), ("RoomSaved", 0))
    karmada.finish("train")
    worker.settle()
    assert released() == ["train", "test", "sweep", "demo"]


def test_queues_take_turns_and_a_restart_keeps_the_round(worker, karmada):
    add_queue("team")
    add_queue("other")
    worker.restart(release_concurrency=1)
    worker.settle()
    for name in ("a1", "a2", "b1", "b2"):
        karmada.submit(name, namespace="other" if name[0] == "a" else "team")
    worker.decide()
    worker.restart()
    worker.settle()
    assert released() == ["a1", "b1", "a2", "b2"]


def test_room_is_stored_before_the_patch_is_sent(worker, karmada):
    karmada.submit("job")
    worker.decide()
    assert (phases(), karmada.is_suspended("job"), len(worker.unsent)) == ([Phase.RESERVED], True, 1)


@pytest.mark.parametrize("lands", [False, True])
def test_a_lost_reply_keeps_the_room_and_releases_once(worker, karmada, lands):
    add_queue(cpu=1)
    karmada.submit("first")
    karmada.submit("second")
    karmada.on_patch = fail(0, lands=lands)
    worker.settle()
    karmada.on_patch = works
    worker.settle(20)
    assert (released(), karmada.pods("first"), karmada.pods("second")) == (["first"], 1, 0)


def test_a_refused_release_gives_its_room_to_the_next_and_is_tried_again(worker, karmada):
    add_queue(cpu=1)
    karmada.submit("first")
    karmada.submit("second")
    worker.decide()
    karmada.on_patch = fail(403)
    worker.send()
    karmada.on_patch = works
    worker.settle()
    assert released() == ["second"]
    karmada.finish("second")
    worker.settle(2)
    assert released() == ["second", "first"]


def test_room_that_was_given_back_is_not_revived_by_the_next_leader(worker, karmada):
    add_queue(cpu=1)
    karmada.submit("first")
    karmada.submit("second")
    worker.decide()
    karmada.on_patch = fail(403)
    worker.send()
    karmada.on_patch = works
    worker.run_pass()
    worker.send()
    worker.restart()
    worker.settle()
    assert (karmada.pods("first"), karmada.pods("second")) == (0, 1)


def test_a_workload_that_grows_before_the_patch_lands_is_evaluated_again(worker, karmada):
    add_queue(cpu=2)
    karmada.submit("web", 2, kind="Deployment")
    worker.decide()
    karmada.scale("web", 3)
    worker.settle()
    assert (shown("web"), karmada.pods("web")) == (("NeverFits", 0), 0)


def test_a_previous_leaders_patch_cannot_land_after_a_hold(worker, karmada):
    karmada.submit("job")
    worker.decide()
    late = worker.unsent.pop()
    holds.hold(actor=ADMIN, scope="federation")
    worker.restart()
    worker.settle()
    late()
    assert karmada.is_suspended("job")


@pytest.mark.parametrize("replicas", [1, 0], ids=["release", "park"])
def test_a_leader_that_was_replaced_sends_nothing(worker, karmada, replicas):
    worker.settle()
    karmada.submit("web", replicas, kind="Deployment", cpu=0)
    karmada.schedule()
    models.Lease.objects.update(epoch=99)
    with pytest.raises(LeaseLost):
        worker.decide()
    assert worker.unsent == []


def test_a_new_term_waits_for_a_list_that_shows_the_last_terms_releases(worker, karmada):
    add_queue(cpu=1)
    karmada.submit("first")
    karmada.submit("second", labels={"karmada-queues/priority": "-1"})
    worker.decide()
    karmada.lagging.add(paths.BINDINGS)
    worker.settle()
    karmada.edit("second", {"metadata": {"labels": {"karmada-queues/priority": "9"}}})
    worker.new_term()
    worker.run_pass()
    assert worker.unsent == []
    worker.settle()
    assert (karmada.pods("first"), karmada.pods("second")) == (1, 0)


def test_a_restart_keeps_when_the_wait_began(worker, karmada):
    add_queue(cpu=0)
    worker.settle()
    karmada.submit("job")
    worker.settle()
    since = row("job").since
    worker.restart()
    worker.settle(3600)
    assert row("job").since == since


def test_the_late_deletion_of_an_old_binding_leaves_its_successors_room(worker, karmada):
    add_queue(cpu=1)
    karmada.submit("job")
    worker.settle()
    karmada.lagging.add(paths.BINDINGS)
    karmada.discard("job")
    karmada.submit("job")
    karmada.submit("next", labels={"karmada-queues/priority": "-1"})
    worker.cache.resync("bindings")
    worker.decide()
    karmada.lagging.clear()
    karmada.edit("next", {"metadata": {"labels": {"karmada-queues/priority": "9"}}})
    worker.decide()
    worker.settle()
    assert (karmada.pods("job"), karmada.pods("next")) == (1, 0)


def test_a_reservation_with_an_unknown_field_is_carried_on(worker, karmada):
    karmada.submit("job")
    worker.decide()
    worker.unsent.clear()
    stored = models.AdmissionRecord.objects.get()
    stored.reservation |= {"pool": "h100", "exception": "NotInventedYet"}
    stored.format = 3
    stored.save()
    worker.restart()
    worker.settle()
    assert (released(), karmada.pods("job")) == (["job"], 1)
