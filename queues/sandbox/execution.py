"""Imitates the member clusters: reports placed workloads as applied, and ends Jobs after their run time."""

import logging
import re
import time
from collections.abc import Collection

from queues.karmada import paths
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.reflector import key_of_object
from queues.sandbox import objects, statuses
from queues.sandbox.templates import JOB
from queues.sandbox.workqueue import WorkQueue
from queues.sandbox.world import World

log = logging.getLogger(__name__)

RUNTIME = "sandbox.karmada-queues/runtime"
PLACEMENT_SECONDS = 10


class Execution:
    def __init__(self, client: Client, world: World, default_runtime: float | None) -> None:
        self._client, self._world, self._default_runtime = client, world, default_runtime
        # When each binding was placed on each cluster, as {binding key: {(binding uid, cluster): time}}.
        self._placed_at: dict[str, dict[tuple[str, str], float]] = {}
        self.work = WorkQueue("members", self._reconcile)
        world.on_binding(self.work.add)
        world.on_template(self.work.add)
        world.on_cluster(self.work.add)

    def finish(self, namespace: str, name: str, clusters: Collection[str] | None, condition: str) -> None:
        deadline = time.monotonic() + PLACEMENT_SECONDS
        while time.monotonic() < deadline:
            binding = self._client.get(paths.binding(namespace, name))
            targets = _targets(binding)
            if targets and set(clusters or ()) <= set(targets):
                entries = self._entries(binding)
                for cluster in targets if clusters is None else clusters:
                    ended = statuses.ended(condition, targets[cluster], self._age(binding, cluster))
                    entries[cluster] = entries.get(cluster, _applied(binding, cluster)) | {"status": ended}
                try:
                    self._report(binding, entries)
                    return
                except ApiError as error:
                    if error.status != 409:
                        raise
            time.sleep(0.02)
        raise TimeoutError(f"{namespace}/{name} is not placed on {', '.join(clusters or ['any cluster'])}")

    def _reconcile(self, key: str) -> None:
        binding = self._world.binding(key)
        if binding is None:
            self._placed_at.pop(key, None)
            return
        if (binding["spec"].get("suspension") or {}).get("dispatching"):
            return
        entries = self._entries(binding)
        found = self._world.template(key)
        if found and found[1]["metadata"]["uid"] != binding["spec"]["resource"].get("uid"):
            found = None
        if _is_job(binding):
            self._run_job(key, binding, entries, self._runtime(found[1] if found else None))
        self._report(binding, entries)
        if found and (status := statuses.of_template(*found, _targets(binding), entries)):
            kind, template = found
            path = kind.path(template["metadata"]["namespace"], template["metadata"]["name"])
            objects.patch_unchanged(self._client, f"{path}/status", template, {"status": status})

    def _entries(self, binding: Json) -> dict[str, Json]:
        """The entries that `aggregatedStatus` should have, by cluster. Existing entries are kept as they are."""
        old = {each["clusterName"]: each for each in binding.get("status", {}).get("aggregatedStatus") or []}
        return {
            cluster: old.get(cluster) or _applied(binding, cluster)
            for cluster in _targets(binding)
            if self._world.has_cluster(cluster) or old.get(cluster, {}).get("status")
        }

    def _run_job(self, key: str, binding: Json, entries: dict[str, Json], runtime: float | None) -> None:
        now, uid, known = time.monotonic(), binding["metadata"]["uid"], self._placed_at.get(key, {})
        self._placed_at[key] = {(uid, cluster): known.get((uid, cluster), now) for cluster in entries}
        for cluster, entry in entries.items():
            if runtime is None or entry.get("status"):
                continue
            if (age := self._age(binding, cluster)) < runtime:
                self.work.add(key, runtime - age)
            else:
                entries[cluster] = entry | {
                    "status": statuses.ended("Complete", _targets(binding)[cluster], age)
                }

    def _age(self, binding: Json, cluster: str) -> float:
        now = time.monotonic()
        placed_at = self._placed_at.get(key_of_object(binding), {})
        return now - placed_at.get((binding["metadata"]["uid"], cluster), now)

    def _runtime(self, job: Json | None) -> float | None:
        if job is None or (text := objects.annotations_of(job).get(RUNTIME)) is None:
            return self._default_runtime
        if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
            return float(text)
        log.warning("Job %s: %s must be a number of seconds, not %r.", key_of_object(job), RUNTIME, text)
        return self._default_runtime

    def _report(self, binding: Json, entries: dict[str, Json]) -> None:
        status = binding.get("status") or {}
        listed = [entries[cluster] for cluster in sorted(entries)]
        if not listed and not status.get("aggregatedStatus"):
            return
        if entries and len(entries) == len(_targets(binding)):
            applied = objects.condition("FullyApplied", True, "FullyAppliedSuccess", "Every member has it.")
        else:
            applied = objects.condition("FullyApplied", False, "FullyAppliedFailed", "Not on every member.")
        wanted = {"aggregatedStatus": listed or None, "conditions": objects.conditions_with(status, applied)}
        if any(status.get(field) != value for field, value in wanted.items()):
            path = f"{objects.path_of_binding(binding)}/status"
            objects.patch_unchanged(self._client, path, binding, {"status": wanted})


def _targets(binding: Json) -> dict[str, int]:
    return {target["name"]: target.get("replicas", 0) for target in binding["spec"].get("clusters") or []}


def _is_job(binding: Json) -> bool:
    resource = binding["spec"].get("resource") or {}
    return (resource.get("apiVersion"), resource.get("kind")) == (JOB.api_version, JOB.name)


def _applied(binding: Json, cluster: str) -> Json:
    entry: Json = {"clusterName": cluster, "applied": True, "health": "Healthy"}
    return entry | {"status": {}} if _is_job(binding) else entry
