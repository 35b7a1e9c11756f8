import pytest

from queues.core.quota import resources
from queues.karmada import paths
from queues.sandbox import department, tenants
from queues.sandbox.statuses import has_ended
from queues.sandbox.templates import JOB
from tests.sandbox.support import placed, until


def demand(replicas, requests):
    return resources.scaled(resources.read(requests), replicas)


def services(namespace):
    specs = [each["spec"] for home, each in tenants.SERVICES if home == namespace]
    pods = [(spec["replicas"], spec["template"]["spec"]["containers"][0]) for spec in specs]
    return resources.total(demand(count, pod["resources"]["requests"]) for count, pod in pods)


def test_the_federation_is_smaller_than_its_queues():
    capacities = [department.CAPACITY, *(queue["capacity"] for queue in tenants.QUEUES)]
    queues = resources.total(map(resources.read, capacities))
    assert all(amount < queues[name] for name, amount in resources.read(tenants.FEDERATION_CAPACITY).items())


@pytest.mark.parametrize("queue", tenants.QUEUES, ids=lambda queue: queue["name"])
def test_no_job_of_the_stream_can_clog_the_backlog(queue):
    (namespace,) = queue["namespaces"]
    room = resources.left(resources.read(queue["capacity"]), services(namespace))
    shared = resources.left(
        resources.read(tenants.FEDERATION_CAPACITY), resources.total(map(services, tenants.JOBS))
    )
    for _, pods, size in tenants.JOBS[namespace]:
        assert resources.fits(demand(pods, size), room)
        assert resources.fits(demand(pods, size), shared)


def test_the_tenants_keep_a_bounded_backlog_and_clear_up(new_space, standin, gate, client, monkeypatch):
    monkeypatch.setattr(tenants, "TICKS_BEFORE_ZERO", 2)
    monkeypatch.setattr(department, "FIRST_CALL", 0)
    research, analytics, batch = (new_space(name, {"gated": "true"}) for name in tenants.JOBS)

    def stream(ended):
        jobs = client.items(JOB.collection("research"), labelSelector=tenants.STREAM)
        return {job["metadata"]["name"] for job in jobs if has_ended(job["status"]) == ended}

    tenants.populate(client)
    assert len(list(client.items(paths.CLUSTERS))) == 3
    with tenants.Tenants(client, interval=0.1):
        for name in ("query-api", "query-cache"):
            analytics.release(f"{name}-deployment")
        batch.release("uploader-deployment")
        held = analytics.binding("query-api-deployment", lambda each: each["spec"]["replicas"] == 16)
        assert sum(placed(held).values()) == 4
        analytics.binding(
            "query-cache-deployment",
            lambda each: each["spec"]["replicaRequirements"]["resourceRequest"]["cpu"] == "6",
        )
        training = research.running("finetune-pytorchjob")
        assert placed(training) == {"member1": None}
        standin.finish("research", "finetune-pytorchjob", condition="Succeeded")
        research.binding(
            "finetune-pytorchjob", lambda each: each["metadata"]["uid"] != training["metadata"]["uid"]
        )
        batch.binding("uploader-deployment", lambda each: "replicas" not in each["spec"])
        first = until(lambda: len(names := stream(ended=False)) >= 5 and names)
        assert len(first) <= 8
        for name in first:
            research.release(f"{name}-job")
            standin.finish("research", f"{name}-job")
        until(lambda: len(stream(ended=True)) == tenants.FINISHED_KEPT and not first & stream(ended=False))
        until(lambda: 5 <= len(stream(ended=False)) <= 8)
    assert research.find("pretrain-large-job")
    submitted = [
        job["metadata"]["name"] for team in department.TEAMS for job in client.items(JOB.collection(team))
    ]
    assert submitted == ["segment", "sweep", "transcribe"]
