"""The database. People write `setup`, `decisions` and `access`; the leader writes `observed` and `leader`."""

from queues.models import dependencies, forecast, notifications, operations, samples, tokens, usage, zero
from queues.models.access import Access, Role
from queues.models.decisions import Hold, Override
from queues.models.history import Event, Run
from queues.models.leader import AdmissionRecord, Lease
from queues.models.observed import Cluster, FederationStatus, Namespace, Policy, QueueStatus, Workload
from queues.models.setup import Federation, KindRule, Pool, Queue

__all__ = [
    "Access",
    "AdmissionRecord",
    "Cluster",
    "Event",
    "Federation",
    "FederationStatus",
    "Hold",
    "KindRule",
    "Lease",
    "Namespace",
    "Override",
    "Policy",
    "Pool",
    "Queue",
    "QueueStatus",
    "Role",
    "Run",
    "Workload",
    "dependencies",
    "forecast",
    "notifications",
    "operations",
    "samples",
    "tokens",
    "usage",
    "zero",
]
