"""Objects as people write them, which no API server has checked, and the bindings that Karmada would make of them."""

from collections.abc import Mapping
from typing import Any

from queues.core import names
from queues.core.objects import clusters, policy_choice
from queues.core.objects.binding import Binding, Part, Ref
from queues.core.objects.kinds import NATIVE, Kinds, kind_id
from queues.core.sizing.fields import Field
from queues.core.sizing.size import Size

Json = dict[str, Any]

POLICY, CLUSTER_POLICY = "PropagationPolicy", "ClusterPropagationPolicy"
# Karmada counts these with no configuration.
_COUNTED = NATIVE | {"CloneSet.apps.kruise.io"}


def read(given: Mapping[str, Any], namespace: str) -> Json:
    """With the metadata that the API server would give it. Raises ValueError, naming the field."""
    root = Field(given)
    metadata = root.key("metadata").required()
    prefix = metadata.key("generateName").text()
    name = metadata.key("name").text() or prefix or metadata.key("name").fail("it is missing")
    cleaned: Json = {"name": names.printable(name), "namespace": metadata.key("namespace").name(namespace)}
    for part in ("labels", "annotations"):
        cleaned[part] = {key: _text(value) for key, value in metadata.key(part).entries().items()}
    raw = {**given, "metadata": cleaned, "spec": root.key("spec").value or {}}
    raw |= {key: names.printable(root.key(key).required().text()) for key in ("apiVersion", "kind")}
    if kind_of(raw) == "Job.batch" and not cleaned["labels"]:
        # The API server gives a Job that has no labels those of its pods.
        own = root.at("spec.template.metadata.labels").entries()
        cleaned["labels"] = {key: _text(value) for key, value in own.items()}
    if raw["kind"] == CLUSTER_POLICY:
        del cleaned["namespace"]
    if is_policy(raw):
        _check_policy(raw)
    return raw


def kind_of(raw: Json) -> str:
    return kind_id(raw["apiVersion"], raw["kind"])


def is_policy(raw: Json) -> bool:
    return kind_of(raw) in (f"{POLICY}.policy.karmada.io", f"{CLUSTER_POLICY}.policy.karmada.io")


def policy_key(policy: Mapping[str, Any]) -> str:
    return names.key_of(policy["metadata"].get("namespace", names.CLUSTER_SCOPE), policy["metadata"]["name"])


def binding_of(
    raw: Json, name: str, size: Size | None, policy: Mapping[str, Any] | None, kinds: Kinds
) -> Binding:
    """As the gate would have left it. Where Karmada counts the kind, its figure is taken to be the true size."""
    metadata, kind = raw["metadata"], kind_of(raw)
    parts: tuple[Part, ...] = ()
    if size and len(size.parts) == 1 and (kind in _COUNTED or not kinds.may_go_uncounted(kind)):
        parts = (Part(size.parts[0].count, size.parts[0].requests),)
    return Binding(
        namespace=metadata["namespace"],
        name=name,
        uid="",
        version="0",
        generation=1,
        created=0,
        deleting=False,
        suspended=True,
        edit_hold=None,
        holds_edits=False,
        resource=Ref(raw["apiVersion"], raw["kind"], metadata["namespace"], metadata["name"]),
        kind=kind,
        policy=policy_key(policy) if policy else "",
        schedulable=policy is not None,
        released_to="",
        released_at=None,
        parts=parts,
        placement=clusters.read_placement(policy["spec"].get("placement") or {}) if policy else None,
    )


def _text(field: Field) -> str:
    if field and not isinstance(field.value, str):
        field.fail("it is not a string, so Kubernetes would refuse it. Put it in quotes")
    return field.value or ""


def _check_policy(policy: Json) -> None:
    """Tries all that will be read of it."""
    try:
        clusters.read_placement(policy["spec"].get("placement") or {})
        for selector in policy["spec"]["resourceSelectors"]:
            metadata = {
                "name": "",
                "namespace": policy["metadata"].get("namespace") or selector.get("namespace"),
            }
            policy_choice.rank(policy, {**selector, "metadata": metadata})
    except (TypeError, KeyError, AttributeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else "a field has the wrong shape"
        Field(policy).key("spec").fail(
            f"its resourceSelectors, priority or placement cannot be read: {cause}"
        )
