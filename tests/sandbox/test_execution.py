import time

import pytest

from queues.karmada import paths
from queues.sandbox import manifests
from queues.sandbox.execution import RUNTIME
from tests.sandbox.support import SMALL, ended_on, placed, reports, until, verdicts

BOTH = {"member1", "member2"}


def job_status(space, name, condition):
    path = space.path("Job", name)
    return until(lambda: condition in verdicts(status := space.client.get(path)["status"]) and status)


def test_a_jobs_time_runs_from_its_placement(gated):
    gated.create(manifests.job("etl", 2, SMALL, annotations={RUNTIME: "0.3"}))
    gated.binding("etl-job")
    time.sleep(0.3)
    released = time.monotonic()
    gated.suspend("etl-job", False)
    gated.binding("etl-job", lambda each: ended_on(each) == BOTH)
    assert time.monotonic() - released >= 0.3
    assert job_status(gated, "etl", "Complete")["succeeded"] == 2


def test_a_job_ends_cluster_by_cluster(space, standin, client):
    space.create(manifests.job("etl", 2, SMALL))
    space.binding("etl-job")
    standin.finish(space.name, "etl-job", clusters=["member1"])
    space.settle()
    assert ended_on(space.find("etl-job")) == {"member1"}
    assert not verdicts(client.get(space.path("Job", "etl"))["status"])
    standin.finish(space.name, "etl-job", clusters=["member2"], condition="Failed")
    assert job_status(space, "etl", "Failed")["failed"] == 2


def test_finishing_what_is_not_placed_is_an_error(space, standin, monkeypatch):
    monkeypatch.setattr("queues.sandbox.execution.PLACEMENT_SECONDS", 0.1)
    space.hand_made("widget", replicas=1, suspension={"scheduling": True})
    with pytest.raises(TimeoutError, match="widget is not placed"):
        standin.finish(space.name, "widget")


def test_a_status_that_someone_else_wrote_is_kept(space, client):
    space.create(manifests.job("etl", 2, SMALL))
    entries = reports(space.running("etl-job"))
    entries["member1"]["status"] = {"active": 1}
    change = {"status": {"aggregatedStatus": list(entries.values())}}
    client.patch(f"{paths.binding(space.name, 'etl-job')}/status", change)
    client.patch(space.path("Job", "etl"), {"metadata": {"annotations": {RUNTIME: "0"}}})
    binding = space.binding("etl-job", ended_on)
    assert ended_on(binding) == {"member2"}
    assert reports(binding)["member1"]["status"] == {"active": 1}


def test_a_runtime_that_is_not_a_number_is_reported(space, caplog):
    space.create(manifests.job("etl", 1, SMALL, annotations={RUNTIME: "soon"}))
    assert not ended_on(space.running("etl-job"))
    assert "must be a number of seconds, not 'soon'" in caplog.text


def test_nothing_runs_while_dispatching_is_suspended(space):
    space.hand_made("widget", replicas=1, suspension={"dispatching": True})
    space.binding("widget", placed)
    space.settle()
    assert not reports(space.find("widget"))


def test_clearing_the_clusters_takes_a_service_off_the_members(space, client):
    space.create(manifests.deployment("web", 4, SMALL))
    path = space.path("Deployment", "web")
    until(lambda: client.get(path)["status"].get("readyReplicas") == 4)
    change = {"spec": {"clusters": None, "suspension": {"scheduling": True}}}
    client.patch(paths.binding(space.name, "web-deployment"), change)
    space.binding("web-deployment", lambda each: not reports(each))
    until(lambda: "readyReplicas" not in client.get(path)["status"])
