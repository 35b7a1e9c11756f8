"""Imitates Karmada's detector: makes one binding for each object (a "template") that a policy matches."""

import uuid

from queues.karmada import paths
from queues.karmada.client import Client, Json
from queues.sandbox import policies, templates
from queues.sandbox.objects import annotations_of, labels_of, path_of_binding
from queues.sandbox.templates import Kind
from queues.sandbox.workqueue import WorkQueue
from queues.sandbox.world import World

PERMANENT_ID = "resourcebinding.karmada.io/permanent-id"
SKIPPED_NAMESPACES = ("kube-", "karmada-")


class Detector:
    def __init__(self, client: Client, world: World) -> None:
        self._client, self._world = client, world
        self._last_edits: dict[str, Json] = {}
        # The versions of the template and policy that each binding was last written from.
        self._applied: dict[str, tuple[object, ...]] = {}
        self.work = WorkQueue("detector", self._reconcile)
        world.on_template(self.work.add)
        world.on_policy(self.work.add)
        world.on_binding(self.work.add)

    def template_of(self, key: str, binding: Json) -> Json | None:
        """The template at the version that the binding names. None while a newer edit has yet to reach the binding."""
        edit, named = self._last_edits.get(key), binding["spec"]["resource"].get("resourceVersion")
        return edit if edit and edit["metadata"]["resourceVersion"] == named else None

    def _reconcile(self, key: str) -> None:
        binding, found = self._world.binding(key), self._world.template(key)
        if not found:
            self._last_edits.pop(key, None)
            self._applied.pop(key, None)
        if key.startswith(SKIPPED_NAMESPACES) or (binding and not _is_ours(binding)):
            return
        if binding and (not found or found[1]["metadata"]["uid"] != binding["spec"]["resource"]["uid"]):
            only_this = {"preconditions": {"uid": binding["metadata"]["uid"]}}
            self._client.request("DELETE", path_of_binding(binding), body=only_this)
        elif found:
            self._apply(key, found[0], self._last_edit(key, found[1]), binding)

    def _last_edit(self, key: str, template: Json) -> Json:
        """The template as of its last edit, ignoring changes to its status alone."""
        if key not in self._last_edits or _content(self._last_edits[key]) != _content(template):
            self._last_edits[key] = template
        return self._last_edits[key]

    def _apply(self, key: str, kind: Kind, template: Json, binding: Json | None) -> None:
        """What others write to the size, placement or dispatching lasts until the template or policy changes."""
        applied = self._applied.get(key) if binding else None
        known = [policy for mirror in self._world.policies for policy in mirror.snapshot().values()]
        if _versions(template, policies.choose(known, kind, template, binding)) == applied:
            return
        # A policy made just before its workload may not have come through the watch yet.
        current = [policy for mirror in self._world.policies for policy in self._client.items(mirror.path)]
        policy = policies.choose(current, kind, template, binding)
        if _versions(template, policy) == applied:
            return
        # The watched copy may lack our own last write.
        binding = binding and self._client.get(path_of_binding(binding))
        wanted = _wanted(kind, template, binding, policy)
        if binding and wanted != binding:
            self._client.request("PUT", path_of_binding(binding), body=wanted)
        elif wanted and not binding:
            self._client.create(paths.bindings(template["metadata"]["namespace"]), wanted)
        self._applied[key] = _versions(template, policy)


def _versions(template: Json, policy: Json | None) -> tuple[object, ...]:
    claim = policy and (policy["metadata"]["uid"], policy["metadata"]["generation"])
    return template["metadata"]["resourceVersion"], claim


def _content(template: Json) -> Json:
    ignored = ("apiVersion", "kind", "status", "resourceVersion", "managedFields")
    return _without(template, *ignored) | {"metadata": _without(template["metadata"], *ignored)}


def _permanent_id(template_uid: str) -> str:
    """An id derived from the template's uid, which tells the detector's bindings from others after a restart."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, template_uid))


def _is_ours(binding: Json) -> bool:
    owners = binding["metadata"].get("ownerReferences") or []
    return any(labels_of(binding).get(PERMANENT_ID) == _permanent_id(owner["uid"]) for owner in owners)


def _wanted(kind: Kind, template: Json, binding: Json | None, policy: Json | None) -> Json | None:
    if policy is None:
        return binding and binding | {"metadata": _marked(binding, {}, {})}
    base = binding or _blank(kind, template)
    return base | {
        "metadata": _marked(base, policies.labels(policy), policies.annotations(policy)),
        "spec": _spec(base["spec"], kind, template, policy["spec"]),
    }


def _blank(kind: Kind, template: Json) -> Json:
    source = template["metadata"]
    owner = _reference(kind, template, "name", "uid") | {"controller": True, "blockOwnerDeletion": True}
    return {
        "apiVersion": "work.karmada.io/v1alpha2",
        "kind": "ResourceBinding",
        "metadata": {
            "namespace": source["namespace"],
            "name": kind.binding_of(source["name"]),
            "labels": {PERMANENT_ID: _permanent_id(source["uid"])},
            "ownerReferences": [owner],
        },
        "spec": {},
    }


def _marked(binding: Json, labels: dict[str, str], annotations: dict[str, str]) -> Json:
    """The binding's metadata, with its policy labels and annotations replaced by these."""
    metadata = _without(binding["metadata"], "labels", "annotations")
    for field, old, new in (
        ("labels", labels_of(binding), labels),
        ("annotations", annotations_of(binding), annotations),
    ):
        kept = {name: value for name, value in old.items() if not name.startswith(policies.MARK_PREFIXES)}
        if kept or new:
            metadata[field] = kept | new
    return metadata


def _spec(old: Json, kind: Kind, template: Json, policy: Json) -> Json:
    spec = _without(old, "replicas", "replicaRequirements", "suspension") | templates.size(kind, template)
    spec["resource"] = _reference(kind, template, "namespace", "name", "uid", "resourceVersion")
    spec["placement"] = policy.get("placement") or {}
    spec["conflictResolution"] = policy.get("conflictResolution", "Abort")
    spec["schedulerName"] = policy.get("schedulerName", "default-scheduler")
    kept = _without(old.get("suspension") or {}, "dispatching", "dispatchingOnClusters")
    if suspension := kept | _without(policy.get("suspension") or {}, "scheduling"):
        spec["suspension"] = suspension
    return spec


def _reference(kind: Kind, template: Json, *fields: str) -> Json:
    identity = {field: template["metadata"][field] for field in fields}
    return {"apiVersion": kind.api_version, "kind": kind.name, **identity}


def _without(raw: Json, *fields: str) -> Json:
    return {field: value for field, value in raw.items() if field not in fields}
