"""What is foretold of a preemption from the stored rows is what the worker then does."""

from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User

from queues.models import Event, Queue, Workload
from queues.services.forecast import forecaster
from queues.services.forecast.outlook import outlooks
from queues.services.queues import declarative
from tests import rows
from tests.api.support import client_for
from tests.pages.reading import words
from tests.services.support import ADMIN
from tests.worker.stepped_worker import add_queue, row, shown
from tests.worker.test_preemption import ELASTIC, edit, fill, run, settle, victims

FILE = b"""
queues:
  - {name: other, parent: dept, namespaces: [other], guarantee: {cpu: 4}}
  - {name: team, parent: dept, namespaces: [team]}
  - {name: dept, capacity: {cpu: 8}}
"""


@pytest.fixture(autouse=True)
def _one_clock(worker, monkeypatch):
    clock = SimpleNamespace(time=worker.clock.now, monotonic=worker.clock.now)
    for module in ("stops", "what_if", "outlook"):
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
    assert not Event.objects.filter(workload="team/sweep-job", action="waiting").exists()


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


def ask(question, **access):
    user = rows.user(f"asker{User.objects.count()}", **(access or {"role": "admin"}))
    return client_for(user).post("what-if/", question)


def job(replicas, namespace="other", **given):
    return {"workloads": [{"namespace": namespace, "replicas": replicas, "requests": {"cpu": 1}, **given}]}


def test_the_api_names_the_work_before_and_as_it_is_saved(worker, starved):
    change = {"name": "other", "guarantee": {"cpu": 4}}

    answer = ask({"queues": [change]}).json()

    assert answer["summary"] == "Releases 1 waiting job now. Stops 1 running workload."
    assert [(each["workload"], each["frees"]["cpu"], each["for_workload"]) for each in answer["stops"]] == [
        ("team/d-job", "2", "other/owner-job")
    ]
    saved = client_for(rows.user(role="admin")).patch("queues/other/", change)
    assert "team/d-job is stopped" in saved["Warning"]


@pytest.mark.parametrize(
    ("replicas", "standing", "stopped"),
    [(2, "entitled", ["d"]), (3, "entitled", ["d", "c"]), (5, "borrower", [])],
)
def test_a_tenant_learns_whether_a_job_would_be_entitled(worker, dept, replicas, standing, stopped):
    edit("other", guarantee={"cpu": 4})
    fill(worker)

    (entry,) = ask(job(replicas)).json()["asked"]

    assert (entry["standing"], entry["victims"]) == (standing, [f"team/{name}-job" for name in stopped])
    run(worker, "real", replicas, namespace="other")
    assert (sorted(victims()), row("real").reason) == (sorted(stopped), entry["reason"])


def test_victims_are_named_only_to_those_who_may_see_them(worker, dept):
    edit("other", guarantee={"cpu": 4})
    fill(worker)
    limited = {"role": "viewer", "queues": ["other"], "limited": True}

    entitled, waiting = ask(job(2), **limited), ask(job(5), **limited)

    (entry,) = entitled.json()["asked"]
    assert (entry["standing"], entry["preempts"], entitled.json()["stops_hidden"]) == ("entitled", True, True)
    assert "team" not in entitled.content.decode() + waiting.content.decode()
    assert waiting.json()["asked"][0]["message"] == "needs 5 cpu; dept is full"
    too_much = ask({"queues": [{"name": "other", "guarantee": {"cpu": 9}}]}, **limited)
    assert (too_much.status_code, b"dept" in too_much.content) == (400, False)
    assert ask({"queues": [{"name": "other", "parent": "team"}]}, **limited).status_code == 403


def test_a_new_workload_may_be_elastic_or_a_service(worker, dept, admin):
    edit("other", guarantee={"cpu": 4})
    settle(worker)

    (elastic,) = ask(job(12, "team", min_replicas=2)).json()["asked"]
    (service,) = ask(job(6, "team", service=True)).json()["asked"]
    (fixed,) = ask(job(6, "team", preemptible=False)).json()["asked"]

    assert (elastic["pods_released"], elastic["pods_wanted"], elastic["standing"]) == (8, 12, "borrower")
    assert (service["reason"], service["preemptible"], fixed["reason"]) == (
        "CannotBorrow",
        False,
        "CannotBorrow",
    )
    page = words(admin.get("/what-if/?namespace=team&requests=cpu:1&replicas=12&min_replicas=2&preemptible="))
    assert "It would start now with 8 of its 12 replicas" in page
    assert "may be preempted" in page


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"queues": [{"name": "dept", "parent": "team"}]}, "[0].parent: That makes a cycle"),
        ({"queues": [{"name": "team", "guarantee": {"cpu": 9}}]}, "more than the capacity of dept (8)"),
        ({"queues": [{"name": "team", "parent": "nowhere"}]}, "There is no queue named nowhere"),
        ({"queues": [{"name": "team", "capacity": {"cpu@h100": 1}}]}, "[0].capacity: cpu@h100"),
        (job(1, queue="dept"), "dept is a parent, and holds no work"),
    ],
)
def test_a_what_if_refuses_what_could_not_be_saved(dept, question, cause):
    answer = ask(question)
    assert answer.status_code == 400
    assert cause in answer.content.decode()


def test_a_preemption_under_way_is_not_put_down_to_the_question(worker, members, starved):
    members.silent.add("d")
    edit("other", guarantee={"cpu": 4})
    settle(worker)
    assert shown("owner") == ("Preempting", 0)

    answer = ask({"queues": [{"name": "team", "priority": 5}]}).json()

    assert (answer["newly_released_count"], answer["stops"]) == (0, [])


def forecast_of(name):
    forecaster.refresh()
    return outlooks(ADMIN, Workload.objects.all())[row(name).key]


def test_a_victim_stands_in_line_ahead_of_later_work(worker, starved):
    run(worker, "later", 2)
    edit("other", guarantee={"cpu": 4})
    settle(worker)

    assert shown("d") == ("Preempted", 0)
    assert [forecast_of(name).position for name in ("d", "later")] == [1, 2]


def test_a_job_is_forecast_for_the_end_of_its_victims_minimum_run_time(worker, starved):
    edit("team", min_runtime_seconds="1h")
    edit("other", guarantee={"cpu": 4})
    settle(worker)

    eta = forecast_of("owner").eta

    assert eta.code == "min-runtime"
    assert eta.likely.timestamp() == pytest.approx(row("a").placed_at.timestamp() + 3600, abs=2)


def test_work_that_will_get_no_more_room_says_so(worker, dept):
    edit("other", guarantee={"cpu": 4})
    run(worker, "sweep", 12, labels=ELASTIC, spec={"completions": 40})
    run(worker, "web", 6, kind="Deployment")

    assert [forecast_of(name).eta.code for name in ("sweep", "web")] == ["no-more", "promised"]
