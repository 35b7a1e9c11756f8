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


@pytest.mark.parametrize("action", ["sleep", "wake"])
def test_without_karmada_the_answer_is_503_with_the_cause(api, action):
    assert "No kubeconfig" in detail(api.post(f"{WEB}/{action}/"), 503)
    assert not Sleep.objects.exists()
