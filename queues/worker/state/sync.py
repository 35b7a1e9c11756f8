"""Passing each message from the informer cache to the part of the leader's state that it concerns."""

from collections.abc import Callable
from functools import partial
from typing import Any

from queues.config import Config
from queues.core.admission.reasons import State
from queues.karmada.client import ApiError
from queues.karmada.objects import Reader
from queues.karmada.reflector import GONE, Changed, Health, Listed, Message
from queues.worker.cache.informers import ESSENTIAL, InformerCache
from queues.worker.state.clusters import MemberClusters
from queues.worker.state.kinds import KindCatalog
from queues.worker.state.namespaces import Namespaces
from queues.worker.state.overrides import OverriddenSizes
from queues.worker.state.policies import Policies
from queues.worker.state.progress import Progress
from queues.worker.state.slow_reads import SlowReads
from queues.worker.state.workloads import WorkloadCache

Update = Listed[Any] | Changed[Any]

# The Cluster API is an aggregated one, which can hang while all else is served.
CLUSTERS_GRACE = 3.0


class Sync:
    def __init__(
        self, cache: InformerCache, reader: Reader, reads: SlowReads, workloads: WorkloadCache, config: Config
    ) -> None:
        self._cache, self._workloads, self._clock = cache, workloads, workloads.clock
        self._began = self._clock.monotonic()
        self.reads, self.progress = reads, Progress(cache, self._clock)
        self._small_collections: dict[str, dict[str, Any]] = {}
        self._listed: set[str] = set()
        self.binding_lists = 0
        self.errors: dict[str, ApiError] = {}
        # The essential collections that are being listed after a 410. Releases go on, as with any watch that lags.
        self.relisting: set[str] = set()

        self.namespaces = Namespaces(workloads, config.gate.scope)
        self.members = MemberClusters(workloads, partial(cache.resync, "clusters"))
        self.policies = Policies(reader, workloads)
        self.catalog = KindCatalog(reader, workloads)
        self.overridden = OverriddenSizes(reader, workloads)
        self._handlers: dict[str, Callable[[Update], None]] = {
            "bindings": partial(self._on_bindings, cluster_scoped=False),
            "cluster bindings": partial(self._on_bindings, cluster_scoped=True),
            "policies": partial(self.policies.on_update, cluster_scoped=False),
            "cluster policies": partial(self.policies.on_update, cluster_scoped=True),
            "namespaces": self.namespaces.on_update,
            "clusters": self.members.on_update,
            "priority classes": self._on_priority_classes,
            "interpreters": self._on_interpreters,
            "interpreter hooks": self._on_interpreters,
            "overrides": self._on_overrides,
            "cluster overrides": self._on_overrides,
            "works": self.overridden.on_update,
            "definitions": self._on_definitions,
            "registration": self._on_registration,
        }

    def take(self, message: Message) -> None:
        name = message.collection
        if isinstance(message, Health):
            self._on_health(name, message.error)
            return
        if isinstance(message, Listed):
            self._listed.add(name)
        if name in self._listed:
            self._handlers[name](message)
            self.progress.take(message)

    def has_synced(self) -> bool:
        """The collections that are not essential need only have answered once, even with an error."""
        silent = (self._cache.reflectors.keys() - self._listed | self.progress.behind) - self.errors.keys()
        if self._clock.monotonic() > max(self._began, self.progress.term_began) + CLUSTERS_GRACE:
            silent.discard("clusters")
        return not silent and not self.essential_error()

    def essential_error(self) -> ApiError | None:
        return next((self.errors[name] for name in ESSENTIAL if name in self.errors), None)

    def catch_up(self) -> None:
        """Follow-up work that is done once in a pass, not once for each message."""
        self.catalog.discover_new()
        self.members.check_unknown()
        self.namespaces.finish_draining()

    def _on_health(self, name: str, error: ApiError | None) -> None:
        self.relisting.discard(name)
        if error is None:
            self.errors.pop(name, None)
            return
        if error.status == GONE and name in ESSENTIAL:
            self.relisting.add(name)
            return
        self.errors[name] = error
        if name == "clusters":
            self.members.on_error()
        elif name == "registration":
            self._workloads.context.gate_known = False

    def _on_bindings(self, update: Update, *, cluster_scoped: bool) -> None:
        if isinstance(update, Listed):
            self._workloads.update_all(update, cluster_scoped=cluster_scoped)
            self.binding_lists += not cluster_scoped
        elif update.item is None:
            self._workloads.delete(update.key, update.uid)
        else:
            self._workloads.update(update.key, update.item)

    def _current(self, update: Update) -> dict[str, Any]:
        """The whole of a small collection, after this update."""
        before = self._small_collections.get(update.collection, {})
        items = update.items if isinstance(update, Listed) else before | {update.key: update.item}
        self._small_collections[update.collection] = {
            k: item for k, item in items.items() if item is not None
        }
        return self._small_collections[update.collection]

    def _on_priority_classes(self, update: Update) -> None:
        context = self._workloads.context
        before = context.priority_classes
        context.priority_classes = {
            key.partition("/")[2]: value for key, value in self._current(update).items()
        }
        if moved := {name for name, _ in before.items() ^ context.priority_classes.items()}:
            self._workloads.reconsider(lambda info: info.template.priority_class in moved)

    def _on_interpreters(self, update: Update) -> None:
        self._current(update)
        both = (self._small_collections.get(name, {}) for name in ("interpreters", "interpreter hooks"))
        self.catalog.set_interpreters([each for collection in both for each in collection.values()])

    def _on_overrides(self, update: Update) -> None:
        if update.items if isinstance(update, Listed) else update.item:
            self._cache.watch_works()

    def _on_definitions(self, update: Update) -> None:
        # A CRD is named <plural>.<group>.
        self.catalog.definitions_changed(
            update.key.partition(".")[2] if isinstance(update, Changed) else None
        )

    def _on_registration(self, update: Update) -> None:
        context = self._workloads.context
        before = context.gate, context.gate_known
        context.gate, context.gate_known = next(iter(self._current(update).values()), None), True
        if before != (context.gate, True):
            self.namespaces.gate_changed()
            self._workloads.reconsider(
                lambda info: (
                    info.binding.suspended
                    or not (info.binding.replicas and info.evaluation.state == State.RUNNING)
                )
            )
