"""Workloads on a real API server, and a clock that the test moves."""

import itertools
from datetime import datetime, timedelta

from queues.karmada import paths
from queues.karmada.client import ApiError
from queues.karmada.scale import Scaler
from queues.models.zero import IdleRule
from queues.sandbox import manifests
from queues.services.zero import idle_run, schedules_run
from tests import rows

DEPLOYMENTS = paths.collection("apps/v1", "deployments", "default")
NUMBERS = itertools.count()
NIGHTS = {"scope": "queue", "target": "default", "sleep": "20:00", "wake": "07:00"}


class Clock:
    now = datetime.fromisoformat("2030-01-01T12:00Z")

    def run(self, **later):
        """Move on, and run what beat would."""
        self.now += timedelta(**later)
        rows.federation_status()
        schedules_run.run()
        idle_run.run()


class Service:
    """Its row stays as it was made, like that of a worker that lags."""

    def __init__(self, client, replicas=3, **row):
        self.client, name = client, f"web{next(NUMBERS)}"
        uid = client.create(DEPLOYMENTS, manifests.deployment(name, replicas, None))["metadata"]["uid"]
        state = "running" if replicas else "zero"
        self.row = rows.workload(name, namespace="default", kind="Deployment", state=state, uid=uid, **row)
        self.path = f"{DEPLOYMENTS}/{name}"

    @property
    def count(self):
        return self.client.get(self.path)["spec"]["replicas"]

    def scale(self, replicas):
        self.client.patch(self.path, {"spec": {"replicas": replicas}})


def fail_writes(monkeypatch, status, *, lands=False):
    write = Scaler.write

    def faulty(*arguments):
        if lands:
            write(*arguments)
        raise ApiError(status, "injected")

    monkeypatch.setattr(Scaler, "write", faulty)


def check(clock, times, query="vector(0)"):
    IdleRule.objects.update(query=query)
    for _ in range(times):
        clock.run(seconds=30)
