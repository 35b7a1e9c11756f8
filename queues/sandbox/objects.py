"""What all Kubernetes objects have in common."""

from datetime import UTC, datetime

from queues.core.names import CLUSTER_SCOPE
from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def ensure(client: Client, collection: str, body: Json) -> None:
    """Create the object, unless one has its name."""
    try:
        client.create(collection, body)
    except ApiError as error:
        if error.status != 409:
            raise


def condition(kind: str, true: bool, reason: str, message: str) -> Json:
    return {
        "type": kind,
        "status": str(true),
        "reason": reason,
        "message": message,
        "lastTransitionTime": now(),
    }


def conditions_with(status: Json, new: Json) -> list[Json]:
    """The status's conditions with `new` added or replaced. An unchanged condition keeps its transition time."""
    present: list[Json] = status.get("conditions") or []
    for index, old in enumerate(present):
        if old["type"] == new["type"]:
            same = all(old.get(field) == new[field] for field in ("status", "reason", "message"))
            return present if same else [*present[:index], new, *present[index + 1 :]]
    return [*present, new]


def holds(status: Json | None, kind: str) -> bool:
    conditions = (status or {}).get("conditions") or []
    return any(each.get("type") == kind and each.get("status") == "True" for each in conditions)


def labels_of(raw: Json) -> dict[str, str]:
    return raw["metadata"].get("labels") or {}


def annotations_of(raw: Json) -> dict[str, str]:
    return raw["metadata"].get("annotations") or {}


def selects(selector: Json, raw: Json) -> bool:
    """Whether a label selector matches the object."""
    labels = labels_of(raw)
    return (selector.get("matchLabels") or {}).items() <= labels.items() and all(
        satisfies(term, labels) for term in selector.get("matchExpressions") or []
    )


def satisfies(term: Json, labels: dict[str, str]) -> bool:
    present, listed = term["key"] in labels, labels.get(term["key"]) in (term.get("values") or [])
    return {"In": listed, "NotIn": not listed, "Exists": present, "DoesNotExist": not present}[
        term["operator"]
    ]


def path_of_binding(binding: Json) -> str:
    return paths.binding(binding["metadata"].get("namespace") or CLUSTER_SCOPE, binding["metadata"]["name"])


def patch_unchanged(client: Client, path: str, seen: Json, change: Json) -> Json:
    """Send a merge patch that fails with 409 if the object has changed since `seen` was read."""
    metadata = change.get("metadata", {}) | {"resourceVersion": seen["metadata"]["resourceVersion"]}
    return client.patch(path, change | {"metadata": metadata})
