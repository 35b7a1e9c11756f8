"""Adds up CPUs from every version of every binding. It shares no accounting with the product."""

import json
import threading
import time
from collections import Counter

from queues.karmada import paths
from queues.karmada.client import ApiError
from tests.e2e.fault_run.layout import CAPACITIES, POOLS, path


def is_held(binding):
    return binding["spec"].get("suspension", {}).get("scheduling", False)


def stop_of(changed):
    """The mark of a stop that is in force, in a binding or in a patch for one."""
    mark = json.loads(
        changed.get("metadata", {}).get("annotations", {}).get("karmada-queues/stopped") or "null"
    )
    return mark if mark and not mark["resuming"] else None


def targets(binding):
    return {each["name"]: each.get("replicas", 0) for each in binding["spec"].get("clusters", [])}


def reports(binding):
    found = binding.get("status", {}).get("aggregatedStatus", [])
    return {each["clusterName"]: each.get("status", {}) for each in found}


def ended_on(binding):
    return {
        cluster
        for cluster, status in reports(binding).items()
        for condition in status.get("conditions", [])
        if (condition["type"], condition["status"]) == ("Complete", "True")
    }


def has_ended(binding):
    return bool(done := ended_on(binding)) and done >= targets(binding).keys()


def placed(binding):
    return sum(targets(binding).values())


def cpus(binding):
    """What runs, or may start at any moment, in all and in each pool. Every pod in the run asks for one CPU."""
    found = Counter()
    if not binding or has_ended(binding):
        return found
    for cluster, pods in _pods(binding).items():
        if cluster not in ended_on(binding):
            found.update({"cpu": pods, f"cpu@{POOLS[cluster]}": pods})
    if not is_held(binding):
        unplaced = max(binding["spec"].get("replicas", 0) - placed(binding), 0)
        avoided = binding["spec"]["placement"].get("clusterAffinity", {}).get("exclude", [])
        reached = {f"cpu@{pool}" for cluster, pool in POOLS.items() if cluster not in avoided}
        found.update(dict.fromkeys(["cpu", *reached], unplaced))
    return +found


def _pods(binding):
    """Stopped work counts for as long as its members report pods."""
    if not (stop := stop_of(binding)):
        return targets(binding)
    return {
        cluster: min(status.get("active", status.get("replicas", 0)), stop["clusters"].get(cluster, 0))
        for cluster, status in reports(binding).items()
    }


class Watcher:
    """It never lists again, so it misses no version. `used` and `peak` are by queue and resource."""

    def __init__(self, client):
        self._client = client
        self._version = client.get(paths.BINDINGS)["metadata"]["resourceVersion"]
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self.bindings, self.breaches, self.losses = {}, [], []
        self.used, self.peak, self.stops = Counter(), Counter(), Counter()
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
        self.versions += 1
        self.releases += bool(before and is_held(before) and not is_held(binding))
        if before and not gone:
            self._follow_stop(before, binding)
        change = cpus(None if gone else binding)
        change.subtract(cpus(before))
        for queue in path(namespace):
            for resource, amount in change.items():
                self.used[queue, resource] += amount
                used = self.used[queue, resource]
                self.peak[queue, resource] = max(self.peak[queue, resource], used)
                if amount > 0 and used > CAPACITIES[queue].get(resource, used):
                    self.breaches.append((queue, resource, used, binding["metadata"]["name"], self._version))

    def _follow_stop(self, before, binding):
        """From its stop to its next release, a Job must stay on its clusters, which hold its progress."""
        was, now = stop_of(before), stop_of(binding)
        if now and not was:
            self.stops[f"{now['cause']} by {now['method']}"] += 1
        is_job = binding["spec"]["resource"]["kind"] == "Job"
        if is_job and (was or now) and not targets(before).keys() <= targets(binding).keys():
            self.losses.append((binding["metadata"]["name"], self._version))
