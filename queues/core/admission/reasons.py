"""The fixed codes for a workload's state, for why it waits, and for what is unusual about it."""

from enum import StrEnum
from typing import NamedTuple

# Counted in the totals beside states, reasons and flags: running work whose growth waits.
HELD_SCALE_UP = "HeldScaleUp"


class State(StrEnum):
    PENDING = "pending"
    RELEASED = "released"
    RUNNING = "running"
    ZERO = "zero"
    FINISHED = "finished"


class Reason(StrEnum):
    QUEUE_FULL = "QueueFull"
    FEDERATION_FULL = "FederationFull"
    NEVER_FITS = "NeverFits"
    BLOCKED_BY_SERVICES = "BlockedByServices"
    ROOM_SAVED = "RoomSaved"
    AWAITING_TURN = "AwaitingTurn"
    RELEASING = "Releasing"
    QUEUE_HELD = "QueueHeld"
    WORKLOAD_HELD = "WorkloadHeld"
    POLICY_HELD = "PolicyHeld"
    FEDERATION_HELD = "FederationHeld"
    GATED = "Gated"
    AWAITING_DEPENDENCY = "AwaitingDependency"
    DEPENDENCY_FAILED = "DependencyFailed"
    OWNER_SUSPENDED = "OwnerSuspended"
    UNKNOWN_QUEUE = "UnknownQueue"
    NAMESPACE_NOT_ALLOWED = "NamespaceNotAllowed"
    PARENT_QUEUE = "ParentQueue"
    NO_POLICY = "NoPolicy"
    CLUSTERS_UNKNOWN = "ClustersUnknown"
    UNREADABLE = "Unreadable"
    READ_FAILED = "ReadFailed"
    RELEASE_REFUSED = "ReleaseRefused"
    OBSERVE_ONLY = "ObserveOnly"
    UNSCHEDULABLE = "Unschedulable"
    NO_CLUSTER = "NoCluster"
    BACKOFF = "Backoff"
    STOPPING = "Stopping"
    TIME_LIMIT = "TimeLimit"
    CANNOT_BORROW = "CannotBorrow"
    PREEMPTING = "Preempting"
    PREEMPTED = "Preempted"


class Flag(StrEnum):
    ADOPTED = "Adopted"
    FORCED = "Forced"
    SCALE_UP_PASSED = "ScaleUpPassed"
    OUTGREW = "Outgrew"
    FAILOVER = "Failover"
    # No longer set, but found in rows that an earlier version wrote.
    FAILOVER_BLOCKED = "FailoverBlocked"
    EDIT_HELD = "EditHeld"
    OVERRIDDEN = "Overridden"
    OUTSIDE_POOLS = "OutsidePools"
    EVICTING = "Evicting"
    ESTIMATED = "Estimated"
    UNMETERED = "Unmetered"
    ROUTED_BY_NAMESPACE = "RoutedByNamespace"
    CHARGED_ELSEWHERE = "ChargedElsewhere"
    BAD_PRIORITY = "BadPriority"
    BAD_RUNTIME = "BadExpectedRuntime"
    PARKED = "Parked"
    NOT_STARTED = "NotStarted"
    CANNOT_STOP = "CannotStop"
    STOP_UNCONFIRMED = "StopUnconfirmed"
    ASLEEP = "Asleep"
    BAD_MAX_RUNTIME = "BadMaxRuntime"
    BAD_PREEMPTIBLE = "BadPreemptible"
    BAD_MIN_REPLICAS = "BadMinReplicas"
    NOT_ELASTIC = "NotElastic"


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    # Only in history, as a workload that is deleted has no row.
    DELETED = "deleted"


class PendingReason(NamedTuple):
    """`detail` is the one fact that the message cannot look up later: a name, or an error's text."""

    reason: Reason
    detail: str = ""
