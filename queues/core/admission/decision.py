"""What to do with a binding next."""

from enum import Enum, auto
from typing import NamedTuple

from queues.core.admission import patches
from queues.core.admission.reasons import Flag, PendingReason, Reason


class Action(Enum):
    NONE = auto()
    # Wait for something other than room.
    WAIT = auto()
    # Wait for room and a turn.
    QUEUE = auto()
    # Wait for room only: an operator asked for it to go next.
    QUEUE_FIRST = auto()
    # Release at once, whatever room there is.
    RELEASE = auto()
    PARK = auto()
    # Send a patch that takes no room.
    ADJUST = auto()
    # Put a hold on it, which a person must lift. The pending reason's detail says why.
    HOLD = auto()


class Decision(NamedTuple):
    action: Action
    pending_reason: PendingReason | None = None
    # Why a RELEASE may pass capacity.
    exception: Flag | None = None
    # What to send when its time comes.
    patch: patches.Patch = patches.RELEASE


LEAVE = Decision(Action.NONE)
LET_GO = Decision(Action.RELEASE)
PARK = Decision(Action.PARK, patch=patches.PARK)


def adjust(patch: patches.Patch) -> Decision:
    return Decision(Action.ADJUST, patch=patch)


def wait(reason: Reason, detail: str = "") -> Decision:
    return Decision(Action.WAIT, PendingReason(reason, detail))
