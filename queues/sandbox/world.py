"""Watched copies of every object that the stand-in's controllers read."""

from collections.abc import Callable

from queues.core.errors import UserError
from queues.core.names import CLUSTER_SCOPE, key_of
from queues.karmada import paths
from queues.karmada.client import Client, Json
from queues.sandbox import policies
from queues.sandbox.mirror import Mirror
from queues.sandbox.templates import KINDS, Kind

FILL_SECONDS = 30


class World:
    def __init__(self, client: Client) -> None:
        self.templates = {kind: Mirror(client, kind.collection()) for kind in KINDS}
        self.policies = [Mirror(client, path) for path in (policies.NAMESPACED, policies.CLUSTER_WIDE)]
        self.clusters = Mirror(client, paths.CLUSTERS)
        self.namespaces = Mirror(client, paths.NAMESPACES)
        self.customizations = Mirror(client, paths.CUSTOMIZATIONS)
        self._bindings = Mirror(client, paths.BINDINGS)
        self._cluster_bindings = Mirror(client, paths.CLUSTER_BINDINGS)
        self._mirrors = [
            *self.templates.values(),
            *self.policies,
            self.clusters,
            self.namespaces,
            self.customizations,
            self._bindings,
            self._cluster_bindings,
        ]

    def start(self) -> None:
        """Returns once every kind is listed. Before that, bindings would seem to have lost their templates."""
        for mirror in self._mirrors:
            mirror.feed.start()
        for mirror in self._mirrors:
            if not mirror.filled.wait(FILL_SECONDS):
                raise UserError(f"The sandbox's stand-in could not list {mirror.path}.")

    def stop(self) -> None:
        for mirror in self._mirrors:
            mirror.feed.stop()

    def binding(self, key: str) -> Json | None:
        return self._bindings.get(key) or self._cluster_bindings.get(key)

    def template(self, binding_key: str) -> tuple[Kind, Json] | None:
        """The object that a binding of this name would be made from."""
        template_key, _, suffix = binding_key.rpartition("-")
        for kind, mirror in self.templates.items():
            if kind.suffix == suffix and (template := mirror.get(template_key)):
                return kind, template
        return None

    def cluster(self, name: str) -> Json | None:
        return self.clusters.get(key_of(CLUSTER_SCOPE, name))

    def on_binding(self, listener: Callable[[str], None]) -> None:
        self._bindings.listeners.append(listener)
        self._cluster_bindings.listeners.append(listener)

    def on_template(self, listener: Callable[[str], None]) -> None:
        """Call `listener` with the key that the changed template's binding has, or would have."""
        for kind, mirror in self.templates.items():

            def tell(key: str, kind: Kind = kind) -> None:
                listener(kind.binding_of(key))

            mirror.listeners.append(tell)

    def on_policy(self, listener: Callable[[str], None]) -> None:
        """Call `listener` with every template's binding key when any policy changes."""

        def tell(_: str) -> None:
            for kind, mirror in self.templates.items():
                for key in mirror.snapshot():
                    listener(kind.binding_of(key))

        for mirror in self.policies:
            mirror.listeners.append(tell)

    def on_cluster(self, listener: Callable[[str], None]) -> None:
        """Call `listener` with every binding's key when any cluster changes."""
        self._tell_every_binding(self.clusters, listener)

    def on_customization(self, listener: Callable[[str], None]) -> None:
        self._tell_every_binding(self.customizations, listener)

    def _tell_every_binding(self, mirror: Mirror, listener: Callable[[str], None]) -> None:
        def tell(_: str) -> None:
            for key in self._bindings.snapshot() | self._cluster_bindings.snapshot():
                listener(key)

        mirror.listeners.append(tell)
