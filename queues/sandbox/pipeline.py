"""The demo's pipeline: four jobs that wait for each other, and are submitted again once the last has ended."""

from queues.core import names
from queues.karmada.client import Client
from queues.sandbox import manifests
from queues.sandbox.execution import RUNTIME
from queues.sandbox.objects import ensure
from queues.sandbox.statuses import has_ended
from queues.sandbox.templates import JOB

NAMESPACE = "analytics"
# Each job, with the steps that it runs after. The last is made and deleted last, so an interrupted round is finished.
JOBS = {"fetch": "", "prepare": "", "join": "prepare, job/fetch", "publish": "join"}
LAST = "publish"
SECONDS = 30


def tend(client: Client) -> None:
    last = client.find(JOB.path(NAMESPACE, LAST))
    if last and has_ended(last.get("status") or {}):
        for name in JOBS:
            client.delete(JOB.path(NAMESPACE, name))
    elif not last:
        for name, after in JOBS.items():
            annotations = {RUNTIME: str(SECONDS), names.EXPECTED_RUNTIME: f"{SECONDS}s"}
            annotations |= {names.AFTER: after} if after else {}
            size = {"cpu": "500m", "memory": "1Gi"}
            ensure(client, JOB.collection(NAMESPACE), manifests.job(name, 1, size, annotations=annotations))
