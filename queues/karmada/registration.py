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
GATED_KINDS = "karmada-queues/kinds"
EDITED_KINDS = "karmada-queues/edited-kinds"

CREATIONS, KINDS, SCALE_UPS, EDITS, RAISES, PLACEMENTS, STEERING, WEIGHTS, KEEP = (
    f"{name}.gate.karmada-queues.dev"
    for name in (
        "creations",
        "kinds",
        "scale-ups",
        "edits",
        "raises",
        "placements",
        "steering",
        "weights",
        "keep",
    )
)
# For the webhooks that also see scale-downs and image changes, which must never depend on the gate.
FAIL_OPEN = {"failurePolicy": "Ignore", "timeoutSeconds": 3}
PLACED = "has(object.spec.placement)"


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


def _kind_in(kinds: frozenset[str]) -> str:
    """Compares "Job.batch" of "Job.batch/v1". The core group has no name, so its kinds end in ".v1"."""
    listed = ", ".join(f"'{kind}'" if "." in kind else f"'{kind}.v1'" for kind in sorted(kinds))
    kind, version = (f"object.spec.?resource.?{field}.orValue('')" for field in ("kind", "apiVersion"))
    return f"({kind} + '.' + {version}).split('/')[0] in [{listed}]"


def _changed(field: str) -> str:
    return f"object.spec.?{field} != oldObject.spec.?{field}"


def _annotated(key: str) -> str:
    return f"'{key}' in object.metadata.?annotations.orValue({{}})"


def _held(side: str) -> str:
    clusters = f"{side}.spec.?suspension.?dispatchingOnClusters.?clusterNames.orValue([])"
    return f"'{names.EDIT_HELD_CLUSTER}' in {clusters}"


def _would_move() -> str:
    """Karmada resets the steering of placed work that is divided by weights, and would then share it out afresh."""
    mark, scheduling = f"metadata.annotations['{names.STEERED}']", "object.spec.?placement.?replicaScheduling"
    return (
        f"{scheduling}.?replicaDivisionPreference.orValue('') == 'Weighted'"
        f" && {scheduling}.?replicaSchedulingType.orValue('') == 'Divided'"
        f" && !{scheduling}.?weightPreference.?dynamicWeight.hasValue()"
        " && size(object.spec.?clusters.orValue([])) > 0"
        f" && object.{mark} == oldObject.metadata.?annotations[?'{names.STEERED}'].orValue('')"
        f" && !object.{mark}.contains('[]')"
    )


def _edit_rules(setup: GateSetup) -> list[tuple[str, str, str]]:
    """Each webhook's name, path and condition. A condition starts with the test that most updates fail."""
    # Work that still waits for its first release has nothing on the members, and is sized when its turn comes.
    live = (
        f"{PLACED} && (size(oldObject.spec.?clusters.orValue([])) > 0"
        " || !oldObject.spec.?suspension.?scheduling.orValue(false))"
    )
    edited = (
        f"{_changed('resource.?resourceVersion')}"
        f" && ({_kind_in(setup.edited_kinds)} || {_annotated(names.HOLD_EDITS)}) && {live}"
    )
    # The detector resets the dispatching fields and leaves the annotation. A release removes both.
    reset = f"{_annotated(names.EDIT_HELD)} && {_held('oldObject')}"
    resized = f"{_changed('replicaRequirements.?resourceRequest')} || {_changed('components')}"
    copied = (
        "object.spec.?placement.?replicaScheduling.?replicaSchedulingType.orValue('Duplicated') == 'Duplicated'"
        " && object.spec.?replicas.orValue(0) > 0"
        f" || size(object.spec.?components.orValue([])) > 0 || {_kind_in(setup.kinds)}"
    )
    # Where there are pools, any work that moves may move into one that is full.
    rationed = f"{copied} || {_annotated(names.STEERED)}"
    return [
        (EDITS, names.GATE_EDIT, f"({edited} || {reset}) && !({_held('object')})"),
        (RAISES, names.GATE_RAISE, f"({resized}) && {live}"),
        (PLACEMENTS, names.GATE_PLACEMENT, f"{_changed('placement')} && ({rationed}) && {live}"),
    ]


def build(setup: GateSetup, address: Address) -> Json:
    """The webhooks that fail closed see only new work, growth, and resets that would move pods."""
    new, old = _total("object"), _total("oldObject")

    def on_create(name: str, path: str, when: str) -> Json:
        return _scoped(name, address, path, "CREATE", when, setup.scope)

    def on_growth(name: str, path: str, when: str) -> Json:
        made = _scoped(name, address, path, "UPDATE", when, setup.scope)
        passing = Selector((Requirement(names.SCALE_UPS, "NotIn", ("pass",)),))
        made["namespaceSelector"]["matchExpressions"] += passing.expressions()
        return made

    if setup.all_kinds:
        hooks = [on_create(CREATIONS, names.GATE_EVERYTHING, PLACED)]
    else:
        hooks = [on_create(CREATIONS, names.GATE_GROWTH, f"{PLACED} && {new} > 0")]
        if setup.kinds:
            uncounted = f"{PLACED} && {new} == 0 && {_kind_in(setup.kinds)}"
            hooks.append(on_create(KINDS, names.GATE_EVERYTHING, uncounted))
    # These come before the hooks that would take a reset for a change of policy.
    reset = f"{_annotated(names.STEERED)} && {_changed('placement')}"
    for name, when, policy in ((WEIGHTS, f"{reset} && {_would_move()}", {}), (STEERING, reset, FAIL_OPEN)):
        hooks.append(_scoped(name, address, names.GATE_STEERING, "UPDATE", when, setup.scope) | policy)
    if setup.scale_ups:
        hooks.append(on_growth(SCALE_UPS, names.GATE_GROWTH, f"{new} > {old}"))
    if setup.holds_edits:
        hooks += [on_growth(*rule) | FAIL_OPEN for rule in _edit_rules(setup)]
    if setup.keep_empty:
        emptied = f"{old} > 0 && {new} == 0"
        hooks.append(_scoped(KEEP, address, names.GATE_KEEP, "UPDATE", emptied, setup.scope) | FAIL_OPEN)
    annotations = {
        OWN_NAMESPACE: setup.scope.own_namespace,
        GATED_KINDS: " ".join(sorted(setup.kinds)),
        EDITED_KINDS: " ".join(sorted(setup.edited_kinds)),
    }
    return configuration(NAME, hooks, annotations)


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
    annotations = raw["metadata"].get("annotations") or {}
    all_kinds = hooks[CREATIONS]["clientConfig"].get("url", "").endswith(names.GATE_EVERYTHING)
    # An earlier release's `install` replaces the webhooks, but leaves the annotations that list the kinds.
    listed = annotations if all_kinds or KINDS in hooks or EDITS in hooks else {}
    return GateSetup(
        scope=Scope(
            selectors.read(hooks[CREATIONS].get("namespaceSelector")), annotations.get(OWN_NAMESPACE, "")
        ),
        scale_ups=SCALE_UPS in hooks,
        all_kinds=all_kinds,
        keep_empty=KEEP in hooks,
        kinds=frozenset(listed.get(GATED_KINDS, "").split()),
        holds_edits=EDITS in hooks,
        edited_kinds=frozenset(listed.get(EDITED_KINDS, "").split()),
    )


def changes(before: GateSetup, after: GateSetup) -> list[str]:
    """What a new registration does differently, a sentence for each change."""
    said = []
    if before.scope != after.scope:
        said.append("The choice of managed namespaces has changed.")
    for what, was, now in (
        ("scale-ups", before.scale_ups, after.scale_ups),
        ("raised requests and wider placements", before.holds_edits, after.holds_edits),
        ("new objects of every kind", before.all_kinds, after.all_kinds),
        ("workloads on their members at zero replicas", before.keep_empty, after.keep_empty),
    ):
        if was != now:
            said.append(f"The gate {'now' if now else 'no longer'} holds {what}.")
    had, has = (each.edited_kinds if each.holds_edits else frozenset() for each in (before, after))
    for what, kinds in (
        ("Newly gated kinds", after.kinds - before.kinds),
        ("Kinds no longer gated", before.kinds - after.kinds),
        ("Kinds whose edits now wait until the worker has sized them", has - had),
        ("Kinds whose edits no longer wait", had - has),
    ):
        if kinds:
            said.append(f"{what}: {', '.join(sorted(kinds))}.")
    return said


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
