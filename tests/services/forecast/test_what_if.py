import itertools
import json
from dataclasses import asdict

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from queues.models import Federation, Hold, Override, Role, Workload
from queues.services.access import COMMAND_LINE, Actor
from queues.services.forecast import what_if as service
from queues.services.queues import definitions
from tests import rows

pytestmark = pytest.mark.django_db

TENANT = Actor("tenant", Role.VIEWER, frozenset({"lab"}), limited=True)
NEW = {"namespace": "team", "queue": "research", "requests": {"cpu": "1"}}


def ask(actor=COMMAND_LINE, **question):
    return service.what_if(actor=actor, question=question)


def allow_steps(monkeypatch, steps):
    def in_time(_seconds=None):
        taken = itertools.count()
        return lambda: next(taken) >= steps

    monkeypatch.setattr(service, "_in_time", in_time)


def names(entries):
    return [entry.key.removeprefix("team/").removesuffix("-job") for entry in entries]


@pytest.fixture(autouse=True)
def full_queue():
    rows.queue("research", capacity={"cpu": "1"})
    rows.workload("busy", queue="research", state="running", expected_runtime=1000)
    for name in ("one", "two", "three"):
        rows.workload(name, queue="research", expected_runtime=1000)


def test_more_capacity_releases_the_first_jobs_and_says_when_the_rest_would_go():
    answer = ask(queues=[{"name": "research", "capacity": {"cpu": 3}}])
    assert answer.summary == "Releases 2 waiting jobs now. 1 would still wait."
    assert (names(answer.released), names(answer.waiting)) == (["one", "two"], ["three"])
    assert (answer.released_count, answer.newly_released_count, answer.waiting_count) == (2, 2, 1)
    assert answer.waiting[0].message == "needs 1 cpu; research has 0 of 3 free"
    assert answer.waiting[0].eta.earliest < answer.last_release < answer.waiting[0].eta.latest
    assert answer.complete
    assert json.loads(json.dumps(asdict(answer), default=str))["waiting"][0]["reason"] == "QueueFull"


def test_it_writes_nothing():
    with CaptureQueriesContext(connection) as queries:
        ask(queues=[{"name": "new", "held": True}], federation={"order": "fair-share"}, workloads=[NEW])
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_an_empty_question_gives_todays_order():
    answer = ask()
    assert (answer.released, names(answer.waiting)) == ([], ["one", "two", "three"])


def test_it_says_what_would_no_longer_go():
    rows.workload("about-to", reason="AwaitingTurn")
    assert (ask().released_count, ask().newly_released_count) == (1, 0)
    answer = ask(federation={"held": True})
    assert (answer.released_count, answer.no_longer_released_count, answer.last_release) == (0, 1, None)


def test_lifting_a_hold_releases_what_it_held_but_not_what_is_gated():
    Hold.objects.create(scope="queue", target="default", who="admin")
    rows.workload("held", reason="QueueHeld")
    rows.workload("gated", reason="Gated")
    assert names(ask(queues=[{"name": "default", "held": False}]).released) == ["held"]


def test_a_priority_moves_a_job_up_past_the_queues_cap():
    rows.queue("research", max_priority=0)
    answer = ask(priorities={"team/three-job": 5})
    assert names(answer.waiting) == ["three", "one", "two"]
    assert [(entry.key, entry.position) for entry in answer.asked] == [("team/three-job", 1)]


def test_a_lower_cap_levels_priorities_but_not_an_operators():
    Workload.objects.filter(name__in=["two", "three"]).update(priority=9)
    Override.objects.create(uid=Workload.objects.get(name="three").uid, priority=9)
    assert names(ask(queues=[{"name": "research", "max_priority": 0}]).waiting) == ["three", "one", "two"]


def test_a_workload_that_does_not_exist_gets_a_place_and_a_time():
    (entry,) = ask(workloads=[NEW | {"expected_runtime": "1h"}]).asked
    assert (entry.hypothetical, entry.queue_position, entry.reason) == (True, 4, "QueueFull")
    assert (entry.eta.likely - timezone.now()).total_seconds() == pytest.approx(4000, rel=0.25)


def test_a_workload_that_would_never_fit_is_told_so():
    (entry,) = ask(workloads=[NEW | {"replicas": 3}]).asked
    assert (entry.position, entry.message) == (None, "needs 3 cpu in all; research has a capacity of 1")


def test_a_new_queue_releases_the_work_that_asks_for_it():
    rows.workload("early", queue="fresh", home="default", reason="UnknownQueue")
    assert names(ask(queues=[{"name": "fresh"}]).released) == ["early"]


def test_a_new_queue_takes_the_waiting_work_of_its_namespaces():
    rows.queue("default", capacity={"cpu": "0"})
    rows.workload("stray", namespace="ml-1", reason="NeverFits")
    (entry,) = ask(queues=[{"name": "ml", "namespaces": ["ml-*"]}]).released
    assert (entry.key, entry.queue) == ("ml-1/stray-job", "ml")


def test_following_the_clusters_uses_what_they_offer():
    rows.federation_status(offered={"cpu": "2"})
    answer = ask(queues=[{"name": "research", "capacity": None}], federation={"follow_clusters": True})
    assert names(answer.released) == ["one"]


def test_a_limited_actor_is_told_only_of_their_own_queues():
    Federation.objects.update(capacity={"cpu": "1"})
    Workload.objects.update(expected_runtime=None)
    rows.queue("lab")
    rows.queue("research", backfill_seconds=0, priority=9)
    rows.workload("mine", queue="lab", reason="FederationFull")
    answer = ask(TENANT, queues=[{"name": "lab", "weight": 2}])
    assert (names(answer.waiting), answer.waiting_count) == (["mine"], 1)
    assert (answer.waiting[0].position, answer.waiting[0].queue_position) == (None, 1)
    assert "0 of 1 free" not in answer.waiting[0].message
    assert not [name for name in ("research", "busy", "one-job") if name in repr(answer)]


@pytest.mark.parametrize(
    "question",
    [
        {"queues": [{"name": "research"}]},
        {"queues": [{"name": "absent"}]},
        {"queues": [{"name": "lab", "namespaces": ["*"]}]},
        {"federation": {"capacity": {}}},
    ],
)
def test_a_limited_actor_cannot_ask_about_the_rest(question):
    with pytest.raises(PermissionDenied):
        ask(TENANT, **question)


@pytest.mark.parametrize(
    ("question", "problem"),
    [
        ({"priorities": {"team/one-job": 1}}, "No workload 'team/one-job' is waiting"),
        ({"workloads": [NEW]}, "There is no queue named research"),
        ({"workloads": [{"namespace": "team"}]}, "Name one of your queues"),
    ],
)
def test_to_a_limited_actor_other_queues_and_their_work_do_not_exist(question, problem):
    with pytest.raises(ValidationError, match=problem):
        ask(TENANT, **question)


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [
        ("queue", [], "There is no such field"),
        ("queues", {"name": "research"}, "Give a list of at most 1000"),
        ("queues", [{"name": "q"}] * 1001, "Give a list of at most 1000"),
        ("queues", ["research"], "[0]: Give an object"),
        ("queues", [{"priority": 1}], "[0].name: "),
        ("queues", [{"name": "q"}, {"name": "q"}], "q is given twice"),
        ("queues", [{"name": "q"}, {"name": "r", "capacity": {"memory": "8GB"}}], "[1].capacity: memory:"),
        ("federation", [], "Give an object"),
        ("federation", {"order": "random"}, "order: No such order"),
        ("priorities", {"team/one-job": "high"}, "team/one-job: Give a whole number"),
        ("priorities", {"team/busy-job": 1}, "No workload 'team/busy-job' is waiting"),
        ("priorities", dict.fromkeys(range(1001), 1), "Give at most 1000"),
        ("workloads", [{}], "[0].namespace: Give the namespace"),
        ("workloads", [NEW | {"replicas": 0}], "[0].replicas: Give a whole number from 1"),
        ("workloads", [NEW | {"requests": {"gpu": 1}}], "did you mean nvidia.com/gpu?"),
        ("workloads", [NEW | {"expected_runtime": "soon"}], "[0].expected_runtime: 'soon' is not a duration"),
        ("workloads", [NEW | {"queue": "absent"}], "[0].queue: There is no queue named absent"),
    ],
)
def test_a_bad_question_is_refused_with_the_place_and_the_cause(field, value, problem):
    with pytest.raises(ValidationError) as caught:
        ask(**{field: value})
    assert problem in caught.value.message_dict[field][0]


def test_a_namespace_that_may_not_use_the_queue_is_refused():
    with pytest.raises(ValidationError, match="The namespace team may not use the queue research"):
        ask(queues=[{"name": "research", "namespaces": ["ml"]}], workloads=[NEW])


def test_lists_are_cut_but_counts_are_whole():
    Workload.objects.bulk_create(rows.unsaved_workload(f"more-{n}", queue="research") for n in range(150))
    answer = ask(queues=[{"name": "research", "capacity": {}}])
    assert (answer.released_count, len(answer.released)) == (153, 100)


def test_it_says_so_when_time_runs_out(monkeypatch):
    allow_steps(monkeypatch, 2)
    answer = ask(queues=[{"name": "research", "capacity": {}}])
    assert not answer.complete
    assert answer.summary.startswith("Releases at least 2 waiting jobs now. Time ran out")


@pytest.mark.parametrize(("most", "complete"), [(53, True), (52, False)])
def test_only_a_line_that_is_short_enough_gets_the_time_to_be_followed_to_its_end(
    monkeypatch, most, complete
):
    Workload.objects.bulk_create(
        rows.unsaved_workload(f"more-{n}", queue="research", expected_runtime=5) for n in range(50)
    )

    def in_time(seconds=service.SECONDS):
        taken = itertools.count()
        return lambda: next(taken) >= 50 * seconds

    monkeypatch.setattr(service, "_in_time", in_time)
    monkeypatch.setattr(service, "MOST_FOLLOWED", most)
    assert ask(queues=[{"name": "research", "priority": 1}]).complete is complete


def test_a_queue_that_is_asked_about_gets_its_times_though_the_whole_replay_is_cut_short(monkeypatch):
    rows.queue("crowded", capacity={"cpu": "1"})
    rows.workload("first", queue="crowded", state="running", expected_runtime=5)
    Workload.objects.bulk_create(
        rows.unsaved_workload(f"quick-{n}", queue="crowded", expected_runtime=5) for n in range(50)
    )
    allow_steps(monkeypatch, 20)
    answer = ask(workloads=[NEW])
    (entry,) = answer.asked
    assert (answer.complete, entry.position, entry.queue_position) == (False, None, 4)
    assert (entry.eta.likely - timezone.now()).total_seconds() == pytest.approx(4000, rel=0.1)


def test_an_edit_that_the_leader_has_yet_to_see_is_not_credited_to_the_question():
    definitions.update(actor=COMMAND_LINE, name="research", values={"capacity": {"cpu": 2}})
    answer = ask(queues=[{"name": "research", "capacity": {"cpu": 3}}])
    assert (answer.released_count, answer.newly_released_count) == (2, 1)


def test_a_misspelt_queue_is_doubted():
    answer = ask(queues=[{"name": "reserch", "capacity": {"cpu": 9}}])
    assert answer.summary.startswith("There is no queue named reserch. Did you mean research?")


def test_a_namespace_that_is_not_managed_is_doubted():
    assert ask(workloads=[NEW]).summary.startswith("No managed namespace is named team.")
    rows.namespace("team")
    assert ask(workloads=[NEW]).warnings == []


def test_what_still_waits_is_counted_apart_from_other_queues():
    rows.queue("default", capacity={"cpu": "0"})
    rows.workload("other", reason="NeverFits")
    answer = ask(queues=[{"name": "research", "capacity": {"cpu": 3}}])
    assert answer.summary.endswith("1 would still wait in research, and 1 in other queues.")
    assert answer.waiting_count == 2


def test_a_new_queue_does_not_release_work_that_named_the_old_one_or_runs_there():
    rows.queue("default", capacity={"cpu": "1"})
    rows.workload("named", namespace="ml", asked_queue="default")
    rows.workload("grows", namespace="ml", charged={"cpu": "1"}, placed_replicas=1)
    answer = ask(queues=[{"name": "ml", "namespaces": ["ml"]}])
    assert answer.released == []
    assert answer.effects == [
        "ml leaves 1 workload charged to other queues.",
        "Waiting work that its queue would refuse: 1 workload.",
    ]


@pytest.mark.parametrize(
    ("flags", "move", "released"), [("", False, 1), ("", True, 0), ("Adopted", False, 0)]
)
def test_running_work_that_would_move_in_takes_its_room_there(flags, move, released):
    rows.queue("default", capacity={"cpu": "1"})
    rows.workload("runs", namespace="ml", state="running", flags=flags)
    rows.workload("next", namespace="ml")
    queue = {"name": "ml", "namespaces": ["ml"], "capacity": {"cpu": 1}, "move_running": move}
    assert ask(queues=[queue]).released_count == released


def test_work_that_is_held_is_not_released_by_making_its_queue():
    early = rows.workload("early", queue="fresh", home="default", reason="UnknownQueue")
    Hold.objects.create(scope="workload", target=early.uid, who="admin")
    assert ask(queues=[{"name": "fresh"}]).released == []


def test_a_higher_cap_gives_back_the_priority_that_was_asked_for():
    rows.queue("research", max_priority=0)
    Workload.objects.filter(name="three").update(asked_priority=9)
    assert names(ask(queues=[{"name": "research", "max_priority": 5}]).waiting) == ["three", "one", "two"]


@pytest.mark.parametrize(("follows", "released"), [(False, 3), (True, 0)])
def test_deleting_a_held_queue_releases_its_work_unless_the_hold_follows(follows, released):
    Hold.objects.create(scope="queue", target="research", who="admin")
    answer = ask(deletion={"name": "research", "move_to": "default", "move_hold": follows})
    assert answer.released_count == released
