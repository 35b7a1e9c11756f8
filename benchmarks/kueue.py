"""The same drain in Kueue, on the same kind of API server. Its binary and its CRDs stay outside the project."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks import filling, processor
from benchmarks.federation import JOBS, Federations, Observer, in_parallel
from benchmarks.layouts import Flat, Placed, quantities
from benchmarks.load import Size
from benchmarks.measures import Figures
from queues.karmada import paths
from queues.karmada.client import Client, Json
from queues.sandbox.child import Child
from queues.sandbox.controlplane import free_port
from tests.e2e.stack import eventually

VERSION = "v0.19.2"
GROUP = "kueue.x-k8s.io"
API = f"{GROUP}/v1beta2"
CLUSTER_QUEUES = paths.collection(API, "clusterqueues")
# As in the configuration that Kueue ships.
CONCURRENCY = {"Job.batch": 5, f"Workload.{GROUP}": 10, f"LocalQueue.{GROUP}": 5, f"ClusterQueue.{GROUP}": 5}


class Starts(Observer):
    """Kueue starts a Job by clearing `spec.suspend`, which is the first change to its spec."""

    collection = JOBS

    def _note(self, meta: Json) -> None:
        if meta["generation"] > 1:
            self._add(self.releases, meta, "")


class Kueue(NamedTuple):
    binary: Path
    crds: list[Path]

    def drain(self, federations: Federations, size: Size, numbers: range) -> Figures:
        """Jobs started a second, once each queue's quota is raised from nothing to all of these jobs."""
        jobs, teams = size.jobs(numbers), size.namespaces()
        quotas = Flat(size).used(map(Placed, jobs))
        with (
            federations.running(Size(size.queues, 0)) as client,
            self._running(client, federations) as manager,
        ):
            _create(client, "ResourceFlavor", "default", {})
            for team in teams:
                _create(client, "ClusterQueue", team, _quota({"cpu": 0, "memory": 0}))
                _create(client, "LocalQueue", team, {"clusterQueue": team}, namespace=team)
            starts = Starts(client)
            in_parallel(
                lambda job: client.create(
                    paths.collection("batch/v1", "jobs", job.namespace),
                    filling.manifest(job, labels={f"{GROUP}/queue-name": job.namespace}, suspend=True),
                ),
                jobs,
            )
            eventually(lambda: _rests(client, manager, len(jobs)), 600)
            if starts.releases:
                raise SystemExit("Kueue started a job with no quota.")
            in_parallel(
                lambda team: client.patch(f"{CLUSTER_QUEUES}/{team}", {"spec": _quota(quotas[team])}), teams
            )
            rate = starts.rate(0, len(jobs))
            if any(job["spec"]["suspend"] for job in client.items(JOBS)):
                raise SystemExit("A job was counted as started, which Kueue has not started.")
        return {"drain": rate}

    @contextmanager
    def _running(self, client: Client, federations: Federations) -> Iterator[Child]:
        folder, port = federations.kubeconfig.parent, free_port()
        for path in self.crds:
            client.create(paths.CRDS, _one_version(yaml.load(path.read_bytes(), yaml.CSafeLoader), port))
        # Kueue does not start without a Secret for its certificate, and a certificate on disk.
        client.create(paths.NAMESPACES, {"metadata": {"name": "kueue-system"}})
        secret = {"metadata": {"name": "kueue-webhook-server-cert"}}
        client.create(paths.collection("v1", "secrets", "kueue-system"), secret)
        for suffix in ("crt", "key"):
            shutil.copy(folder / f"server.{suffix}", folder / f"tls.{suffix}")
        (folder / "kueue.yaml").write_text(yaml.safe_dump(_configuration(folder, port)))
        manager = Child(
            self.binary, ["--config=kueue.yaml", f"--kubeconfig={federations.kubeconfig}"], folder
        )
        try:
            log = folder / f"{self.binary.name}.log"
            version = eventually(
                lambda: manager.check() or re.findall(r'"gitVersion": ?"([^"]*)"', log.read_text())
            )[0]
            if version != VERSION:
                raise SystemExit(f"{self.binary} says that it is Kueue {version}. The row is for {VERSION}.")
            yield manager
        finally:
            manager.stop()


def _configuration(folder: Path, port: int) -> Json:
    return {
        "apiVersion": f"config.{API}",
        "kind": "Configuration",
        "namespace": "kueue-system",
        "health": {"healthProbeBindAddress": "0"},
        "metrics": {"bindAddress": "0"},
        "webhook": {"host": "127.0.0.1", "port": port, "certDir": str(folder)},
        "leaderElection": {"leaderElect": False},
        "controller": {"groupKindConcurrency": CONCURRENCY},
        # A negative rate lifts the client's limits.
        "clientConnection": {"qps": -1},
        "integrations": {"frameworks": ["batch/job"]},
        "featureGates": {"VisibilityOnDemand": False},
    }


def _one_version(crd: Json, port: int) -> Json:
    """So that nothing is converted. Kueue still needs a conversion webhook to write its CA into."""
    crd["spec"]["versions"] = [each for each in crd["spec"]["versions"] if each["storage"]]
    webhook = {
        "conversionReviewVersions": ["v1"],
        "clientConfig": {"url": f"https://127.0.0.1:{port}/convert"},
    }
    crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    return crd


def _create(client: Client, kind: str, name: str, spec: Json, namespace: str = "") -> None:
    body = {"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec}
    client.create(paths.collection(API, f"{kind.lower()}s", namespace), body)


def _quota(amount: dict[str, int]) -> Json:
    resources = [{"name": name, "nominalQuota": text} for name, text in quantities(amount).items()]
    group = {"coveredResources": list(amount), "flavors": [{"name": "default", "resources": resources}]}
    return {"namespaceSelector": {}, "resourceGroups": [group]}


def _rests(client: Client, manager: Child, waiting: int) -> bool:
    """Whether every job waits in its queue, and Kueue has stopped writing."""
    manager.check()
    before = processor.servers()
    time.sleep(1)
    quiet = processor.servers() - before < 0.1
    statuses = (queue.get("status", {}) for queue in client.items(CLUSTER_QUEUES))
    return quiet and sum(status.get("pendingWorkloads", 0) for status in statuses) == waiting
