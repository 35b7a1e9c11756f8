"""One reflector for each collection that the leader reads. They run while standing by too, and outlive any one term."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from queues.clock import Clock
from queues.core import names
from queues.core.objects import binding, clusters, kinds, template
from queues.karmada import paths, registration
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.reflector import Message, Reflector

BINDINGS = ("bindings", "cluster bindings")
# Nothing is released while the watch of one of these is broken.
ESSENTIAL = (*BINDINGS, "namespaces")
# The length of each watch. With the client's slack, a silent one is noticed within 8 s, or 18 s.
ESSENTIAL_SECONDS, OTHER_SECONDS = 5, 15
APPLIED_OVERRIDES = ("policy.karmada.io/applied-overrides", "policy.karmada.io/applied-cluster-overrides")


class Policy(NamedTuple):
    version: int
    hold: str | None


def read_policy(raw: Json) -> Policy:
    return Policy(int(raw["metadata"]["resourceVersion"]), template.read_hold(raw))


class OverriddenWork(NamedTuple):
    binding: str
    cluster: str
    generation: int


def read_work(raw: Json) -> OverriddenWork | None:
    """None unless an override that can change a size was applied. Those of images, labels and so on cannot."""
    meta, notes = raw["metadata"], raw["metadata"].get("annotations") or {}
    if not any('"plaintext"' in notes.get(name, "") for name in APPLIED_OVERRIDES):
        return None
    name = notes.get("resourcebinding.karmada.io/name") or notes.get(
        "clusterresourcebinding.karmada.io/name", ""
    )
    key = names.key_of(notes.get("resourcebinding.karmada.io/namespace", names.CLUSTER_SCOPE), name)
    return OverriddenWork(key, meta["namespace"].removeprefix("karmada-es-"), meta["generation"])


class InformerCache:
    def __init__(self, client: Client, clock: Clock) -> None:
        self.reflectors: dict[str, Reflector[Any]] = {}
        self._kinds = kinds.Kinds()
        self._listener: Callable[[Message], None] | None = None
        self._lock = threading.Lock()
        self._client, self._started = client, False
        self._works = Reflector(
            client,
            "works",
            paths.WORKS,
            read_work,
            self._tell,
            clock,
            seconds=OTHER_SECONDS,
            metadata_only=True,
        )

        def add(name: str, path: str, read: Callable[[Json], Any], **query: Any) -> None:
            seconds = ESSENTIAL_SECONDS if name in ESSENTIAL else OTHER_SECONDS
            self.reflectors[name] = Reflector(
                client, name, path, read, self._tell, clock, seconds=seconds, **query
            )

        add("bindings", paths.BINDINGS, self.read_binding)
        add("cluster bindings", paths.CLUSTER_BINDINGS, self.read_binding)
        add("policies", paths.POLICIES, read_policy, metadata_only=True)
        add("cluster policies", paths.CLUSTER_POLICIES, read_policy, metadata_only=True)
        add(
            "namespaces",
            paths.NAMESPACES,
            lambda raw: raw["metadata"].get("labels") or {},
            metadata_only=True,
        )
        add("clusters", paths.CLUSTERS, clusters.read_cluster)
        add("priority classes", paths.PRIORITY_CLASSES, lambda raw: raw.get("value", 0))
        add("interpreters", paths.CUSTOMIZATIONS, kinds.read_interpreter)
        add("interpreter hooks", paths.INTERPRETER_HOOKS, kinds.read_interpreter)
        add("overrides", paths.OVERRIDES, lambda raw: True, metadata_only=True)
        add("cluster overrides", paths.CLUSTER_OVERRIDES, lambda raw: True, metadata_only=True)
        add("definitions", paths.CRDS, lambda raw: True, metadata_only=True)
        add(
            "registration",
            paths.WEBHOOKS,
            registration.read,
            fieldSelector=f"metadata.name={registration.NAME}",
        )

    def start(self) -> None:
        if not self._started:
            self._started = True
            for reflector in self.reflectors.values():
                reflector.start()

    def watch_works(self) -> None:
        """There is a Work for each binding and cluster, so they are watched only once an override policy exists."""
        if "works" not in self.reflectors:
            self.reflectors = {**self.reflectors, "works": self._works}
            self._works.start()

    def stop(self) -> None:
        for reflector in self.reflectors.values():
            reflector.stop()

    @contextmanager
    def subscription(self, listener: Callable[[Message], None]) -> Iterator[None]:
        """The listener first hears what each collection holds by now."""
        self._listener = listener
        for reflector in self.reflectors.values():
            reflector.replay()
        try:
            yield
        finally:
            with self._lock:
                # A leader that was stuck may leave after its successor has subscribed.
                if self._listener == listener:
                    self._listener = None

    def resync(self, *collections: str) -> None:
        for name in collections or self.reflectors:
            self.reflectors[name].resync()

    def may_be_ahead(self) -> bool:
        """Whether Karmada may have been restored to versions below those of our watches, which have yet to notice."""
        ours = max(self.reflectors[name].version for name in ESSENTIAL)
        try:
            return bool(ours) and self._client.current_version(paths.BINDINGS) < ours
        except ApiError:
            return True

    def use_rules(self, rules: Mapping[str, kinds.Rule]) -> None:
        """A kind's rule says when its jobs have ended, which is worked out as each binding is read."""
        if rules != self._kinds.rules:
            self._kinds = kinds.Kinds(rules)
            if self._started:
                self.resync(*BINDINGS)

    def read_binding(self, raw: Json) -> binding.Binding:
        return binding.read(raw, self._kinds)

    def _tell(self, message: Message) -> None:
        if listener := self._listener:
            listener(message)
