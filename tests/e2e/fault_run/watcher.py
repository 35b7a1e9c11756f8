"""Adds up CPUs from every version of every binding. It shares no accounting with the product."""

import threading
import time
from collections import Counter

from queues.karmada import paths
from queues.karmada.client import ApiError

FEDERATION = "the federation"


def is_held(binding):
    return binding["spec"].get("suspension", {}).get("scheduling", False)


def has_ended(binding):
    reports = binding.get("status", {}).get("aggregatedStatus", [])
    done = {
        report["clusterName"]
        for report in reports
        for condition in report.get("status", {}).get("conditions", [])
        if (condition["type"], condition["status"]) == ("Complete", "True")
    }
    return bool(done) and done >= {cluster["name"] for cluster in binding["spec"].get("clusters", [])}


def placed(binding):
    return sum(cluster.get("replicas", 0) for cluster in binding["spec"].get("clusters", []))


def cpus(binding):
    """What runs, or may start at any moment. Every pod in the run asks for one CPU."""
    if has_ended(binding):
        return 0
    return max(placed(binding), 0 if is_held(binding) else binding["spec"].get("replicas", 0))


class Watcher:
    """`capacities` are by namespace, and for FEDERATION. It never lists again, so it misses no version."""

    def __init__(self, client, capacities):
        self._client, self._capacities = client, capacities
        self._version = client.get(paths.BINDINGS)["metadata"]["resourceVersion"]
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self.bindings, self.breaches = {}, []
        self.used, self.peak = Counter(), Counter()
        self.versions = self.releases = 0

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()

    def all(self):
        assert self._thread.is_alive(), "the watcher lost its place"
        return list(self.bindings.values())

    def _follow(self):
        while not self._stopped.is_set():
            try:
                for kind, binding in self._client.watch(paths.BINDINGS, self._version):
                    self._version = binding["metadata"]["resourceVersion"]
                    if kind != "BOOKMARK":
                        self._hear(binding, gone=kind == "DELETED")
            except ApiError as error:
                if error.status == 410:
                    raise
                time.sleep(0.1)

    def _hear(self, binding, *, gone):
        uid, namespace = binding["metadata"]["uid"], binding["metadata"]["namespace"]
        before = self.bindings.get(uid)
        if gone:
            del self.bindings[uid]
        else:
            self.bindings[uid] = binding
        change = (0 if gone else cpus(binding)) - (cpus(before) if before else 0)
        self.versions += 1
        self.releases += bool(before and is_held(before) and not is_held(binding))
        for pool in (namespace, FEDERATION):
            self.used[pool] += change
            self.peak[pool] = max(self.peak[pool], self.used[pool])
            if change > 0 and self.used[pool] > self._capacities[pool]:
                self.breaches.append((pool, self.used[pool], binding["metadata"]["name"], self._version))
