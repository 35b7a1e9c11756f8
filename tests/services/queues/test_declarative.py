import json

import pytest
import yaml
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from queues.models import Event, Federation, Hold, Override, Queue
from queues.services import holds
from queues.services.access import COMMAND_LINE, Actor
from queues.services.errors import Conflict
from queues.services.forecast import stops
from queues.services.queues import declarative, definitions, queue_file
from queues.services.queues.queue_file import FileError
from tests import rows
from tests.api.support import client_for

pytestmark = pytest.mark.django_db

CLEAN = """\
# Queues for the café
queues:
  - name: research
    priority: 1000
    capacity:
      cpu: 500m
      pods: "1000"
    namespaces: [ml-*]
    held: true
"""
RESEARCH = {
    "name": "research", "priority": 1000, "capacity": {"cpu": "500m", "pods": "1000"}, "namespaces": ["ml-*"],
    "max_priority": None, "held": True, "backfill_seconds": 600, "order": "priority", "weight": 1,
    "start_timeout_seconds": None, "max_attempts": 3, "max_runtime_seconds": None,
    "parent": None, "guarantee": {}, "preemptible": "jobs", "preempt_lower_priority": False,
    "min_runtime_seconds": 0, "elastic": False, "pools": [],
}  # fmt: skip


def apply(text, **options):
    raw = text if isinstance(text, bytes) else text.encode()
    return declarative.apply(actor=COMMAND_LINE, raw=raw, **options)


def stored():
    return {queue["name"]: queue for queue in declarative.export(COMMAND_LINE)["queues"]}


def untouched():
    return (list(stored()), Federation.load().revision, Event.objects.count()) == (["default"], 0, 0)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("500m", "0.5").replace('"1000"', "1e3").replace("priority: 1000", "priority: 1e3"),
        CLEAN.replace("true", "Yes").replace("cpu", "requests.cpu"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        f"---\n{CLEAN}---\n",
        json.dumps({"queues": [RESEARCH]}, indent="\t"),
        json.dumps({"queues": [RESEARCH]}, separators=(",", ":")),
    ],
    ids=[
        "clean",
        "bom",
        "utf-16",
        "cp1252",
        "numbers",
        "spellings",
        "pasted",
        "markers",
        "json-tabs",
        "json-packed",
    ],
)
def test_a_file_means_the_same_however_it_was_saved(saved):
    apply(saved)
    assert stored()["research"] == RESEARCH


@pytest.mark.parametrize("word", ["010", "no", "1e3", "1.10", "0x1f", "2030-01-01", "1_000", "true"])
def test_a_name_is_what_was_written_whatever_yaml_would_make_of_it(word):
    apply(f"queues:\n- name: {word}\n  namespaces: [no, 010]\n  priority: 010")
    assert (stored()[word]["namespaces"], stored()[word]["priority"]) == (["no", "010"], 10)


def test_anchors_and_merges_share_settings():
    apply(
        "x-small: &s {priority: 5, capacity: {cpu: 2}}\n"
        "queues:\n- {name: a, <<: *s}\n- {priority: 7, <<: *s, name: b}"
    )
    assert [(stored()[n]["priority"], stored()[n]["capacity"]) for n in "ab"] == [
        (5, {"cpu": "2"}),
        (7, {"cpu": "2"}),
    ]


def test_the_apis_objects_can_be_pasted_in():
    apply(CLEAN)
    pasted = client_for(rows.user()).read("queues/")["results"]
    assert apply(json.dumps({"queues": pasted})) == []


LAUGHS = "x-0: &a0 [a, a]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (
            CLEAN + "    priorty: 3",
            10,
            "queue research: priorty: There is no such field. Did you mean priority?",
        ),
        (CLEAN.replace("500m", "1,5"), 6, "queue research: capacity: cpu: '1,5' is not a quantity"),
        (CLEAN.replace("500m", "1e9999999999"), 6, "out of range"),
        (CLEAN.replace("true", "maybe"), 9, "held: Give true or false."),
        (CLEAN + "  - name: Research", 10, "listed twice; the first is on line 3"),
        (CLEAN + "  - name: Default", 10, "already a queue named default"),
        (CLEAN + "  - priority: 1", 10, "name: A queue's name is"),
        (CLEAN + "    priority: 3", 10, "priority is given twice; the first is on line 4"),
        (CLEAN + "queues: []", 10, "queues is given twice"),
        (CLEAN + "---\nqueues: []", 11, "second document"),
        (CLEAN + "\tweight: 2", 10, "spaces, not tabs"),
        (CLEAN.replace("[ml-*]", "[*]"), 8, "in quotes"),
        (CLEAN.replace("[ml-*]", "[*-prod]"), 8, 'write "*-prod"'),
        (CLEAN.replace("[ml-*]", "&a [*a]"), 8, "No anchor &a is complete"),
        (CLEAN.replace("[ml-*]", "!!python/name:os.getcwd"), 8, "Tags such as"),
        (CLEAN.replace("held", "\0"), 9, "control character"),
        (CLEAN + "    <<: 3", 10, "Only mappings"),
        (CLEAN + "    [a]: 3", 10, "A key must be a word"),
        (CLEAN.replace("queues:", "queue:"), 2, "Did you mean queues?"),
        (f"```yaml\n{CLEAN}```", 1, "Remove the line"),
        ('{\n// ours\n"queues": []}', 3, "a comment starts with #"),
        ("# nothing\n", 1, "The file is empty"),
        ("queues:\n", 1, "Write `queues:`"),
        ("queues: [research]", 1, "Write `queues:`"),
        ("- name: research", 1, "Write `queues:`"),
        ('{"queues": [{"name": "a"}\n', 1, "not YAML or JSON"),
        ("queues: " + "[" * 16 + "]" * 16, 1, "at most 16 deep"),
        ("queues: " + "[" * 100_000, 1, "nest"),
        (LAUGHS, 17, "at most 500000 values"),
        ("queues: " + "x" * 10_001, 1, "at most 10000 characters"),
        ("#" * (queue_file.MAX_BYTES + 1), 0, "at most 8 MiB"),
        ("queues: [" + "{}," * 10_001 + "]", 1, "at most 10000 queues"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_is_refused_whole_with_the_place_and_the_cause(text, line, cause):
    with pytest.raises(FileError) as raised:
        apply(text, prune=True)
    [(found_line, found_cause)] = raised.value.problems
    assert cause in found_cause
    assert found_line == line
    assert untouched()


def test_all_problems_are_reported_in_the_order_of_the_file():
    with pytest.raises(FileError) as raised:
        apply("queues:\n- name: a\n  weight: 0\n  colour: red\n- name: b\n  order: none")
    assert [line for line, _ in raised.value.problems] == [3, 4, 6]


def test_a_dry_run_gives_the_same_changes_and_makes_none():
    foreseen = apply(CLEAN, dry_run=True)
    assert untouched()
    assert apply(CLEAN) == foreseen != []


def test_applying_twice_changes_nothing_more():
    apply(CLEAN)
    before = (Federation.load().revision, Event.objects.count())
    assert apply(CLEAN) == []
    assert (Federation.load().revision, Event.objects.count()) == before


def test_a_field_left_out_goes_back_to_its_default_but_a_hold_stays():
    rows.queue(priority=9)
    holds.hold(actor=COMMAND_LINE, scope="queue", target="research", why="incident")
    assert apply("queues: [{name: research}]") == [("change", "research", {"priority": (9, 0)})]
    assert (stored()["research"]["priority"], stored()["research"]["held"]) == (0, True)
    apply("queues: [{name: research, held: false}]")
    assert not stored()["research"]["held"]


def test_only_pruning_deletes_and_never_the_default():
    rows.queue("old")
    assert apply("queues: []") == []
    assert apply("queues: []", prune=True) == [("delete", "old", {})]
    assert list(stored()) == ["default"]


def test_pruning_a_queue_with_work_undoes_the_rest_unless_a_queue_takes_it():
    rows.queue("old")
    rows.workload(queue="old")
    with pytest.raises(Conflict, match="old has 1 workload"):
        apply(CLEAN, prune=True)
    with pytest.raises(ValidationError, match="not in the file"):
        apply(CLEAN, prune=True, move_to="old")
    assert list(stored()) == ["default", "old"]
    apply(CLEAN, prune=True, move_to="research")
    assert (list(stored()), Override.objects.get().queue) == (["default", "research"], "research")


def test_only_an_admin_applies():
    with pytest.raises(PermissionDenied):
        declarative.apply(actor=Actor("max", "manager"), raw=b"queues: []")


_words = st.sampled_from(["null", "no", "010", "1e3", "1.0", "a-b"])
_queues = st.fixed_dictionaries(
    {
        "name": _words,
        "priority": st.integers(-(2**31), 2**31 - 1),
        "max_priority": st.none() | st.integers(-5, 5),
        "held": st.booleans(),
        "namespaces": st.lists(st.sampled_from(["*", "*-a", "-", "?", "null", "no", "010"]), unique=True),
        "capacity": st.dictionaries(st.sampled_from(["cpu", "memory", "a.io/b"]), st.integers(0, 2**63)),
    }
)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.lists(_queues, unique_by=lambda queue: queue["name"]), st.sampled_from([yaml.safe_dump, json.dumps])
)
def test_an_export_applied_to_an_empty_database_gives_the_same_export(queues, dump):
    apply(json.dumps({"queues": queues}), prune=True)
    exported = declarative.export(COMMAND_LINE)
    apply("queues: []", prune=True)
    assert Queue.objects.count() == 1
    apply(dump(exported))
    assert declarative.export(COMMAND_LINE) == exported


def test_time_limits_are_read_as_durations_exported_in_seconds_and_lifted_when_left_out():
    apply("queues: [{name: a, start_timeout_seconds: 10m, max_attempts: 2, max_runtime_seconds: 1h30m}]")
    limits = {"start_timeout_seconds": 600, "max_attempts": 2, "max_runtime_seconds": 5400}
    assert stored()["a"].items() >= limits.items()
    assert apply(yaml.safe_dump(declarative.export(COMMAND_LINE))) == []
    [change] = apply("queues: [{name: a}]")
    assert {name: after for name, (_, after) in change.fields.items()} == {
        "start_timeout_seconds": None,
        "max_attempts": 3,
        "max_runtime_seconds": None,
    }


def test_a_bad_duration_is_named_with_its_line():
    with pytest.raises(FileError) as refused:
        apply("queues:\n- name: a\n  max_runtime_seconds: 2 weeks\n")
    [(line, cause)] = refused.value.problems
    assert line == 3 and cause.startswith("queue a: max_runtime_seconds: '2 weeks' is not a duration")


def teams(count, **values):
    below = [{"name": f"t{n}", "parent": "top", "namespaces": [f"t{n}"], **values} for n in range(count)]
    return json.dumps({"queues": [{"name": "top", "capacity": {"cpu": 1000}}, *below]})


def test_many_queues_are_created_changed_and_pruned_in_as_many_queries_as_few():
    def queries(text, **options):
        with CaptureQueriesContext(connection) as made:
            apply(text, **options)
        return len(made)

    def life(count):
        return (
            queries(teams(count, guarantee={"cpu": 1}, held=True)),
            queries(teams(count, guarantee={"cpu": 2}, held=False)),
            queries("queues: []", prune=True),
        )

    assert life(3) == life(60)
    assert (Queue.objects.count(), Hold.objects.count()) == (1, 0)
    assert list(Event.objects.filter(queue="t59").order_by("id").values_list("action", "text")) == [
        ("queue created", "namespaces [t59]; parent top; guarantee {cpu: 1}"),
        ("held", "held by command line"),
        ("queue changed", "guarantee {cpu: 1} to {cpu: 2}"),
        ("resumed", "had been held by command line"),
        ("queue deleted", "New work from t59 goes to default, which has no limit."),
    ]


def test_a_change_outdates_a_form_that_is_open_and_so_does_a_hold():
    versions = []
    for values in ({}, {}, {"priority": 1}, {"priority": 1, "held": True}):
        apply(teams(1, **values))
        versions.append(Queue.objects.get(name="t0").version)

    assert versions == [1, 1, 2, 3]


def test_an_edit_that_comes_just_before_the_transaction_is_seen(monkeypatch):
    apply(teams(1))
    editing = declarative.editing

    def after_another_edit():
        definitions.update(actor=COMMAND_LINE, name="t0", values={"priority": 7})
        definitions.create(actor=COMMAND_LINE, values={"name": "t1"})
        return editing()

    monkeypatch.setattr(declarative, "editing", after_another_edit)
    changes = apply(teams(2))

    assert [(each.action, each.name) for each in changes] == [("change", "t0"), ("change", "t1")]
    assert Queue.objects.get(name="t0").priority == 0


def test_what_a_file_would_stop_is_replayed_outside_its_transaction(monkeypatch):
    depths, between = [], stops.between
    monkeypatch.setattr(
        stops, "between", lambda *given: depths.append(len(connection.atomic_blocks)) or between(*given)
    )

    apply(teams(2, guarantee={"cpu": 1}))

    assert depths == [len(connection.atomic_blocks)]
