"""Checks that Karmada answers, is new enough, and gives our account the permissions that it needs."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from dashboard.doctor.finding import Finding, failed, ok, warning
from queues.karmada import installation, paths, registration
from queues.karmada.client import Client, Json
from queues.karmada.discovery import discover

OLDEST_API_SERVER = (1, 31)
REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
APPLY_RBAC = "Apply deploy/karmada/rbac.yaml to Karmada, and bind its roles to this account."
GRANT_READS = "Give get and list on them to the role karmada-queues-observe."


class Need(NamedTuple):
    verb: str
    group: str
    resource: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}" + (f" in {self.group}" if self.group else "")


def needs(verbs: str, group: str, resources: str, name: str = "") -> list[Need]:
    return [Need(verb, group, resource, name) for resource in resources.split() for verb in verbs.split()]


_BINDINGS = ("work.karmada.io", "resourcebindings clusterresourcebindings")
TO_OBSERVE = [
    *needs("get list watch", *_BINDINGS),
    *needs("get list watch", "policy.karmada.io", "propagationpolicies clusterpropagationpolicies"),
    *needs("list watch", "cluster.karmada.io", "clusters"),
    *needs("list watch", "config.karmada.io", "resourceinterpretercustomizations"),
    *needs("list watch", "config.karmada.io", "resourceinterpreterwebhookconfigurations"),
    *needs("list watch", "", "namespaces"),
    *needs("list watch", "scheduling.k8s.io", "priorityclasses"),
    *needs("get list watch", "apiextensions.k8s.io", "customresourcedefinitions"),
    *needs(
        "get list watch", "admissionregistration.k8s.io", "mutatingwebhookconfigurations", registration.NAME
    ),
    *needs("get list", "apps", "deployments statefulsets"),
    *needs("get list", "batch", "jobs"),
]
TO_RELEASE = [
    *needs("patch create", *_BINDINGS),
    *needs("create", "", "events"),
    *needs("get patch", "apps", "deployments/scale statefulsets/scale"),
]


def version(client: Client) -> Finding:
    server = client.get("/version", timeout=5)["gitVersion"]
    installation.require_karmada(client)
    if tuple(map(int, re.findall(r"\d+", server)[:2])) < OLDEST_API_SERVER:
        return failed("karmada", f"its API server is {server}", "Upgrade karmada-apiserver to 1.31 or newer.")
    if allowed(client, Need("get", "apiextensions.k8s.io", "customresourcedefinitions")):
        definition = client.get(f"{paths.CRDS}/resourcebindings.work.karmada.io")
        if finding := too_old(definition, discover(client, paths.POLICY_API)):
            return finding
    return ok("karmada", f"{client.server}, API server {server}")


def too_old(bindings: Json, policy_kinds: Collection[str]) -> Finding | None:
    """Karmada publishes no version, so this looks in its CRDs for what each minor release added."""
    upgrade = "Upgrade Karmada, with its CRDs, to 1.14.1 or newer."
    if not _has_field(bindings, "spec", "suspension", "scheduling"):
        return failed(
            "karmada", "it is older than 1.13: its bindings have no spec.suspension.scheduling", upgrade
        )
    if _has_field(bindings, "spec", "components"):  # Added in 1.15.
        return None
    if "ClusterTaintPolicy" not in policy_kinds:  # Added in 1.14.
        return failed("karmada", "its CRDs are those of 1.13", upgrade)
    text = "its CRDs are those of 1.14, and 1.14.0 lets a held scale-up of Duplicated work reach the members"
    return warning("karmada", text, "Check that the image of karmada-controller-manager is v1.14.1 or newer.")


def _has_field(definition: Json, *path: str) -> bool:
    served = {each["name"]: each for each in definition["spec"]["versions"]}
    schema = served["v1alpha2"]["schema"]["openAPIV3Schema"]
    for field in path:
        if field not in schema.get("properties", ()):
            return bool(schema.get("x-kubernetes-preserve-unknown-fields"))
        schema = schema["properties"][field]
    return True


def permissions(client: Client, kinds: Iterable[tuple[str, str]], *, observe_only: bool) -> Iterator[Finding]:
    """Check our RBAC, and also read access to `kinds`, whose objects the worker may have failed to read."""
    wanted = TO_OBSERVE if observe_only else TO_OBSERVE + TO_RELEASE
    if missing := [str(need) for need in wanted if not allowed(client, need)]:
        yield failed("permissions", f"this account may not {', '.join(missing)}", APPLY_RBAC)
    else:
        yield ok("permissions", "enough to observe" if observe_only else "enough to observe and release")
    for api_version, kind in kinds:
        served, group = discover(client, api_version).get(kind), api_version.rpartition("/")[0]
        if served and not allowed(client, need := Need("get", group, served.plural)):
            text = f"this account may not {need}, so their queue, priority, holds and gates are not read"
            yield warning("permissions", text, GRANT_READS)


def allowed(client: Client, need: Need) -> bool:
    resource, _, subresource = need.resource.partition("/")
    asked = {**need._asdict(), "resource": resource, "subresource": subresource}
    return bool(client.create(REVIEWS, {"spec": {"resourceAttributes": asked}})["status"]["allowed"])
