"""Tenants whose Jobs keep arriving and ending, and whose one Deployment keeps changing size."""

import itertools
import threading
from contextlib import suppress

from queues.karmada import paths
from queues.karmada.client import ApiError
from queues.sandbox import manifests
from queues.sandbox.execution import RUNTIME
from tests.e2e.fault_run.watcher import has_ended
from tests.e2e.tenant import CPU

BACKLOG = 8
LARGEST = 2


class Traffic:
    def __init__(self, client, watcher, namespaces, random):
        self._client, self._watcher, self._namespaces, self._random = client, watcher, namespaces, random
        self._numbers, self._urgencies = itertools.count(), itertools.count(3)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        for namespace in self._namespaces:
            self._client.create(paths.NAMESPACES, {"metadata": {"name": namespace}})
            self._client.create(self._deployments(namespace), manifests.deployment("service", 1, CPU))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()

    def _run(self):
        while not self._stopped.wait(0.1):
            namespace = self._random.choice(self._namespaces)
            act = self._random.choices((self._submit, self._scale, self._delete), (6, 1, 3))[0]
            # A tenant's request fails while the API server is away.
            with suppress(ApiError):
                act(namespace)

    def submit_urgent(self, namespace):
        """A Job that outranks all before it."""
        if self._backlog(namespace) < 2 * BACKLOG:
            self._create_job(namespace, LARGEST, next(self._urgencies))

    def _submit(self, namespace):
        if self._backlog(namespace) < BACKLOG:
            self._create_job(namespace, self._random.randint(1, LARGEST), self._random.randrange(3))

    def _create_job(self, namespace, pods, priority):
        annotations = {RUNTIME: str(self._random.randint(1, 3)), "karmada-queues/priority": str(priority)}
        job = manifests.job(f"job{next(self._numbers)}", pods, CPU, annotations=annotations)
        self._client.create(paths.collection("batch/v1", "jobs", namespace), job)

    def _backlog(self, namespace):
        return sum(not has_ended(job) for job in self._jobs(namespace))

    def _scale(self, namespace):
        change = {"spec": {"replicas": self._random.randint(0, LARGEST)}}
        self._client.patch(f"{self._deployments(namespace)}/service", change)

    def _delete(self, namespace):
        """Jobs that have ended, and now and then one that waits or runs."""
        for job in self._jobs(namespace):
            if has_ended(job) or self._random.random() < 0.03:
                name = job["spec"]["resource"]["name"]
                self._client.delete(f"{paths.collection('batch/v1', 'jobs', namespace)}/{name}")

    def _jobs(self, namespace):
        ours = (each for each in self._watcher.all() if each["metadata"]["namespace"] == namespace)
        return [each for each in ours if each["spec"]["resource"]["kind"] == "Job"]

    def _deployments(self, namespace):
        return paths.collection("apps/v1", "deployments", namespace)
