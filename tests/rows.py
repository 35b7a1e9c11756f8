"""Rows as the leader and operators leave them, each showing only what a test is about.

Amounts are given as quantities: `workload(wants={"cpu": "2"})`.
"""

import uuid
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from queues.core.quota import resources
from queues.models import (
    Access,
    Cluster,
    FederationStatus,
    Namespace,
    Policy,
    Pool,
    Queue,
    QueueStatus,
    Workload,
)
from queues.models.zero import Schedule, Sleep
from tests.builders import API_VERSIONS

AMOUNTS = {
    "demand",
    "charged",
    "wants",
    "replica_cost",
    "used",
    "service_usage",
    "fixed_usage",
    "wanted",
    "offered",
    "unmanaged",
    "peak",
}
ONE_POD = {"cpu": "1", "pods": "1"}
# The `traits` of a Job that can be stopped without loss.
STOPPABLE_JOB = {"is_job": True, "stoppable": True}
ELASTIC_JOB = {**STOPPABLE_JOB, "replica": {"cpu": 1000, "pods": 1}, "min_replicas": 2}


def _read(values):
    return {name: dict(resources.read(value)) if name in AMOUNTS else value for name, value in values.items()}


def queue(name="research", **values):
    return Queue.objects.update_or_create(name=name, defaults=values)[0]


def unsaved_workload(name="job", *, namespace="team", kind="Job", queue="default", state="pending", **values):
    """For `bulk_create`. It waits as QueueFull for one CPU, or is charged one once released."""
    binding = values.pop("binding", f"{name}-{kind.lower()}")
    waits, runs, now = state == "pending", state in ("released", "running"), timezone.now()
    usual = {
        "binding_uid": str(uuid.uuid4()),
        "uid": str(uuid.uuid4()),
        "api_version": API_VERSIONS.get(kind, "example.com/v1"),
        "home": queue,
        "asked_queue": "" if queue == "default" else queue,
        "priority": 0,
        "reason": "QueueFull" if waits else "",
        "evidence": "binding",
        "service": kind != "Job",
        "scalable": kind == "Deployment",
        "replicas": 0 if state == "zero" else 1,
        "placed_replicas": int(state == "running"),
        "demand": values.get("wants") or values.get("charged") or ({} if state == "zero" else ONE_POD),
        "charged": ONE_POD if runs else {},
        "wants": ONE_POD if waits else {},
        "replica_cost": ONE_POD,
        "clusters": [{"name": "member1", "replicas": 1, "ended": False}] if state == "running" else [],
        "created": now,
        "since": now,
        "digest": 0,
    }
    names = {"namespace": namespace, "binding": binding, "kind": kind, "name": name}
    return Workload(key=f"{namespace}/{binding}", queue=queue, state=state, **names, **_read(usual | values))


def workload(name="job", **values):
    row = unsaved_workload(name, **values)
    row.save(force_insert=True)
    return row


def running(name="job", **values):
    """It runs on member1, and can be stopped in place."""
    return workload(
        name, **({"state": "running", "placed_at": timezone.now(), "stop_method": "in-place"} | values)
    )


def sleeper(name="web", *, queue="default", **sleep):
    """A Deployment that we put to sleep. `sleep` are the fields of its record, such as `why`."""
    row = workload(name, kind="Deployment", state="zero", queue=queue, last_replicas=2)
    usual = {"replicas": 2, "asleep": True, "confirmed": True, "changed": timezone.now()}
    Sleep.objects.create(uid=row.uid, **(usual | sleep))
    return row


def schedule(**values):
    """For the queue default, with its next change an hour away."""
    later = timezone.now() + timedelta(hours=1)
    usual = {"scope": "queue", "target": "default", "sleep": "20:00", "wake": "07:00", "due": later}
    return Schedule.objects.create(look_at=later, **(usual | values))


def department():
    """`dept` has 8 CPUs, and research and batch are guaranteed 4 each. Batch uses 6, and research 1."""
    queue("dept", capacity={"cpu": "8"})
    for name, used in (("research", "1"), ("batch", "6")):
        queue(name, parent="dept", guarantee={"cpu": "4"})
        queue_status(name, used={"cpu": used}, counts={"running": 1})
    federation_status(used={"cpu": "7"}, counts={"running": 2})


def queue_status(name="default", **values):
    """`counts` is by state, reason and flag: `counts={"pending": 2, "QueueFull": 2}`."""
    return QueueStatus.objects.update_or_create(name=name, defaults=_read(values))[0]


def federation_status(**values):
    """In sync, with the gate registered, unless told otherwise."""
    usual = {"synced_at": timezone.now(), "gate_registered": True, "clusters_read": True}
    FederationStatus.objects.update(**_read(usual | values))
    return FederationStatus.load()


def namespace(name="team", **values):
    return Namespace.objects.create(name=name, **_read(values))


def cluster(name="member1", *, allocatable=None, **values):
    usual = {"ready": True, "terminating": False, "labels": {}, "topology": {}, "taints": []}
    room = dict(resources.read(allocatable or {"cpu": "64", "memory": "256Gi"}))
    return Cluster.objects.create(name=name, allocatable=room, **(usual | values))


def pool(name="h100", selector=None):
    """It has the clusters labelled `gpu=NAME`, unless told otherwise."""
    return Pool.objects.create(name=name, selector=selector or f"gpu={name}")


def policy(name="spread", *, namespace="team", **values):
    return Policy.objects.create(key=f"{namespace}/{name}", namespace=namespace, name=name, **values)


def user(name=None, *, role="viewer", queues=(), limited=False, password=None):
    """Named after its role unless told otherwise. The queues are created if need be."""
    account = User.objects.create_user(name or role, password=password)
    access = Access.objects.create(user=account, role=role, limited=limited)
    access.queues.set([queue(each) for each in queues])
    return account
