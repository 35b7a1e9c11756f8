"""Sleeping by a hold, and down to a count. tests/worker/test_sleep_methods.py shows what the worker makes of it."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError

from queues.models import Federation, Override, Workload
from queues.models.zero import IdleRule, Schedule, Sleep
from queues.services.errors import Conflict, Unavailable
from queues.services.history import pruning
from queues.services.zero import at_zero, idle, schedules, sleep, sleep_upkeep
from tests import rows
from tests.api.support import client_for, detail
from tests.services.support import ADMIN, refused, trail
from tests.services.zero.support import NIGHTS, Service, check, fail_writes

pytestmark = pytest.mark.usefixtures("clock")
both = pytest.mark.parametrize("method", ["scale", "hold"])


def service(plane, replicas=5, **row):
    made = Service(plane.client, replicas, stop_method="in-place", **row)
    made.row.replicas = replicas
    made.row.save()
    return made


@pytest.fixture
def web(plane):
    return service(plane)


def held_at(row):
    return Override.objects.filter(uid=row.uid).values_list("sleep_replicas", flat=True).first()


def level(web):
    """The replicas that it may run."""
    return web.count if (held := held_at(web.row)) is None else held


def put_to_sleep(web, method, replicas=0):
    return sleep.sleep(actor=ADMIN, workload=web.row, method=method, replicas=replicas)


def wake(web, replicas=None):
    return sleep.wake(actor=ADMIN, workload=web.row, replicas=replicas)


def test_a_hold_tells_the_worker_and_writes_nothing_to_the_workload(plane, web):
    before = plane.client.get(web.path)
    Override.objects.create(uid=web.row.uid, priority=7)
    for act, held in ((lambda: put_to_sleep(web, "hold"), 0), (lambda: wake(web), None)):
        assert [act(), act()] == [True, False]
        stored = Override.objects.values_list("sleep_replicas", "priority", "revision").get()
        assert stored == (held, 7, Federation.load().revision)
    assert plane.client.get(web.path) == before
    assert [event[1] for event in trail()] == ["put to sleep", "woken"]


def test_a_kind_with_no_scale_subresource_sleeps_and_wakes_by_a_hold(client):
    job = rows.workload(state="running", stop_method="in-place")
    client.force_login(rows.user(role="admin"))
    for action, held in (("sleep", 0), ("wake", None), ("wake", None)):
        page = client.post(
            "/workloads/bulk/", {"action": action, "method": "hold", "key": job.key}, follow=True
        )
        assert (page.context["done"], held_at(job)) == (1, held)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"stop_obstacle": "Its members keep their own counts."}, "Its members keep their own counts."),
        ({"stop_obstacle": "It has no count.", "replicas": 0, "placed_replicas": 0}, "It has no count."),
        ({"stop_method": "suspend"}, "lowering the counts"),
        ({"stop_method": "remove"}, "lowering the counts"),
        ({"state": "finished"}, "has finished"),
    ],
)
def test_a_hold_is_refused_for_what_cannot_be_stopped_in_place(row, cause):
    rows.workload(**{"state": "running"} | row)
    reply = client_for(rows.user(role="admin")).post("workloads/team/job-job/sleep/", {"method": "hold"})
    assert cause in detail(reply, 409)
    assert not (Override.objects.exists() or Sleep.objects.exists())


@both
def test_it_can_be_taken_lower_and_wakes_to_its_first_count(web, method):
    for replicas, changed, expected in ((5, False, 5), (2, True, 2), (3, False, 2), (0, True, 0)):
        assert (put_to_sleep(web, method, replicas), level(web)) == (changed, expected)
    wake(web)
    assert level(web) == 5


@pytest.mark.parametrize(("first", "second"), [("scale", "hold"), ("hold", "scale")])
def test_the_two_methods_are_never_mixed(web, first, second):
    put_to_sleep(web, first, 1)
    assert put_to_sleep(web, second, 1) is False
    with refused(Conflict, f"by the method {first}"):
        put_to_sleep(web, second)
    assert (wake(web), level(web)) == (True, 5)


@pytest.mark.parametrize(("method", "cause"), [("scale", "more than the 2"), ("hold", "its own count, 5")])
def test_a_count_that_it_cannot_wake_to_is_refused(web, method, cause):
    put_to_sleep(web, method, 2)
    with refused(ValidationError, cause):
        wake(web, 2)
    assert level(web) == 2


def test_a_deeper_sleep_that_never_landed_keeps_the_first_count(web, clock):
    put_to_sleep(web, "scale", 1)
    with pytest.MonkeyPatch.context() as faults, refused(Unavailable, "injected"):
        fail_writes(faults, 0)
        put_to_sleep(web, "scale")
    clock.run(minutes=3)
    sleep_upkeep.notice_wakes()
    assert (wake(web), web.count) == (True, 5)


@pytest.mark.parametrize(
    ("method", "scaled_to", "asleep"), [("scale", 1, True), ("scale", 2, False), ("hold", 9, True)]
)
def test_only_a_count_above_a_scale_sleep_is_someone_elses_wake(web, method, scaled_to, asleep):
    put_to_sleep(web, method, 1)
    web.scale(scaled_to)
    sleep_upkeep.notice_wakes()
    assert Sleep.objects.get().asleep is asleep


def test_a_held_sleeper_is_kept_on_its_members_and_wakes_to_its_count_of_today(web):
    put_to_sleep(web, "hold")
    Workload.objects.update(state="zero", flags="Asleep", replicas=8)
    [zero] = at_zero.describe(ADMIN, Workload.objects.all()).values()
    assert (zero.wakes_to, zero.members, zero.why) == (8, "kept", "person")


def test_a_long_hold_outlasts_pruning_until_its_workload_has_been_gone_for_a_week(web, clock):
    def kept_after(days):
        clock.run(days=days)
        for prune in (pruning.prune, sleep_upkeep.prune):
            prune()
        return held_at(web.row), Sleep.objects.count()

    put_to_sleep(web, "hold")
    assert kept_after(30) == (0, 1)
    Workload.objects.all().delete()
    assert kept_after(1) == (0, 1)
    assert kept_after(pruning.KEEP_DECISIONS / timedelta(days=1)) == (None, 0)


@both
def test_a_schedule_neither_touches_nor_wakes_what_is_low_enough_or_asleep(plane, web, clock, method):
    one, none, by_hand = service(plane, 1), service(plane, 0, last_replicas=4), service(plane)
    put_to_sleep(by_hand, method, 3)
    schedules.save(actor=ADMIN, values=NIGHTS | {"method": method, "replicas": 1})
    clock.run(hours=8)
    assert [level(each) for each in (web, one, none, by_hand)] == [1, 1, 0, 3]
    one.scale(0)
    clock.run(hours=11)
    assert [level(each) for each in (web, one, none, by_hand)] == [5, 0, 0, 3]
    assert Schedule.objects.get().problem == ""


def test_a_schedule_that_holds_passes_over_some_kinds_and_reports_other_refusals(plane, clock):
    pool = rows.workload("pool", kind="Pool", state="running", stop_method="in-place")
    rows.workload("agent", kind="DaemonSet", state="running", stop_obstacle="It has no count.", priority=-1)
    Service(plane.client, stop_obstacle="Its members keep their own counts.")
    schedules.save(actor=ADMIN, values=NIGHTS | {"method": "hold"})
    clock.run(hours=8)
    assert (held_at(pool), Override.objects.count()) == (0, 1)
    assert "keep their own counts" in Schedule.objects.get().problem


def test_a_schedule_for_one_workload_needs_a_method_that_suits_it():
    job = rows.workload(state="running", stop_method="in-place")
    own = NIGHTS | {"scope": "workload", "target": job.key, "method": "hold"}
    schedule = schedules.save(actor=ADMIN, values=own)
    with refused(ValidationError, "no scale subresource"):
        schedules.save(actor=ADMIN, values={"method": "scale"}, schedule=schedule)


@pytest.mark.parametrize(("method", "then"), [("scale", "hold"), ("hold", "scale")])
def test_a_schedule_wakes_by_the_method_that_it_slept_with(web, clock, method, then):
    schedule = schedules.save(actor=ADMIN, values=NIGHTS | {"method": method})
    clock.run(hours=8)
    schedules.save(actor=ADMIN, values={"method": then}, schedule=schedule)
    assert level(web) == 0
    clock.run(hours=11)
    assert level(web) == 5


@both
def test_an_idle_rule_sleeps_down_to_its_count_and_traffic_wakes_it(web, rule, clock, method):
    idle.save(actor=ADMIN, values={"method": method, "sleep_replicas": 1}, rule=rule)
    for times, query, count in ((3, "vector(0)", 1), (1, "0.1", 5)):
        check(clock, times, query)
        assert (level(web), IdleRule.objects.get().problem) == (count, "")


def test_an_idle_rule_that_holds_never_writes_a_count(web, rule, clock):
    idle.save(actor=ADMIN, values={"method": "hold"}, rule=rule)
    web.scale(0)
    check(clock, 1, "5")
    assert web.count == 0


def test_deleting_a_rule_wakes_what_it_held_even_after_a_change_of_method(web, rule, clock):
    rule = idle.save(actor=ADMIN, values={"method": "hold"}, rule=rule)
    check(clock, 3)
    rule = idle.save(actor=ADMIN, values={"method": "scale", "replicas": 2}, rule=rule)
    assert level(web) == 0
    idle.delete(actor=ADMIN, rule=rule, wake_sleepers=True)
    assert level(web) == 5
