"""A small Karmada in memory: an API server with watches, our gate, and controllers that act only when told."""

import re
import uuid
from copy import deepcopy
from datetime import UTC, datetime

from queues.clock import Clock
from queues.core.admission.context import GateSetup
from queues.gate.review import hold_growth
from queues.karmada import paths, registration
from queues.karmada.client import ApiError, Client
from queues.sandbox.placement import place
from tests import builders

PATH = re.compile(r"(/api/v1|/apis/[^/]+/[^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(/scale)?")
SERVED = {
    "apps/v1": {"Deployment": "deployments", "ReplicaSet": "replicasets"},
    "batch/v1": {"Job": "jobs"},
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
        # Called in place of each PATCH, with a function that applies it.
        self.on_patch = lambda apply: apply()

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

    def all(self, collection):
        return [deepcopy(raw) for key, raw in self.objects.items() if key[0] == collection]

    def watch(self, path, version, **_):
        for collection, kind, raw in [] if path in self.lagging else self.events[int(version) :]:
            if collection == path:
                yield kind, raw
        if path not in self.lagging:
            yield "BOOKMARK", {"metadata": {"resourceVersion": str(self.version)}}

    def request(self, method, path, *, body=None, **_):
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
        for name in namespaces:
            self.put(paths.NAMESPACES, {"metadata": {"name": name}})
        for name in members:
            self.put(paths.CLUSTERS, builders.cluster(name))
        self.put(paths.WEBHOOKS, registration.build(GateSetup(), registration.Address("https://gate", b"")))

    def admit(self, collection, new, old):
        gated = collection == paths.BINDINGS and self.all(paths.WEBHOOKS)
        if gated and hold_growth(new["spec"], old and old["spec"]):
            return merged(new, {"spec": {"suspension": {"scheduling": True}}})
        return new

    def submit(
        self, name, replicas=1, *, cpu=1, kind="Job", namespace="team", labels=None, sized=True, **spec
    ):
        """Without `sized`, Karmada has no interpreter for the kind, so the binding gets no count."""
        api_version = next(each for each, kinds in SERVED.items() if kind in kinds)
        collection = f"/apis/{api_version}/{SERVED[api_version][kind]}"
        meta = {"name": name, "namespace": namespace, "labels": labels or {}}
        made = self.put(collection, {"metadata": meta, "spec": {"replicas": replicas}})["metadata"]
        size = {"replicas": replicas, "requests": cpu and {"cpu": str(cpu)}} if sized else {"replicas": 0}
        raw = builders.new_binding(
            name, namespace=namespace, kind=kind, api_version=api_version, **size, **spec
        )
        raw["spec"]["resource"] |= {"uid": made["uid"], "resourceVersion": made["resourceVersion"]}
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
        self.edit(name, {"spec": {"replicas": replicas}})

    def finish(self, name):
        reports = [{"clusterName": each, "status": builders.COMPLETE} for each in self.placed(name)]
        self.edit_binding(name, {"status": {"aggregatedStatus": reports}})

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

    def pods(self, name):
        reports = self.binding(name).get("status", {}).get("aggregatedStatus", ())
        ended = {each["clusterName"] for each in reports}
        return sum(count for cluster, count in self.placed(name).items() if cluster not in ended)

    def detect(self):
        """Karmada's detector copies the count to the binding, but only when the workload has changed."""
        for name, (_, _, sized) in self._workloads.items():
            workload = self.workload(name)
            version = workload["metadata"]["resourceVersion"]
            if version != self.binding(name)["spec"]["resource"]["resourceVersion"]:
                count = {"replicas": workload["spec"]["replicas"] or None} if sized else {}
                self.edit_binding(name, {"spec": {"resource": {"resourceVersion": version}, **count}})

    def schedule(self):
        """Karmada's scheduler. It retries a lack of room even while the binding is suspended.

        Unlike the real one, it leaves a finished job alone when its cluster goes.
        """
        for name in self._workloads:
            raw = self.binding(name)
            if self.is_suspended(name) and raw["metadata"]["uid"] not in self._retrying:
                continue
            if raw.get("status", {}).get("aggregatedStatus"):
                continue
            outcome = place(raw, self.all(paths.CLUSTERS))
            retry = self._retrying.add if outcome.reason == "Unschedulable" else self._retrying.discard
            retry(raw["metadata"]["uid"])
            self.edit_binding(name, {"spec": {"clusters": outcome.clusters or None}})
            status = {
                "conditions": [
                    {"type": "Scheduled", "status": str(outcome.succeeded), "reason": outcome.reason}
                ]
            }
            if outcome.succeeded:
                status["schedulerObservedGeneration"] = self.binding(name)["metadata"]["generation"]
            self.edit_binding(name, {"status": status})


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
