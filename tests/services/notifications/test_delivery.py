"""From stored events and rows to a server of the test's own."""

import logging
import threading
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from queues.core.notices import Digest, Notice
from queues.models import Event
from queues.models.notifications import Condition, Destination
from queues.services.notifications import collecting, delivery, destinations, transport
from tests import rows
from tests.receivers import SECRET
from tests.services.notifications.support import attach, heard, run_tasks
from tests.services.support import ADMIN


@pytest.fixture
def wait(db, monkeypatch):
    """Runs the tasks, lets so many seconds pass, and runs them again."""
    moment = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: moment[0])

    def pass_time(seconds=60):
        for step in (0, seconds):
            moment[0] += timedelta(seconds=step)
            rows.federation_status()
            run_tasks()

    return pass_time


def happen(name="job", action="finished", outcome="failed", queue="default", **values):
    values |= {"at": timezone.now(), "workload": f"team/{name}"}
    Event.objects.create(action=action, outcome=outcome, queue=queue, **values)


def stored():
    return Destination.objects.get()


def test_one_notice_names_the_workload_and_links_to_its_page(wait, hook, settings):
    settings.PUBLIC_URL = "https://queues.example.com"
    attach(hook)
    happen("train-job")
    wait(9)
    assert hook.messages == []
    wait(1)
    [message], page = hook.messages, settings.PUBLIC_URL + reverse("workload", args=["team", "train-job"])
    assert (message["title"], message["type"]) == ("default: team/train-job failed", "failure")
    assert message["message"] == f"team/train-job in default failed. {page}"
    assert (message["counts"], message["notices"][0]["url"]) == ({"failed": 1}, page)


def test_only_the_events_picked_are_sent_and_a_release_only_after_a_long_wait(wait, hook):
    happen("before")
    attach(hook, events=["released", "failed"], long_wait_seconds="5m")
    happen("quick", "released", "", waited=299)
    happen("slow", "released", "", waited=300)
    happen("good", outcome="succeeded")
    happen("gone", "deleted", "deleted")
    happen("bad")
    wait()
    wait()
    assert heard(hook) == [("failed", "team/bad"), ("released", "team/slow")]
    assert "was released after waiting 5m." in hook.messages[0]["message"]


@pytest.mark.parametrize(("queue", "told"), [("dept", ["research", "batch"]), ("batch", ["batch"])])
def test_a_destination_covers_its_queue_and_all_below_it(wait, hook, queue, told):
    rows.department()
    attach(hook, queue)
    for name in ("research", "batch", "default"):
        happen(name, queue=name)
    wait()
    assert heard(hook) == [("failed", f"team/{name}") for name in told]


def test_a_burst_is_one_message_with_the_worst_first_and_the_next_waits_a_minute(wait, hook):
    attach(hook)
    good = {"action": "finished", "outcome": "succeeded", "queue": "default"}
    Event.objects.bulk_create(Event(workload=f"team/job{n}", **good) for n in range(collecting.BATCH + 500))
    happen("bad")
    wait(10)
    [message] = hook.messages
    lines = message["message"].splitlines()
    assert message["title"] == "default: 1 failed, 2,500 finished"
    assert (lines[0], lines[-1], len(lines)) == ("team/bad in default failed.", "And 2,490 more.", 12)
    happen("later")
    wait(59)
    assert len(hook.messages) == 1
    wait(1)
    assert hook.messages[1]["title"] == "default: team/later failed"


def test_a_service_that_takes_short_messages_gets_whole_lines_and_the_count_of_the_rest():
    digest = Digest.of(Notice("failed", "", "q", f"team/{n}", "x" * 99) for n in range(30))
    assert digest.body("", room=320).splitlines() == ["x" * 99] * 3 + ["And 27 more."]


def test_a_failure_shows_and_is_retried_ever_less_often_with_what_came_meanwhile(wait, hook):
    attach(hook)
    hook.status = 503
    happen("first")
    tries = []
    for seconds in (10, 29, 1, 59, 1):
        wait(seconds)
        tries.append(len(hook.paths))
    assert tries == [1, 1, 2, 2, 3]
    assert (destinations.state(stored()), stored().problem) == ("failing", "The service answered HTTP 503.")

    hook.status = 200
    happen("second")
    wait(120)
    assert (len(hook.messages), heard(hook)) == (1, [("failed", "team/first"), ("failed", "team/second")])
    row = stored()
    assert (destinations.state(row), row.problem, row.sent, row.failed, row.due) == (
        "working",
        "",
        1,
        3,
        None,
    )


def test_after_a_day_of_failures_the_notices_are_dropped_and_later_ones_get_their_own_day(wait, hook):
    attach(hook)
    hook.status = 500
    happen()
    wait()
    wait(86400)
    assert (stored().dropped, destinations.unsent(stored()), stored().due) == (1, 0, None)
    happen()
    wait()
    assert (stored().dropped, destinations.unsent(stored())) == (1, 1)


def test_a_message_whose_sender_died_is_sent_by_the_next(wait, hook):
    attach(hook)
    happen()
    collecting.run()
    assert len(delivery._claim(stored().due)) == 1
    wait(100)
    assert hook.messages == []
    wait(30)
    assert heard(hook) == [("failed", "team/job")]


def test_a_new_address_gets_what_the_old_one_refused_and_a_pause_keeps_nothing(wait, hook, mail):
    row, hook.status = attach(hook), 404
    happen("kept")
    wait()
    destinations.save(actor=ADMIN, values={"address": mail.address}, destination=row)
    wait(0)
    [letter] = mail.messages
    assert (letter["Subject"], letter["To"]) == ("default: team/kept failed", f"{SECRET}@example.com")
    assert letter.get_body().get_content().strip() == "team/kept in default failed."

    for paused in (True, False):
        happen("unheard")
        collecting.run()
        destinations.save(actor=ADMIN, values={"paused": paused}, destination=row)
    wait(600)
    assert len(mail.messages) == 1


@pytest.fixture
def logged():
    """Every line that reaches the root logger, with all levels on."""
    lines, root, handler = [], logging.getLogger(), logging.Handler()
    handler.emit, level = lambda record: lines.append(handler.format(record)), root.level
    root.addHandler(handler)
    root.setLevel(logging.DEBUG)
    yield lines
    root.setLevel(level)
    root.removeHandler(handler)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (302, "redirects (HTTP 302)"),
        (403, "refused the credentials (HTTP 403)"),
        ("garbled", "answered HTTP 500"),
        ("closed", "cannot be reached"),
        ("no TLS", "TLS with the service failed"),
        ("mail", "refused it (SMTP 550)"),
        ("another key", "another KQ_SECRET_KEY"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_address(wait, hook, mail, logged, settings, fault, cause):
    hook.status, mail.status = fault if isinstance(fault, int) else 500, 550
    if fault == "no TLS":
        hook.address = hook.address.replace("http", "https")
    attach(mail if fault == "mail" else hook)
    if fault == "garbled":
        hook.extra_header = b"not a header\r\n"
    elif fault == "closed":
        hook.shutdown()
        hook.server_close()
    elif fault == "another key":
        settings.SECRET_KEY = "k" * 32
    happen()
    wait(10)
    assert cause in stored().problem
    assert [line for line in logged if cause in line]
    assert SECRET not in str([logged, *Destination.objects.values(), *Event.objects.values()])


def test_a_service_that_hangs_is_given_up_on_and_keeps_no_other_waiting(wait, hook, mail, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT", 1.5)
    freed = threading.Event()
    hook.before_reply = lambda: freed.wait(30)
    attach(hook)
    attach(mail, name="letters")
    happen()
    wait(10)
    freed.set()
    assert "did not answer" in Destination.objects.get(name="chat").problem
    assert len(mail.messages) == 1


def test_a_webhooks_path_and_query_reach_it_as_they_were_given(db, hook):
    target = "/a%2Fb//c/?Sig=x%2By&template=1&empty="
    row = attach(hook, address=f" HTTP://127.0.0.1:{hook.server_port}{target}\n")
    assert (destinations.send_test(actor=ADMIN, destination=row), hook.paths) == ("", [target])


def show(workload, reason):
    type(workload).objects.update(reason=reason)
    rows.federation_status(counts={reason: 1})


def test_stuck_work_is_told_once_though_it_is_retried_and_again_only_after_an_hours_health(wait, hook):
    attach(hook)
    job = rows.workload()
    for reason, seconds, told in (
        ("NoCluster", 20, 0),
        ("QueueFull", 60, 0),
        ("Unschedulable", 20, 0),
        ("Backoff", 20, 0),
        ("Backoff", 10, 1),
        ("Releasing", 600, 1),
        ("Backoff", 600, 1),
        ("QueueFull", 3601, 1),
    ):
        show(job, reason)
        wait(seconds)
        assert len(heard(hook)) == told, reason
    assert not Condition.objects.exists()
    show(job, "NoCluster")
    wait()
    wait()
    assert hook.messages[1]["message"] == "team/job-job in default is stuck: no cluster."


@pytest.mark.parametrize(("limit", "warning"), [(36000, 3600), (1200, 300), (240, 120)])
def test_a_time_limit_is_told_once_as_it_nears(wait, hook, limit, warning):
    attach(hook)
    rows.running(runtime_left=limit)
    rows.running("unlimited")
    wait(limit - warning - 1)
    assert not stored().due
    wait(1)
    wait(60)
    assert heard(hook) == [("time_limit_near", "team/job-job")]


def test_a_guarantee_that_is_not_met_is_told_after_ten_minutes(wait, hook):
    rows.department()
    attach(hook, "dept")
    rows.queue_status("research", entitled_since=timezone.now())
    wait(599)
    assert not stored().due
    for _ in range(3):
        wait()
    assert heard(hook) == [("guarantee_not_met", "research")]
