"""KubeRay's RayCluster, RayJob and RayService."""

from queues.core.sizing.fields import MAX_COUNT, Field
from queues.core.sizing.pods import Container, Pod, read_resources, read_template
from queues.core.sizing.size import Part, Size

# The containers that KubeRay adds, with its defaults.
AUTOSCALER = Container("autoscaler", {"cpu": 500, "memory": 512 * 2**20})
SUBMITTER = Container("submitter", {"cpu": 500, "memory": 200 * 2**20})


def read_cluster(root: Field) -> Size:
    return Size(_cluster(root.key("spec")), suspended=root.at("spec.suspend").flag())


def read_service(root: Field) -> Size:
    return Size(_cluster(root.at("spec.rayClusterConfig")), suspended=root.at("spec.suspend").flag())


def read_job(root: Field) -> Size:
    spec = root.key("spec")
    mode = spec.key("submissionMode").text() or "K8sJobMode"
    # With a selector it runs on a RayCluster that exists, and that is charged by itself.
    own_cluster = not spec.key("clusterSelector").mapping()
    beside_head = [SUBMITTER] if mode == "SidecarMode" else []
    parts = _cluster(spec.key("rayClusterSpec"), *beside_head) if own_cluster else ()
    if mode == "K8sJobMode":
        template = spec.key("submitterPodTemplate")
        submitter = read_template(template) if template else Pod((SUBMITTER,))
        parts += (Part("submitter", 1, submitter.requests()),)
    return Size(
        parts, suspended=spec.key("suspend").flag(), outlives_end=own_cluster and not _cleans_up(spec)
    )


def _cleans_up(spec: Field) -> bool:
    """Whether the cluster is deleted after success and after failure alike."""
    strategy, deleting = spec.key("deletionStrategy"), ("DeleteCluster", "DeleteSelf")
    if not strategy:
        return spec.key("shutdownAfterJobFinishes").flag()
    outcomes = {
        rule.at("condition.jobStatus").text() or rule.at("condition.jobDeploymentStatus").text().upper()
        for rule in strategy.key("deletionRules").elements()
        if rule.key("policy").text() in deleting
    }
    by_outcome = all(strategy.at(f"{on}.policy").text() in deleting for on in ("onSuccess", "onFailure"))
    return by_outcome or outcomes >= {"SUCCEEDED", "FAILED"}


def _cluster(spec: Field, *beside_head: Container) -> tuple[Part, ...]:
    head = read_template(spec.at("headGroupSpec.template")).with_containers(*beside_head)
    if autoscaling := spec.key("enableInTreeAutoscaling").flag():
        own = spec.at("autoscalerOptions.resources")
        head = head.with_containers(read_resources(own) if own else AUTOSCALER)
    workers = (
        Part(
            group.key("groupName").name("workers"),
            _workers(group, autoscaling),
            read_template(group.key("template")).requests(),
        )
        for group in spec.key("workerGroupSpecs").elements()
    )
    return (Part("head", 1, head.requests()), *workers)


def _workers(group: Field, autoscaling: bool) -> int:
    if group.key("suspend").flag():
        return 0
    # The CRD's default for maxReplicas is the largest int32, which means no limit.
    least, most = group.key("minReplicas").number(0), group.key("maxReplicas").number(MAX_COUNT)
    if autoscaling and most == MAX_COUNT:
        group.key("maxReplicas").fail("autoscaling has no upper limit; set one")
    replicas = most if autoscaling else min(group.key("replicas").number(0), most)
    return max(replicas, least) * group.key("numOfHosts").number(1)
