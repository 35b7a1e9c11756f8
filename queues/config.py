"""The settings that come from the environment. Free of Django, as `uninstall` must work without it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from queues.core.admission.context import GateSetup
from queues.core.admission.scope import Scope
from queues.core.errors import UserError
from queues.core.objects import selectors
from queues.core.sizing.reading import SIZED_KINDS

# Every supported Karmada counts these kinds' replicas, so the gate holds them by that count.
COUNTED_KINDS = frozenset({"Deployment.apps", "StatefulSet.apps", "Job.batch", "Pod"})
SHIPPED_GATE_KINDS = SIZED_KINDS - COUNTED_KINDS
# Where Karmada counts these it also divides them, so suspending scheduling is enough to hold their growth.
_DIVIDED_KINDS = frozenset({"ReplicaSet.apps", "CloneSet.apps.kruise.io"})
# The kinds are written into the registration's CEL, which bounds their number and their characters.
MOST_GATE_KINDS = 100
_KIND = re.compile(r"[A-Z][A-Za-z0-9]{0,62}(\.[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?)?")
MOST_USAGE_LABELS = 10
_LABEL_KEY = re.compile(r"([a-z0-9][-.a-z0-9]{0,252}/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)

_SWITCH = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}


@dataclass(frozen=True, slots=True)
class Config:
    data_dir: Path
    kubeconfig: str
    observe_only: bool
    gate: GateSetup
    # An operator's own certificate for the gate, with its key and CA. If unset, the built-in CA issues one.
    gate_cert: Path | None
    gate_key: Path | None
    gate_ca: Path | None
    park_empty_workloads: bool
    queue_keys: tuple[str, ...]
    release_concurrency: int
    lease_seconds: int
    stall_seconds: int
    placement_timeout_seconds: int
    resync_seconds: int
    history_days: int
    events_per_second: int
    usage_days: int
    usage_labels: tuple[str, ...]


class Environment:
    """Reads typed values from environment variables. Errors name the variable, and an empty value counts as unset."""

    def __init__(self, values: Mapping[str, str] = os.environ) -> None:
        self._values = values

    def text(self, name: str, default: str = "") -> str:
        return self._values.get(name, "").strip() or default

    def words(self, name: str) -> tuple[str, ...]:
        return tuple(self.text(name).replace(",", " ").split())

    def kinds(self, name: str, *, most: int) -> frozenset[str]:
        kinds = frozenset(self.words(name))
        if wrong := sorted(kind for kind in kinds if not _KIND.fullmatch(kind)):
            raise UserError(
                f"{name} has {wrong[0]!r}; expected a kind and its group, as Trainer.example.com."
            )
        if len(kinds) > most:
            raise UserError(f"{name} has {len(kinds)} kinds; expected at most {most}.")
        return kinds

    def label_keys(self, name: str, *, most: int) -> tuple[str, ...]:
        keys = tuple(dict.fromkeys(self.words(name)))
        if wrong := [key for key in keys if not _LABEL_KEY.fullmatch(key)]:
            raise UserError(
                f"{name} has {wrong[0]!r}; expected a label's key, as team or example.com/project."
            )
        if len(keys) > most:
            raise UserError(f"{name} has {len(keys)} labels; expected at most {most}.")
        return keys

    def switch(self, name: str, *, default: bool) -> bool:
        if (text := self.text(name, str(default)).lower()) not in _SWITCH:
            raise UserError(f"{name} is {text!r}; expected true or false.")
        return _SWITCH[text]

    def number(self, name: str, *, default: int, low: int, high: int) -> int:
        text = self.text(name, str(default))
        if not re.fullmatch(r"[0-9]{1,9}", text) or not low <= int(text) <= high:
            raise UserError(f"{name} is {text!r}; expected a whole number from {low} to {high}.")
        return int(text)

    def secret(self, name: str) -> str:
        if 0 < len(text := self.text(name)) < 32:
            raise UserError(
                f"{name} is too short; expected 32 characters or more, as from openssl rand -hex 32."
            )
        return text

    def path(self, name: str) -> Path | None:
        return Path(text).expanduser().absolute() if (text := self.text(name)) else None


def load(values: Mapping[str, str] = os.environ) -> Config:
    env = Environment(values)
    try:
        selector = selectors.parse(env.text("KQ_NAMESPACE_SELECTOR"))
    except ValueError as error:
        raise UserError(f"KQ_NAMESPACE_SELECTOR: {error}.") from error
    own_namespace = env.text("KQ_OWN_NAMESPACE")
    if not re.fullmatch(r"[-a-z0-9]{0,63}", own_namespace):
        raise UserError(f"KQ_OWN_NAMESPACE is {own_namespace!r}; expected the name of a namespace.")
    data_home = env.path("XDG_DATA_HOME") or Path("~/.local/share").expanduser()
    scale_ups = env.switch("KQ_GATE_SCALE_UPS", default=True)
    kinds = SHIPPED_GATE_KINDS | env.kinds("KQ_GATE_KINDS", most=MOST_GATE_KINDS)
    return Config(
        data_dir=env.path("KQ_DATA_DIR") or data_home / "karmada-queues",
        kubeconfig=env.text("KUBECONFIG"),
        observe_only=env.switch("KQ_OBSERVE_ONLY", default=False),
        gate=GateSetup(
            scope=Scope(selector, own_namespace),
            scale_ups=scale_ups,
            all_kinds=env.switch("KQ_GATE_ALL_KINDS", default=False),
            keep_empty=env.switch("KQ_KEEP_EMPTY_WORKLOADS", default=False),
            kinds=kinds,
            holds_edits=scale_ups,
            edited_kinds=kinds - _DIVIDED_KINDS,
        ),
        gate_cert=env.path("KQ_GATE_CERT"),
        gate_key=env.path("KQ_GATE_KEY"),
        gate_ca=env.path("KQ_GATE_CA"),
        park_empty_workloads=env.switch("KQ_PARK_EMPTY_WORKLOADS", default=True),
        queue_keys=env.words("KQ_QUEUE_KEYS"),
        release_concurrency=env.number("KQ_RELEASE_CONCURRENCY", default=8, low=1, high=64),
        lease_seconds=env.number("KQ_LEASE_SECONDS", default=10, low=2, high=300),
        stall_seconds=env.number("KQ_STALL_SECONDS", default=120, low=2, high=3600),
        placement_timeout_seconds=env.number("KQ_PLACEMENT_TIMEOUT_SECONDS", default=60, low=1, high=86400),
        resync_seconds=env.number("KQ_RESYNC_SECONDS", default=600, low=1, high=86400),
        history_days=env.number("KQ_HISTORY_DAYS", default=30, low=1, high=3650),
        events_per_second=env.number("KQ_EVENTS_PER_SECOND", default=10, low=0, high=1000),
        usage_days=env.number("KQ_USAGE_DAYS", default=400, low=1, high=36500),
        usage_labels=env.label_keys("KQ_USAGE_LABELS", most=MOST_USAGE_LABELS),
    )
