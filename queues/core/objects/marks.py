"""The annotations in which we keep what is needed to undo a change to a binding, with no database."""

from collections.abc import Mapping
from typing import NamedTuple

import orjson


class SleepMark(NamedTuple):
    """Written as the binding is suspended, just before we scale its workload to zero."""

    # The workload's resourceVersion and count before the scale-down.
    version: int
    replicas: int
    # The replicas that each cluster ran.
    clusters: Mapping[str, int]


class LoweredMark(NamedTuple):
    """Written as we lower `spec.replicas`, so that Karmada places no more than the workload already had."""

    # The workload's resourceVersion and its real count. Karmada restores the count at the workload's next edit.
    version: str
    replicas: int


def encode(mark: SleepMark | LoweredMark) -> str:
    return orjson.dumps(mark._asdict()).decode()


def read_sleep(text: str) -> SleepMark:
    raw = orjson.loads(text)
    clusters = {name: int(count) for name, count in raw["clusters"].items()}
    return SleepMark(int(raw["version"]), int(raw["replicas"]), clusters)


def read_lowered(text: str) -> LoweredMark:
    raw = orjson.loads(text)
    return LoweredMark(str(raw["version"]), int(raw["replicas"]))


def read_policy_suspension(text: str) -> dict[str, object]:
    """The fields that a held edit replaced, as a merge patch. One that the policy did not set is None."""
    raw = orjson.loads(text)
    return {name: raw.get(name) for name in ("dispatching", "dispatchingOnClusters")}
