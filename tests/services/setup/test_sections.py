import json

import pytest
import yaml

from queues.models import Event, Federation, Hold, KindRule
from queues.models.zero import IdleRule, Schedule
from queues.services import holds
from queues.services.access import COMMAND_LINE
from queues.services.errors import Conflict
from tests import rows
from tests.api.support import client_for
from tests.services.setup.support import EVERYTHING, apply, problems, stored

pytestmark = pytest.mark.django_db

NOTHING = "{pools: [], federation: {}, queues: [], prices: [], kinds: [], schedules: [], idle_rules: []}"
LISTED = ["pools", "queues", "prices", "kinds", "schedules", "idle_rules"]
PRICE = "price nvidia.com/gpu in h100 from 2030-01-01"
NAMES = ["pool h100", "research", PRICE, "kind Trainer.example.com", "schedule queue research"]
NAMES += ["idle rule shop/web-deployment"]


def test_one_file_creates_everything_and_another_drops_it_all():
    empty = stored()
    changes, _ = apply(EVERYTHING)
    assert sorted(changes) == sorted(["change the federation", *(f"create {name}" for name in NAMES)])
    assert stored()["prices"] == [
        {"resource": "nvidia.com/gpu", "pool": "h100", "per_hour": "2.50", "since": "2030-01-01"}
    ]
    assert apply(EVERYTHING, prune=True)[0] == []

    changes, _ = apply(NOTHING, prune=True)
    assert changes == ["change the federation", *(f"delete {name}" for name in reversed(NAMES))]
    assert stored() == empty


def test_a_dry_run_gives_the_same_changes_and_makes_none():
    empty, foreseen = stored(), apply(EVERYTHING, dry_run=True)
    assert (stored(), Federation.load().revision, Event.objects.count()) == (empty, 0, 0)
    assert apply(EVERYTHING) == foreseen


@pytest.mark.parametrize(
    "key", ["pools", "federation", "queues", "prices", "kinds", "schedules", "idle_rules"]
)
def test_pruning_leaves_the_sections_that_are_left_out(key):
    apply(EVERYTHING)
    before = stored()
    assert apply(json.dumps({key: before[key]}), prune=True)[0] == []
    assert stored() == before


@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps])
def test_an_export_rebuilds_the_set_up(dump):
    apply(EVERYTHING)
    exported = stored()
    assert apply(dump(exported))[0] == []
    apply(NOTHING, prune=True)
    apply(dump(exported))
    assert stored() == exported


@pytest.mark.parametrize(
    "saved",
    [
        EVERYTHING.replace("\n", "\r\n").encode("utf-8-sig"),
        EVERYTHING.replace("\n", "\r\n").encode("utf-16"),
        f"# Café\n{EVERYTHING}".encode("cp1252"),
        EVERYTHING.replace(" ", "\N{NO-BREAK SPACE}"),
        EVERYTHING.replace("fair-share", "Fair-Share").replace("scope: queue", "scope: QUEUE"),
        EVERYTHING.replace("true", "Yes").replace("Europe/Berlin", "europe/berlin"),
        EVERYTHING.replace("2.50", "'2.5'").replace("2030-01-01", "2030-01-01T01:00+01:00"),
        EVERYTHING.replace("30m", "1800.0")
        .replace("workers, 1]", "workers, 1.0]")
        .replace("[Succeeded, Failed]", "Succeeded, Failed"),
        json.dumps({"$schema": "queues.schema.json", **yaml.safe_load(EVERYTHING)}, default=str),
        yaml.safe_dump(yaml.safe_load(EVERYTHING)),
    ],
    ids=["bom", "utf-16", "cp1252", "pasted", "case", "words", "price", "lists", "json", "sorted"],
)
def test_the_sections_mean_the_same_however_they_were_saved(saved):
    apply(EVERYTHING)
    assert apply(saved, prune=True)[0] == []


def test_fixed_words_are_stored_in_their_own_case():
    apply(
        "queues: [{name: a, order: FIFO, preemptible: ALL}]\n"
        "schedules: [{scope: Queue, target: a, sleep: '20:00', wake: '07:00', method: HOLD}]"
    )
    [queue, _], [schedule] = stored()["queues"], stored()["schedules"]
    assert (queue["order"], queue["preemptible"]) == ("fifo", "all")
    assert (schedule["scope"], schedule["method"]) == ("queue", "hold")


def test_a_size_rule_keeps_its_numbers_and_switches_at_any_depth():
    count = {"sum": [{"max": [{"min": [{"first": ["spec.workers", 2]}]}]}, -1]}
    size = {
        "parts": [{"template": "spec.pod", "count": count, "name": "7", "optional": True}],
        "per_node": False,
    }
    apply(yaml.safe_dump({"kinds": [{"kind": "Sim.example.com", "size": size}]}))
    assert KindRule.objects.get().size == size


def test_the_apis_objects_can_be_pasted_in():
    apply(EVERYTHING)
    api = client_for(rows.user())
    lists = {key: api.read(f"{key.replace('_', '-')}/", page_size=1000)["results"] for key in LISTED}
    lists["kinds"] = [rule for rule in lists["kinds"] if rule["custom"]]
    assert apply(json.dumps({"federation": api.read("federation/"), **lists}))[0] == []


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("gpu=h100", "'gpu in'", "line 2: pool h100: selector: "),
        ("fair-share", "fairest", "line 5: the federation: order: No such order is installed."),
        ("pools: [h100]", "pools: [a100]", "line 8: queue research: pools: a100: there is no pool named a100"),
        ("2.50", "'2,50'", f"line 11: {PRICE}: per_hour: Give a number"),
        ("ended_conditions", "ended_values", "line 13: kind Trainer.example.com: ended_path: Give both"),
        ("target: research", "target: reserch", "line 19: schedule queue reserch: target: There is no queue"),
        ("07:00", "20:00", "line 19: schedule queue research: wake: It would both sleep and wake"),
        ("time_zone: Europe/Berlin", "start_now: true", "line 19: schedule queue research: start_now: There is no"),
        ("30m", "soon", "line 23: idle rule shop/web-deployment: idle_seconds: Give seconds"),
        ("idle_rules", "idle-rules", "line 20: idle-rules: There is no such key. Did you mean idle_rules?"),
        ("  - {name: h100, selector: gpu=h100}", "", "line 1: Write `pools:`, and below it a list"),
        ("  follow_clusters: true\n  order:", "  - order:", "line 3: Write `federation:`"),
        ("prices:", "prices:\n  - {resource: cpu, per_hour: 1, since: 2030-01-01}\n  - {resource: CPU, "
         "per_hour: 2, since: 2030-01-01T00:00Z}", "line 12: price CPU from 2030-01-01T00:00Z: resource: It is listed"),
    ],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_a_problem_in_any_section_refuses_the_whole_file(old, new, problem):
    [found] = problems(EVERYTHING.replace(old, new))
    assert found.startswith(problem)


def test_the_problems_of_all_sections_come_at_once():
    found = problems(EVERYTHING.replace("30m", "soon").replace("fair-share", "x").replace("2.50", "x"))
    assert [cause.partition(":")[0] for cause in found] == ["line 5", "line 11", "line 23"]


def test_a_query_that_was_not_saved_as_unicode_is_refused_and_not_misread():
    text = EVERYTHING.replace('"web"', '"café"')
    assert problems(text.encode("cp1252")) == [
        "line 22: A character here cannot be read. Save the file as UTF-8."
    ]
    apply(text)
    assert 'app="café"' in IdleRule.objects.get().query


def test_the_federation_and_the_guarantees_are_checked_together():
    def file(size, guarantee):
        return f"federation:\n  capacity: {{cpu: {size}}}\nqueues: [{{name: a, guarantee: {{cpu: {guarantee}}}}}]"

    apply(file(8, 8))
    assert apply(file(4, 4))[0] == ["change the federation", "change a"]
    [problem] = problems(file(2, 4))
    assert problem.startswith("line 2: the federation: capacity: cpu: the guarantee of a (4)")


def test_a_hold_and_a_pause_stay_unless_the_file_speaks_of_them():
    apply(EVERYTHING)
    holds.hold(actor=COMMAND_LINE, scope="federation", why="incident")
    for model in (Schedule, IdleRule):
        model.objects.update(paused=True)
    assert apply(EVERYTHING)[0] == []
    apply("federation: {held: no}")
    assert not Hold.objects.exists()


def test_what_is_still_named_is_not_pruned():
    apply(EVERYTHING)
    before = stored()
    with pytest.raises(Conflict, match="The pool h100 is named by research"):
        apply("{pools: [], prices: []}", prune=True)
    assert stored() == before
    [problem] = problems(json.dumps({"queues": [], "schedules": before["schedules"]}), prune=True)
    assert "target: research is not in the file, so it would be deleted" in problem


def test_a_change_to_the_cost_of_the_past_is_pointed_out():
    old, new = (f"{{resource: cpu, per_hour: 1, since: {year}-01-01}}" for year in (2020, 2999))
    assert apply(f"prices: [{old}, {new}]")[1] == []
    for text in (f"prices: [{old}, {new}]".replace("hour: 1", "hour: 2"), "prices: []"):
        changes, [note] = apply(text, prune=True)
        assert len(changes) == 2
        assert note.startswith("price cpu from 2020-01-01: This changes the cost of past usage.")


def test_several_schedules_of_one_target_each_keep_their_row():
    def file(*times):
        entries = [{"scope": "queue", "target": "default", "sleep": each, "wake": "07:00"} for each in times]
        return json.dumps({"schedules": entries})

    apply(file("20:00", "12:00"))
    ids = dict(Schedule.objects.values_list("sleep", "id"))
    assert apply(file("12:00", "20:00"))[0] == []
    assert apply(file("13:00", "20:00"))[0] == ["change schedule queue default"]
    assert dict(Schedule.objects.values_list("sleep", "id")) == {"20:00": ids["20:00"], "13:00": ids["12:00"]}
    apply(file("13:00"), prune=True)
    assert Schedule.objects.get().pk == ids["12:00"]
    assert "listed twice" in problems(file("13:00", "13:00"))[0]


def test_a_workload_is_the_same_by_its_name_and_by_its_binding():
    rows.running("web", kind="Deployment")
    rule = "{{workload: team/{}, query: up, method: hold}}".format
    assert apply(f"idle_rules: [{rule('web')}]")[0] == ["create idle rule team/web-deployment"]
    assert apply(f"idle_rules: [{rule('web')}]", prune=True)[0] == []
    assert "listed twice" in problems(f"idle_rules: [{rule('web')}, {rule('web-deployment')}]")[0]


def test_what_is_missing_or_cannot_be_checked_is_saved_with_a_note():
    rows.running("web", kind="Deployment")
    times = "sleep: '20:00', wake: '07:00'"
    changes, notes = apply(
        f"schedules: [{{scope: namespace, target: later, {times}}}, {{scope: workload, target: team/web, {times}}}]\n"
        "idle_rules: [{workload: team/later-deployment, query: up}]"
    )
    assert len(changes) == 3
    assert [note.split(". ")[0] for note in notes] == [
        "The methods of the schedules were not checked",
        "idle rule team/later-deployment: It has nothing to act on yet",
        "The queries of the idle rules were not checked",
        "schedule namespace later: It has nothing to act on yet",
    ]


def test_a_method_that_the_workload_cannot_use_is_refused():
    rows.workload("done", state="finished")
    [problem] = problems("idle_rules: [{workload: team/done, query: up, method: hold}]")
    assert "has finished" in problem


def test_pruning_a_schedule_says_what_it_leaves_asleep():
    rows.sleeper(why="schedule", schedule=rows.schedule())
    [note] = apply("schedules: []", prune=True)[1]
    assert note.startswith("schedule queue default: It leaves 1 workload asleep")
