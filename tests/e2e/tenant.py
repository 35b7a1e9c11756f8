"""A namespace in the sandbox, used as a tenant with kubectl would use it."""

import threading

from queues.core.objects.binding import is_suspended
from queues.karmada import paths
from queues.karmada.reflector import Changed, Reflector
from queues.sandbox import manifests
from tests import builders
from tests.e2e.stack import eventually

CPU = {"cpu": "1"}
COLLECTIONS = {
    "job": ("batch/v1", "jobs"),
    "deployment": ("apps/v1", "deployments"),
    "statefulset": ("apps/v1", "statefulsets"),
    "daemonset": ("apps/v1", "daemonsets"),
    "cronjob": ("batch/v1", "cronjobs"),
    "pytorchjob": ("kubeflow.org/v1", "pytorchjobs"),
    "configmap": ("v1", "configmaps"),
    "propagationpolicy": (paths.POLICY_API, "propagationpolicies"),
}


class Tenant:
    """Methods that create something return the name of its binding, once that exists."""

    def __init__(self, client, standin, stack, name, labels=None):
        self.client, self.standin, self.stack, self.name = client, standin, stack, name
        client.create(paths.NAMESPACES, {"metadata": {"name": name, "labels": labels or {}}})

    def clear(self):
        for kind in COLLECTIONS:
            self.client.delete(self.collection(kind))
        eventually(lambda: self.client.delete(paths.bindings(self.name)) and not self.bindings())
        self.client.delete(f"{paths.NAMESPACES}/{self.name}")

    def collection(self, kind):
        return paths.collection(*COLLECTIONS[kind], self.name)

    def path_of(self, binding):
        """Of the object behind a binding."""
        name, _, kind = binding.rpartition("-")
        return f"{self.collection(kind)}/{name}"

    def label(self, **labels):
        self.client.patch(f"{paths.NAMESPACES}/{self.name}", {"metadata": {"labels": labels}})

    def apply(self, manifest, *, wait=True):
        kind = manifest["kind"].lower()
        self.client.create(self.collection(kind), manifest)
        binding = f"{manifest['metadata']['name']}-{kind}"
        if wait:
            eventually(lambda: binding in self.bindings())
        return binding

    def job(self, name, pods=1, requests=CPU, *, queue=None, labels=None, annotations=None):
        labels = {**(labels or {}), **({"karmada-queues/queue": queue} if queue else {})}
        return self.apply(manifests.job(name, pods, requests, labels=labels, annotations=annotations))

    def deployment(self, name, replicas, requests=CPU, *, queue=None):
        labels = {"karmada-queues/queue": queue} if queue else {}
        return self.apply(manifests.deployment(name, replicas, requests, labels=labels))

    def policy(self, name, *, placement=builders.DIVIDED, annotations=None, **spec):
        """One that takes the namespace's Jobs, Deployments and ConfigMaps."""
        kinds = ("Job", "Deployment", "ConfigMap")
        selectors = [{"apiVersion": builders.API_VERSIONS[kind], "kind": kind} for kind in kinds]
        policy = {
            "apiVersion": paths.POLICY_API,
            "kind": "PropagationPolicy",
            "metadata": {"name": name, "annotations": annotations or {}},
            "spec": {"resourceSelectors": selectors, "placement": placement, **spec},
        }
        self.client.create(self.collection("propagationpolicy"), policy)

    def bare_binding(self, name, **given):
        """A binding with no object behind it."""
        raw = builders.new_binding(name, namespace=self.name, **given)
        return self.client.create(paths.bindings(self.name), raw)["metadata"]["name"]

    def scale(self, binding, replicas):
        self.client.patch(self.path_of(binding), {"spec": {"replicas": replicas}})
        eventually(lambda: self.binding(binding)["spec"].get("replicas", 0) == replicas)

    def finish(self, binding, **how):
        self.standin.finish(self.name, binding, **how)

    def binding(self, name):
        return self.client.get(paths.binding(self.name, name))

    def bindings(self):
        return {raw["metadata"]["name"]: raw for raw in self.client.items(paths.bindings(self.name))}

    def suspended(self):
        return {name for name, raw in self.bindings().items() if is_suspended(raw)}

    def placed(self, binding):
        return sum(each.get("replicas", 0) for each in self.binding(binding)["spec"].get("clusters", ()))

    def reported(self, binding, field):
        """A field of the workload's status, from each member that has the workload."""
        entries = self.binding(binding).get("status", {}).get("aggregatedStatus", ())
        return [each.get("status", {}).get(field, 0) for each in entries]

    def shows(self, binding, **expected):
        return self.stack.shows(f"workloads/{self.name}/{binding}/", **expected)

    def runs(self, binding, **expected):
        return self.shows(binding, state="running", **expected)

    def waits(self, binding, reason, **expected):
        found = self.shows(binding, state="pending", reason=reason, **expected)
        assert binding in self.suspended()
        return found


class ReleaseLog:
    """The names of workloads in the order that the API server saw their bindings go from suspended to not."""

    def __init__(self, client):
        self.names = []
        self._suspended = set()
        self._listed = threading.Event()
        self._feed = Reflector(client, "releases", paths.BINDINGS, lambda raw: raw, self._hear)

    def __enter__(self):
        self._feed.start()
        assert self._listed.wait(30)
        return self

    def __exit__(self, *_):
        self._feed.stop()

    def reaches(self, count):
        eventually(lambda: len(self.names) >= count)
        return list(self.names)

    def _hear(self, message):
        self._listed.set()
        if isinstance(message, Changed) and message.item:
            if is_suspended(message.item):
                self._suspended.add(message.key)
            elif message.key in self._suspended:
                self._suspended.remove(message.key)
                self.names.append(message.item["spec"]["resource"]["name"])
