"""Where things are on Karmada's API server."""

from urllib.parse import quote

from queues.core.names import CLUSTER_SCOPE

WORK = "/apis/work.karmada.io/v1alpha2"
BINDINGS = f"{WORK}/resourcebindings"
CLUSTER_BINDINGS = f"{WORK}/clusterresourcebindings"
WORKS_API = "work.karmada.io/v1alpha1"
WORKS = f"/apis/{WORKS_API}/works"
CLUSTERS = "/apis/cluster.karmada.io/v1alpha1/clusters"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
POLICY_API = "policy.karmada.io/v1alpha1"
POLICIES = f"/apis/{POLICY_API}/propagationpolicies"
CLUSTER_POLICIES = f"/apis/{POLICY_API}/clusterpropagationpolicies"
OVERRIDES = f"/apis/{POLICY_API}/overridepolicies"
CLUSTER_OVERRIDES = f"/apis/{POLICY_API}/clusteroverridepolicies"
CUSTOMIZATIONS = "/apis/config.karmada.io/v1alpha1/resourceinterpretercustomizations"
INTERPRETER_HOOKS = "/apis/config.karmada.io/v1alpha1/resourceinterpreterwebhookconfigurations"
NAMESPACES = "/api/v1/namespaces"
PRIORITY_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


def segment(text: str) -> str:
    return quote(text, safe="")


def api(api_version: str) -> str:
    group, _, version = api_version.rpartition("/")
    return f"/apis/{segment(group)}/{segment(version)}" if group else f"/api/{segment(version)}"


def collection(api_version: str, plural: str, namespace: str = "") -> str:
    scope = f"/namespaces/{segment(namespace)}" if namespace not in ("", CLUSTER_SCOPE) else ""
    return f"{api(api_version)}{scope}/{plural}"


def bindings(namespace: str) -> str:
    if namespace == CLUSTER_SCOPE:
        return CLUSTER_BINDINGS
    return f"{WORK}/namespaces/{segment(namespace)}/resourcebindings"


def binding(namespace: str, name: str) -> str:
    return f"{bindings(namespace)}/{segment(name)}"
