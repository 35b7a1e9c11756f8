"""A workload at zero, in words: why it is there, and what is true on the members."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from queues.core.objects.kinds import Evidence

SLEEP, WAKE = "sleep", "wake"


class Why(StrEnum):
    BORN = "born"
    SCALED = "scaled"
    PERSON = "person"
    SCHEDULE = "schedule"
    IDLE = "idle"
    UNKNOWN = "unknown"


class Stranded(StrEnum):
    """What has become of the schedule or idle rule that put a workload to sleep, and should wake it."""

    DELETED = "deleted"
    PAUSED = "paused"
    FAILING = "failing"


class Presence(StrEnum):
    KEPT = "kept"
    REMOVED = "removed"
    NEVER_PLACED = "never-placed"
    EXPOSED = "exposed"


class Safeguards(NamedTuple):
    observe_only: bool = False
    gate_registered: bool = True
    parks: bool = True
    keeps: bool = False


class OnMembers(NamedTuple):
    presence: Presence
    text: str
    remedy: str = ""


EVIDENCE: dict[str, str] = {
    Evidence.RULE: "A workload by an operator's rule for its kind.",
    Evidence.BINDING: "A workload by the size on its binding.",
    Evidence.NATIVE: "A workload by its kind, which Karmada counts natively.",
    Evidence.INTERPRETER: "A workload by the interpreter that counts its replicas.",
    Evidence.SCALE: "A workload by its scale subresource.",
    Evidence.RUNS_PODS: "A workload by its kind, which is known to run pods.",
}
_WHY = {
    Why.BORN: "Born at zero.",
    Why.SCALED: "Scaled to zero by someone else.",
    Why.PERSON: "Put to sleep by {who}.",
    Why.SCHEDULE: "Put to sleep by a schedule.",
    Why.IDLE: "Put to sleep by its idle rule.",
    Why.UNKNOWN: "Already at zero when first seen.",
}


def why_by_count(last_replicas: int | None) -> Why:
    """For a workload that we did not put to sleep."""
    return Why.UNKNOWN if last_replicas is None else Why.SCALED if last_replicas else Why.BORN


def word_why(why: Why, who: str) -> str:
    return _WHY[why].format(who=who)


def word_stranded(stranded: str, why: Why) -> str:
    owner = "schedule" if why == Why.SCHEDULE else "idle rule"
    outlook = "It may not wake" if stranded == Stranded.FAILING else "Nothing will wake it"
    return f"{outlook}: its {owner} is {stranded}." if stranded else ""


def on_members(
    clusters: Sequence[str], *, parked: bool, born: bool, safeguards: Safeguards, left: bool = False
) -> OnMembers:
    """`born`: it has never been on a member. `left`: its binding also names clusters that have left."""
    listed = ", ".join(clusters[:5]) + (f" and {len(clusters) - 5} more" if len(clusters) > 5 else "")
    if clusters and parked:
        return OnMembers(Presence.KEPT, f"At zero on {listed}. A cluster that joins gets nothing.")
    if clusters:
        # Karmada's scheduler places a binding with no replicas afresh whenever the clusters change.
        text = f"At zero on {listed}, and copied to any cluster that joins and that its policy allows."
        return OnMembers(Presence.EXPOSED, text, _to_park(safeguards))
    if left:
        return OnMembers(Presence.REMOVED, "On no member: its clusters have left. Waking places it again.")
    if born:
        return OnMembers(Presence.NEVER_PLACED, "On no member until it first wakes.")
    return OnMembers(Presence.REMOVED, "On no member. Waking creates it again.", _to_keep(safeguards))


def _to_park(safeguards: Safeguards) -> str:
    if safeguards.observe_only:
        return "To park it, turn KQ_OBSERVE_ONLY off and run karmada-queues install."
    if not safeguards.gate_registered:
        return "To park it, register the gate with karmada-queues install."
    if not safeguards.parks:
        return "To park it, turn KQ_PARK_EMPTY_WORKLOADS on."
    return "It is parked once Karmada's scheduler has seen the zero, for which it needs a propagation policy."


def _to_keep(safeguards: Safeguards) -> str:
    if safeguards.keeps:
        return (
            "The gate did not keep it: it was down, keeping was off then, or nothing was placed. "
            "Wake it and put it to sleep again."
        )
    return "To keep it there next time, turn KQ_KEEP_EMPTY_WORKLOADS on and run karmada-queues install."
