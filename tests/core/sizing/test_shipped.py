import pytest

from queues.core.sizing.reading import read_size
from tests.core.sizing.shapes import GPU, counts, each, template, total, unreadable, workload

ONE = template(1)


def job(**spec):
    return workload("Job.batch", template=ONE, **spec)


@pytest.mark.parametrize(
    "kind",
    [
        "Deployment.apps",
        "StatefulSet.apps",
        "ReplicaSet.apps",
        "ReplicationController",
        "CloneSet.apps.kruise.io",
    ],
)
@pytest.mark.parametrize(("replicas", "pods"), [(None, 1), (0, 0), (4, 4)])
def test_a_replicated_kind_has_one_pod_unless_it_says_otherwise(kind, replicas, pods):
    assert counts(workload(kind, template=ONE, replicas=replicas)) == {"pods": pods}


def test_raised_requests_give_a_new_size():
    before, after = (workload("Deployment.apps", replicas=4, template=template(cpu)) for cpu in (1, 3))
    assert (total(before), total(after)) == ({"cpu": "4", "pods": "4"}, {"cpu": "12", "pods": "4"})


@pytest.mark.parametrize(
    ("spec", "succeeded", "cpus"),
    [
        ({}, 0, 1),
        ({"parallelism": 8, "completions": 2}, 0, 2),
        ({"parallelism": 4}, 3, 4),
        ({"parallelism": 4, "completions": 5}, 1, 4),
        ({"parallelism": 4, "completions": 5}, 4, 1),
        ({"parallelism": 4, "completions": 5}, 6, 0),
    ],
)
def test_a_job_has_no_more_pods_than_completions_left(spec, succeeded, cpus):
    assert read_size(job(**spec)).total(succeeded=succeeded).get("cpu", 0) == cpus * 1000


def test_a_suspended_job_keeps_the_size_that_it_would_resume_with():
    suspended, running = read_size(job(suspend=True)), read_size(job())
    assert (suspended.suspended, running.suspended, suspended.parts) == (True, False, running.parts)


def test_a_cronjob_is_the_size_of_one_run_however_many_have_succeeded():
    run = job(parallelism=4, completions=4)
    size = read_size(workload("CronJob.batch", jobTemplate=run, suspend=True))
    assert (size.total(succeeded=4), size.suspended) == ({"cpu": 4000, "pods": 4}, True)


@pytest.mark.parametrize("kind", ["DaemonSet.apps", "BroadcastJob.apps.kruise.io"])
def test_only_a_per_node_kind_grows_with_the_nodes(kind):
    assert read_size(workload(kind, template=ONE)).total(nodes=5) == {"cpu": 5000, "pods": 5}
    assert read_size(job()).total(nodes=5) == {"cpu": 1000, "pods": 1}


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        ("PyTorchJob", "pytorchReplicaSpecs"),
        ("TFJob", "tfReplicaSpecs"),
        ("MPIJob", "mpiReplicaSpecs"),
        ("XGBoostJob", "xgbReplicaSpecs"),
        ("PaddleJob", "paddleReplicaSpecs"),
        ("JAXJob", "jaxReplicaSpecs"),
    ],
)
def test_a_kubeflow_job_has_a_part_for_each_role(kind, field):
    roles = {"Master": {"template": template(gpu=2)}, "Worker": {"replicas": 3, "template": template(gpu=2)}}
    raw = workload(f"{kind}.kubeflow.org", runPolicy={"suspend": True}, **{field: roles})
    assert (counts(raw), total(raw)) == ({"Master": 1, "Worker": 3}, {GPU: "8", "pods": "4"})
    assert read_size(raw).suspended
    assert unreadable(workload(f"{kind}.kubeflow.org")) == f"spec.{field}"


def test_elastic_workers_count_at_the_top_of_their_range():
    roles = {"Master": {"template": ONE}, "worker": {"replicas": 2, "template": ONE}}
    raw = workload("PyTorchJob.kubeflow.org", pytorchReplicaSpecs=roles, elasticPolicy={"maxReplicas": 6})
    assert counts(raw) == {"Master": 1, "worker": 6}


def test_mpi_workers_default_to_none():
    roles = {"Launcher": {"template": ONE}, "Worker": {"template": ONE}}
    assert counts(workload("MPIJob.kubeflow.org", mpiReplicaSpecs=roles)) == {"Launcher": 1, "Worker": 0}


def test_a_jobset_multiplies_jobs_by_their_pods():
    jobs = [
        {"name": "driver", "template": job()},
        {"name": "workers", "replicas": 3, "template": job(parallelism=8, completions=2)},
    ]
    assert counts(workload("JobSet.jobset.x-k8s.io", replicatedJobs=jobs)) == {"driver": 1, "workers": 6}


@pytest.mark.parametrize(("leader", "cpu"), [(None, "1"), (template(2), "2")])
def test_a_leaderworkersets_size_includes_its_leader(leader, cpu):
    group = {"size": 4, "workerTemplate": ONE, "leaderTemplate": leader}
    raw = workload("LeaderWorkerSet.leaderworkerset.x-k8s.io", replicas=2, leaderWorkerTemplate=group)
    assert (counts(raw), each(raw)["leader"]) == ({"leader": 2, "worker": 6}, {"cpu": cpu})


@pytest.mark.parametrize("least", [None, 1])
def test_a_volcano_task_counts_its_replicas_whatever_its_minimum(least):
    task = {"replicas": 4, "minAvailable": least, "template": ONE}
    assert total(workload("Job.batch.volcano.sh", tasks=[task])) == {"cpu": "4", "pods": "4"}


def test_a_kind_with_no_rule_has_no_size():
    assert read_size(workload("ConfigMap")) is None


def test_a_size_does_not_depend_on_spelling_or_container_names():
    other = job(parallelism=1)
    other["spec"]["template"] = template("1000m", name="other")
    assert read_size(job()) == read_size(other)


def test_a_size_with_too_many_parts_is_not_kept():
    assert unreadable(workload("Job.batch.volcano.sh", tasks=[{"template": ONE}] * 129)) == "spec"
