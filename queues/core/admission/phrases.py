"""Each reason and flag as a short phrase, for people. Programs use the codes."""

import re

from queues.core.admission.reasons import Flag, Reason

PHRASES: dict[str, str] = {
    # Most codes read well once they are split into words.
    **{code: re.sub(r"\B(?=[A-Z])", " ", code).lower() for code in (*Reason, *Flag)},
    Reason.ROOM_SAVED: "room saved for another",
    Reason.AWAITING_TURN: "awaiting its turn",
    Reason.UNSCHEDULABLE: "cannot be placed",
    Reason.OWNER_SUSPENDED: "suspended by its owner",
    Reason.BACKOFF: "pausing before a retry",
    Flag.SCALE_UP_PASSED: "scale-up let through",
    Flag.OUTGREW: "outgrew its release",
}
