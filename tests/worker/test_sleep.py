"""Our own sleep never lets Karmada's scheduler see the zero, which would delete the workload's volumes."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from queues.core import names
from queues.core.admission.scope import Scope
from queues.core.objects.binding import POLICY_LABELS
from queues.core.objects.stoppability import RETAIN_REPLICAS
from queues.karmada import installation, paths
from queues.karmada.client import ApiError
from queues.karmada.scale import Scaler
from queues.models.zero import IdleRule, Schedule, Sleep
from queues.services.errors import Conflict, Unavailable
from queues.services.workloads import actions, kinds
from queues.services.zero import idle_run, schedules, schedules_run, sleep, sleep_upkeep
from queues.services.zero.keeping import Keeper
from tests import builders
from tests.services.support import ADMIN
from tests.worker.memory_karmada import merged, pod_template
from tests.worker.stepped_worker import add_queue, row, set_capacity, shown

SPREAD = {"replicaScheduling": {"replicaSchedulingType": "Divided"}}
AT_ZERO = {"member1": 0, "member2": 0}


@pytest.fixture
def web(worker, karmada):
    add_queue(cpu=6)
    karmada.submit("web", 2, kind="Deployment", placement=SPREAD)
    worker.settle()
    assert karmada.placed("web") == {"member1": 1, "member2": 1}


def put_to_sleep(keep=0):
    return sleep.sleep(actor=ADMIN, workload=row("web"), replicas=keep)


def wake(replicas=None):
    return sleep.wake(actor=ADMIN, workload=row("web"), replicas=replicas)


def is_marked(karmada):
    return names.ASLEEP in karmada.binding("web")["metadata"]["annotations"]


def fail_scaling(monkeypatch, status):
    def write(*_):
        raise ApiError(status, "injected")

    monkeypatch.setattr(Scaler, "write", write)


@pytest.mark.parametrize("placement", [SPREAD, builders.DUPLICATED])
def test_it_stays_on_its_members_and_wakes_where_it_was(worker, karmada, placement):
    karmada.submit("web", 2, kind="Deployment", placement=placement)
    worker.settle()
    before = karmada.placed("web")
    put_to_sleep()
    worker.settle()
    assert (karmada.placed("web"), shown("web")) == (AT_ZERO, ("zero", 0))
    wake()
    karmada.detect()
    worker.settle(controllers=False)
    assert (karmada.placed("web"), karmada.is_suspended("web"), is_marked(karmada)) == (before, False, False)


def test_above_zero_it_stays_on_a_cluster_that_is_left_with_no_replica(web, worker, karmada):
    karmada.scale("web", 6)
    worker.settle()
    for keep, placed in ((2, {"member1": 1, "member2": 1}), (1, {"member1": 1, "member2": 0})):
        put_to_sleep(keep)
        worker.settle()
        assert (karmada.placed("web"), shown("web")) == (placed, ("running", keep))
    wake()
    worker.settle()
    assert (karmada.placed("web"), is_marked(karmada)) == ({"member1": 3, "member2": 3}, False)


def test_the_pods_stop_with_the_worker_down(web, karmada):
    put_to_sleep()
    karmada.detect()
    karmada.schedule()
    assert karmada.placed("web") == AT_ZERO


def test_the_worker_stops_the_pods_if_the_request_was_cut_short(web, worker, karmada, monkeypatch):
    monkeypatch.setattr(Keeper, "after_scaling", lambda keeper: None)
    put_to_sleep()
    worker.settle(3600, controllers=False)
    assert (karmada.is_suspended("web"), shown("web")) == (True, ("running", 2))
    worker.settle()
    assert (karmada.placed("web"), shown("web")) == (AT_ZERO, ("zero", 0))


@pytest.mark.parametrize(
    "change",
    [
        lambda worker: worker.restart(park_empty_workloads=False),
        lambda worker: worker.karmada.remove(paths.WEBHOOKS, "", "karmada-queues"),
        lambda worker: kinds.save(actor=ADMIN, values={"kind": "Deployment.apps", "workload": False}),
    ],
    ids=["parking off", "gate removed", "ruled no workload"],
)
def test_no_setting_lets_a_sleeper_go(web, worker, karmada, change):
    put_to_sleep()
    worker.settle()
    change(worker)
    worker.settle()
    assert (karmada.placed("web"), shown("web")) == (AT_ZERO, ("zero", 0))


def test_a_wake_waits_for_room(web, worker, karmada):
    put_to_sleep()
    set_capacity("team", 1)
    worker.settle()
    wake()
    worker.settle()
    assert (karmada.placed("web"), shown("web")) == (AT_ZERO, ("NeverFits", 0))


def test_what_ran_comes_back_and_a_held_scale_up_waits_again(web, worker, karmada):
    karmada.scale("web", 10)
    worker.settle()
    for _ in range(2):
        put_to_sleep()
        worker.settle()
        wake()
        worker.settle()
        assert (karmada.pods("web"), shown("web"), row("web").replicas) == (2, ("NeverFits", 2), 10)
    set_capacity("team", 10)
    worker.settle()
    assert karmada.pods("web") == 10


def test_waking_to_fewer_keeps_a_replica_on_each_cluster(web, worker, karmada):
    karmada.scale("web", 6)
    worker.settle()
    put_to_sleep()
    worker.settle()
    wake(2)
    worker.settle()
    assert karmada.placed("web") == {"member1": 1, "member2": 1}


def test_a_refused_scale_down_leaves_the_binding_as_it_was(web, karmada, monkeypatch):
    fail_scaling(monkeypatch, 403)
    with pytest.raises(Unavailable):
        put_to_sleep()
    assert (karmada.pods("web"), karmada.is_suspended("web"), is_marked(karmada)) == (2, False, False)


def test_a_scale_down_that_never_landed_is_withdrawn(web, worker, karmada, monkeypatch):
    fail_scaling(monkeypatch, 0)
    with pytest.raises(Unavailable):
        put_to_sleep()
    worker.settle()
    assert is_marked(karmada)
    Sleep.objects.update(changed=F("changed") - timedelta(minutes=3))
    sleep_upkeep.notice_wakes()
    worker.settle()
    assert (karmada.pods("web"), karmada.is_suspended("web"), is_marked(karmada)) == (2, False, False)


def test_it_is_refused_while_karmada_retries_a_scale_up(web, worker, karmada):
    set_capacity("team", 1000)
    karmada.scale("web", 500)
    worker.settle()
    actions.release_now(actor=ADMIN, workload=row("web"), force=True)
    worker.settle()
    with pytest.raises(Conflict, match="Scale it to the 2 that run"):
        put_to_sleep()
    assert (karmada.workload("web")["spec"]["replicas"], Sleep.objects.count()) == (500, 0)


def test_it_is_refused_if_the_members_keep_their_own_counts(web, karmada):
    karmada.edit("web", {"metadata": {"labels": {RETAIN_REPLICAS: "true"}}})
    with pytest.raises(Conflict, match="retain-replicas"):
        put_to_sleep()
    assert karmada.workload("web")["spec"]["replicas"] == 2


@pytest.fixture
def edit_held(web, worker, karmada):
    karmada.edit("web", {"spec": {"template": pod_template(4)}})
    worker.settle()


def is_untouched(karmada):
    return karmada.workload("web")["spec"]["replicas"] == 2 and not (
        is_marked(karmada) or Sleep.objects.all()
    )


def test_it_is_refused_while_an_edit_is_held(edit_held, karmada):
    with pytest.raises(Conflict, match="An edit of team/web-deployment is held"):
        put_to_sleep()
    assert is_untouched(karmada)


def test_a_schedule_skips_it_while_an_edit_is_held_and_says_why(edit_held, karmada):
    nights = {"scope": "queue", "target": "team", "sleep": "20:00", "wake": "07:00"}
    schedules.save(actor=ADMIN, values=nights)
    Schedule.objects.update(look_at=timezone.now(), last_action="sleep", remaining=[row("web").key])
    Schedule.objects.update(last_at=timezone.now())
    schedules_run.run()
    schedule = Schedule.objects.get()
    assert ("An edit of" in schedule.problem, schedule.remaining, is_untouched(karmada)) == (True, [], True)


def test_an_idle_rule_skips_it_while_an_edit_is_held_and_says_why(edit_held, karmada, monkeypatch):
    monkeypatch.setattr(idle_run, "_read", lambda url, rule: (0.0, ""))
    IdleRule.objects.create(
        workload=row("web").key, query="vector(0)", idle_seconds=0, look_at=timezone.now()
    )
    idle_run.run()
    assert ("An edit of" in IdleRule.objects.get().problem, is_untouched(karmada)) == (True, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"metadata": {"labels": dict.fromkeys(POLICY_LABELS)}}, "No propagation policy"),
        ({"spec": {"placement": None, "clusters": None}}, "No propagation policy"),
        ({"spec": {"replicaRequirements": {"resourceRequest": {"cpu": "lots"}}}}, "cannot be read"),
    ],
    ids=["policy deleted", "dependency", "unreadable"],
)
def test_it_is_refused_if_its_binding_cannot_keep_it(web, karmada, change, cause):
    karmada.put(paths.BINDINGS, merged(karmada.binding("web"), change))
    with pytest.raises(Conflict, match=cause):
        put_to_sleep()
    assert is_untouched(karmada)


@pytest.mark.parametrize("keep", [0, 1])
def test_uninstalling_wakes_it_in_place(web, karmada, monkeypatch, keep):
    put_to_sleep(keep)
    karmada.detect()
    installation.unregister(karmada)
    monkeypatch.setattr(installation.time, "sleep", lambda _: (karmada.schedule(), karmada.detect()))
    installation.release_all(karmada, [Scope()], list)
    assert (karmada.placed("web"), is_marked(karmada)) == ({"member1": 1, "member2": 1}, False)
