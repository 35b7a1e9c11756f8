"""A small Karmada in memory: an API server with watches, our gate, and controllers that act only when told."""

import json
import re
import uuid
from copy import deepcopy
from datetime import UTC, datetime

from queues.clock import Clock
from queues.core.objects import steering
from queues.core.objects.binding import APPLIED
from queues.karmada import paths, registration, suspending
from queues.karmada.client import ApiError, Client
from queues.sandbox.placement import is_divided, place
from tests import builders
from tests.worker.memory_gate import GATE, through_gate

PATH = re.compile(r"(/api/v1|/apis/[^/]+/[^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(/scale)?")
SERVED = {
    "apps/v1": {"Deployment": "deployments", "ReplicaSet": "replicasets", "DaemonSet": "daemonsets"},
    "batch/v1": {"Job": "jobs", "CronJob": "cronjobs"},
    "kubeflow.org/v1": {"PyTorchJob": "pytorchjobs"},
    "sparkoperator.k8s.io/v1beta2": {"SparkApplication": "sparkapplications"},
    paths.WORKS_API: {"Work": "works"},
    "example.io/v1": {"Widget": "widgets", "Gadget": "gadgets"},
    paths.POLICY_API: {"PropagationPolicy": "propagationpolicies"},
}
SCALABLE = ("deployments", "replicasets", "widgets")


class FakeClock(Clock):
    """Each reading is a microsecond later than the last, so that no two events share a time."""

    def __init__(self):
        self.seconds = Clock().now()

    def now(self):
        self.seconds += 1e-6
        return self.seconds

    monotonic = now


class MemoryApiServer(Client):
    def __init__(self, clock):
        self.clock, self.version = clock, 0
        # By (collection, namespace, name).
        self.objects = {}
        self.events = []
        # Collections whose watches deliver nothing for now.
        self.lagging = set()
        # The error that each collection's watches raise, and the oldest version that one can start from.
        self.broken, self.compacted = {}, 0
        # Called in place of each PATCH, with a function that applies it.
        self.on_patch = lambda apply: apply()
        # Whether we have the role karmada-queues-preempt.
        self.may_preempt = True

    def put(self, collection, raw):
        raw, key = deepcopy(raw), (collection, raw["metadata"].get("namespace", ""), raw["metadata"]["name"])
        if raw == (old := self.objects.get(key)):
            return raw
        created = datetime.fromtimestamp(self.clock.now(), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        uid = old["metadata"]["uid"] if old else str(uuid.uuid4())
        raw["metadata"] = {"uid": uid, "creationTimestamp": created, **raw["metadata"]}
        generation = old["metadata"]["generation"] + (old.get("spec") != raw.get("spec")) if old else 1
        raw["metadata"]["generation"] = generation
        self.objects[key] = self._announce("MODIFIED" if old else "ADDED", collection, raw)
        return deepcopy(raw)

    def remove(self, collection, namespace, name):
        self._announce("DELETED", collection, deepcopy(self.objects.pop((collection, namespace, name))))

    def backup(self):
        """Returns a function that restores it."""
        saved = deepcopy((self.objects, self.events, self.version))

        def restore():
            self.objects, self.events, self.version = saved

        return restore

    def all(self, collection):
        return [deepcopy(raw) for key, raw in self.objects.items() if key[0] == collection]

    def current_version(self, path, **_):
        return self.version

    def watch(self, path, version, **_):
        if error := self.broken.get(path):
            raise error
        if int(version) < self.compacted:
            raise ApiError(410, "too old")
        for collection, kind, raw in [] if path in self.lagging else self.events[int(version) :]:
            if collection == path:
                yield kind, raw
        if path not in self.lagging:
            yield "BOOKMARK", {"metadata": {"resourceVersion": str(self.version)}}

    def request(self, method, path, *, body=None, **_):
        if path == suspending.REVIEWS:
            return {"status": {"allowed": self.may_preempt}}
        if path.removeprefix("/apis/") in SERVED:
            return {"resources": _resources(SERVED[path.removeprefix("/apis/")])}
        if not (match := PATH.fullmatch(path)):
            raise ApiError(404, "not served")
        api, namespace, plural, name, scale = match.groups("")
        if not name:
            return {"metadata": {"resourceVersion": str(self.version)}, "items": self.all(f"{api}/{plural}")}
        key = (f"{api}/{plural}", namespace, name)
        if method == "PATCH":
            return self.on_patch(lambda: self._patch(key, body))
        if method == "DELETE":
            self._stored(key)
            return self.remove(*key)
        raw = self._stored(key)
        return {"metadata": raw["metadata"], "spec": {"replicas": raw["spec"]["replicas"]}} if scale else raw

    def admit(self, collection, new, old):
        return new

    def _patch(self, key, body):
        old = self._stored(key)
        if body["metadata"].get("resourceVersion") not in (None, old["metadata"]["resourceVersion"]):
            raise ApiError(409, "the object has been modified")
        return self.put(key[0], self.admit(key[0], merged(old, body), old))

    def _stored(self, key):
        if key not in self.objects:
            raise ApiError(404, "not found")
        return deepcopy(self.objects[key])

    def _announce(self, kind, collection, raw):
        self.version += 1
        raw["metadata"]["resourceVersion"] = str(self.version)
        self.events.append((collection, kind, raw))
        return raw


class MemoryKarmada(MemoryApiServer):
    """Workloads are known by their names alone, which must differ across namespaces."""

    def __init__(self, clock, namespaces=("team", "other"), members=("member1", "member2")):
        super().__init__(clock)
        self._workloads, self._retrying = {}, set()
        # The spec of each workload that its members have.
        self.dispatched = {}
        # With the gate down, only the rules that fail open are skipped.
        self.gate_is_up = True
        for name in namespaces:
            self.put(paths.NAMESPACES, {"metadata": {"name": name}})
        for name in members:
            self.put(paths.CLUSTERS, builders.cluster(name))
        self.put(paths.WEBHOOKS, registration.build(GATE, registration.Address("https://gate", b"")))

    def admit(self, collection, new, old):
        gated = collection == paths.BINDINGS and self.all(paths.WEBHOOKS)
        return through_gate(new, old, is_up=self.gate_is_up) if gated else new

    def submit(
        self,
        name,
        replicas=1,
        *,
        cpu=1,
        kind="Job",
        namespace="team",
        labels=None,
        spec=None,
        sized=True,
        **binding,
    ):
        """`spec` is merged into the workload's. Without `sized`, Karmada cannot count the kind."""
        api_version = next(each for each, kinds in SERVED.items() if kind in kinds)
        collection = f"/apis/{api_version}/{SERVED[api_version][kind]}"
        spec = merged({_count_field(kind): replicas, "template": pod_template(cpu)}, spec or {})
        meta = {"name": name, "namespace": namespace, "labels": labels or {}}
        made = self.put(collection, {"apiVersion": api_version, "kind": kind, "metadata": meta, "spec": spec})
        raw = builders.new_binding(name, namespace=namespace, kind=kind, api_version=api_version, replicas=0)
        raw = merged(raw, {"spec": _detected(made, sized)})
        raw["spec"] |= binding
        self._workloads[name] = (collection, namespace, name), raw["metadata"]["name"], sized
        self.put(paths.BINDINGS, self.admit(paths.BINDINGS, raw, None))

    def workload(self, name):
        return self._stored(self._workloads[name][0])

    def binding(self, name):
        (_, namespace, _), binding, _ = self._workloads[name]
        return self._stored((paths.BINDINGS, namespace, binding))

    def names(self):
        return list(self._workloads)

    def edit_binding(self, name, change):
        old = self.binding(name)
        self.put(paths.BINDINGS, self.admit(paths.BINDINGS, merged(old, change), old))

    def edit(self, name, change):
        self.put(self._workloads[name][0][0], merged(self.workload(name), change))
        self.detect()

    def scale(self, name, replicas):
        self.edit(name, {"spec": {_count_field(self.workload(name)["kind"]): replicas}})

    def report(self, name, **status):
        """Each of its members reports this status."""
        reports = [{"clusterName": each, "status": status} for each in self.placed(name)]
        self.edit_binding(name, {"status": {"aggregatedStatus": reports}})

    def finish(self, name):
        self.report(name, **builders.COMPLETE)

    def discard(self, name):
        key, binding, _ = self._workloads.pop(name)
        self.remove(*key)
        self.remove(paths.BINDINGS, key[1], binding)

    def is_suspended(self, name):
        return (self.binding(name)["spec"].get("suspension") or {}).get("scheduling", False)

    def placed(self, name):
        return {
            each["name"]: each.get("replicas", 0) for each in self.binding(name)["spec"].get("clusters", ())
        }

    def has_finished(self, name):
        reports = self.binding(name).get("status", {}).get("aggregatedStatus", ())
        return any(each.get("status") == builders.COMPLETE for each in reports)

    def pods(self, name):
        paused = self.dispatched.get(name, {}).get("suspend")
        return 0 if paused or self.has_finished(name) else sum(self.placed(name).values())

    def cpus(self, name):
        """What its pods request, by the version of it that the members have."""
        return self.pods(name) and self.pods(name) * int(_requests(self.dispatched[name])["cpu"])

    def detect(self):
        """Karmada's detector updates the binding only when the workload has changed."""
        for name, (_, _, sized) in self._workloads.items():
            spec = _detected(self.workload(name), sized)
            if (
                spec["resource"]["resourceVersion"]
                != self.binding(name)["spec"]["resource"]["resourceVersion"]
            ):
                reset = {"dispatching": None, "dispatchingOnClusters": None}
                self.edit_binding(name, {"spec": {**spec, **self._unsteered(name), "suspension": reset}})

    def _unsteered(self, name):
        """The detector also writes the policy's placement again."""
        own, added = steering.split(self.binding(name)["spec"].get("placement") or {})
        return {"placement": steering.merge_patch(own, steering.UNSTEERED)} if any(added) else {}

    def _announce(self, kind, collection, raw):
        """Karmada's binding controller sends the members the workload as it is when its binding changes."""
        if collection == paths.BINDINGS and (name := raw["spec"]["resource"]["name"]) in self._workloads:
            workload = self.workload(name)
            is_current = workload["metadata"]["resourceVersion"] == raw["spec"]["resource"]["resourceVersion"]
            if is_current and not (raw["spec"].get("suspension") or {}).get("dispatching"):
                self.dispatched[name] = workload["spec"]
        return super()._announce(kind, collection, raw)

    def schedule(self):
        """Karmada's scheduler. It retries a lack of room even while the binding is suspended.

        Unlike the real one, it leaves a finished job alone when its cluster goes.
        """
        for name in self._workloads:
            raw = self.binding(name)
            if self.is_suspended(name) and raw["metadata"]["uid"] not in self._retrying:
                continue
            if self.has_finished(name):
                continue
            if self._is_content(raw):
                self._retrying.discard(raw["metadata"]["uid"])
                observed = {"schedulerObservedGeneration": raw["metadata"]["generation"]}
                self.edit_binding(name, {"status": observed})
                continue
            outcome = place(raw, self.all(paths.CLUSTERS))
            if outcome.reason == "Unschedulable":
                self._retrying.add(raw["metadata"]["uid"])
            else:
                self._retrying.discard(raw["metadata"]["uid"])
                applied = {"annotations": {APPLIED: json.dumps(raw["spec"]["placement"])}}
                self.edit_binding(name, {"metadata": applied, "spec": {"clusters": outcome.clusters or None}})
            status = {
                "conditions": [
                    {"type": "Scheduled", "status": str(outcome.succeeded), "reason": outcome.reason}
                ]
            }
            if outcome.succeeded:
                status["schedulerObservedGeneration"] = self.binding(name)["metadata"]["generation"]
            self.edit_binding(name, {"status": status})

    def _is_content(self, raw):
        """It leaves a Divided workload alone if the counts add up, and placement and clusters are as they were."""
        spec, members = raw["spec"], {each["metadata"]["name"] for each in self.all(paths.CLUSTERS)}
        targets = spec.get("clusters", ())
        return (
            is_divided(spec)
            and (spec.get("replicas") or "replicaRequirements" in spec)
            and json.loads(raw["metadata"].get("annotations", {}).get(APPLIED, "null")) == spec["placement"]
            and sum(each.get("replicas", 0) for each in targets) == spec.get("replicas", 0)
            and all(each["name"] in members for each in targets)
        )


def pod_template(cpu, **pod):
    container = {"name": "main", "resources": {"requests": {"cpu": str(cpu)} if cpu else {}}}
    return {"spec": {"containers": [container], **pod}}


def _requests(spec):
    return spec["template"]["spec"]["containers"][0]["resources"]["requests"]


def _count_field(kind):
    return "parallelism" if kind == "Job" else "replicas"


def _detected(workload, sized):
    """What the detector writes into a binding's spec. Like Karmada, it overlooks sidecars."""
    meta, spec = workload["metadata"], workload["spec"]
    found = {"resource": {"uid": meta["uid"], "resourceVersion": meta["resourceVersion"]}}
    if sized:
        found["replicas"] = spec[_count_field(workload["kind"])] or None
        found["replicaRequirements"] = {"resourceRequest": _requests(spec)} if _requests(spec) else None
    return found


def merged(old, patch):
    """A JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    kept = {key: value for key, value in old.items() if key not in patch}
    return kept | {key: merged(old.get(key), value) for key, value in patch.items() if value is not None}


def _resources(kinds):
    listed = [{"name": plural, "kind": kind, "namespaced": True} for kind, plural in kinds.items()]
    return listed + [each | {"name": f"{each['name']}/scale"} for each in listed if each["name"] in SCALABLE]
