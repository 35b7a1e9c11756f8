import pytest

from queues.core.sizing import rules
from tests.core.sizing.shapes import counts, template, unreadable, workload

ONE = template(1)


def rule(**part):
    return {"parts": [{"template": "spec.pod", **part}]}


def widget(**spec):
    return workload("Widget.example.com", **{"pod": ONE, **spec})


def nested(depth):
    return {"max": [nested(depth - 1)]} if depth else 1


@pytest.mark.parametrize(
    ("count", "pods"),
    [
        ("spec.two", 2),
        ({"first": ["spec.absent", "spec.three", 1]}, 3),
        ({"min": ["spec.absent", "spec.three", "spec.two"]}, 2),
        ({"max": ["spec.absent", "$.spec.three", 1]}, 3),
        ({"product": ["spec.three", {"sum": ["spec.two", 2]}]}, 12),
        ({"sum": ["spec.two", -5]}, 0),
        (nested(rules.MAX_DEPTH), 1),
    ],
)
def test_counts_combine(count, pods):
    assert counts(widget(two=2, three=3), rules.parse(rule(count=count))) == {"pods": pods}


@pytest.mark.parametrize(
    ("part", "spec", "field"),
    [
        ({"count": "spec.n"}, {}, "spec.n"),
        ({"count": {"product": [2, "spec.n"]}}, {}, "spec.n"),
        *(({"count": "spec.n"}, {"n": bad}, "spec.n") for bad in (-1, 1.5, True, "many", [], 2**31)),
        ({"count": {"product": ["spec.n", "spec.n"]}}, {"n": 2**20}, "spec.pod"),
        ({}, {"pod": None}, "spec.pod"),
        ({}, {"pod": {"spec": {}}}, "spec.pod.spec.containers"),
        ({"optional": True}, {"pod": None}, "spec.pod"),
        ({"each": "spec.roles"}, {"roles": []}, "spec.roles"),
        ({"each": "spec.roles", "template": "pod"}, {"roles": [{"pod": ONE}, {}]}, "spec.roles[1].pod"),
    ],
)
def test_an_object_that_does_not_fit_its_rule_is_never_free(part, spec, field):
    assert unreadable(widget(**spec), rules.parse(rule(**part))) == field


def test_an_optional_part_may_be_absent():
    parts = [{"template": "spec.pod"}, {"name": "cache", "template": "spec.cache", "optional": True}]
    parsed = rules.parse({"parts": parts})
    assert counts(widget(), parsed) == {"pods": 1}
    assert counts(widget(cache=ONE["spec"]), parsed) == {"pods": 1, "cache": 1}


def test_an_admins_rule_replaces_the_shipped_one():
    assert counts(workload("RayCluster.ray.io", pod=ONE), rules.parse(rule(count=7))) == {"pods": 7}


@pytest.mark.parametrize(
    ("raw", "place"),
    [
        ([], ""),
        ({**rule(), "pernode": True}, ""),
        ({"parts": []}, "parts"),
        ({"parts": rule()["parts"] * 17}, "parts"),
        ({"parts": [{}]}, "parts[0].template"),
        (rule(template="spec..pod"), "parts[0].template"),
        (rule(template=["spec.pod", "a" * 201]), "parts[0].template[1]"),
        (rule(count=True), "parts[0].count"),
        (rule(count=0), "parts[0].count"),
        (rule(count={"mean": [1]}), "parts[0].count"),
        (rule(count={"sum": [1] * 9}), "parts[0].count.sum"),
        (rule(count=nested(5)), "parts[0].count" + ".max[0]" * 4),
        (rule(count={"sum": [{"sum": [1] * 8}] * 5}), "parts[0].count"),
        (rule(only="Worker"), "parts[0]"),
        (rule(name="a b"), "parts[0].name"),
        ({**rule(), "per_node": "yes"}, "per_node"),
        ({**rule(each="spec.roles"), "completions": "spec.n"}, "completions"),
    ],
)
def test_a_bad_rule_is_refused_with_its_place(raw, place):
    with pytest.raises(rules.RuleError) as caught:
        rules.parse(raw)
    assert caught.value.place == place
