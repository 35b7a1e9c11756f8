"""What a tenant can do about each reason for waiting."""

from collections.abc import Iterable

from queues.core import names
from queues.core.admission.messages import FLAGS
from queues.core.admission.reasons import Flag, Reason

_SHRINK = f"Ask for less, or let it start with fewer replicas by {names.MIN_REPLICAS}."
_GO_SOONER = (
    f"A higher {names.PRIORITY} puts it ahead of other work in its queue, if that queue goes by priority."
)
_RESUME = "Resume it, or ask a manager of its queue to."
_NAME_A_QUEUE = f"Correct the label {names.QUEUE}, or remove it to use the namespace's own queue."
_LOOK_AT_PODS = "Look at its pods on the members for a bad image, a missing Secret or an unbound volume."
_ASK_ADMIN = "Tell an admin if it lasts. The command karmada-queues doctor checks every link."

REMEDIES: dict[str, tuple[str, ...]] = {
    Reason.QUEUE_FULL: (
        _SHRINK,
        _GO_SOONER,
        "End work that the queue no longer needs, or ask an admin for more room.",
    ),
    Reason.FEDERATION_FULL: (
        _SHRINK,
        _GO_SOONER,
        "Ask an admin for a guarantee, so that its queue can take room back.",
    ),
    Reason.NEVER_FITS: (_SHRINK, "Ask an admin to raise the capacity, or use a larger queue."),
    Reason.BLOCKED_BY_SERVICES: (
        "Scale down the services that hold the room, or put them to sleep.",
        _SHRINK,
    ),
    Reason.ROOM_SAVED: (_GO_SOONER, "A manager of its queue can release it out of turn."),
    Reason.CANNOT_BORROW: (
        f'If it can be stopped and resumed, let it borrow with {names.PREEMPTIBLE}: "true".',
        "Ask for no more than the guarantee leaves, or ask an admin to raise that.",
    ),
    Reason.PREEMPTED: ("Work that stays within its queue's guarantee is not preempted for other queues.",),
    Reason.QUEUE_HELD: ("Ask an admin to resume the queue.",),
    Reason.FEDERATION_HELD: ("Ask an admin to resume the federation.",),
    Reason.WORKLOAD_HELD: (f"{_RESUME} A hold by the annotation {names.HOLD} ends when that is removed.",),
    Reason.POLICY_HELD: (f"Remove the policy's annotation {names.HOLD}, or if it has none, ask an admin.",),
    Reason.GATED: (f"Remove those names from its annotation {names.GATES} when it may go.",),
    Reason.AWAITING_DEPENDENCY: (
        f"See why its steps wait, or take one out of its annotation {names.AFTER}.",
    ),
    Reason.DEPENDENCY_FAILED: (f"Delete a step that failed and submit it again, or correct {names.AFTER}.",),
    Reason.OWNER_SUSPENDED: ("Set its own suspend field to false.",),
    Reason.UNKNOWN_QUEUE: (_NAME_A_QUEUE,),
    Reason.NAMESPACE_NOT_ALLOWED: (_NAME_A_QUEUE,),
    Reason.PARENT_QUEUE: (_NAME_A_QUEUE,),
    Reason.NO_POLICY: ("Apply a PropagationPolicy whose resourceSelectors match it.",),
    Reason.UNREADABLE: ("Correct the field that is named.",),
    Reason.UNSCHEDULABLE: ("Check that one pod fits on a node, or let its policy use more clusters.",),
    Reason.NO_CLUSTER: (
        "Let its policy use more clusters, ask for less, or ask an admin about the clusters.",
    ),
    Reason.BACKOFF: (_LOOK_AT_PODS, "Check that one pod fits on a node."),
    Reason.TIME_LIMIT: (_RESUME,),
    **dict.fromkeys(
        (Reason.CLUSTERS_UNKNOWN, Reason.READ_FAILED, Reason.RELEASE_REFUSED, Reason.OBSERVE_ONLY),
        (_ASK_ADMIN,),
    ),
    # These end by themselves.
    **dict.fromkeys((Reason.AWAITING_TURN, Reason.RELEASING, Reason.PREEMPTING, Reason.STOPPING), ()),
}
_OF_FLAGS: dict[str, str] = {
    Flag.NOT_STARTED: _LOOK_AT_PODS,
    **{flag: FLAGS[flag] for flag in Flag if flag.startswith("Bad") or flag is Flag.NOT_ELASTIC},
}


def advice(reason: str, flags: Iterable[str]) -> list[str]:
    """Sentences, with the likeliest to help first."""
    found = (*REMEDIES.get(reason, ()), *(_OF_FLAGS[flag] for flag in flags if flag in _OF_FLAGS))
    return list(dict.fromkeys(found))
