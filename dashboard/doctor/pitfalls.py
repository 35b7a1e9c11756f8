"""Defaults of Karmada that lose data or strand work, whatever the queues do."""

from collections.abc import Callable, Iterator

from dashboard.doctor.finding import Finding, Level, ok, warning
from queues.core import names
from queues.core.objects.binding import POLICY_LABELS
from queues.core.objects.clusters import read_cluster
from queues.karmada import installation, paths
from queues.karmada.client import ApiError, Client

MOST_NAMED = 20


def findings(client: Client) -> Iterator[Finding]:
    checks: dict[str, Callable[[Client], Finding]] = {"volumes": volumes, "gpus": gpus}
    for name, check in checks.items():
        try:
            yield check(client)
        except ApiError as error:
            yield Finding(name, Level.UNCHECKED, str(error))


def volumes(client: Client) -> Finding:
    """At zero replicas Karmada removes a workload with requests from its members, and its dependencies too."""
    users = _users_of_propagated_claims(client)
    gate = installation.registered(client)
    kept = set(installation.managed_namespaces(client, [gate.scope])) if gate and gate.keep_empty else set()
    at_risk = [
        f"{spec['resource']['kind']} {names.key_of(namespace, spec['resource']['name'])}"
        for namespace, name in sorted(users)
        if namespace not in kept
        and (raw := client.find(paths.binding(namespace, name)))
        and (spec := raw["spec"]).get("replicaRequirements") is not None
    ]
    if at_risk:
        return warning(
            "volumes",
            "a scale to zero by anything but our own sleep (kubectl, KEDA, GitOps) deletes these "
            f"workloads' propagated PersistentVolumeClaims from the members: {_listed(at_risk)}",
            "Start Karmada's scheduler with --enable-empty-workload-propagation, which doctor cannot see. "
            "Or, for managed namespaces, set KQ_KEEP_EMPTY_WORKLOADS=true and run `karmada-queues install`.",
        )
    if any(namespace in kept for namespace, _ in users):
        return ok("volumes", "propagated claims outlast a scale to zero, but only while the gate is up")
    return ok("volumes", "no workload has a propagated claim that a scale to zero would delete")


def _users_of_propagated_claims(client: Client) -> set[tuple[str, str]]:
    """The namespace and name of each binding that is the only reason for a claim to be on a member."""
    # A claim that has a policy of its own stays where that policy puts it.
    without_policy = ",".join(f"!{label}" for label in POLICY_LABELS)
    specs = (raw.get("spec", {}) for raw in client.items(paths.BINDINGS, labelSelector=without_policy))
    return {
        (user.get("namespace") or names.CLUSTER_SCOPE, user["name"])
        for spec in specs
        if spec.get("resource", {}).get("kind") == "PersistentVolumeClaim"
        and not spec.get("preserveResourcesOnDeletion")
        for user in spec.get("requiredBy") or ()
        if user.get("clusters")
    }


def gpus(client: Client) -> Finding:
    """From 1.18, the scheduler takes a resource that a cluster's models do not name to be absent."""
    blind = []
    for raw in client.items(paths.CLUSTERS):
        cluster, models = read_cluster(raw), raw.get("spec", {}).get("resourceModels") or ()
        modelled = {each["name"] for model in models for each in model.get("ranges") or ()}
        offered = {name for name, amount in cluster.allocatable.items() if amount and _is_gpu(name)}
        if models and offered - modelled:
            blind.append(cluster.name)
    if not blind:
        return ok("gpus", "no cluster's resourceModels hide its GPUs")
    return warning(
        "gpus",
        "Karmada 1.18 and newer finds no room for GPU work where a cluster's resourceModels leave out "
        f"its GPUs, as the default ones do: {_listed(blind)}",
        """For each, run `kubectl patch cluster NAME --type=merge -p '{"spec":{"resourceModels":null}}'`.""",
    )


def _is_gpu(resource: str) -> bool:
    return "gpu" in resource or resource.startswith("nvidia.com/")


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - MOST_NAMED} more" if len(items) > MOST_NAMED else ""
    return ", ".join(map(names.printable, items[:MOST_NAMED])) + more
