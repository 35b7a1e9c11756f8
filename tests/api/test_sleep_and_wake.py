"""The parts that need no Karmada."""

import pytest

from queues.models.zero import Sleep
from tests import rows
from tests.api.support import detail, refusal

WEB = "workloads/team/web-deployment"


@pytest.fixture(autouse=True)
def at_zero():
    rows.workload("web", kind="Deployment", state="zero", last_replicas=3, flags="Parked")


def test_only_a_workload_at_zero_says_what_waking_would_cost(api):
    rows.queue("default", capacity={"cpu": "2"})
    rows.workload(state="running")
    zero, other = api.column("workloads/", "zero")
    expected = {
        "why": "scaled",
        "wakes_to": 3,
        "cost": {"cpu": "3", "pods": "3"},
        "has_room": False,
        "parked": True,
    }
    assert zero.items() >= expected.items()
    assert other is None


def test_stranded_work_can_be_listed(api):
    rows.sleeper("orphan", why="idle")
    assert [zero["stranded"] for zero in api.column("workloads/", "zero", stranded="true")] == ["deleted"]
    assert api.column("workloads/", stranded="false") == ["web"]


@pytest.mark.parametrize("count", [0, -1, "many", 2**31])
def test_a_bad_count_is_refused(api, count):
    assert "whole number from 1" in refusal(api.post(f"{WEB}/wake/", {"replicas": count}), "replicas")


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        *[("method", each, "Choose from scale, hold") for each in ("pause", "", None, 1, ["hold"])],
        *[("replicas", each, "whole number from 0") for each in (-1, 1.5, "few", None, True, 2**31)],
    ],
)
def test_a_bad_way_to_sleep_is_refused_by_field(api, field, value, cause):
    schedule = {"scope": "queue", "target": "default", "sleep": "20:00", "wake": "07:00"}
    rule, in_rule = {"workload": "team/web", "query": "up"}, field.replace("replicas", "sleep_replicas")
    assert cause in refusal(api.post(f"{WEB}/sleep/", {field: value}), field)
    assert cause in refusal(api.post("schedules/", schedule | {field: value}), field)
    assert cause in refusal(api.post("idle-rules/", rule | {in_rule: value}), in_rule)


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"method": "hold"}, "wakes to its own"), ({"sleep_replicas": 2}, "more than the 2")],
)
def test_an_idle_rules_count_to_wake_to_must_suit_its_sleep(api, given, cause):
    rule = {"workload": "team/web", "query": "up", "replicas": 2}
    assert cause in refusal(api.post("idle-rules/", rule | given), "replicas")


def test_only_a_sleeper_says_how_it_sleeps(api):
    rows.sleeper("zzz", why="person", who="ada", sleep_replicas=1)
    other, sleep = api.column("workloads/", "sleep", ordering="name")
    expected = {"method": "scale", "replicas": 1, "wakes_to": 2, "why_text": "Put to sleep by ada."}
    assert (other, sleep.items() >= expected.items()) == (None, True)


@pytest.mark.parametrize("action", ["sleep", "wake"])
def test_without_karmada_the_answer_is_503_with_the_cause(api, action):
    assert "No kubeconfig" in detail(api.post(f"{WEB}/{action}/"), 503)
    assert not Sleep.objects.exists()
