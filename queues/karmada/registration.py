"""The gate's MutatingWebhookConfiguration: writing it from the settings, and reading them back."""

import base64
from dataclasses import dataclass

from queues.core import names
from queues.core.admission.context import GateSetup
from queues.core.admission.scope import RESERVED_PREFIXES, Scope
from queues.core.objects import selectors
from queues.core.objects.selectors import Requirement, Selector
from queues.karmada import paths
from queues.karmada.client import Client, Json

NAME = "karmada-queues"
PATH = f"{paths.WEBHOOKS}/{NAME}"
OWN_NAMESPACE = "karmada-queues/own-namespace"

CREATIONS, SCALE_UPS, KEEP = (
    f"{name}.gate.karmada-queues.dev" for name in ("creations", "scale-ups", "keep")
)


@dataclass(frozen=True, slots=True)
class Address:
    """Where the API server finds the gate, and the CA that it trusts there."""

    url: str
    ca_bundle: bytes


def _total(side: str) -> str:
    """`queues.core.objects.binding.total_replicas`, in CEL."""
    spec = f"{side}.spec"
    return (
        f"(has({spec}.components) && size({spec}.components) > 0"
        f" ? {spec}.components.map(c, has(c.replicas) ? int(c.replicas) : 0).sum()"
        f" : has({spec}.replicas) ? int({spec}.replicas) : 0)"
    )


def build(setup: GateSetup, address: Address) -> Json:
    """The conditions keep all but growth away from the gate, which is what makes failing closed safe."""
    new, old, placed = _total("object"), _total("oldObject"), "has(object.spec.placement)"
    if setup.all_kinds:
        hooks = [_scoped(CREATIONS, address, names.GATE_EVERYTHING, "CREATE", placed, setup.scope)]
    else:
        hooks = [
            _scoped(CREATIONS, address, names.GATE_GROWTH, "CREATE", f"{placed} && {new} > 0", setup.scope)
        ]
    if setup.scale_ups:
        hooks.append(_scoped(SCALE_UPS, address, names.GATE_GROWTH, "UPDATE", f"{new} > {old}", setup.scope))
        passing = Selector((Requirement(names.SCALE_UPS, "NotIn", ("pass",)),))
        hooks[-1]["namespaceSelector"]["matchExpressions"] += passing.expressions()
    if setup.keep_empty:
        hooks.append(
            _scoped(KEEP, address, names.GATE_KEEP, "UPDATE", f"{old} > 0 && {new} == 0", setup.scope)
        )
        # A scale-down must never depend on us.
        hooks[-1] |= {"failurePolicy": "Ignore", "timeoutSeconds": 3}
    return configuration(NAME, hooks, {OWN_NAMESPACE: setup.scope.own_namespace})


def configuration(name: str, hooks: list[Json], annotations: dict[str, str]) -> Json:
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name, "annotations": annotations},
        "webhooks": hooks,
    }


def hook(name: str, address: Address, path: str, operation: str, resources: list[str]) -> Json:
    bundle = {"caBundle": base64.b64encode(address.ca_bundle).decode()} if address.ca_bundle else {}
    rule = {"apiGroups": ["work.karmada.io"], "apiVersions": ["v1alpha2"], "operations": [operation]}
    return {
        "name": name,
        "clientConfig": {"url": address.url + path, **bundle},
        "rules": [{**rule, "resources": resources}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "reinvocationPolicy": "IfNeeded",
        "timeoutSeconds": 5,
    }


def _scoped(name: str, address: Address, path: str, operation: str, when: str, scope: Scope) -> Json:
    # The API server applies no namespace selector to cluster-scoped objects, so decide for them here.
    resources = ["resourcebindings", *["clusterresourcebindings"] * scope.covers(names.CLUSTER_SCOPE, {})]
    allowed = [f"!request.namespace.startsWith('{prefix}')" for prefix in RESERVED_PREFIXES]
    allowed += [f"request.namespace != '{scope.own_namespace}'"] if scope.own_namespace else []
    return hook(name, address, path, operation, resources) | {
        "namespaceSelector": {"matchExpressions": scope.selector.expressions()},
        "matchConditions": [
            {"name": "managed", "expression": f"!has(request.namespace) || ({' && '.join(allowed)})"},
            {"name": "applies", "expression": when},
        ],
    }


def read(raw: Json) -> GateSetup | None:
    """The settings that a registration was made with. None if it gates nothing."""
    hooks = {each["name"]: each for each in raw.get("webhooks") or ()}
    if CREATIONS not in hooks:
        return None
    own_namespace = (raw["metadata"].get("annotations") or {}).get(OWN_NAMESPACE, "")
    return GateSetup(
        scope=Scope(selectors.read(hooks[CREATIONS].get("namespaceSelector")), own_namespace),
        scale_ups=SCALE_UPS in hooks,
        all_kinds=hooks[CREATIONS]["clientConfig"].get("url", "").endswith(names.GATE_EVERYTHING),
        keep_empty=KEEP in hooks,
    )


def read_address(raw: Json) -> Address:
    target = raw["webhooks"][0]["clientConfig"]
    url = target.get("url", "").removesuffix(names.GATE_GROWTH).removesuffix(names.GATE_EVERYTHING)
    return Address(url, base64.b64decode(target.get("caBundle", "")))


def put(client: Client, body: Json) -> None:
    """Create a configuration, or replace its webhooks in one step, with no moment ungated."""
    path = f"{paths.WEBHOOKS}/{body['metadata']['name']}"
    if client.find(path) is None:
        client.create(paths.WEBHOOKS, body)
    else:
        client.patch(path, body)
