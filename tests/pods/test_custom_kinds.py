"""Kinds that run pods but report no size. Their operators are absent, so the objects on the members judge."""

from contextlib import ExitStack

import pytest

from queues.karmada import paths
from tests.e2e.stack import eventually
from tests.pods.federation import create, remove
from tests.pods.manifests import container, crd, job, manifest, template

GPU = "nvidia.com/gpu"
POD = template("work")
GPU_POD = template("work", containers=[container(name="pytorch", resources={"limits": {GPU: "1"}})])


def pytorch(name, workers):
    """A master and its workers, with one GPU each."""
    parts = {
        "Master": {"replicas": 1, "template": GPU_POD},
        "Worker": {"replicas": workers, "template": GPU_POD},
    }
    return manifest("kubeflow.org/v1", "PyTorchJob", name, {"pytorchReplicaSpecs": parts})


VOLCANO = manifest(
    "batch.volcano.sh/v1alpha1", "Job", "work", {"tasks": [{"name": "main", "replicas": 4, "template": POD}]}
)
WORKERS = {"groupName": "main", "replicas": 1, "minReplicas": 1, "maxReplicas": 8, "numOfHosts": 2}
RAY = manifest(
    "ray.io/v1",
    "RayCluster",
    "work",
    {
        "enableInTreeAutoscaling": True,
        "headGroupSpec": {"template": POD},
        "workerGroupSpecs": [WORKERS | {"template": GPU_POD}],
    },
)
FLINK = manifest(
    "flink.apache.org/v1beta1",
    "FlinkDeployment",
    "work",
    {
        "flinkConfiguration": {"taskmanager.numberOfTaskSlots": "1"},
        "jobManager": {"resource": {"cpu": 1, "memory": "2048m"}},
        "taskManager": {"resource": {"cpu": 1, "memory": "2048m"}},
        "job": {"parallelism": 2},
    },
)
SPARK = manifest(
    "sparkoperator.k8s.io/v1beta2",
    "SparkApplication",
    "work",
    {
        "type": "Scala",
        "driver": {"cores": 1, "memory": "2g"},
        "executor": {"cores": 1, "memory": "2g", "instances": 2},
    },
)


@pytest.fixture(scope="module", autouse=True)
def _definitions(federation):
    kinds = [(each["apiVersion"], each["kind"]) for each in (pytorch("work", 1), VOLCANO, RAY, FLINK, SPARK)]
    clients = [federation.karmada, *federation.members.values()]
    with ExitStack() as undo:
        for definition in (crd(*each) for each in kinds):
            for client in clients:
                if client.find(f"{paths.CRDS}/{definition['metadata']['name']}"):
                    pytest.skip(f"{definition['metadata']['name']} is already defined on {client.server}")
                undo.callback(remove, client, create(client, definition))

        def karmada_knows(member):
            apis = federation.karmada.get(f"{paths.CLUSTERS}/{member}")["status"]["apiEnablements"]
            return {(api["groupVersion"], each["kind"]) for api in apis for each in api["resources"]} >= set(
                kinds
            )

        eventually(lambda: all(map(karmada_knows, federation.members)))
        yield


def report(tenant, name, **status):
    """Set its status on the first member, as its operator would."""
    tenant.members[tenant.first].patch(f"{tenant.paths[name]}/status", {"status": status})


def test_of_two_training_jobs_that_do_not_fit_together_the_second_waits_for_the_first_to_end(tenant):
    tenant.queue(capacity={GPU: "4"})
    tenant.reaches(first := tenant.submit(pytorch("first", 2)), [tenant.first])

    tenant.waits(second := tenant.submit(pytorch("second", 2)), specs={}, reason="QueueFull")
    tenant.is_charged(first, {GPU: "3"})

    report(tenant, first, conditions=[{"type": "Succeeded", "status": "True"}])
    tenant.reaches(second, [tenant.first])
    tenant.shows(first, state="finished", charged={})


def test_a_training_job_is_charged_whole_for_every_cluster_that_is_chosen(tenant):
    total = 8 * len(tenant.members)
    tenant.queue(capacity={GPU: str(total - 1)})

    tenant.waits(train := tenant.submit(pytorch("train", 7), tenant.members), specs={})

    tenant.queue(capacity={GPU: str(total)})
    tenant.reaches(train, tenant.members)
    tenant.is_charged(train, {GPU: str(total)})


def test_more_workers_stay_off_the_members_until_there_is_room(tenant):
    tenant.queue(capacity={GPU: "2"})
    tenant.reaches(train := tenant.submit(pytorch("train", 1)), [tenant.first])
    before, larger = tenant.specs(train), pytorch("train", 3)["spec"]

    tenant.edit(train, **larger)

    tenant.waits(train, specs=before)
    tenant.queue(capacity={GPU: "4"})
    eventually(lambda: tenant.specs(train) == {tenant.first: larger})
    tenant.is_charged(train, {GPU: "4"})


@pytest.mark.parametrize(
    ("workload", "resource", "too_little", "size"),
    [
        pytest.param(VOLCANO, "cpu", "3", "4", id="volcano-without-min-available"),
        pytest.param(RAY, GPU, "15", "16", id="ray-at-the-top-of-its-range"),
        pytest.param(FLINK, "memory", "6143Mi", "6Gi", id="flink-in-its-own-units"),
        # Three pods of 2048Mi, each with Spark's least overhead of 384Mi.
        pytest.param(SPARK, "memory", "7295Mi", "7296Mi", id="spark-with-its-overhead"),
    ],
)
def test_a_kind_is_sized_as_its_operator_would_size_it(tenant, workload, resource, too_little, size):
    tenant.queue(capacity={resource: too_little})

    tenant.waits(work := tenant.submit(workload), specs={}, reason="NeverFits")

    tenant.queue(capacity={resource: size})
    tenant.reaches(work, [tenant.first])
    tenant.is_charged(work, {resource: size})


def test_an_application_that_has_ended_runs_again_through_the_queue(tenant):
    tenant.capacity(3)
    tenant.reaches(work := tenant.submit(SPARK), [tenant.first])
    report(tenant, work, applicationState={"state": "COMPLETED"})
    tenant.runs(filler := tenant.submit(job("filler", 3)), 3)
    before = tenant.specs(work)

    # Spark's operator runs an application again whenever its spec changes.
    tenant.edit(work, arguments=["again"])

    tenant.waits(work, specs=before, reason="QueueFull")
    tenant.finish(filler)
    eventually(lambda: tenant.specs(work)[tenant.first]["arguments"] == ["again"])
    report(tenant, work, applicationState={"state": "RUNNING"})
    tenant.is_charged(work, {"cpu": "3"})


def test_a_size_that_cannot_be_read_waits_and_names_the_field(tenant):
    train = tenant.submit(pytorch("train", "many"))

    assert "Worker.replicas" in tenant.waits(train, specs={}, reason="Unreadable")["message"]
