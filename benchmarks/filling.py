"""Filling an API server quickly.

A few models are created through the API server. What it stored for them is then copied within etcd, with each job's
own names and figures, so that the objects are those that it would have stored itself.
"""

import uuid
from contextlib import closing
from typing import NamedTuple

import orjson

from benchmarks.etcd import BATCH, Etcd
from benchmarks.load import CLUSTERS, CPUS, PROBE, Job, Size, cluster_in, earlier_release, pools_of
from queues.core import names
from queues.karmada import paths
from queues.karmada.client import Client, Json
from queues.sandbox import manifests, members
from queues.sandbox.objects import condition, now
from tests import builders
from tests.cluster import RestartablePlane

JOB_KEY = "/registry/jobs/{0.namespace}/{0.name}"
BINDING_KEY = "/registry/work.karmada.io/resourcebindings/{0.namespace}/{0.binding}"


class Model(NamedTuple):
    job: Job
    uid: str
    # As etcd holds them: the Job in protobuf, and its binding in JSON.
    stored_job: bytes
    stored_binding: bytes


def manifest(job: Job, *, labels: dict[str, str] | None = None, suspend: bool = False) -> Json:
    annotations = {names.EXPECTED_RUNTIME: f"{job.seconds}s"}
    return manifests.job(job.name, 1, job.requests, labels=labels, annotations=annotations, suspend=suspend)


def binding_of(client: Client, job: Job) -> Json:
    """Create the Job, and return the binding that Karmada's detector would make for it."""
    made = client.create(paths.collection("batch/v1", "jobs", job.namespace), manifest(job))
    binding: Json = builders.new_binding(job.name, namespace=job.namespace, requests=job.requests)
    binding["spec"]["resource"] |= {part: made["metadata"][part] for part in ("uid", "resourceVersion")}
    binding["metadata"]["annotations"] = {"clusterpropagationpolicy.karmada.io/name": "jobs"}
    return binding


def fill(plane: RestartablePlane, size: Size) -> None:
    """This stops the plane's API server, which would otherwise spend its time following the copies."""
    _furnish(plane.client, size)
    with closing(Etcd(plane.folder)) as etcd:
        models = {
            (cpus, runs): _model(plane.client, etcd, size, cpus, runs=runs)
            for cpus in CPUS
            for runs in (False, True)
        }
        plane.stop_apiserver()
        created = now()
        for runs, numbers in ((True, range(size.running)), (False, range(size.running, size.each))):
            jobs = size.jobs(numbers)
            for first in range(0, len(jobs), BATCH):
                _copy(etcd, {job: models[job.cpus, runs] for job in jobs[first : first + BATCH]}, created)


def _furnish(client: Client, size: Size) -> None:
    for name, pool in CLUSTERS.items():
        members.join(client, name, allocatable=None, labels={"pool": pool})
    policy = {
        "apiVersion": paths.POLICY_API,
        "kind": "ClusterPropagationPolicy",
        "metadata": {"name": "jobs"},
    }
    client.create(paths.CLUSTER_POLICIES, policy)
    for name in (PROBE, *size.namespaces()):
        client.create(paths.NAMESPACES, {"metadata": {"name": name}})


def _model(client: Client, etcd: Etcd, size: Size, cpus: int, *, runs: bool) -> Model:
    first = size.job(size.namespaces()[0], 0)
    job = Job(first.namespace, f"z{cpus}{runs:d}".ljust(len(first.name), "z"), cpus, 7_654_321, 9753)
    binding = binding_of(client, job)
    binding["spec"]["suspension"] = {"scheduling": not runs}
    if runs:
        binding["metadata"]["annotations"] |= {
            names.QUEUE: job.namespace,
            names.RELEASED_AT: earlier_release(),
        }
        binding["spec"]["clusters"] = [{"name": _cluster_of(job), "replicas": 1}]
    client.create(paths.bindings(job.namespace), binding)
    if runs:
        report = {"clusterName": _cluster_of(job), "applied": True, "status": {"active": 1, "ready": 1}}
        status = {
            "conditions": [condition("Scheduled", True, "Success", "Binding has been scheduled.")],
            "schedulerObservedGeneration": 1,
            "aggregatedStatus": [report],
        }
        client.patch(f"{paths.binding(job.namespace, job.binding)}/status", {"status": status})
    stored = (etcd.take(key.format(job)) for key in (JOB_KEY, BINDING_KEY))
    return Model(job, binding["spec"]["resource"]["uid"], *stored)


def _copy(etcd: Etcd, jobs: dict[Job, Model], created: str) -> None:
    uids = {job: str(uuid.uuid4()) for job in jobs}
    version = etcd.put(
        {JOB_KEY.format(job): _as(job, uids[job], model, model.stored_job) for job, model in jobs.items()}
    )
    bindings = {}
    for job, model in jobs.items():
        binding = orjson.loads(_as(job, uids[job], model, model.stored_binding))
        # With one time of creation, a queue's jobs are in the order of their names.
        binding["metadata"] |= {"uid": str(uuid.uuid4()), "creationTimestamp": created}
        binding["spec"]["resource"]["resourceVersion"] = version
        bindings[BINDING_KEY.format(job)] = orjson.dumps(binding)
    etcd.put(bindings)


def _as(job: Job, uid: str, model: Model, stored: bytes) -> bytes:
    """Protobuf stores each string's length, so every replacement is as long as what it replaces."""
    for old, new in zip(_strings(model.job, model.uid), _strings(job, uid), strict=True):
        stored = stored.replace(old.encode(), new.encode())
    return stored


def _strings(job: Job, uid: str) -> tuple[str, ...]:
    return uid, job.namespace, job.name, job.requests["memory"], f"{job.seconds}s", _cluster_of(job)


def _cluster_of(job: Job) -> str:
    return cluster_in(pools_of(job.namespace)[0])
