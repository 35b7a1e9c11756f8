"""What is foretold of a preemption from the stored rows is what the worker then does."""

from types import SimpleNamespace

import pytest

from queues.models import Queue
from queues.services.queues import declarative
from tests import rows
from tests.pages.reading import words
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, row, shown
from tests.worker.test_preemption import ELASTIC, fill, run, settle, victims

FILE = b"""
queues:
  - {name: other, parent: dept, namespaces: [other], guarantee: {cpu: 4}}
  - {name: team, parent: dept, namespaces: [team]}
  - {name: dept, capacity: {cpu: 8}}
"""


@pytest.fixture(autouse=True)
def _one_clock(worker, monkeypatch):
    clock = SimpleNamespace(time=worker.clock.now, monotonic=worker.clock.now)
    for module in ("stops", "what_if"):
        monkeypatch.setattr(f"queues.services.forecast.{module}.time", clock)


@pytest.fixture
def dept(worker, members):
    """A department of 8 CPUs, in which nobody is guaranteed anything yet."""
    add_queue("dept", 8, namespaces=[])
    add_queue("team", parent="dept")
    add_queue("other", parent="dept")


@pytest.fixture
def starved(worker, dept):
    fill(worker)
    run(worker, "owner", 2, namespace="other")
    assert shown("owner") == ("QueueFull", 0)


@pytest.fixture
def admin(client):
    client.force_login(rows.user(role="admin"))
    return client


def applied(raw, **options):
    notes = []
    declarative.apply(actor=ADMIN, raw=raw, tell=notes.extend, **options)
    return notes


def test_a_dry_run_through_the_api_names_it_too(starved, admin):
    reply = admin.post("/api/v1/setup/?dry_run=true", FILE, "application/yaml")
    assert reply.json()["notes"] == applied(FILE, dry_run=True) != []


def test_a_dry_run_names_the_work_that_the_file_then_stops(worker, starved):
    said = ["Stops 1 running workload.", "team/d-job is stopped (2 cpu) for other/owner-job."]

    assert applied(FILE, dry_run=True) == said
    settle(worker)
    assert victims() == []

    assert applied(FILE) == said
    assert applied(FILE, dry_run=True) == [], "what is stopped anyway is not blamed on the file"
    settle(worker)
    assert victims() == ["d"]


def test_replicas_that_would_be_shed_are_counted(worker, dept):
    run(worker, "sweep", 8, labels=ELASTIC, spec={"completions": 40})
    run(worker, "owner", 3, namespace="other")

    assert applied(FILE)[1:] == ["team/sweep-job gives up 3 replicas (3 cpu) for other/owner-job."]
    settle(worker)
    assert shown("sweep")[1] == 5


def test_work_that_only_its_minimum_run_time_spares_is_named(worker, starved):
    notes = applied(FILE.replace(b"[team]", b"[team], min_runtime_seconds: 1h"))
    assert notes[1].endswith("for other/owner-job, if it still runs when its minimum run time is over.")

    settle(worker)
    assert victims() == []
    worker.settle(row("a").placed_at.timestamp() + 3601 - worker.clock.seconds)
    assert victims() == [notes[1].removeprefix("team/")[0]] == ["a"]


def test_work_that_is_moved_in_with_the_change_is_judged_in_its_new_queue(worker, starved):
    moved = FILE.replace(b"[other]", b"[other, team]").replace(b", namespaces: [team]", b"")

    assert any("is stopped" in note for note in applied(moved, dry_run=True))
    assert not any("is stopped" in note for note in applied(moved, move_running=True))
    settle(worker)
    assert victims() == []


def test_a_shorter_time_limit_names_the_jobs_that_are_past_it(worker, dept):
    run(worker, "old", 2)
    worker.settle(600)
    run(worker, "new", 2)

    notes = applied(FILE.replace(b"[team]", b"[team], max_runtime_seconds: 5m"))

    assert notes[1:] == ["team/old-job is stopped (2 cpu) as it has run for longer than the time limit."]
    settle(worker)
    assert (shown("old")[0], shown("new")[0]) == ("TimeLimit", "running")


def test_a_form_saves_a_change_that_stops_work_only_with_consent(worker, starved, admin):
    form = admin.get("/queues/other/edit/").context["form"]
    typed = {each.name: each.value() for each in form if each.value()} | {"guarantee": "cpu: 4"}

    refused = admin.post("/queues/other/edit/", typed)

    assert "team/d-job is stopped (2 cpu) for other/owner-job" in words(refused)
    assert Queue.objects.get(name="other").guarantee == {}
    saved = admin.post("/queues/other/edit/", typed | {"stop_work": "on"}, follow=True)
    assert "Stops 1 running workload" in words(saved)
    settle(worker)
    assert victims() == ["d"]
