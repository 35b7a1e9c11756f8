import copy

import pytest

from queues.core.sizing.fields import Reference, UnreadableSize
from queues.core.sizing.reading import read_size
from queues.core.sizing.size import Estimate
from tests.core.sizing.shapes import GPU, container, counts, each, template, total, unreadable, workload

ONE = template(1)


def ray(autoscaling=False, **group):
    return {
        "enableInTreeAutoscaling": autoscaling,
        "headGroupSpec": {"template": ONE},
        "workerGroupSpecs": [{"groupName": "gpu", "template": template(gpu=1), **group}],
    }


def rayjob(**spec):
    return workload("RayJob.ray.io", rayClusterSpec=ray(replicas=2), **spec)


@pytest.mark.parametrize(
    ("spec", "workers"),
    [
        (ray(True, replicas=1, maxReplicas=8, numOfHosts=2), 16),
        (ray(replicas=1, maxReplicas=8, numOfHosts=2), 2),
        (ray(replicas=9, maxReplicas=8), 8),
        (ray(minReplicas=3), 3),
        (ray(replicas=3, suspend=True), 0),
    ],
)
def test_ray_workers(spec, workers):
    for raw in (workload("RayCluster.ray.io", **spec), workload("RayService.ray.io", rayClusterConfig=spec)):
        assert counts(raw) == {"head": 1, "gpu": workers}
        assert each(raw)["gpu"] == {GPU: "1"}


def test_rays_autoscaler_runs_beside_the_head_and_needs_a_limit():
    limited = workload("RayCluster.ray.io", **ray(True, maxReplicas=1))
    assert each(limited)["head"] == {"cpu": "1500m", "memory": "512Mi"}
    endless = workload("RayCluster.ray.io", **ray(True, maxReplicas=2**31 - 1))
    assert unreadable(endless) == "spec.workerGroupSpecs[0].maxReplicas"


@pytest.mark.parametrize(
    ("spec", "cpu", "pods"),
    [
        ({}, "1500m", "4"),
        ({"submitterPodTemplate": template(2)}, "3", "4"),
        ({"submissionMode": "SidecarMode"}, "1500m", "3"),
        ({"submissionMode": "HTTPMode"}, "1", "3"),
        ({"clusterSelector": {"ray.io/cluster": "shared"}}, "500m", "1"),
    ],
)
def test_a_rayjob_includes_its_submitter(spec, cpu, pods):
    found = total(rayjob(**spec))
    assert (found["cpu"], found["pods"]) == (cpu, pods)


def deleting(*statuses):
    rules = [{"policy": "DeleteCluster", "condition": {"jobStatus": status}} for status in statuses]
    return {"deletionStrategy": {"deletionRules": rules}}


@pytest.mark.parametrize(
    ("spec", "outlives"),
    [
        ({}, True),
        ({"shutdownAfterJobFinishes": True}, False),
        (deleting("SUCCEEDED"), True),
        (deleting("SUCCEEDED", "FAILED"), False),
    ],
)
def test_a_rayjobs_cluster_outlives_it_unless_told_otherwise(spec, outlives):
    assert read_size(rayjob(**spec)).outlives_end is outlives


def spark(conf=None, executor=None, **spec):
    conf = {f"spark.{key}": value for key, value in (conf or {}).items()}
    return workload("SparkApplication.sparkoperator.k8s.io", sparkConf=conf, executor=executor, **spec)


@pytest.mark.parametrize(
    ("raw", "memory"),
    [
        (spark(), "1408Mi"),
        (spark(executor={"memory": "2g"}), "2432Mi"),
        (spark(executor={"memory": "2048"}), "2432Mi"),
        (spark(executor={"memory": "8G"}), "9011Mi"),
        (spark(executor={"memory": "2g"}, type="Python"), "2867Mi"),
        (spark(executor={"memory": "2g"}, memoryOverheadFactor="0.5"), "3Gi"),
        (spark(executor={"memory": "2g", "memoryOverhead": "512"}), "2560Mi"),
        (spark({"executor.memory": "2g", "executor.memoryOverhead": "1g"}), "3Gi"),
        (spark({"memory.offHeap.enabled": "true", "memory.offHeap.size": "640m"}), "2Gi"),
        (spark({"executor.pyspark.memory": "615"}, type="Python"), "2Gi"),
    ],
)
def test_spark_memory_is_in_its_own_units_with_its_overhead(raw, memory):
    assert each(raw)["executor"] == {"cpu": "1", "memory": memory}


def test_a_spark_pod_has_its_gpus_and_sidecars():
    executor = {
        "cores": 4,
        "coreRequest": "500m",
        "gpu": {"name": GPU, "quantity": 2},
        "sidecars": [container(1)],
        "template": {"spec": {"containers": [container(2), container(9, name="spark-kubernetes-executor")]}},
    }
    assert each(spark(executor=executor))["executor"] == {"cpu": "3500m", "memory": "1408Mi", GPU: "2"}


def test_spark_executors_count_at_the_top_of_dynamic_allocation():
    assert counts(spark(executor={"instances": 3})) == {"driver": 1, "executor": 3}
    assert counts(spark(dynamicAllocation={"enabled": True, "maxExecutors": 9}))["executor"] == 9
    assert unreadable(spark({"dynamicAllocation.enabled": "true"})) == "spec.dynamicAllocation.maxExecutors"
    assert unreadable(spark(executor={"memory": "2Gi"})) == "spec.executor.memory"


def flink(conf=None, memory="2048m", tasks=None, **spec):
    sized = {"resource": {"cpu": 0.5, "memory": memory}}
    spec = {"job": {"parallelism": 5}, "jobManager": sized, "taskManager": sized | (tasks or {}), **spec}
    return workload("FlinkDeployment.flink.apache.org", flinkConfiguration=conf, **spec)


@pytest.mark.parametrize("memory", ["2048m", "2g", "2 GB", "2G", "2Gi", "2147483648"])
def test_flink_memory_is_in_its_own_units(memory):
    assert each(flink(memory=memory))["taskmanager"] == {"cpu": "500m", "memory": "2Gi"}


@pytest.mark.parametrize(
    ("raw", "task_managers", "estimate"),
    [
        (flink(), 5, None),
        (flink({"taskmanager.numberOfTaskSlots": "2"}), 3, None),
        (flink({"taskmanager": {"numberOfTaskSlots": 2}}), 3, None),
        (flink(tasks={"replicas": 2}), 2, None),
        (flink({"pipeline.jobvertex-parallelism-overrides": "a1:2,b2:7"}), 7, None),
        (flink({"job.autoscaler.enabled": "true", "job.autoscaler.vertex.max-parallelism": "12"}), 12, None),
        (flink({"job.autoscaler.enabled": "true", "job.autoscaler.scaling.enabled": "false"}), 5, None),
        (flink(job=None, mode="standalone", tasks={"replicas": 4}), 4, None),
        (flink({"slotmanager.number-of-slots.max": "6"}, job=None), 6, None),
        (flink(job=None), 1, Estimate.SESSION_CLUSTER),
    ],
)
def test_flink_task_managers(raw, task_managers, estimate):
    assert (counts(raw), read_size(raw).estimate) == (
        {"jobmanager": 1, "taskmanager": task_managers},
        estimate,
    )


def test_flinks_units_apply_under_the_newer_resources_too():
    raw = flink(tasks={"resources": {"requests": {"cpu": 1, "memory": "2048m"}}})
    assert each(raw)["taskmanager"] == {"cpu": "1", "memory": "2Gi"}


def test_flink_pods_have_their_templates_other_containers_and_devices():
    common = {"spec": {"containers": [container(9, name="flink-main-container"), container(1, name="logs")]}}
    conf = {
        "external-resources": "gpu",
        "external-resource.gpu.amount": "2",
        "external-resource.gpu.kubernetes.config-key": GPU,
    }
    raw = flink(conf, podTemplate=common, tasks={"resources": {"limits": {"cpu": 3, "memory": "1Gi"}}})
    assert each(raw) == {
        "jobmanager": {"cpu": "1500m", "memory": "2Gi"},
        "taskmanager": {"cpu": "4", "memory": "1Gi", GPU: "2"},
    }


def test_flink_says_whether_it_is_a_batch_or_suspended():
    batch = read_size(flink({"execution.runtime-mode": "batch"}, job={"state": "suspended"}))
    streaming = read_size(flink())
    assert (batch.batch, batch.suspended, streaming.batch, streaming.suspended) == (True, True, False, False)
    assert unreadable(flink(memory=None)) == "spec.jobManager.resource.memory"


def trainjob(**trainer):
    return workload("TrainJob.trainer.kubeflow.org", runtimeRef={"name": "torch"}, trainer=trainer)


def runtime(policy, **steps):
    jobs = [
        {
            "name": name,
            "template": {
                "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": step}},
                "spec": {"template": template(1, name="node")},
            },
        }
        for name, step in steps.items()
    ]
    found = {"spec": {"mlPolicy": policy, "template": {"spec": {"replicatedJobs": jobs}}}}
    return {Reference("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", "", "torch"): found}.get


GPUS = {"limits": {GPU: 2}}


def test_a_trainjob_overrides_its_runtime():
    lookup = runtime({"numNodes": 2}, data="dataset-initializer", node="trainer")
    assert counts(trainjob(), lookup=lookup) == {"data": 1, "node": 2}
    assert total(trainjob(numNodes=4, resourcesPerNode=GPUS), lookup=lookup) == {
        "cpu": "5",
        GPU: "8",
        "pods": "5",
    }


def test_an_mpi_launcher_may_be_one_of_the_nodes():
    lookup = runtime({"mpi": {"runLauncherAsNode": True}}, launcher="trainer", node="")
    raw = trainjob(numNodes=4, resourcesPerNode=GPUS)
    assert (counts(raw, lookup=lookup), total(raw, lookup=lookup)[GPU]) == ({"launcher": 1, "node": 3}, "8")


def test_without_its_runtime_a_trainjob_must_give_its_own_size():
    size = read_size(trainjob(numNodes=4, resourcesPerNode=GPUS))
    assert (size.total(), size.estimate) == ({GPU: 8, "pods": 4}, Estimate.RUNTIME_UNREAD)
    assert unreadable(trainjob(numNodes=4)) == "spec.trainer.resourcesPerNode"
    assert unreadable(trainjob(resourcesPerNode=GPUS)) == "spec.trainer.numNodes"


LEAVES = [
    {"name": "small", "container": container(1, memory="4Gi")},
    {"name": "large", "script": container(2), "sidecars": [container(1, name="proxy")]},
    {"name": "unused", "container": container(64)},
]


def workflow(main, **spec):
    return workload(
        "Workflow.argoproj.io", entrypoint="main", templates=[{"name": "main", **main}, *LEAVES], **spec
    )


def step(name="a", **more):
    return {"name": name, "template": "small", **more}


def test_a_workflow_is_its_largest_step_times_its_parallelism():
    raw = workflow({"steps": [[step()], [step(template="large")]]}, parallelism=3)
    assert total(raw) == {"cpu": "9", "memory": "12Gi", "pods": "3"}
    assert read_size(raw).estimate == Estimate.LARGEST_STEP


DIAMOND = [
    step("a"),
    step("b", depends="a"),
    step("c", dependencies=["a"]),
    step("d", depends="b && c.Failed"),
]


@pytest.mark.parametrize(
    ("main", "width"),
    [
        ({"container": container(1)}, 1),
        ({"steps": [[step()], [step(), step(withItems=[1, 2, 3])]]}, 4),
        ({"steps": [[step(withSequence={"start": "3", "end": "7"})]]}, 5),
        ({"steps": [[step()], [step(template="main")]]}, 1),
        ({"dag": {"tasks": DIAMOND}}, 2),
        ({"steps": [[step(withParam='["a", "b"]')]]}, 2),
        ({"steps": [[step(withParam="{{steps.list.outputs.result}}")]], "parallelism": 3}, 3),
    ],
)
def test_with_no_parallelism_a_workflow_counts_the_steps_that_can_overlap(main, width):
    assert counts(workflow(main)) == {"largest step": width}


def test_a_loop_of_unknown_length_needs_a_parallelism():
    main = {"steps": [[step(withParam="{{steps.list.outputs.result}}")]]}
    assert unreadable(workflow(main)) == "spec.parallelism"
    assert counts(workflow(main, parallelism=2)) == {"largest step": 2}


def test_a_workflows_patch_is_read_if_its_values_are_known():
    patch = '{"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": "{{%s}}"}}}]}'
    arguments = {"parameters": [{"name": "gpus", "value": "4"}]}
    main = {"container": container(1), "podSpecPatch": patch % "workflow.parameters.gpus"}
    assert total(workflow(main, arguments=arguments)) == {"cpu": "1", GPU: "4", "pods": "1"}
    later = workflow({**main, "podSpecPatch": patch % "inputs.parameters.gpus"})
    assert unreadable(later) == f"spec.templates[0].podSpecPatch.containers[0].resources.limits.{GPU}"


def test_a_workflow_follows_its_references():
    library = workflow({"steps": [[step(template="large")]]})
    lookup = {Reference("argoproj.io/v1alpha1", "WorkflowTemplate", "team", "library"): library}.get
    whole = workload("Workflow.argoproj.io", workflowTemplateRef={"name": "library"})
    one_step = workflow({"steps": [[{"templateRef": {"name": "library", "template": "main"}}]]})
    assert total(whole, lookup=lookup) == total(one_step, lookup=lookup) == {"cpu": "3", "pods": "1"}
    assert unreadable(whole) == "spec.workflowTemplateRef"


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize(
    "raw",
    [
        rayjob(**deleting("FAILED")),
        spark({"executor.memory": "2g"}, {"gpu": {"name": GPU, "quantity": 1}}, memoryOverheadFactor="0.2"),
        flink({"taskmanager.numberOfTaskSlots": "2", "external-resources": "gpu"}, podTemplate=ONE),
        trainjob(numNodes=4, resourcesPerNode=GPUS),
        workflow({"dag": {"tasks": DIAMOND}}, podSpecPatch="resources: {}", parallelism=2),
        workload("Job.batch.volcano.sh", tasks=[{"name": "a", "replicas": 2, "template": ONE}]),
    ],
    ids=lambda raw: raw["kind"],
)
def test_any_wrong_value_gives_a_size_or_names_a_field(raw):
    for *parents, last in places(raw["spec"], ("spec",)):
        for wrong in (None, "", "x\0", -1, 0, 1e99, True, [], [[]], {}, {"a": None}):
            broken = inner = copy.deepcopy(raw)
            for key in parents:
                inner = inner[key]
            inner[last] = wrong
            try:
                assert all(amount > 0 for amount in read_size(broken).total().values())
            except UnreadableSize as error:
                assert error.field.startswith("spec") and str(error).isprintable()
