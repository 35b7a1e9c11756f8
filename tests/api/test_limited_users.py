"""A user who is limited to the queue research learns nothing of the queue secret."""

import pytest

from queues.models import Event, Lease
from tests import rows
from tests.api.support import refusal

LISTS = ["queues/", "workloads/", "events/", "holds/", "policies/", "namespaces/"]


@pytest.fixture(autouse=True)
def two_tenants(api):
    rows.queue("research")
    rows.queue("secret")
    rows.workload("own", queue="research", state="running", policy="team/spread")
    rows.workload("full", queue="research", reason="FederationFull", wants={"cpu": "900"})
    rows.workload("behind", queue="research", reason="RoomSaved", detail="secret/secret-job")
    rows.workload("secret", namespace="secret", queue="secret", policy="secret/secret")
    rows.workload("secret-neighbour", queue="secret", state="running", charged={"cpu": "776"})
    rows.queue_status("research", used={"cpu": "1"}, counts={"running": 1, "pending": 2})
    rows.queue_status("secret", used={"cpu": "776"}, counts={"running": 1, "pending": 1})
    rows.federation_status(used={"cpu": "777"}, counts={"running": 2, "pending": 3})
    rows.namespace("team", used={"cpu": "777"}, peak={"cpu": "777"}, counts={"running": 2, "pending": 2})
    rows.namespace("secret")
    rows.policy()
    rows.policy("secret", namespace="secret")
    Lease.objects.update(round=777, served=["research", "secret"])
    api.patch("federation/", {"capacity": {"cpu": "1000"}})
    for held in (
        "workloads/secret/secret-job",
        "policies/secret/secret",
        "queues/secret",
        "policies/team/spread",
    ):
        assert api.post(f"{held}/hold/").status_code == 200


@pytest.mark.parametrize("path", [*LISTS, "federation/"])
def test_no_answer_names_the_other_queue_or_its_work(api, limited, path):
    assert "secret" in str(api.read(path))
    assert "secret" not in str(limited.read(path))


def test_counts_and_search_cover_their_own(limited):
    assert [limited.read(path)["count"] for path in LISTS] == [1, 3, 0, 1, 1, 1]
    assert limited.read("workloads/", search="secret")["count"] == 0
    assert limited.read("workloads/", queue="secret")["count"] == 0


def test_totals_and_the_round_are_their_own(limited):
    federation, namespace = limited.read("federation/"), limited.read("namespaces/team/")
    assert (federation["used"], federation["pending"]) == ({"cpu": "1"}, 2)
    assert federation["round"] == {"number": None, "served": ["research"]}
    assert (namespace["used"], namespace["peak"]) == ({"cpu": "1", "pods": "1"}, {})
    assert namespace["counts"] == {"running": 1, "pending": 2, "FederationFull": 1, "RoomSaved": 1}


def test_a_message_does_not_give_away_what_others_use(api, limited):
    assert "223 of 1000 free" in api.read("workloads/team/full-job/")["message"]
    message = limited.read("workloads/team/full-job/")["message"]
    assert message == "needs 900 cpu; the federation was full when last looked at"


def test_what_is_hidden_answers_just_as_what_is_absent(limited):
    def answers(name):
        paths = [
            f"queues/{name}/",
            f"workloads/{name}/{name}-job/",
            f"namespaces/{name}/",
            f"policies/{name}/{name}/",
        ]
        moved = refusal(limited.post("workloads/team/full-job/move/", {"queue": name}), "queue")
        return str([moved, *(limited.get(path).json() for path in paths)]).replace(name, "")

    assert answers("secret") == answers("absent")


def test_a_move_between_queues_names_only_their_own(api, limited):
    Event.objects.all().delete()
    api.post("workloads/team/full-job/move/", {"queue": "secret"})
    api.post("workloads/secret/secret-job/move/", {"queue": "research"})
    assert limited.column("events/", "text") == ["into research", "out of research"]
