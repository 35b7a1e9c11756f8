"""What tenants write on a workload."""

import pytest

from queues.core.objects import template


def read(labels=None, annotations=None, spec=None, keys=()):
    def ours(marks):
        return {key if "/" in key else f"karmada-queues/{key}": value for key, value in (marks or {}).items()}

    return template.read(
        {"metadata": {"labels": ours(labels), "annotations": ours(annotations)}, "spec": spec}, keys
    )


def test_the_queue_is_named_by_a_label_an_annotation_or_another_tools_key():
    volcano = "scheduling.volcano.sh/queue-name"

    assert read({"queue": "a"}, {"queue": "b"}).queue == "a"
    assert read({"queue": ""}, {"queue": " b\n"}).queue == "b"
    assert read({volcano: "c"}).queue == ""
    assert read({volcano: "c"}, keys=[volcano]).queue == "c"
    assert read({volcano: "c"}, {"queue": "b"}, keys=[volcano]).queue == "b"


def test_a_queue_name_is_made_safe_to_store():
    assert read(annotations={"queue": "a\x00b" + "c" * 999}).queue == "a b" + "c" * 250


@pytest.mark.parametrize(
    ("text", "priority"), [("7", 7), (" -7 ", -7), ("high", None), ("1.5", None), ("2147483648", None)]
)
def test_a_priority_that_is_no_whole_number_is_flagged(text, priority):
    found = read(annotations={"priority": text})

    assert (found.priority, found.bad_priority) == (priority, priority is None)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("45m", 2700),
        ("1h30m", 5400),
        ("1h 30M", 5400),
        ("1.5h", 5400),
        ("2d", 172800),
        ("0", None),
        ("1h30", None),
        ("soon", None),
        ("400d", None),
    ],
)
def test_an_expected_runtime_is_a_duration(text, seconds):
    found = read(annotations={"expected-runtime": text})

    assert (found.expected_runtime, found.bad_runtime) == (seconds, seconds is None)


@pytest.mark.parametrize(
    ("text", "hold"), [("true", ""), ("", ""), ("until review", "until review"), ("False", None)]
)
def test_the_hold_annotation_holds_unless_it_says_false(text, hold):
    assert read(annotations={"hold": text}).hold == hold


def test_gates_are_separated_by_commas():
    assert read(annotations={"gates": " a, b,,a "}).gates == ("a", "b")


@pytest.mark.parametrize(
    "spec",
    [
        {"priorityClassName": "high"},
        {"template": {"spec": {"containers": [], "priorityClassName": "high"}}},
        {"pytorchReplicaSpecs": {"Master": {"template": {"spec": {"priorityClassName": "high"}}}}},
        {"tasks": [{"template": {"spec": {"priorityClassName": "high"}}}]},
    ],
)
def test_the_priority_class_is_found_wherever_the_kind_keeps_its_pods(spec):
    assert read(spec=spec).priority_class == "high"
