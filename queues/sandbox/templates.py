"""The kinds that the stand-in propagates, and their size as Karmada's native interpreters read it."""

from dataclasses import dataclass

from queues.core.quota import resources
from queues.core.quota.resources import Resources
from queues.karmada import paths
from queues.karmada.client import Json


@dataclass(frozen=True, slots=True)
class Kind:
    api_version: str
    name: str

    @property
    def suffix(self) -> str:
        return self.name.lower()

    def collection(self, namespace: str = "") -> str:
        return paths.collection(self.api_version, f"{self.suffix}s", namespace)

    def path(self, namespace: str, name: str) -> str:
        return f"{self.collection(namespace)}/{name}"

    def binding_of(self, template: str) -> str:
        """The binding's name or key, from the template's."""
        return f"{template}-{self.suffix}"


DEPLOYMENT = Kind("apps/v1", "Deployment")
STATEFUL_SET = Kind("apps/v1", "StatefulSet")
JOB = Kind("batch/v1", "Job")
CONFIG_MAP = Kind("v1", "ConfigMap")
DAEMON_SET = Kind("apps/v1", "DaemonSet")
CRON_JOB = Kind("batch/v1", "CronJob")
# On its default feature gates, Karmada reports no size for this kind.
PYTORCH_JOB = Kind("kubeflow.org/v1", "PyTorchJob")
KINDS = (DEPLOYMENT, STATEFUL_SET, JOB, CONFIG_MAP, DAEMON_SET, CRON_JOB, PYTORCH_JOB)


def size(kind: Kind, template: Json) -> Json:
    """The fields of a binding's spec that give its size. Karmada leaves out each that is zero."""
    if kind not in (DEPLOYMENT, STATEFUL_SET, JOB):
        return {}
    spec = template["spec"]
    fields: Json = {}
    if replicas := _parallel_pods(spec) if kind == JOB else spec["replicas"]:
        fields["replicas"] = replicas
    if request := _pod_request(spec["template"]["spec"]):
        fields["replicaRequirements"] = {"resourceRequest": resources.to_text(request)}
    return fields


def _parallel_pods(job: Json) -> int:
    return int(min(job[field] for field in ("parallelism", "completions") if field in job))


def _pod_request(pod: Json) -> Resources:
    request = resources.total(map(_container_request, pod["containers"]))
    # Karmada counts native sidecars as ordinary init containers, and ignores pod-level resources.
    for container in pod.get("initContainers", []):
        request = resources.larger(request, _container_request(container))
    return resources.total([request, resources.read(pod.get("overhead", {}))])


def _container_request(container: Json) -> Resources:
    given = container.get("resources", {})
    return resources.read(given.get("limits", {}) | given.get("requests", {}))
