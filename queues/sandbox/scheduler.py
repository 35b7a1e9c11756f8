"""Plays Karmada's scheduler: writes `spec.clusters` and the Scheduled condition."""

import orjson

from queues.karmada import paths
from queues.karmada.client import Client, Json
from queues.sandbox import objects
from queues.sandbox.placement import APPLIED_PLACEMENT, Outcome, is_settled, place
from queues.sandbox.workqueue import WorkQueue
from queues.sandbox.world import World

OWNER_LABELS = (
    "propagationpolicy.karmada.io/permanent-id",
    "clusterpropagationpolicy.karmada.io/permanent-id",
    "binding.karmada.io/managed-by",
)


class Scheduler:
    def __init__(self, client: Client, world: World) -> None:
        self._client, self._world = client, world
        # Karmada retries a lack of room without looking at the suspension again. Keys, with the binding's uid.
        self._retrying: dict[str, str] = {}
        # Keys whose clusters are written and whose condition is not yet. They only look settled.
        self._half_written: set[str] = set()
        self.work = WorkQueue("scheduler", self._reconcile)
        world.on_binding(self.work.add)
        world.on_cluster(self.work.add)

    def _reconcile(self, key: str) -> None:
        binding = self._world.binding(key)
        if binding is None or not _is_schedulable(binding):
            self._retrying.pop(key, None)
            return
        uid = binding["metadata"]["uid"]
        if (binding["spec"].get("suspension") or {}).get("scheduling") and self._retrying.get(key) != uid:
            return
        clusters = self._world.clusters.snapshot().values()
        if key not in self._half_written and is_settled(binding, clusters):
            self._observe(binding)
            self._retrying.pop(key, None)
            return
        outcome = place(binding, clusters)
        if _spec_change(binding, outcome) or _status_change(binding, outcome):
            # A member that joined just before the release may not have come through the watch yet.
            outcome = place(binding, self._client.items(paths.CLUSTERS))
            self._write(key, binding, outcome)
        self._half_written.discard(key)
        if outcome.reason != "Unschedulable":
            self._retrying.pop(key, None)
        else:
            self._retrying[key] = uid

    def _observe(self, binding: Json) -> None:
        """Only the generation catches up, so a `Scheduled=False` from an earlier attempt stays."""
        generation = binding["metadata"]["generation"]
        if (binding.get("status") or {}).get("schedulerObservedGeneration") != generation:
            change = {"status": {"schedulerObservedGeneration": generation}}
            objects.patch_unchanged(
                self._client, f"{objects.path_of_binding(binding)}/status", binding, change
            )

    def _write(self, key: str, binding: Json, outcome: Outcome) -> None:
        path = objects.path_of_binding(binding)
        if change := _spec_change(binding, outcome):
            binding = objects.patch_unchanged(self._client, path, binding, change)
            self._half_written.add(key)
        if change := _status_change(binding, outcome):
            objects.patch_unchanged(self._client, f"{path}/status", binding, change)


def _is_schedulable(binding: Json) -> bool:
    spec = binding.get("spec") or {}
    return (
        any(objects.labels_of(binding).get(label) for label in OWNER_LABELS)
        and spec.get("placement") is not None
        and spec.get("schedulerName") in (None, "", "default-scheduler")
        and "deletionTimestamp" not in binding["metadata"]
    )


def _spec_change(binding: Json, outcome: Outcome) -> Json | None:
    if outcome.reason == "Unschedulable":
        return None
    applied = orjson.dumps(binding["spec"]["placement"]).decode()
    before = binding["spec"].get("clusters") or [], objects.annotations_of(binding).get(APPLIED_PLACEMENT)
    if before == (outcome.clusters, applied):
        return None
    return {
        "metadata": {"annotations": {APPLIED_PLACEMENT: applied}},
        "spec": {"clusters": outcome.clusters or None},
    }


def _status_change(binding: Json, outcome: Outcome) -> Json | None:
    status = binding.get("status") or {}
    scheduled = objects.condition("Scheduled", outcome.succeeded, outcome.reason, outcome.message)
    wanted: Json = {"conditions": objects.conditions_with(status, scheduled)}
    if outcome.succeeded:
        wanted["schedulerObservedGeneration"] = binding["metadata"]["generation"]
    if all(status.get(field) == value for field, value in wanted.items()):
        return None
    return {"status": wanted | ({"lastScheduledTime": objects.now()} if outcome.succeeded else {})}
