"""The lists and watches, and who hears each."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from queues.config import Config
from queues.core.objects import binding, clusters, kinds
from queues.karmada import paths, registration
from queues.karmada.client import ApiError, Client, Json
from queues.karmada.objects import Reader
from queues.karmada.reflector import Changed, Health, Listed, Message, Reflector
from queues.worker.state.clusters import MemberClusters
from queues.worker.state.kinds import KindCatalog
from queues.worker.state.namespaces import Namespaces
from queues.worker.state.policies import Policies, read_policy
from queues.worker.state.workloads import WorkloadCache

News = Listed[Any] | Changed[Any]

# Nothing is released unless these are current. The rest need only have answered once, even with an error.
ESSENTIAL = ("bindings", "cluster bindings", "namespaces")
# The Cluster API is an aggregated one, which can hang while all else is served.
CLUSTERS_GRACE = 3.0


class Sync:
    def __init__(
        self,
        client: Client,
        reader: Reader,
        ledger: WorkloadCache,
        config: Config,
        post: Callable[[Message], None],
    ) -> None:
        self._client, self._ledger, self._post = client, ledger, post
        self._feeds: dict[str, Reflector[Any]] = {}
        self._hearers: dict[str, Callable[[News], None]] = {}
        self._mirrors: dict[str, dict[str, Any]] = {}
        self._answered: set[str] = set()
        self._started = time.monotonic()
        self.binding_lists = 0
        self.errors: dict[str, ApiError] = {}

        self.namespaces = Namespaces(ledger, config.gate.scope)
        self.members = MemberClusters(ledger, lambda: self._feeds["clusters"].resync())
        self.policies = Policies(reader, ledger)
        self.catalog = KindCatalog(reader, ledger)

        for prefix, scoped, bindings, policies in (
            ("", False, paths.BINDINGS, paths.POLICIES),
            ("cluster ", True, paths.CLUSTER_BINDINGS, paths.CLUSTER_POLICIES),
        ):
            self._add(
                f"{prefix}bindings",
                bindings,
                self._read_binding,
                partial(self._bindings, cluster_scoped=scoped),
            )
            hear = partial(self.policies.take, cluster_scoped=scoped)
            self._add(f"{prefix}policies", policies, read_policy, hear, metadata_only=True)
        self._add("namespaces", paths.NAMESPACES, _labels, self.namespaces.take, metadata_only=True)
        self._add("clusters", paths.CLUSTERS, clusters.read_cluster, self.members.take)
        self._add("priority classes", paths.PRIORITY_CLASSES, lambda raw: raw.get("value", 0), self._classes)
        self._add("interpreters", paths.CUSTOMIZATIONS, kinds.read_interpreter, self._interpreters)
        self._add("interpreter hooks", paths.INTERPRETER_HOOKS, kinds.read_interpreter, self._interpreters)
        self._add("definitions", paths.CRDS, lambda raw: True, self._definitions, metadata_only=True)
        ours = f"metadata.name={registration.NAME}"
        self._add("registration", paths.WEBHOOKS, registration.read, self._registration, fieldSelector=ours)

    def start(self) -> None:
        for feed in self._feeds.values():
            feed.start()

    def stop(self) -> None:
        for feed in self._feeds.values():
            feed.stop()

    def resync(self) -> None:
        for feed in self._feeds.values():
            feed.resync()

    def take(self, message: Message) -> None:
        self._answered.add(message.feed)
        if not isinstance(message, Health):
            self._hearers[message.feed](message)
        elif message.error is None:
            self.errors.pop(message.feed, None)
        else:
            self.errors[message.feed] = message.error
            if message.feed == "clusters":
                self.members.failed()
            elif message.feed == "registration":
                self._ledger.context.gate_known = False

    def is_whole(self) -> bool:
        silent = self._feeds.keys() - self._answered
        if time.monotonic() > self._started + CLUSTERS_GRACE:
            silent.discard("clusters")
        return not silent and not self.essential_error()

    def essential_error(self) -> ApiError | None:
        return next((self.errors[name] for name in ESSENTIAL if name in self.errors), None)

    def catch_up(self) -> None:
        """The work that waits for a pass."""
        self.catalog.look_at_new()
        self.members.check_strangers()
        self.namespaces.finish_draining()

    def _add(
        self, name: str, path: str, read: Callable[[Json], Any], hear: Callable[[News], None], **query: Any
    ) -> None:
        self._feeds[name] = Reflector(self._client, name, path, read, self._post, **query)
        self._hearers[name] = hear

    def _read_binding(self, raw: Json) -> binding.Binding:
        return binding.read(raw, self._ledger.context.kinds)

    def _bindings(self, news: News, *, cluster_scoped: bool) -> None:
        if isinstance(news, Listed):
            self._ledger.hear_list(news, cluster_scoped=cluster_scoped)
            self.binding_lists += not cluster_scoped
        elif news.item is None:
            self._ledger.forget(news.key)
        else:
            self._ledger.hear(news.item)

    def _mirror(self, news: News) -> dict[str, Any]:
        """A small collection as it now is."""
        items = self._mirrors.get(news.feed, {})
        if isinstance(news, Listed):
            items = {key: item for key, item in items.items() if key in news.skipped} | news.items
        else:
            items = items | {news.key: news.item}
        self._mirrors[news.feed] = {key: item for key, item in items.items() if item is not None}
        return self._mirrors[news.feed]

    def _classes(self, news: News) -> None:
        context = self._ledger.context
        before = context.priority_classes
        context.priority_classes = {key.partition("/")[2]: value for key, value in self._mirror(news).items()}
        if moved := {name for name, _ in before.items() ^ context.priority_classes.items()}:
            self._ledger.reconsider(lambda entry: entry.template.priority_class in moved)

    def _interpreters(self, news: News) -> None:
        self._mirror(news)
        mirrors = (self._mirrors.get(name, {}) for name in ("interpreters", "interpreter hooks"))
        self.catalog.set_interpreters([each for mirror in mirrors for each in mirror.values()])

    def _definitions(self, news: News) -> None:
        # A CRD is named <plural>.<group>.
        self.catalog.definitions_changed(news.key.partition(".")[2] if isinstance(news, Changed) else None)

    def _registration(self, news: News) -> None:
        context = self._ledger.context
        before = context.gate, context.gate_known
        context.gate, context.gate_known = next(iter(self._mirror(news).values()), None), True
        if before != (context.gate, True):
            self.namespaces.gate_changed()
            self._ledger.reconsider(lambda entry: entry.binding.suspended or not entry.binding.replicas)


def _labels(raw: Json) -> dict[str, str]:
    return raw["metadata"].get("labels") or {}
