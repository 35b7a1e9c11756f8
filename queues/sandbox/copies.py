"""One member's copy of a workload, and the status that Karmada would reflect from it."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from queues.karmada.client import Json
from queues.sandbox import statuses
from queues.sandbox.objects import annotations_of, condition, now
from queues.sandbox.templates import CRON_JOB, DAEMON_SET, DEPLOYMENT, JOB, PYTORCH_JOB, STATEFUL_SET, Kind

# An annotation for a workload whose pods never become ready.
NEVER_READY = "sandbox.karmada-queues/never-ready"


@dataclass(slots=True)
class Copy:
    """Its pods start at once. A job's pods run in waves, each of which lasts the job's run time."""

    kind: Kind
    template: Json
    replicas: int
    completions: int | None
    generation: int = 1
    refusal: str = ""
    succeeded: int = 0
    start_time: str = ""
    wave_began: float = field(default_factory=time.monotonic)
    # When each of a Job's pods was stopped, for those that are still terminating.
    stopped_at: list[float] = field(default_factory=list)
    suspension: Json = field(
        default_factory=lambda: condition("Suspended", True, "JobSuspended", "Job suspended")
    )

    def update(self, template: Json, replicas: int, completions: int | None) -> None:
        if completions != self.completions:
            self.refusal = f"spec.completions: Invalid value: {completions}: field is immutable"
            return
        before = self._active()
        if not self._ready():
            self.wave_began = time.monotonic()
        self.generation += (template.get("spec"), replicas) != (self.template.get("spec"), self.replicas)
        self.template, self.replicas, self.refusal = template, replicas, ""
        if self.kind == JOB:
            self.stopped_at += [time.monotonic()] * (before - self._active())

    def run(self, runtime: float) -> float | None:
        """End a job's wave if it is due. Returns the seconds until the next one ends, or None if no pod runs."""
        if self._ready() and time.monotonic() - self.wave_began >= runtime:
            self.succeeded += self._active()
            self.wave_began = time.monotonic()
        return self.wave_began + runtime - time.monotonic() if self._ready() else None

    def reap(self, grace: float) -> float | None:
        """Drop the pods that have terminated. Returns the seconds until the next one has, or None if none is left."""
        present = time.monotonic()
        self.stopped_at = [each for each in self.stopped_at if present - each < grace]
        return self.stopped_at[0] + grace - present if self.stopped_at else None

    def report(self, nodes: int, unreflected: Collection[str]) -> Json:
        """Its entry in the binding's `aggregatedStatus`, less the cluster's name and a Job's `unreflected` fields."""
        if self.refusal and not self._is_done():
            return {"appliedMessage": f"Failed to apply all manifests: {self.refusal}", "health": "Unknown"}
        ready = NEVER_READY not in annotations_of(self.template)
        entry: Json = {"applied": True, "health": "Healthy"}
        if self.kind == JOB:
            pods = {"ready": self._ready(), "terminating": len(self.stopped_at)}
            entry["status"] = self._job_status() | {
                name: pods[name] for name in pods if name not in unreflected
            }
        elif self.kind == PYTORCH_JOB:
            entry["status"] = self._job_status()
        elif self.kind in (DEPLOYMENT, STATEFUL_SET, DAEMON_SET):
            entry["status"] = self._service_status(nodes, ready=ready)
            entry["health"] = "Healthy" if ready else "Unhealthy"
        elif self.kind == CRON_JOB:
            entry["status"] = {}  # Its schedule is not run.
        return entry

    def _is_suspended(self) -> bool:
        spec = self.template.get("spec") or {}
        return bool((spec.get("runPolicy") or spec).get("suspend"))

    def _is_done(self) -> bool:
        return self.succeeded >= (self.completions or 1)

    def _active(self) -> int:
        if self._is_suspended() or self._is_done():
            return 0
        pods = sum(self._roles().values()) if self.kind == PYTORCH_JOB else self.replicas
        return pods if self.completions is None else min(pods, self.completions - self.succeeded)

    def _ready(self) -> int:
        return 0 if NEVER_READY in annotations_of(self.template) else self._active()

    def _roles(self) -> dict[str, int]:
        roles = (self.template.get("spec") or {}).get("pytorchReplicaSpecs") or {}
        return {name: role.get("replicas", 1) for name, role in roles.items()}

    def _job_status(self) -> Json:
        if not self._is_suspended():
            self.start_time = self.start_time or now()
        if self._is_done():
            ended = statuses.ended("Complete" if self.kind == JOB else "Succeeded", self.succeeded)
            return ended | {"startTime": self.start_time or now()}
        status: Json = {"startTime": self.start_time, "succeeded": self.succeeded}
        if self._is_suspended():
            status["conditions"] = [self.suspension]
        elif self.kind == JOB:
            status["active"] = self._active()
        else:
            status["replicaStatuses"] = {name: {"active": pods} for name, pods in self._roles().items()}
        return _without_zeros(status)

    def _service_status(self, nodes: int, *, ready: bool) -> Json:
        status = dict.fromkeys(("generation", "observedGeneration"), self.generation)
        status["resourceTemplateGeneration"] = self.template["metadata"].get("generation", 0)
        if self.kind == DAEMON_SET:
            scheduled = dict.fromkeys(("desiredNumberScheduled", "currentNumberScheduled"), nodes)
            return status | scheduled | {"numberReady": nodes if ready else 0}
        readiness = ("readyReplicas", "availableReplicas") if ready else ("unavailableReplicas",)
        counts = dict.fromkeys(("replicas", "updatedReplicas", *readiness), self.replicas)
        return _without_zeros(status | counts)


def _without_zeros(status: Json) -> Json:
    return {name: value for name, value in status.items() if value}
