"""Imitates the member clusters: gives each its copy of a placed workload, and reports the copies' statuses."""

import logging
import re
import time
from collections.abc import Collection

from queues.karmada import job_readiness, paths
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.reflector import key_of_object
from queues.sandbox import objects, placement, statuses
from queues.sandbox.copies import Copy
from queues.sandbox.detector import Detector
from queues.sandbox.templates import JOB, PYTORCH_JOB, Kind
from queues.sandbox.workqueue import WorkQueue
from queues.sandbox.world import World

log = logging.getLogger(__name__)

RUNTIME = "sandbox.karmada-queues/runtime"
TERMINATION = "sandbox.karmada-queues/termination"
PLACEMENT_SECONDS = 10


class Execution:
    def __init__(
        self, client: Client, world: World, detector: Detector, default_runtime: float | None
    ) -> None:
        self._client, self._world, self._detector = client, world, detector
        self._default_runtime = default_runtime
        # As {binding key: {(binding uid, cluster): copy}}.
        self._copies: dict[str, dict[tuple[str, str], Copy]] = {}
        self.work = WorkQueue("members", self._reconcile)
        world.on_binding(self.work.add)
        world.on_template(self.work.add)
        world.on_cluster(self.work.add)
        world.on_customization(self.work.add)

    def finish(self, namespace: str, name: str, clusters: Collection[str] | None, condition: str) -> None:
        deadline = time.monotonic() + PLACEMENT_SECONDS
        while time.monotonic() < deadline:
            binding = self._client.get(paths.binding(namespace, name))
            targets = _targets(binding)
            if targets and set(clusters or ()) <= set(targets):
                entries = _entries(binding)
                for cluster in targets if clusters is None else clusters:
                    ended = statuses.ended(condition, targets[cluster])
                    entries[cluster] = {
                        "clusterName": cluster,
                        "applied": True,
                        "health": "Healthy",
                        "status": ended,
                    }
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
            self._copies.pop(key, None)
            return
        found = self._world.template(key)
        if found and found[1]["metadata"]["uid"] != binding["spec"].get("resource", {}).get("uid"):
            found = None
        template = found[1] if found else {"metadata": {}}
        entries = _entries(binding)
        reflection = job_readiness.scripted(self._world.customizations.snapshot().values())
        unreflected = job_readiness.left_out(reflection.script if reflection else "")
        for cluster, copy in self._dispatch(key, binding, template).items():
            status = entries.get(cluster, {}).get("status") or {}
            if statuses.has_ended(status):
                continue
            if copy.kind in (JOB, PYTORCH_JOB):
                copy.succeeded = max(copy.succeeded, status.get("succeeded", 0))
                runtime = _seconds(template, RUNTIME, self._default_runtime)
                if runtime is not None and (left := copy.run(runtime)) is not None:
                    self.work.add(key, left)
                if (left := copy.reap(_seconds(template, TERMINATION, None) or 0)) is not None:
                    self.work.add(key, left)
            nodes = (self._world.cluster(cluster) or {}).get("status", {}).get("nodeSummary", {})
            entries[cluster] = {"clusterName": cluster} | copy.report(nodes.get("totalNum", 0), unreflected)
        entries = {
            cluster: entry
            for cluster, entry in entries.items()
            if self._world.cluster(cluster) or statuses.has_ended(entry.get("status") or {})
        }
        self._report(binding, entries)
        if found and (status := statuses.of_template(*found, _targets(binding), entries)):
            kind, template = found
            path = kind.path(template["metadata"]["namespace"], template["metadata"]["name"])
            objects.patch_unchanged(self._client, f"{path}/status", template, {"status": status})

    def _dispatch(self, key: str, binding: Json, template: Json) -> dict[str, Copy]:
        """Bring each member's copy up to date, except where dispatching is suspended."""
        spec, uid, known = binding["spec"], binding["metadata"]["uid"], self._copies.get(key, {})
        resource, suspension = spec.get("resource") or {}, spec.get("suspension") or {}
        paused = (suspension.get("dispatchingOnClusters") or {}).get("clusterNames") or []
        edit = self._detector.template_of(key, binding) if "spec" in template else None
        copies = {}
        for cluster, replicas in _targets(binding).items():
            copy = known.get((uid, cluster))
            if not (suspension.get("dispatching") or cluster in paused):
                given = edit or (copy.template if copy else template)
                completions = _completions(binding, given, cluster)
                kind = Kind(resource.get("apiVersion", ""), resource.get("kind", ""))
                copy = copy or Copy(kind, given, replicas, completions)
                copy.update(given, replicas, completions)
            if copy and self._world.cluster(cluster):
                copies[cluster] = copy
        self._copies[key] = {(uid, cluster): copy for cluster, copy in copies.items()}
        return copies

    def _report(self, binding: Json, entries: dict[str, Json]) -> None:
        status = binding.get("status") or {}
        listed = [entries[cluster] for cluster in sorted(entries)]
        if not listed and not status.get("aggregatedStatus"):
            return
        if entries and sum(bool(entry.get("applied")) for entry in listed) == len(_targets(binding)):
            applied = objects.condition("FullyApplied", True, "FullyAppliedSuccess", "Every member has it.")
        else:
            applied = objects.condition("FullyApplied", False, "FullyAppliedFailed", "Not on every member.")
        wanted = {"aggregatedStatus": listed or None, "conditions": objects.conditions_with(status, applied)}
        if any(status.get(field) != value for field, value in wanted.items()):
            path = f"{objects.path_of_binding(binding)}/status"
            objects.patch_unchanged(self._client, path, binding, {"status": wanted})


def _seconds(job: Json, annotation: str, default: float | None) -> float | None:
    if (text := objects.annotations_of(job).get(annotation)) is None:
        return default
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    log.warning("Job %s: %s must be a number of seconds, not %r.", key_of_object(job), annotation, text)
    return default


def _targets(binding: Json) -> dict[str, int]:
    return {target["name"]: target.get("replicas", 0) for target in binding["spec"].get("clusters") or []}


def _entries(binding: Json) -> dict[str, Json]:
    """What `aggregatedStatus` says of the clusters that the binding is still placed on."""
    listed, targets = binding.get("status", {}).get("aggregatedStatus") or [], _targets(binding)
    return {each["clusterName"]: each for each in listed if each["clusterName"] in targets}


def _completions(binding: Json, template: Json, cluster: str) -> int | None:
    """Karmada shares out a Divided Job's completions by replicas. With no replicas anywhere, each gets them all."""
    completions: int | None = (template.get("spec") or {}).get("completions")
    targets = _targets(binding)
    if completions and placement.is_divided(binding["spec"]) and any(targets.values()):
        return placement.spread(completions, targets)[cluster]
    return completions
