"""A sample department of two teams, which lends its H100s and takes them back again and again.

`vision` always wants all six. Every minute and a half `speech` wants its three for half a minute, so one of
vision's jobs is stopped and the other shrunk, and afterwards both carry on.
"""

import time

from queues.core import names
from queues.karmada import paths
from queues.karmada.client import Client, Json
from queues.sandbox import manifests
from queues.sandbox.execution import RUNTIME
from queues.sandbox.objects import ensure
from queues.sandbox.statuses import has_ended
from queues.sandbox.templates import JOB

GPU = "nvidia.com/gpu"
H100 = f"{GPU}@h100"
TEAMS = BORROWER, OWNER = "vision", "speech"
CAPACITY = {"cpu": "6", "memory": "24Gi", GPU: "6", H100: "6"}
# With no backfill, the CPUs that come free are saved for the borrower, and not taken by the other tenants.
QUEUES: list[Json] = [
    {"name": "ml", "priority": 90, "capacity": CAPACITY, "pools": ["h100"]},
    *(
        {"name": team, "parent": "ml", "namespaces": [team], "guarantee": {H100: "3"}, "backfill_seconds": 0}
        for team in TEAMS
    ),
]
# The seconds before the owner's first job, and from each of its jobs to the next.
FIRST_CALL, BETWEEN_CALLS = 40, 90


def _job(name: str, pods: int, rounds: int, labels: dict[str, str] | None = None) -> Json:
    """Its pods run in so many rounds of half a minute."""
    times = {RUNTIME: "30", names.EXPECTED_RUNTIME: f"{30 * rounds}s"}
    job = manifests.job(name, pods, {"cpu": "1", "memory": "4Gi", GPU: "1"}, labels=labels, annotations=times)
    job["spec"]["completions"] = pods * rounds
    return job


BORROWED = [_job("sweep", 4, 40, {names.MIN_REPLICAS: "2"}), _job("segment", 2, 40)]
ENTITLED = _job("transcribe", 3, 1)


class Department:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._next_call = time.monotonic() + FIRST_CALL

    def start(self) -> None:
        for team in TEAMS:
            ensure(self._client, paths.NAMESPACES, {"metadata": {"name": team}})
        self.act()

    def act(self) -> None:
        for job in BORROWED:
            self._submit(BORROWER, job)
        if time.monotonic() >= self._next_call and self._submit(OWNER, ENTITLED):
            self._next_call = time.monotonic() + BETWEEN_CALLS

    def _submit(self, team: str, job: Json) -> bool:
        """Returns whether it was created. One of its name that has ended is deleted, to be created next time."""
        path = JOB.path(team, job["metadata"]["name"])
        if (present := self._client.find(path)) is None:
            self._client.create(JOB.collection(team), job)
        elif has_ended(present.get("status") or {}):
            self._client.delete(path)
        return present is None
