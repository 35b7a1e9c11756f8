"""The annotations in which we keep what is needed to undo a change to a binding, with no database."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import orjson


class StopCause(StrEnum):
    REQUEUE = "requeue"
    SLEEP = "sleep"
    NOT_STARTED = "not-started"
    TIME_LIMIT = "time-limit"
    PREEMPTED = "preempted"


class StopMethod(StrEnum):
    """In the order in which they are tried."""

    IN_PLACE = "in-place"
    SUSPEND = "suspend"
    REMOVE = "remove"


class SleepMark(NamedTuple):
    """Written as the binding is suspended, just before we scale its workload to zero."""

    # The workload's resourceVersion and count before the scale-down.
    version: int
    replicas: int
    # The replicas that each cluster ran.
    clusters: Mapping[str, int]
    # The count that it is scaled down to.
    keep: int = 0


class StopMark(NamedTuple):
    """Written as the binding is suspended, in the patch that stops it."""

    cause: StopCause
    why: str
    method: StopMethod
    at: float
    # The replicas that each cluster ran.
    clusters: Mapping[str, int]
    # The replicas that it keeps, when it is stopped in place.
    keep: int = 0
    # The path of the workload's suspend field, when it is stopped by that.
    field: str = ""
    # The members were reporting the pods that are to go.
    reported: bool = False
    # It has been released, and only its suspend field is still to be cleared.
    resuming: bool = False
    # What each replica requested, if it keeps none. An edit that raises this is let through with the stop.
    unit: Mapping[str, int] | None = None

    @property
    def is_shrink(self) -> bool:
        """Elastic work gives up some replicas, and its run goes on."""
        return self.cause is StopCause.PREEMPTED and self.keep > 0


class ShrunkMark(NamedTuple):
    """On elastic work, for as long as it runs with fewer replicas than it asks for."""

    # The most replicas that each cluster ran before it was shrunk. It grows back to those in place.
    clusters: Mapping[str, int]
    # On one cluster it grows in place beyond that too, as Karmada might move it or split its completions.
    pinned: bool = False


class LoweredMark(NamedTuple):
    """Written as we lower `spec.replicas`, so that Karmada places no more than the workload already had."""

    # The workload's resourceVersion and its real count. Karmada restores the count at the workload's next edit.
    version: str
    replicas: int


class SteeredMark(NamedTuple):
    """From this the gate restores steering that Karmada resets. While there are pools, each release writes it."""

    # The pool that it was steered into. Empty if it was at most steered round some.
    pool: str
    avoids: Sequence[str]


def encode(mark: SleepMark | StopMark | ShrunkMark | LoweredMark | SteeredMark) -> str:
    return orjson.dumps(mark._asdict()).decode()


def read_sleep(text: str) -> SleepMark:
    raw = orjson.loads(text)
    clusters = {name: int(count) for name, count in raw["clusters"].items()}
    return SleepMark(int(raw["version"]), int(raw["replicas"]), clusters, int(raw.get("keep", 0)))


def read_stop(text: str) -> StopMark:
    raw = orjson.loads(text)
    return StopMark(
        StopCause(raw["cause"]),
        str(raw["why"]),
        StopMethod(raw["method"]),
        float(raw["at"]),
        {name: int(count) for name, count in raw["clusters"].items()},
        int(raw["keep"]),
        str(raw["field"]),
        bool(raw["reported"]),
        bool(raw["resuming"]),
        {name: int(amount) for name, amount in (raw.get("unit") or {}).items()} or None,
    )


def read_shrunk(text: str) -> ShrunkMark:
    raw = orjson.loads(text)
    return ShrunkMark({name: int(count) for name, count in raw["clusters"].items()}, bool(raw["pinned"]))


def read_lowered(text: str) -> LoweredMark:
    raw = orjson.loads(text)
    return LoweredMark(str(raw["version"]), int(raw["replicas"]))


@lru_cache(maxsize=1024)
def read_steered(text: str) -> SteeredMark:
    raw = orjson.loads(text)
    return SteeredMark(str(raw["pool"]), tuple(map(str, raw["avoids"])))


def read_policy_suspension(text: str) -> dict[str, object]:
    """The fields that a held edit replaced, as a merge patch. One that the policy did not set is None."""
    raw = orjson.loads(text)
    return {name: raw.get(name) for name in ("dispatching", "dispatchingOnClusters")}
