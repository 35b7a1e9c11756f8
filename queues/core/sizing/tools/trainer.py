"""Kubeflow's TrainJob, whose pod templates are in the runtime that it names."""

from collections.abc import Iterator

from queues.core.sizing.fields import Field, Lookup, Reference
from queues.core.sizing.pods import Pod, read_resources, read_template
from queues.core.sizing.size import Estimate, Part, Size

API_VERSION = "trainer.kubeflow.org/v1alpha1"
STEP_LABEL = "trainer.kubeflow.org/trainjob-ancestor-step"
NODE = "node"


def read(root: Field, lookup: Lookup) -> Size:
    trainer, suspended = root.at("spec.trainer"), root.at("spec.suspend").flag()
    name = root.at("spec.runtimeRef.name").required().text()
    kind = "TrainingRuntime" if root.at("spec.runtimeRef.kind").text() == "TrainingRuntime" else ""
    namespace = root.at("metadata.namespace").text() if kind else ""
    reference = Reference(API_VERSION, kind or "ClusterTrainingRuntime", namespace, name)
    per_node = Pod((read_resources(trainer.key("resourcesPerNode"), NODE),))
    if (runtime := lookup(reference)) is not None:
        spec = Field(runtime, f"{reference.kind}/{name}").key("spec")
        return Size(tuple(_parts(spec, trainer, per_node)), suspended=suspended)
    problem = f"it is not set, and Karmada has no {reference.kind} {name} to take it from"
    trainer.key("resourcesPerNode").required(problem)
    nodes = Part(NODE, trainer.key("numNodes").required(problem).number(), per_node.requests())
    return Size((nodes,), estimate=Estimate.RUNTIME_UNREAD, suspended=suspended)


def _parts(runtime: Field, trainer: Field, per_node: Pod) -> Iterator[Part]:
    mpi, asked = runtime.at("mlPolicy.mpi"), trainer.key("numNodes")
    launcher_is_node = mpi.key("runLauncherAsNode").flag()
    nodes = (asked or runtime.at("mlPolicy.numNodes")).number(1)
    jobs = runtime.at("template.spec.replicatedJobs")
    for job in jobs.elements() or jobs.fail("there is no pod template here"):
        name, pod = job.key("name").name("job"), read_template(job.at("template.spec.template"))
        trains = job.at("template.metadata.labels").key(STEP_LABEL).text() == "trainer"
        count = job.key("replicas").number(1) * job.at("template.spec.parallelism").number(1)
        if mpi and name == NODE and asked:
            count = max(nodes - 1, 1) if launcher_is_node else nodes
        elif trains:
            # Under MPI the trainer step is the launcher, which numNodes on the TrainJob does not multiply.
            count = runtime.at("mlPolicy.numNodes").number(1) if mpi else nodes
        if (trains or (launcher_is_node and name == NODE)) and any(c.name == NODE for c in pod.containers):
            pod = pod.patched(per_node)
        yield Part(name, count, pod.requests())
