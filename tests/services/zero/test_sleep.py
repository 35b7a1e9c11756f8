"""Sleep, schedules and idle rules against a real API server and Prometheus, on a clock that the test moves."""

import socket

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from queues.karmada import paths
from queues.karmada.scale import Scaler
from queues.models import Workload
from queues.models.zero import IdleRule, Prometheus, Schedule, Sleep
from queues.sandbox import crds, manifests
from queues.sandbox.controlplane import free_port
from queues.services.errors import Conflict, Unavailable
from queues.services.zero import at_zero, idle, schedules, schedules_run, sleep, sleep_upkeep
from tests import rows
from tests.api.support import client_for, detail, refusal
from tests.pages.reading import form_values, words
from tests.services.support import ADMIN, LIMITED, refused, trail
from tests.services.zero.support import DEPLOYMENTS, NIGHTS, Service, check, fail_writes

pytestmark = pytest.mark.usefixtures("clock")


def test_sleeping_twice_and_waking_gives_the_first_count(web):
    assert [sleep.sleep(actor=ADMIN, workload=web.row) for _ in "12"] == [True, False]
    assert web.count == 0
    assert [sleep.wake(actor=ADMIN, workload=web.row) for _ in "12"] == [True, False]
    assert web.count == 3
    assert [event[1] for event in trail()] == ["put to sleep", "woken"]


def test_a_lost_reply_keeps_the_count_and_a_refusal_leaves_nothing(web):
    for status, saved in ((403, []), (0, [3])):
        with pytest.MonkeyPatch.context() as faults, refused(Unavailable, "injected"):
            fail_writes(faults, status, lands=not status)
            sleep.sleep(actor=ADMIN, workload=web.row)
        assert [row.replicas for row in Sleep.objects.all()] == saved
    sleep.wake(actor=ADMIN, workload=web.row)
    assert web.count == 3


def test_what_cannot_be_done_is_refused(plane, web):
    with refused(Conflict, "Job.batch has no scale subresource"):
        sleep.sleep(actor=ADMIN, workload=rows.workload())
    with refused(ValidationError, "No earlier count"):
        sleep.wake(actor=ADMIN, workload=Service(plane.client, 0).row)
    with refused(PermissionDenied, "manager"):
        sleep.sleep(actor=LIMITED, workload=web.row)
    rows.federation_status(observe_only=True)
    with refused(Conflict, "KQ_OBSERVE_ONLY"):
        sleep.sleep(actor=ADMIN, workload=web.row)
    assert (web.count, Sleep.objects.count()) == (3, 0)


def test_a_bulk_sleep_and_wake_reach_any_kind_that_can_be_scaled(plane, client):
    crds.install(plane.client, group="example.com", version="v1", kind="Pool", plural="pools", scale=True)
    pools = paths.collection("example.com/v1", "pools", "default")
    body = {
        "apiVersion": "example.com/v1",
        "kind": "Pool",
        "metadata": {"name": "a"},
        "spec": {"replicas": 3},
    }
    uid = plane.client.create(pools, body)["metadata"]["uid"]
    pool = rows.workload("a", namespace="default", kind="Pool", state="running", uid=uid, scalable=True)
    keys = [pool.key, rows.workload().key]
    client.force_login(rows.user(role="admin"))
    for action, count in (("sleep", 0), ("wake", 3)):
        page = client.post("/workloads/bulk/", {"action": action, "key": keys}, follow=True)
        assert plane.client.get(f"{pools}/a")["spec"]["replicas"] == count
        assert "Job.batch has no scale subresource" in words(page)


def test_zeros_are_described_in_a_fixed_number_of_queries(django_assert_num_queries):
    rows.queue("default", capacity={"cpu": "4"})
    rows.queue_status(used={"cpu": "2"})
    found = [rows.workload(f"w{n}", kind="Deployment", state="zero", last_replicas=n) for n in range(6)]

    with django_assert_num_queries(7):
        described = list(at_zero.describe(ADMIN, found).values())

    assert [each.has_room for each in described] == [True] * 3 + [False] * 3
    assert described[3].room_text == "It would wait: needs 3 cpu; default has 2 of 4 free."


def test_a_worker_that_was_down_applies_the_last_change_only(plane, web, clock):
    born = Service(plane.client, 0, last_replicas=5)
    schedules.save(actor=ADMIN, values=NIGHTS)
    clock.run(hours=7)
    assert web.count == 3
    clock.run(hours=1)
    assert web.count == 0
    clock.run(days=3, hours=14)
    assert (web.count, born.count) == (3, 0)
    assert [event[1] for event in trail()][1:] == ["put to sleep", "woken"]


def test_a_wake_by_hand_or_by_gitops_stands_until_the_next_change(plane, web, clock):
    managed = Service(plane.client)
    schedules.save(actor=ADMIN, values=NIGHTS)
    clock.run(hours=8)
    sleep.wake(actor=ADMIN, workload=web.row)
    managed.scale(3)
    for _ in range(3):
        clock.run(hours=1)
        sleep_upkeep.notice_wakes()
    assert (web.count, managed.count) == (3, 3)
    assert sum("by someone else" in event[3] for event in trail()) == 1
    clock.run(hours=21)
    assert (web.count, managed.count) == (0, 0)


def test_a_failed_write_is_shown_and_tried_again(web, clock):
    schedules.save(actor=ADMIN, values=NIGHTS)
    with pytest.MonkeyPatch.context() as faults:
        fail_writes(faults, 503)
        clock.run(hours=8)
    assert "injected" in Schedule.objects.get().problem
    clock.run(minutes=1)
    assert (web.count, Schedule.objects.get().problem) == (0, "")


def test_a_refusal_stays_on_the_schedule_once_another_workloads_retry_has_worked(plane, web, clock):
    gone = Service(plane.client, priority=1)
    plane.client.delete(gone.path)
    schedules.save(actor=ADMIN, values=NIGHTS)
    with pytest.MonkeyPatch.context() as faults:
        fail_writes(faults, 503)
        clock.run(hours=8)
    clock.run(minutes=1)
    assert web.count == 0
    assert "deleted or replaced" in Schedule.objects.get().problem


@pytest.mark.parametrize("target", [{}, {"scope": "namespace", "target": "default"}])
def test_a_schedule_for_many_wakes_only_what_it_put_to_sleep(plane, web, clock, target):
    rows.namespace("default")
    by_hand, late = Service(plane.client), Service(plane.client)
    schedules.save(actor=ADMIN, values=NIGHTS | target)
    own = {"scope": "workload", "target": late.row.key, "sleep": "19:00", "wake": "09:00"}
    schedules.save(actor=ADMIN, values=own)
    clock.run(hours=8)
    sleep.wake(actor=ADMIN, workload=by_hand.row)
    sleep.sleep(actor=ADMIN, workload=by_hand.row)
    clock.run(hours=11)
    assert (web.count, by_hand.count, late.count) == (3, 0, 0)
    clock.run(hours=2)
    assert (by_hand.count, late.count) == (0, 3)


def test_a_schedule_for_one_workload_wakes_it_after_a_sleep_by_hand(web, clock):
    schedules.save(actor=ADMIN, values=NIGHTS | {"scope": "workload", "target": web.row.key})
    sleep.sleep(actor=ADMIN, workload=web.row)
    clock.run(hours=19)
    assert web.count == 3


def test_a_large_queue_goes_in_batches_and_a_second_worker_keeps_out(plane, clock, monkeypatch):
    services, write = [Service(plane.client) for _ in range(3)], Scaler.write
    monkeypatch.setattr(schedules_run, "BATCH", 2)
    monkeypatch.setattr(Scaler, "write", lambda *given: (schedules_run.run(), write(*given)))
    schedules.save(actor=ADMIN, values=NIGHTS)
    clock.run(hours=8)
    assert sorted(each.count for each in services) == [0, 0, 3]
    clock.run(seconds=5)
    assert [each.count for each in services] == [0, 0, 0]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"wake": "0 20 * * 1"}, "both sleep and wake"),
        ({"time_zone": "Mars"}, "no time zone"),
        ({"target": "nope"}, "no queue named"),
        ({"scope": "workload", "target": "team/job"}, "no scale subresource"),
    ],
)
def test_a_bad_schedule_is_refused(given, cause):
    rows.workload()
    with refused(ValidationError, cause):
        schedules.save(actor=ADMIN, values=NIGHTS | given)


def test_an_idle_workload_sleeps_and_traffic_wakes_it(web, rule, clock):
    for times, query, count in ((2, "vector(0)", 3), (1, "vector(0)", 0), (1, "0.1", 3)):
        check(clock, times, query)
        assert web.count == count


@pytest.mark.parametrize(
    ("query", "cause"),
    [("nothing", "empty result"), ("0/0", "NaN"), ("sum(", "parse error"), ("", "cannot be reached")],
)
def test_no_reading_never_puts_to_sleep_and_starts_the_period_again(web, rule, clock, address, query, cause):
    check(clock, 2)
    if not query:
        Prometheus.objects.update(url=f"http://127.0.0.1:{free_port()}")
    check(clock, 4, query)
    assert cause in IdleRule.objects.get().problem
    Prometheus.objects.update(url=address)
    check(clock, 2)
    assert web.count == 3


def test_a_timeout_and_a_gap_put_nothing_to_sleep(web, rule, clock, monkeypatch):
    check(clock, 2)
    clock.run(hours=1)
    assert (web.count, "unchecked" in IdleRule.objects.get().problem) == (3, True)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(idle.idle_prometheus, "TIMEOUT", 0.1)
        Prometheus.objects.update(url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        check(clock, 3)
    assert (web.count, "did not answer" in IdleRule.objects.get().problem) == (3, True)


def test_a_workload_that_is_made_again_sleeps_after_an_idle_period_of_its_own(plane, web, rule, clock):
    check(clock, 3)
    plane.client.delete(web.path)
    remade = plane.client.create(DEPLOYMENTS, manifests.deployment(web.row.name, 2, None))
    Workload.objects.update(uid=remade["metadata"]["uid"])
    check(clock, 2)
    assert web.count == 2
    check(clock, 1)
    assert web.count == 0


def test_a_rule_fights_neither_gitops_nor_a_person(web, rule, clock):
    check(clock, 3)
    web.scale(3)
    check(clock, 6)
    assert web.count == 3
    sleep.sleep(actor=ADMIN, workload=web.row)
    check(clock, 2, "5")
    assert web.count == 0


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sum(", "parse error"),
        ("up[5m]", "not a range"),
        ('vector(1) or label_replace(vector(1), "a", "b", "", "")', "2 series"),
        ("vector(1)[3h:1s]", "one number"),
        ("1" * 4001, "up to 4000"),
    ],
    ids=range(5),
)
def test_a_bad_query_is_refused(rule, query, cause):
    with refused(ValidationError, cause):
        idle.save(actor=ADMIN, values={"query": query}, rule=rule)


@pytest.fixture(params=["schedules", "idle-rules"])
def route(request, web, clock):
    """Of a schedule or an idle rule that has put `web` to sleep."""
    if request.param == "schedules":
        owner = schedules.save(actor=ADMIN, values=NIGHTS)
        clock.run(hours=8)
    else:
        owner = request.getfixturevalue("rule")
        check(clock, 3)
    assert web.count == 0
    return f"{request.param}/{owner.pk}/"


@pytest.fixture
def api():
    return client_for(rows.user(role="admin"))


@pytest.mark.parametrize(("query", "count"), [("", 0), ("?wake_sleepers=true", 3)])
def test_deleting_wakes_the_sleepers_only_if_asked(api, web, route, query, count):
    assert "boolean" in refusal(api.delete(f"{route}?wake_sleepers=maybe"), "wake_sleepers")
    assert api.delete(route + query).status_code == 204
    assert web.count == count


def test_pausing_wakes_the_sleepers_only_if_asked(api, web, route):
    assert api.patch(route, {"paused": True}).json()["paused"] is True
    assert web.count == 0
    api.patch(route, {"wake_sleepers": True})
    assert web.count == 3


@pytest.mark.parametrize(("status", "answer"), [(422, 409), (503, 503)])
def test_nothing_is_deleted_or_paused_while_a_sleeper_cannot_wake(api, route, monkeypatch, status, answer):
    fail_writes(monkeypatch, status)
    assert "injected" in detail(api.delete(f"{route}?wake_sleepers=true"), answer)
    assert "injected" in detail(api.patch(route, {"paused": True, "wake_sleepers": True}), answer)
    assert api.read(route)["paused"] is False


@pytest.mark.parametrize(("change", "count"), [({}, 0), ({"paused": "on"}, 3), ({"delete": ""}, 3)])
def test_the_form_offers_to_wake_on_pausing_and_on_deleting(client, web, route, change, count):
    client.force_login(rows.user(role="admin"))
    form = client.get(f"/zero/{route}")
    assert f"That is {web.row.key}." in words(form)
    assert client.post(f"/zero/{route}", form_values(form) | change).status_code == 302
    assert web.count == count


def test_a_limited_user_sees_nothing_of_other_queues(rule):
    schedules.save(actor=ADMIN, values=NIGHTS)
    assert not (schedules.every(LIMITED) or idle.every(LIMITED))
    Workload.objects.update(home="research")
    with refused(PermissionDenied, "limited account"):
        idle.save(actor=LIMITED, values={"query": "up"}, rule=idle.every(LIMITED).get())
